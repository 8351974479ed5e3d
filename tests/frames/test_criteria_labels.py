"""People who answered several criteria: each meets its own verdicts, in every reader."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

import judgekit as jk

N = 200
RNG = np.random.default_rng(0)
TRUTH = pd.DataFrame({"right": RNG.random(N) < 0.7, "tone": RNG.integers(1, 6, N)})
SAID = TRUTH.assign(right=TRUTH.right | (RNG.random(N) < 0.3))
RIGHT = jk.Criterion("Is it right?", name="right", scale="binary")
TONE = jk.Criterion("Is it kind?", name="tone")
TOLD = {"on": "id", "value": {"right": "right", "tone": "tone"}}
DF = pd.DataFrame({"id": range(N), "input": "Hi", "output": [f"Reply {i}." for i in range(N)]})


def judge(prompt):
    row = SAID.iloc[int(re.search(r"Reply (\d+)", prompt)[1])]
    said = {"right": row.right, "tone": row.tone, "short": row.right, "calm": row.right}
    return json.dumps({name: {"score": int(value)} for name, value in said.items()})


def judged(df=DF, criteria=(RIGHT, TONE), **options):
    model = jk.Model("scripted", function=judge)
    return df.judge.score(criteria, model=model, progress=False, **options)


def rated(df, truth=TRUTH, **options):
    return df.judge.with_labels(truth.assign(id=truth.index), **TOLD, **options)


@pytest.fixture
def read(tmp_path):
    def text(df, *results, **options):
        page = df.judge.report(tmp_path / "report.html", *results, **options).read_text("utf-8")
        page = re.sub(r"<style>.*?</style>|<[^>]*>", "", page, flags=re.DOTALL)
        return " ".join(html.unescape(page).split())

    return text


@pytest.mark.parametrize("human", [None, "human"])
@pytest.mark.parametrize("listed", [["score__right", "score__tone"], ["tone", "right"]])
def test_a_list_of_criteria_gives_each_its_own_labels(listed, human):
    both = rated(judged())
    result = both.judge.agreement(listed, human)
    assert result["score__tone"].table.estimate["exact"] == 1
    assert result["score__right"].table.estimate["exact"] == (SAID.right == TRUTH.right).mean()
    for column in ("score__right", "score__tone"):
        assert result[column].to_frame().equals(both.judge.agreement(column).to_frame())
    assert "score__tone" in result.to_html() and result.explore() is not None


def test_a_criterion_that_nobody_answered_takes_no_others_labels():
    both = rated(judged(criteria=[RIGHT, TONE, RIGHT.replace(name="short")]))
    with pytest.raises(ValueError, match="other criteria than 'score__short'"):
        both.judge.agreement(["score__right", "score__short"])


def test_two_judges_of_one_criterion_stay_rivals():
    both = rated(judged(judged(), name="again"), judge="score")
    assert len(both.judge.agreement(["score__tone", "again__tone"]).judges) == 2


def test_raters_are_compared_on_each_criterion():
    other = TRUTH.assign(tone=np.random.default_rng(1).integers(1, 6, N))
    table = pd.concat([TRUTH.assign(who="ann"), other.assign(who="bo")])
    result = rated(DF, table, rater="who").judge.agreement()
    assert result.verdicts == {"right": "good", "tone": "poor"}
    assert len(result["tone"].disagreements) == (other.tone != TRUTH.tone).sum()
    assert "poor in tone" in result.to_html() and result.explore() is not None


def test_labels_never_correct_a_mean_of_other_criteria(read):
    both = judged(rated(DF), [RIGHT.replace(name="short"), RIGHT.replace(name="calm")])
    with pytest.raises(ValueError, match="sums up 'right', 'tone', but 'score' sums up 'calm'"):
        both.judge.estimate("score", "human")
    with pytest.raises(ValueError, match="other criteria"):
        both.judge.agreement()
    assert "Not checked" in read(both) and "correct the answer" not in read(both)


def test_rows_to_which_a_criterion_does_not_apply_are_no_random_gap():
    blank = TRUTH.assign(tone=TRUTH.tone.mask(TRUTH.tone == 3))
    both, count = rated(judged(), blank), (TRUTH.tone == 3).sum()
    with pytest.raises(ValueError, match=f"People left a criterion blank in {count} rows"):
        both.judge.estimate("score_passed", "human")
    with pytest.raises(ValueError, match="People left a criterion blank"):
        both.judge.estimate("score__tone", "human")
    table = both.judge.estimate(["score"], "human")
    assert "There is none for 'score__tone'" in table.sentence
    assert table.table.estimate["score__right"] == pytest.approx(TRUTH.right.mean())


def test_rows_with_a_criterion_left_blank_by_chance_are_counted():
    both = rated(judged(), TRUTH.assign(tone=TRUTH.tone.mask(TRUTH.index % 10 == 0)))
    notes = both.judge.estimate("score", "human").notes
    assert "Labelled on only some criteria, and so blank in 'human': 20 rows." in notes


PASSES = TRUTH.right & (TRUTH.tone >= 3)


def test_the_report_on_a_list_leads_with_its_pass_rate_with_and_without_a_test_set(read):
    both = rated(judged())
    agreed = both.judge.agreement("score_passed", "human").sentence
    for text in (read(both), read(judged(), calibration=both)):
        assert re.search(rf"The answer {PASSES.mean():.1%} \([^)]*\) pass ", text)
        assert agreed in text


def test_the_report_on_a_mean_has_its_pass_rate_beside_it(read):
    both = rated(judged(criteria=jk.Rubric([RIGHT, TONE])))
    mean = (TRUTH.right + (TRUTH.tone - 1) / 4) / 2
    assert re.search(rf"from 0 to 1 {(mean >= 0.5).mean():.1%} \([^)]*\) pass People", read(both))


def test_the_report_marks_each_figure_that_no_label_corrected(read):
    both = rated(judged(), TRUTH.assign(tone=TRUTH.tone.where(TRUTH.tone > 3)))
    text = read(both)
    assert re.search(r"Tone[^R]*from 1 to 5, by the judge alone[^R]*are not a random", text)
    assert not re.search(r"Right[^T]*pass, by the judge alone", text.partition("In parts")[2])


def test_the_report_quotes_disagreements_that_a_mean_hides(read):
    both = rated(judged(criteria=jk.Rubric([RIGHT, TONE.replace(weight=9)])))
    text, count = read(both, examples=99), (SAID.right != TRUTH.right).sum()
    assert f"quarter of the scale on 0 of {N} labelled rows. On {count} more they differ" in text
    quoted = set(map(int, re.findall(r"Reply (\d+)", text)))
    assert quoted == set(TRUTH.index[SAID.right != TRUTH.right])


def test_the_report_gives_the_share_that_reach_a_score(read):
    both = rated(judged())
    share = rf"{(TRUTH.tone >= 4).mean():.1%} \([^)]*\) reach 4 or more"
    assert re.search(f"Tone{share}", read(both, at_least=4))
    assert re.search(
        f"Is it kind\\?.*The answer {share}", read(both, judge="score__tone", at_least=4)
    )
    with pytest.raises(ValueError, match="no column here can reach 7"):
        read(both, at_least=7)


def test_further_results_join_the_usual_report_under_their_column(read):
    both = rated(judged())
    result = both.judge.estimate("score__tone", "human", at_least=5)
    text = read(both, also=result)
    assert "Trust the judge?" in text and "On “tone”" in text and result.sentence in text
    alone = read(both, [result]).partition("were made")[0]
    assert "Is it kind?" in alone and "Is it right?" not in alone


def test_the_report_takes_the_questions_that_the_cache_lacks(read):
    both = rated(judged(cache=False))
    with pytest.warns(jk.JudgeWarning, match="criteria="):
        assert "Is it kind?" not in read(both)
    assert "Is it kind?" in read(both, criteria=[RIGHT, TONE])
    with pytest.raises(ValueError, match="no column here was judged by it"):
        read(both, criteria=TONE)


def test_a_test_set_with_few_fails_says_so():
    both = rated(judged())
    few = pd.concat([both[TRUTH.right], both[~TRUTH.right].head(8)])
    sentences = [jk.estimate(judged(), "score__right", calibration=s).sentence for s in (few, both)]
    assert "People failed only 8 rows" in sentences[0] and "only" not in sentences[1]


def test_criteria_by_slice_have_a_verdict_each():
    both = rated(judged()).assign(half=["a", "b"] * (N // 2))
    result = both.judge.agreement(["right", "tone"], by="half")
    assert len(result.verdicts) == 4 and result["a", "score__tone"].n == N // 2
    assert "('" not in result.to_html(plot=False)


def test_a_criterions_name_stands_for_its_column():
    both = rated(judged())
    assert both.judge.estimate("right", "human").table.estimate["corrected"] == TRUTH.right.mean()
    assert "judge=['score__right', 'score__tone']" in both.judge.agreement().sentence


def test_a_rubric_that_people_answered_in_part_says_what_is_lacking(read):
    criteria = [RIGHT, TONE, RIGHT.replace(name="short")]
    both = rated(judged(criteria=criteria))
    with pytest.raises(ValueError, match=r"not answer 'short'.*\['score__right', 'score__tone'\]"):
        both.judge.agreement()
    for text in (read(both), read(judged(criteria=criteria), calibration=both)):
        assert "Have people answer 'short' too" in text
        assert f"Right{TRUTH.right.mean():.1%}" in text
        assert f"differ on a criterion in {(SAID.right != TRUTH.right).sum()} of {N}" in text


def test_the_report_says_what_passes_and_how_often_each_criterion_does(read):
    text = read(rated(judged(threshold=0.75)))
    assert "A row passes if “right” passes and “tone” reaches 4." in text
    assert re.search(rf"from 1 to 5{(TRUTH.tone >= 4).mean():.1%} \([^)]*\) pass", text)


def test_a_calibrated_list_keeps_its_labels(read):
    both = rated(judged())
    tuned = both.judge.calibrate().apply(both)
    assert tuned.judge.agreement("calibrated").n == N
    assert tuned.judge.estimate("calibrated", "human").sentence in read(tuned, judge="calibrated")


def test_no_gate_or_report_quotes_a_row_that_any_labels_hold_out(read):
    both = rated(rated(judged()), name="other", holdout=0.5)
    with pytest.raises(AssertionError) as failure:
        jk.testing.assert_agreement(both, "right", "other", at_least=0.99)
    for text in (str(failure.value), read(both, human="human", examples=N)):
        quoted = list(map(int, re.findall(r"Reply (\d+)", text)))
        assert set(both.other_split[quoted]) == {"tune"}


def test_with_no_examples_further_results_quote_nothing(read):
    def writer(prompt):
        if "Group the notes" in prompt:
            return {"modes": [{"name": "rude", "definition": "Rude.", "quotes": ["Secret"]}]}
        ids = re.findall(r'<note id="(\d+)">', prompt)
        return {"notes": [{"id": i, "modes": ["rude"]} for i in ids], "rules": ["Be strict."]}

    def learner(prompt):
        row = int(re.findall(r"Reply (\d+)", prompt)[-1])
        return {"score": int((TRUTH if "Be strict" in prompt else SAID).right[row])}

    model, quiet = jk.Model("learner", function=learner), {"progress": False}
    both = DF.judge.score(RIGHT, model=model, **quiet).assign(human=TRUTH.right)
    also = [
        both.judge.align(model=model, writer=writer, **quiet),
        DF.assign(why="Secret " + DF.output).judge.failure_modes("why", model=writer, **quiet),
    ]
    assert all(word in read(both, also=also, examples=1) for word in ("Secret", "Example, "))
    text = read(both, also=also, examples=0)
    assert "Be strict" in text and not re.search(r"Secret|Reply \d|suspect_labels", text)


def test_a_list_lends_no_labels_to_an_unrelated_question():
    both = judged(rated(judged()), jk.checks.contains("1"), name="short")
    with pytest.raises(ValueError, match="other criteria than 'short'"):
        both.judge.agreement(["short", "tone", "right"])
    assert both.judge.agreement(["tone", "right"])["tone"].judge == "score__tone"


def test_merged_judges_are_rivals_only_on_the_same_labels():
    def side(labels):
        table = pd.DataFrame({"id": range(N), "ok": labels})
        return DF.judge.score(jk.checks.contains("1")).judge.with_labels(table, on="id", value="ok")

    one, both = side(TRUTH.right), ["score_x", "score_y"]
    assert len(one.merge(one, on=list(DF)).judge.agreement(both).judges) == 2
    with pytest.raises(ValueError, match="different labels, in 'human_x', 'human_y'"):
        one.merge(side(~TRUTH.right), on=list(DF)).judge.agreement(both)


def test_labels_of_pass_or_fail_give_a_pass_rate_whatever_the_judges_cut(read):
    model = jk.Model("tone", function=lambda prompt: json.loads(judge(prompt))["tone"])
    both = DF.judge.score(TONE, model=model, progress=False).assign(human=TRUTH.tone >= 3)
    text = read(both, at_least=5)
    assert re.search(rf"The answer {both.human.mean():.1%} \([^)]*\) pass ", text)
    assert "The judge passes a row at 5 or more." in text and "rows at 5 or more" not in text


def test_the_report_has_the_clustered_intervals(read):
    both = rated(judged(), TRUTH.head(100)).assign(task=TRUTH.tone * 10 + TRUTH.index % 4)
    text = read(both, cluster="task")
    for analysis in (both.judge.estimate, both.judge.agreement):
        clustered = analysis("score_passed", "human", cluster="task").sentence.split(". ")[0]
        assert clustered in text and clustered not in read(both)
    assert "Rows with the same 'task' count as related." in text
    with pytest.raises(ValueError, match="Did you mean 'task'"):
        read(both, cluster="tasks")


def test_the_raters_explorer_shows_each_vote_and_the_conversation():
    chat = [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "In Oslo."}]
    df = pd.DataFrame({"id": range(N), "traj": [chat] * N})
    table = pd.concat([TRUTH.assign(who="ann"), TRUTH.assign(who="bo", right=False, tone=2)])
    both = rated(df, table, rater="who")
    for human, vote in ((None, "tone · bo: 2"), ("human__right", "right · bo: fail")):
        row = both.judge.agreement(human=human).explore()._answer_open()["row"]
        assert vote in row and "In Oslo." in row.partition("Other columns")[0]


def test_the_writer_sees_a_shared_system_prompt_once():
    policy, prompts = "Follow the policy.\n" * 400, []
    df = DF.assign(output=policy + DF.output + "\nGoodbye." * 300, human=TRUTH.right)
    model = jk.Model("right", function=lambda prompt: json.loads(judge(prompt))["right"])
    scored = df.judge.score(RIGHT, model=model, progress=False)
    writer = lambda prompt: prompts.append(prompt) or {"rules": []}  # noqa: E731
    scored.judge.align(model=model, writer=writer, progress=False)
    assert prompts[0].count("Follow the policy.") <= 400
    assert len(re.findall(r"Reply \d+", prompts[0])) == prompts[0].count("People: ") > 10


def test_raters_slips_do_not_overstate_a_change_from_the_test_set():
    rng = np.random.default_rng(0)

    def rows(rate, n=40_000):
        good = rng.random(n) < rate
        slips = {name: good != (rng.random(n) < 0.05) for name in ("score", "ann", "bo")}
        return pd.DataFrame(slips)

    test_set, today = rows(0.7), rows(0.3)
    change = today.ann.mean() - test_set.ann.mean()
    for people, factor, note in ((["ann", "bo"], 1, "allows for"), ("ann", 1.28, "overstates")):
        found = jk.estimate(today[["score"]], "score", people, calibration=test_set)
        moved = found.table.estimate["corrected"] - test_set.ann.mean()
        assert moved / change == pytest.approx(factor, abs=0.04) and note in " ".join(found.notes)


def test_a_disagreement_is_listed_by_the_request_and_placed_in_its_test_set(read):
    def history(i):
        turns = [("user", "Hi"), ("assistant", "How can I help?"), ("user", f"Order {i}?")]
        return [{"role": role, "content": text} for role, text in turns]

    df = DF.assign(input=list(map(history, range(N))))
    text = read(judged(df), calibration=rated(judged(df)), examples=1)
    assert re.search(r"in the earlier labelled set.*people fail Order \d+\? row", text)


def test_a_card_sets_names_as_code_and_a_users_markup_as_text():
    df = judged().assign(human=TRUTH.tone, part="`<b>`")
    page = df.judge.verbosity_bias("tone", "human", by="part").to_html(plot=False)
    assert "<code>probe</code>" in page and "`&lt;b&gt;`" in page
