"""Too little or too uniform data gives NA with a reason, or a clear error, and never a warning."""

import numpy as np
import pandas as pd
import pytest

import judgekit as jk
from judgekit.arguments import NotEnoughData

pytestmark = pytest.mark.filterwarnings("error")

SCORES = {
    "constant": ([3] * 40, [3] * 40),
    "constant judge": ([4] * 40, [2, 3, 4, 5] * 10),
    "constant people": ([2, 3, 4, 5] * 10, [4] * 40),
    "constant fractions": ([0.3] * 40, [0.7] * 40),
    "one class": ([True] * 40, [True] * 40),
    "one category": (["late"] * 40, ["late"] * 40),
    "one row": ([2], [3]),
    "two rows": ([2, 4], [3, 5]),
    "one outlier": ([5] * 39 + [2], [5] * 39 + [2]),
    "opposites": ([2, 5] * 20, [5, 2] * 20),
    "no verdicts": ([None] * 40, [2, 3] * 20),
    "no labels": ([2, 3] * 20, [np.nan] * 40),
    "nothing shared": ([2, None] * 20, [None, 3] * 20),
    "all NA": ([None] * 40, [None] * 40),
    "empty": ([], []),
    "all ties": (["tie"] * 40, ["tie"] * 40),
    "two pairs": (["a", "b"], ["b", "b"]),
}


def frame(name):
    df = pd.DataFrame(dict(zip(["score", "human"], SCORES[name], strict=True)))
    return df.assign(
        **dict.fromkeys(["twin", "winner_ab", "winner_ba"], df.score),
        **dict.fromkeys(["bo", "cy"], df.human),
        score_confidence=np.linspace(0.5, 1, len(df)),
        output=["x" * i for i in range(len(df))],
        rival="xx",
        author=df.index % 2,
        other=(df.index + 1) % 2,
        chat=0,
        w=1 + df.index % 3,
    )


def analyses(name):
    pairs = name in ("all ties", "two pairs")
    yield jk.agreement, {}
    yield jk.agreement, {"human": ["human", "bo", "cy"]}
    yield jk.agreement, {"judge": ["score", "twin"]}
    yield jk.alt_test, {"humans": ["human", "bo", "cy"]}
    if name != "one category":
        yield (
            jk.verbosity_bias,
            {"human": "human", "text": ("output", "rival") if pairs else "output"},
        )
        yield jk.self_preference, {"author": ("author", "other") if pairs else "author", "own": 0}
    if pairs or name in ("all NA", "empty"):
        yield jk.position_bias, {}


def is_too_little(df, function, sliced):
    """Whether the analysis must refuse. The slices are the authors, with half the rows each."""
    if function is jk.position_bias:
        return df.score.isna().all()
    rows = (df.score.notna() & df.human.notna()).sum()
    if function is jk.alt_test:
        return rows / (1 + sliced) < 30
    if function is jk.self_preference and not df.score.isin(["a", "tie", "b"]).any():
        return sliced or rows < 4
    return rows == 0


@pytest.mark.parametrize("name", SCORES)
def test_every_gap_has_a_reason(name):
    for function, arguments in analyses(name):
        for design in ({}, {"cluster": "chat"}, {"weights": "w", "by": "author"}):
            df = frame(name)
            if is_too_little(df, function, "by" in design):
                with pytest.raises(NotEnoughData):
                    function(df, **arguments, **design)
                continue
            result = function(df, **arguments, **design)
            table = result.to_frame()
            assert result.n_missing == (df.output.str.len() == 2).sum() * (
                arguments.get("text") == ("output", "rival")
            )
            assert result.verdict not in ("good", "acceptable")
            if "exact" in table.index:
                assert table.estimate["exact"] == pytest.approx((df.score == df.human).mean())
            assert set(table.index[table.isna().any(axis=1)]) <= set(result.reasons)
            assert not (
                (table.low > table.estimate + 1e-9) | (table.high < table.estimate - 1e-9)
            ).any()
            assert "nan" not in repr(result) + result.to_html(plot=False)


@pytest.mark.parametrize("name", ["constant", "one class", "all ties", "two pairs"])
def test_the_plots_draw_all_the_same(name):
    for function, arguments in analyses(name):
        if function is not jk.alt_test or name != "two pairs":
            assert "<img" in function(frame(name), **arguments)._repr_html_()


@pytest.mark.parametrize(
    "name", ["constant", "constant people", "one class", "one category", "two rows", "all ties"]
)
def test_no_kappa_or_verdict_is_made_up(name):
    result = frame(name).judge.agreement()
    assert np.isnan(result.to_frame().estimate["kappa"]) and result.verdict in (
        "cannot tell",
        "poor",
    )


def test_all_ties_have_no_first_rate():
    result = frame("all ties").judge.position_bias()
    assert result.reasons == {"first_rate": "every verdict is a tie"}
    assert result.verdict == "cannot tell"
