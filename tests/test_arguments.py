"""Another library's frame, or a column in place of its name, is told what to type."""

import inspect

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import judgekit as jk
from judgekit.accessor import Forward, JudgeAccessor
from tests.support.judged_frames import paired, scored, scripted, texts, with_people

OF_A_FRAME = [name for name, own in vars(JudgeAccessor).items() if isinstance(own, Forward)]
NAMING = {"judge", "human", "humans", "by", "cluster", "weights", "system", "item", "over", "text"}
NAMING |= {"output", "input", "expected", "context", "a", "b", "ab", "ba", "columns", "baseline"}
NAMING |= {"challenger", "author", "on", "value", "note", "split", "notes"}
TABLE = pd.DataFrame({"input": ["Question 1?"], "ok": [1]})
JUDGING = {"model": scripted(), "progress": False}
NEEDED = {
    "score": {"criteria": "Good?", "name": "new", **JUDGING},
    "probe": {"criteria": "Good?", **JUDGING},
    "pairwise": {"a": "output", "b": "output_v2", "name": "new", **JUDGING},
    "tournament": {"columns": ["output", "output_v2"], **JUDGING},
    "plan": {"criteria": "Good?", "name": "new", **JUDGING},
    "compare": {"baseline": "score", "challenger": "human"},
    "ranking": {"judge": "score", "system": "topic"},
    "drift": {"over": "topic"},
    "self_preference": {"author": "topic", "own": "billing"},
    "with_pairs": {"ab": "winner_ab", "ba": "winner_ba", "swapped_names": "position"},
    "with_labels": {"on": "input", "value": "ok", "name": "new"},
    "label": {"path": "labels.jsonl"},
    "label_sheet": {"path": "sheet.xlsx"},
    "report": {"path": "report.html"},
    "sample": {"n": 5},
    "align": {"criteria": "Is it correct?", **JUDGING},
    "triage": {"min_confidence": 0.5},
}
CASES = [
    (name, argument)
    for name in OF_A_FRAME
    for argument in inspect.signature(getattr(jk, name)).parameters
    if argument in NAMING
]
CASES += [
    ("plan", "output"),
    ("plan", "columns"),
    ("probe", "input"),
    ("tournament", "input"),
    ("with_labels", "rater"),
]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def made():
    return {}


def call(name, df, **more):
    tables = [TABLE] if name == "with_labels" else []
    return getattr(jk, name)(df, *tables, **NEEDED.get(name, {}) | more)


@pytest.mark.parametrize("name", OF_A_FRAME)
def test_a_polars_frame(name):
    with pytest.raises(TypeError, match=r"got a polars DataFrame\. Pass df\.to_pandas\(\)"):
        call(name, pl.from_pandas(texts(5)))


def test_a_polars_frame_as_another_argument():
    other = pl.from_pandas(TABLE)
    for attempt in (
        lambda: jk.estimate(scored(), calibration=other),
        lambda: jk.with_labels(texts(), other, on="input", value="ok"),
        lambda: jk.evaluate(lambda question: "", other, "Good?", **JUDGING),
        lambda: jk.simulate(lambda messages: "", other, user=scripted()),
        lambda: jk.testing.assert_pass_rate(other, at_least=1),
    ):
        with pytest.raises((TypeError, ValueError), match=r"Pass df\.to_pandas\(\)"):
            attempt()


@pytest.mark.parametrize(
    ("other", "advice"),
    [
        (pl.from_pandas(TABLE).lazy(), "df.collect().to_pandas()"),
        (pa.table(TABLE), "df.to_pandas()"),
        (TABLE.ok, "series.to_frame()"),
        (pl.Series([1]), "series.to_frame().to_pandas()"),
        (TABLE.to_dict("records"), "pd.DataFrame(rows)"),
    ],
)
def test_what_it_says_to_type_makes_a_frame(other, advice):
    with pytest.raises(TypeError) as raised:
        jk.estimate(other)
    assert str(raised.value).endswith(f"Pass {advice}.")
    assert isinstance(
        eval(advice, dict.fromkeys(["df", "series", "rows"], other) | {"pd": pd}), pd.DataFrame
    )


@pytest.mark.parametrize(("name", "argument"), CASES)
def test_a_series_in_place_of_a_name(name, argument, made):
    if not made:
        made["df"] = with_people(paired(scored()), "score")
    df = made["df"]
    for given in (df.topic, [df.topic, df.topic], pl.from_pandas(df.topic)):
        with pytest.raises(TypeError, match=r"Series\. Pass 'topic'"):
            call(name, df, **{argument: given})
