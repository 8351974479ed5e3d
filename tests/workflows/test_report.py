import html
import re

import numpy as np
import pandas as pd
import pytest

import judgekit as jk
from tests.support.judged_frames import RUBRIC, paired, rated, scored, scripted, texts, with_people
from tests.support.labelled_frames import labelled


@pytest.fixture
def read(tmp_path):
    def text(df, *results, **options):
        page = df.judge.report(tmp_path / "report.html", *results, **options).read_text("utf-8")
        return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", "", page, flags=re.DOTALL))

    return text


def test_the_usual_report(read):
    df = with_people(scored(criteria=RUBRIC), "score")
    text = read(df, examples=3)
    for analyse in (df.judge.estimate, df.judge.agreement, df.judge.verbosity_bias):
        assert analyse("score", "human").sentence in text
    assert f"support, version {RUBRIC.version}" in text and "scripted:v02" in text
    assert "Is it kind?" in text and "60 ok" in text
    worst = (df.score - df.human).abs().round(9).sort_values(ascending=False, kind="stable")
    assert re.findall(r"Answer (\d+)", text) == [str(i) for i in worst.index[:3]]
    assert not re.search(r"Answer \d", read(df, examples=0))


def test_pairs_with_no_labels(read):
    df = paired()
    text = read(df)
    assert df.judge.win_rate().sentence in text and df.judge.position_bias().sentence in text
    assert "Agreement with people: not measured" in text


def test_given_results_replace_the_usual_ones(read):
    df = rated()
    result = df.judge.estimate(scale="1-5", by="topic")
    text = read(df, [result])
    assert result.sentence in text and "disagreements" not in text and "unknown" in text


def test_what_cannot_be_measured_says_why(read):
    with pytest.warns(jk.JudgeWarning, match='scale="1-5"'):
        assert "is not recorded, and its ends matter" in read(rated())
    assert "not measured" not in read(rated(), scale="1-5")
    assert read(scored().head(0)).lower().count("not measured") == 3


def test_labels_that_are_no_random_sample_leave_the_judges_own_figure(read):
    df = with_people(scored(), "score").assign(human_sampling="outside")
    with pytest.raises(ValueError) as refusal:
        df.judge.estimate("score", "human")
    with pytest.warns(jk.JudgeWarning, match="df.judge.label"):
        text = read(df)
    assert df.judge.estimate("score").sentence in text
    assert str(refusal.value).partition(". ")[0] in text


def test_held_out_rows_are_not_quoted(read, tmp_path):
    df = labelled(tmp_path / "labels.jsonl", holdout=0.5)
    quoted = {int(n) for n in re.findall(r"Answer (\d+)", read(df, examples=100))}
    assert quoted == set(df.index[(df.human_split == "tune") & (df.score != 2)])


def test_bad_input_writes_nothing(tmp_path):
    labels, page = tmp_path / "labels.jsonl", tmp_path / "report.html"
    labels.write_text("kept")
    page.write_text("kept")
    with pytest.raises(ValueError, match="labels.html"):
        rated().judge.report(labels)
    with pytest.raises(TypeError, match="DataFrame"):
        rated().judge.report(page, rated())
    with pytest.raises(ValueError, match="No column 'score'"):
        rated().drop(columns="score").judge.report(page)
    with pytest.raises(ValueError, match="mixes verdicts"):
        pd.concat([scored(), scored(model=scripted(1))]).judge.report(page)
    with pytest.raises(ValueError, match="'four'"):
        scored().assign(human=["four", *[3] * 59]).judge.report(page)
    with pytest.raises(ValueError, match="'four'"):
        paired(scored()).assign(human=["four", *[3] * 59]).judge.report(page)
    assert labels.read_text() == page.read_text() == "kept"


def test_identical_rows_are_quoted_once(read):
    df = rated()
    quoted = re.findall(r"Answer \d+", read(pd.concat([df, df]), scale="1-5", examples=4))
    assert len(set(quoted)) == 4


def test_a_row_that_was_never_sent_has_no_unknown_cost(read):
    df = scored().head(3).assign(score_cost=[0.5, None, None], score_status=["ok", "missing", "ok"])
    assert "$0.50, and 1 row of unknown cost" in read(df)


def test_it_opens_with_the_question_the_answer_the_trust_and_the_next_step(read):
    df = scored(texts(150), scale="1-5")
    cases = {
        "Not checked": (df, "label about 100 rows"),
        "Yes": (df.assign(human=df.score), "Use the judge"),
        "No": (df.assign(human=6 - df.score), "reword its question"),
        "Not yet known": (df.head(5).assign(human=df.score), "label about 95 more rows"),
    }
    for trust, (frame, step) in cases.items():
        mean = frame.get("human", frame.score).mean()
        order = [
            "Is it correct?",
            "from 1 (worst) to 5 (best). A row passes at 3 or more.",
            f"{mean:.2f} (",
            f"Trust the judge? {trust}",
            step,
        ]
        opening = " ".join(read(frame).partition("What would people say")[0].split())
        assert re.search(".*".join(map(re.escape, order)), opening, re.DOTALL), opening


@pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
def test_a_bias_and_failed_rows_are_in_the_opening(read):
    df = paired(model=lambda prompt: "" if "Answer 7." in prompt else '{"winner": "A"}')
    opening = read(df).partition("Is b better than a?")[0]
    assert "favours the text shown first" in opening and "Left out: 1 row with no" in opening


def test_the_opening_counts_every_failed_row_and_advises_a_rerun_only_where_it_helps(read):
    statuses = ["missing"] * 2 + ["unreadable"] * 3 + ["refused", "error"] + ["ok"] * 53
    opening = opening_of(read(scored().assign(score_status=statuses)))
    assert "Left out: 2 rows with a text missing and 5 rows with no verdict." in opening
    assert "Judge again the 1 row" in opening and "could not grade 4 rows" in opening


def test_a_list_of_criteria_is_not_said_to_be_graded_as_pass_or_fail(read):
    each = scored(criteria=list(RUBRIC.criteria), model=scripted(parts=("correct", "tone")))
    assert "in 60 rows, on 2 criteria." in read(each)
    assert "from 1 (worst) to 5 (best)" in read(scored(), judge="score_passed")


def judge_that_writes_steps(prompt):
    return {"steps": ["Read it."], "score": 1, "tone": {"score": 3}, "fine": {"score": 1}}


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize(
    ("criteria", "options"),
    [
        ("Is it fine?", {"scale": "binary"}),
        (jk.Criterion("Is it fine?", scale="binary", steps="auto"), {}),
        ([jk.Criterion("Polite?", name="tone"), "Fine?"], {"scale": "binary"}),
    ],
)
def test_the_criteria_that_judged_a_frame_are_known_again(read, criteria, options, cache):
    model = jk.Model("steps:v1", function=judge_that_writes_steps)
    df = texts().judge.score(criteria, model=model, cache=cache, progress=False, **options)
    if cache or not isinstance(criteria, jk.Criterion):
        assert "ine?" in read(df, criteria=criteria)
    assert df.judge.readiness(criteria=criteria).to_frame().status.iloc[0] != "not checked"
    other = jk.Criterion("Is it short?", steps="auto")
    assert df.judge.readiness(criteria=other).to_frame().status.iloc[0] == "not checked"
    with pytest.raises(ValueError, match="no column here was judged by it"):
        read(df, criteria=other)


@pytest.mark.parametrize("cache", [True, False])
def test_another_question_under_the_same_name_is_not_shown_as_the_one_asked(read, cache):
    asked = jk.Criterion("Is it fine?", name="fine", scale="binary", steps="auto")
    model = jk.Model("steps:v1", function=judge_that_writes_steps)
    df = texts().judge.score(asked, model=model, cache=cache, progress=False)
    with pytest.raises(ValueError, match="no column here was judged by it"):
        read(df, criteria=asked.replace(description="Is it short?"))


def opening_of(text):
    return text.partition("What would people say")[0]


def test_the_opening_names_the_rule_by_which_rows_pass(read):
    assert "A row passes at 4 or more." in read(scored(threshold=0.75))
    assert "A row passes at 5 or more." in read(scored(threshold=0.75), threshold=1)
    each = scored(criteria=list(RUBRIC.criteria), model=scripted(parts=("correct", "tone")))
    assert "A row passes if “" in read(each) and "A row passes at" not in read(each)


def test_the_opening_has_no_terms_of_art_and_the_rest_explains_them(read):
    df = scored(texts(150))
    text = read(df.assign(human=(df.score + 1).clip(upper=5)))
    assert not re.search("kappa|correlation|AUROC", opening_of(text), re.IGNORECASE)
    assert f"same answer in {(df.score == 5).mean():.0%}, and was at most one" in text
    assert f"It grades {(df.score < 5).mean():.2f} points lower than people" in text
    assert "Quadratic kappa: how close" in text and "AUROC: how often" not in text


def test_a_warning_of_length_says_that_it_is_about_length(read):
    df = rated(150).assign(output=lambda df: ["word " * (9 * score) for score in df.score])
    opening = opening_of(read(df.assign(human=rated(150, seed=5).human), scale="1-5"))
    assert "go with longer answers more than" in opening and "differ in length" in opening


def test_raters_who_disagree_are_not_held_against_the_judge(read):
    rng = np.random.default_rng(0)
    score = rng.integers(1, 6, 300)
    df = pd.DataFrame({r: np.rint(score + rng.normal(0, 3, 300)).clip(1, 5) for r in "xy"})
    opening = opening_of(read(df.assign(score=score), human=["x", "y"], scale="1-5"))
    assert "Raters disagree" in opening and "Have the raters settle" in opening
    steps = df.assign(score=score).judge.readiness("score", ["x", "y"]).to_frame().next_step
    assert steps["Agreement marks met"].startswith("Have the raters settle")


def test_it_says_how_many_more_labels_to_make(read):
    def step(wrong, rows=1000, **more):
        """For 100 labels, and a kappa of 1 - 2 * wrong / 100 against the mark of 0.5."""
        score = np.arange(rows) % 2
        human = pd.Series(score ^ (np.arange(rows) < wrong)).head(100)
        text = read(pd.DataFrame({"score": score, **more}).assign(human=human))
        return re.search(r"label about (\d+) more rows, drawn at random.(.*)", text).groups()

    # Kappa is 0.64 with a standard error of 0.077, so 2.8 of those need about 240 labels in all.
    assert 110 <= int(step(18)[0]) <= 190 and step(18)[1] == ""
    assert step(22)[0] == "300" and "may not settle it" in step(22)[1]
    assert "not that many left" in step(18, rows=120)[1]


def test_a_judge_that_cannot_be_good_is_to_be_improved(read):
    score = np.arange(100) % 2
    df = pd.DataFrame({"score": score, "human": score ^ (np.arange(100) < 30)})
    result = df.judge.agreement()
    assert result.verdict == "cannot tell" and result.to_frame().high["kappa"] < 0.7
    opening = opening_of(read(df))
    assert "At best in part" in opening and "Improve the judge" in opening
    assert "more rows" not in opening


def test_it_asks_for_no_more_labels_than_there_are_rows(read):
    assert "Have people label all the rows." in read(scored())


def test_a_rubrics_criteria_go_by_their_names(read):
    opening = opening_of(read(scored(criteria=RUBRIC)))
    assert opening.count("Is it kind?") == 1 and "Tone: Is it kind?" in opening


def test_labels_on_other_rows_give_the_answer_and_the_trust(read):
    rows = scored(texts(300))
    today, test_set = rows[:150], rows[150:].assign(human=lambda df: df.score > 3)
    rate = today.judge.estimate("score", "human", calibration=test_set).to_frame().estimate
    assert abs(rate["corrected"] - rate["judge_only"]) > 0.1
    opening = opening_of(read(today, calibration=test_set))
    assert re.search(rf"The answer\s*{rate['corrected']:.1%} \(.*\) pass", opening)
    assert "on 150 other rows" in opening and "if the judge errs as often here" in opening
    with pytest.raises(ValueError, match="scripted:v1"):
        read(scored(model=scripted(1)), calibration=test_set)
    with pytest.raises(ValueError, match="no labels"):
        read(today, calibration=rows)


def test_peoples_notes_are_quoted_with_the_rows_and_only_with_them(read):
    df = rated().assign(human_note=[f"Note {i}!" for i in range(60)])
    df["human_split"] = ["tune", "holdout"] * 30
    quoted = re.findall(r"Note (\d+)!", read(df, scale="1-5", examples=60))
    assert {*map(int, quoted)} == {*df.index[(df.score != df.human) & (df.index % 2 == 0)]}
    assert "Note " not in read(df, scale="1-5", examples=0)


def test_every_judged_column_and_criterion_is_reported(read):
    df = paired(scored(criteria=RUBRIC))
    for salt in range(1, 5):
        df = scored(df, f"Question {salt}!", model=scripted(salt), name=f"judge{salt}")
    text = read(df, threshold=0.75)
    for column in ["score", *(f"judge{salt}" for salt in range(1, 5))]:
        assert df.judge.estimate(column, threshold=0.75).sentence in text
    assert df.judge.win_rate().sentence in text
    assert f"Tone{(df.score__tone >= 4).mean():.1%}" in text
    chosen = read(df, judge=["judge1", "winner"])
    assert "Question 1!" in chosen and "Question 2!" not in chosen


@pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
def test_no_page_speaks_in_code(read):
    other = rated()
    frames = [
        scored(),
        other,
        other[["score"]],
        other.assign(score=other.score / 5, human=other.human > 2).drop(columns="output"),
        other.assign(score=other.topic, human=other.topic[::-1].to_numpy()),
        with_people(scored(), "score").assign(human_sampling="outside"),
        paired(model=lambda prompt: '{"winner": "A"}').assign(human="b"),
        paired()[["winner"]],
    ]
    code = r"\w=|`|No column|\b(tpr|tnr|judge_only|within_1|mean_error|first_rate|recall_\w+)\b"
    for df in frames:
        text = read(df, examples=0)
        assert not re.findall(f".{{0,40}}(?:{code})", text), re.findall(f"(.*(?:{code}))", text)
