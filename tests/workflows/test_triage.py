import json

import numpy as np
import pandas as pd
import pytest

import judgekit as jk
from judgekit.workflows.guarantee import loosest_cut
from tests.support.people import Rater, number_in
from tests.support.scored_frames import duels, judged


def texts(rows):
    return {"input": [f"q {i}" for i in range(rows)], "output": [f"a {i}" for i in range(rows)]}


def mixed():
    confidence = [0.9, 0.55, 0.9, 0.54, None, None, 0.9]
    df = judged([5, 3.4, 3, 1, 5, None, 5], score_confidence=confidence, **texts(7))
    return df.assign(topic=[*"aaaaaa", "safety"]).set_axis([7, 7, 2, 2, 1, 1, 0])


def production(rows=3000, labels=1000):
    """The judge passes everything, and is wrong more often the less sure it is."""
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 1, rows).round(2)
    truth = rng.random(rows) > (1 - confidence) * 0.8
    human = np.where(np.arange(rows) < labels, truth, np.nan)
    return judged(
        [1] * rows,
        scale="binary",
        score_confidence=confidence,
        truth=truth,
        human=human,
        **texts(rows),
    )


def test_each_row_gets_an_action_and_a_cause(capsys):
    df, flagged = mixed(), []
    result = df.judge.triage(escalate=lambda row: row.topic == "safety", on_flag=flagged.append)
    assert result.score_action.tolist() == ["accept", "accept", "flag", *["escalate"] * 4]
    causes = ["low score", "low confidence", "no confidence", "error", "rule"]
    assert result.score_cause.tolist() == [pd.NA, pd.NA, *causes]
    assert [(row["input"], row.score_cause) for row in flagged] == [("q 2", "low score")]
    assert type(result) is pd.DataFrame and not result.attrs
    pd.testing.assert_frame_equal(result[df.columns], mixed())
    pd.testing.assert_frame_equal(df, mixed())
    assert "accept   2  28.6%  1 drawn for audit" in capsys.readouterr().out


def test_a_rule_may_be_a_column_or_a_mask_and_na_escalates():
    df = judged([5] * 3, score_confidence=1, risky=["Yes", "no", None]).set_axis([*"xyz"])
    mask = pd.Series([None, False, True], [*"zyx"], dtype="boolean")
    for rule in ("risky", mask, [True, False, None], lambda row: mask[row.name]):
        assert jk.triage(df, escalate=rule).score_action.tolist() == [
            "escalate",
            "accept",
            "escalate",
        ]
    with pytest.raises(ValueError, match="each of the 3 rows"):
        jk.triage(df, escalate=[True])


def test_a_failed_check_is_flagged_however_high_the_mean():
    df = pd.DataFrame({"input": "q", "output": ["sorry", "fine"]})
    criteria = [jk.Criterion("Right?", weight=9), jk.checks.contains("fine")]
    scored = df.judge.score(criteria, model=lambda prompt: '{"score": 5}', progress=False)
    result = scored.assign(score_confidence=1).judge.triage()
    assert result.score_cause.tolist() == ["failed a criterion", pd.NA]


def test_pairs_empty_frames_and_frames_with_no_verdict():
    pairs = duels(1, 1, 1, failed=1, winner_confidence=[0.9, 0.5, 0.9, None])
    assert jk.triage(pairs).winner_action.tolist() == ["accept", "escalate", "accept", "escalate"]
    assert jk.triage(mixed().head(0)).score_action.empty
    assert jk.triage(pd.DataFrame({"score": [None]})).score_cause.tolist() == ["no verdict"]


def test_triage_replaces_its_own_columns_and_no_others():
    once = jk.triage(mixed())
    pd.testing.assert_frame_equal(jk.triage(jk.triage(mixed(), min_score=1)), once)
    with pytest.raises(ValueError, match="overwrite"):
        jk.triage(mixed().assign(score_action="mine"))
    with pytest.raises(ValueError, match="a score of 4 is 0.75"):
        jk.triage(mixed(), min_score=3)
    with pytest.raises(ValueError, match="need labels"):
        jk.triage(mixed(), max_error=0.1)


def test_the_audit_is_seeded_and_ignores_the_order_of_rows():
    df = production(400)
    result = jk.triage(df)
    accepted = result[result.score_action == "accept"]
    assert result.score_audit.sum() == accepted.score_audit.sum() == np.ceil(len(accepted) / 10)
    assert jk.triage(df[::-1]).score_audit.sort_index().equals(result.score_audit)
    assert not jk.triage(df, seed=2).score_audit.equals(result.score_audit)


@pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
def test_audit_labels_speak_for_the_accepted_rows_and_the_queue_for_none(tmp_path):
    df = jk.triage(production(600).drop(columns="human"))
    question = jk.Criterion("Right?", scale="binary")

    def label(rows, name):
        Rater(rows, tmp_path / name, criteria=question).label(
            lambda item: int(df.truth[number_in(item)])
        )
        return tmp_path / name

    audit = label(df[df.score_audit], "audit.jsonl")
    accepted = df[df.score_action == "accept"]
    result = accepted.judge.with_labels(audit).judge.estimate("score", "human")
    assert result.n_labels == df.score_audit.sum()
    assert result.table.estimate["human_only"] == pytest.approx(df.truth[df.score_audit].mean())

    escalated = label(df[df.score_action == "escalate"], "queue.jsonl")
    both = label(df[(df.score_action != "accept") | df.score_audit], "both.jsonl")
    for path in (audit, escalated, both):
        with pytest.raises(ValueError, match="no chance|picked by hand"):
            df.judge.with_labels(path).judge.estimate("score", "human")
    with pytest.raises(ValueError, match="'score_action' differs"):
        jk.estimate(
            df.assign(human=df.truth.where(df.score_action == "escalate")), "score", "human"
        )


def test_the_walk_skips_thin_cuts_and_stops_at_the_first_failure():
    confidence = np.repeat([0.99, 0.9, 0.8, 0.7], [40, 40, 40, 400])
    wrong = np.zeros(520)
    wrong[80:92] = 1  # 12 of 120 fails, though 12 of 520 would pass
    assert loosest_cut(confidence, wrong, 0.1, 0.1) == 0.9
    assert loosest_cut(confidence[:43], wrong[:43], 0.1, 0.1) is None


def test_the_guaranteed_cut(capsys):
    result = jk.triage(production(), human="human", max_error=0.1)
    accepted = result[result.score_action == "accept"]
    assert len(accepted) > 500 and 1 - accepted.truth.mean() <= 0.1
    assert json.loads(result.score_triage[0])["cuts"] == {"score": accepted.score_confidence.min()}
    assert "at most 10% of the accepted rows" in capsys.readouterr().out

    assert "accept" not in set(
        jk.triage(production(labels=30), human="human", max_error=0.1).score_action
    )
    assert "Label more rows" in capsys.readouterr().out
    jk.triage(production(), min_confidence=0.9)
    assert "probability" not in capsys.readouterr().out
    with pytest.raises(ValueError, match="uniform random sample"):
        jk.triage(production().assign(human_weight=[1, 2] * 1500), human="human", max_error=0.1)


def test_each_judge_of_a_cascade_has_its_own_cut():
    df = production().assign(score_decided_by=["cheap", "strong"] * 1500)
    df["human"] = df.human.where(df.human.isna(), [0, 1] * 1500)
    result = jk.triage(df, human="human", max_error=0.1)
    assert json.loads(result.score_triage[0])["cuts"] == {"cheap": None, "strong": 0.55}


def test_rows_unlike_the_calibration_set_escalate():
    answers = jk.datasets.load("support_answers")[["input", "output"]].sample(
        frac=1, random_state=0
    )
    strange = pd.DataFrame(
        {
            "input": ["我的订单在哪里?", "Write a sonnet about otters", "def fib(n): ???"],
            "output": ["正在配送。", "Sleek swimmers gliding", "lambda k: k"],
        }
    )
    df = pd.concat([answers, strange], ignore_index=True).assign(score=True, score_confidence=1)
    df["human"] = df.score.head(100)
    for options in ({"novel": df.head(100)}, {"novel": True, "human": "human"}):
        novel = jk.triage(df, **options).score_cause.isin(["novel"])
        assert novel[150:].all() and novel[:150].mean() < 0.1
    with pytest.raises(ValueError, match="19 different known rows"):
        jk.triage(df, novel=df.head(5))
