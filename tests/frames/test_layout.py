import io
from dataclasses import replace

import pandas as pd
import pytest

import judgekit as jk
from judgekit.arguments import get_column
from judgekit.frames.layout import Layout, verdict_columns
from judgekit.frames.spec import Part, Spec
from judgekit.scale import BINARY

PARTS = (Part("tone", "binary"), Part("topic_x", ("a", "b")))
SPEC = Spec(kind="score", name="score", model="m", version="v1", scale="1-5", parts=PARTS)
OTHER = replace(SPEC, version="v2")


def locate(df, column):
    return Layout(df).verdicts(column)


def judged(spec=SPEC):
    df = pd.DataFrame({"id": [1, 2], **dict.fromkeys(verdict_columns(spec).values(), 1)})
    return df.assign(**{f"{spec.name}_spec": pd.Categorical([spec.to_json()] * 2)})


@pytest.mark.parametrize(
    "trip",
    [
        lambda df: df[df["id"] > 1],
        lambda df: pd.concat([df, df, pd.DataFrame({"id": [3]})]),
        lambda df: pd.read_csv(io.StringIO(df.to_csv(sep=";")), sep=";"),
        lambda df: pd.read_parquet(io.BytesIO(df.to_parquet())),
        lambda df: pd.read_parquet(io.BytesIO(df.to_parquet()), dtype_backend="pyarrow"),
        lambda df: df.astype({"score_spec": "string"}).merge(df[["id"]]),
    ],
)
def test_the_spec_survives(trip):
    assert locate(trip(judged()), "score").specs == (SPEC,)


@pytest.mark.parametrize("suffixes", [("_x", "_y"), ("", "_new"), ("_old", ""), (".1", ".2")])
def test_each_side_of_a_merge_keeps_its_own_columns(suffixes):
    merged = judged().merge(judged(OTHER), on="id", suffixes=suffixes)
    for suffix, spec in zip(suffixes, (SPEC, OTHER), strict=True):
        found = locate(merged, f"score{suffix}")
        assert (found.spec, found.companion("status")) == (spec, f"score_status{suffix}")
        part = locate(merged, f"score__topic_x{suffix}")
        assert (part.spec, part.scales[0].categories) == (spec, ("a", "b"))
        assert part.companion("reason") == f"score__topic_x_reason{suffix}"
        assert locate(merged, f"score_passed{suffix}").scales == [BINARY]


def test_a_concat_of_two_versions_shows_both():
    both = pd.concat([judged(), judged(OTHER)])
    assert [spec.version for spec in locate(both, "score").specs] == ["v1", "v2"]


def test_a_name_that_only_starts_alike_has_no_spec():
    df = judged().assign(score2=1, score_human=1, score__made_up=1, item=1, item_spec="10 cm")
    assert [locate(df, c).spec for c in ("score2", "score_human", "score__made_up", "item")] == [
        None
    ] * 4


def test_a_damaged_spec_is_named():
    with pytest.raises(ValueError, match="'score_spec' holds a damaged spec"):
        locate(judged().assign(score_spec=SPEC.to_json()[:30]), "score")


def test_a_wrong_column_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'Human '"):
        get_column(pd.DataFrame(columns=["Human ", 3]), "humans")
    with pytest.raises(ValueError, match="2 columns are named 'a'"):
        get_column(pd.DataFrame(columns=["a", "a"]), "a")


def test_judging_again_drops_the_triage_of_the_old_verdicts():
    def score(df, reply):
        return df.judge.score("Is it right?", model=lambda prompt: reply, progress=False)

    scored = score(pd.DataFrame({"input": ["q"], "output": ["a"]}), "5")
    assert list(score(scored.judge.triage(), "1")) == list(scored)


def test_a_call_for_scores_says_that_it_found_pairs():
    df = pd.DataFrame({"input": ["q"], "x": ["a"], "y": ["b"]})
    duels = df.judge.pairwise("x", "y", model=lambda prompt: "tie", progress=False)
    with pytest.raises(ValueError, match="'winner' holds"):
        jk.testing.assert_pass_rate(duels, at_least=1)
    with pytest.raises(ValueError, match="Say what to rank"):
        duels.judge.ranking()
