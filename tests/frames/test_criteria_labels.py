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
    assert re.search(r"Tone[^R]*from 1 to 5, by the judge alone ?The labels are not a random", text)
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
    assert "Trust the judge?" in text and "On “score__tone”" in text and result.sentence in text
    alone = read(both, [result]).partition("was made")[0]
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
