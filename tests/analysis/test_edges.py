"""Degenerate and awkward frames, through every decision and its plot."""

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import judgekit as jk

pytestmark = pytest.mark.filterwarnings("error")
SCALE = {"scale": "1-5"}
CALLS = {
    "estimate": lambda df, **k: jk.estimate(df, "score", "human", **SCALE, **k),
    "win_rate": lambda df, **k: jk.win_rate(df, human="choice", **k),
    "controlled": lambda df, **k: jk.win_rate(df, length_controlled=True, text=("x", "y"), **k),
    "compare": lambda df, **k: jk.compare(df, "score", "human", **SCALE, **k),
    "long": lambda df, **k: jk.compare(df, "$p", "q$", system="x", item="id", **SCALE, **k),
    "unpaired": lambda df, **k: jk.compare(df, "$p", "q$", "human", system="x", **SCALE, **k),
    "ranking": lambda df, **k: jk.ranking(df, system="x", item="id", **SCALE, **k),
    "duels": lambda df, **k: jk.ranking(df, system=("x", "y"), **k),
    "drift": lambda df, **k: jk.drift(df, over="x", human="human", **SCALE, **k),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def frame(rows=40, **changes):
    rng, i = np.random.default_rng(0), np.arange(rows)
    score, human = rng.integers(1, 6, (2, rows))
    winner, choice = rng.choice(["a", "tie", "b"], (2, rows))
    columns = {"score": score, "human": human, "winner": winner, "choice": choice, "id": i // 2}
    systems = {"x": np.where(i % 2, "$p", "q$"), "y": "<b>$\\frac$</b>", "one": 1, "w": 1 + i % 3}
    return pd.DataFrame(columns | systems).assign(**changes)


@each_call
@pytest.mark.parametrize(
    "options", [{}, {"cluster": "one"}, {"weights": "w", "cluster": "id"}, {"by": "id"}], ids=str
)
@pytest.mark.parametrize(
    "df",
    [frame(2), frame(10, score=5, human=5, winner="tie", choice="tie"), frame(10, winner="b")],
    ids=["two rows", "constant", "one class"],
)
def test_little_data_gives_an_open_interval_or_a_reason(call, options, df):
    result = call(df, **options)
    table = result.table
    assert ((table.low < table.high) | (table.reason != "")).all()
    assert "nan" not in result.to_html(plot=False).lower()


@pytest.mark.parametrize(
    ("name", "figures", "verdict"),
    [
        ("estimate", [5, 5, 5], "corrected"),
        ("win_rate", [0.5, 0.5, 0.5], "cannot tell"),
        ("controlled", [np.nan, 0.5], "cannot tell"),
        ("compare", [0], "cannot tell"),
        ("long", [0], "cannot tell"),
        ("unpaired", [0, 0], "cannot tell"),
        ("ranking", [5, 5], "cannot tell"),
        ("duels", [0, 0, 0], "cannot tell"),
        ("drift", [5, 5], "cannot tell"),
    ],
)
def test_constant_data_gives_its_constant_and_finds_nothing(name, figures, verdict):
    result = CALLS[name](frame(10, score=5, human=5, winner="tie", choice="tie"))
    assert result.to_frame().estimate.tolist() == pytest.approx(figures, nan_ok=True)
    assert (result.verdict, result.n) == (verdict, 10)


@each_call
@pytest.mark.parametrize(
    "df",
    [frame(0), frame(score=None, winner=None), frame(score=np.nan, winner=np.nan)],
    ids=range(3),
)
def test_no_verdicts_is_a_clear_error(call, df):
    with pytest.raises(ValueError, match="verdict|has no '\\$p'"):
        call(df)


@each_call
def test_indexes_and_dtypes_change_nothing(call):
    df = frame()
    expected = call(df).to_frame()
    doubled = df.set_axis(pd.MultiIndex.from_arrays([df.one, df.w]))
    for other in (
        doubled,
        df.convert_dtypes(dtype_backend="pyarrow"),
        df.astype(str),
        df.astype("category"),
    ):
        before = other.copy()
        pd.testing.assert_frame_equal(call(other).to_frame(), expected)
        pd.testing.assert_frame_equal(other, before)


@each_call
def test_plots_keep_text_as_text_and_leave_matplotlib_alone(call):
    settings, opened, result = dict(mpl.rcParams), pyplot.get_fignums(), call(frame(10))
    page = result._repr_html_()
    assert "<img" in page and "<b>$" not in page and pyplot.get_fignums() == opened
    ax = mpl.figure.Figure().add_subplot()
    assert result.plot(ax) is ax and ax.get_title("left")
    assert dict(mpl.rcParams) == settings


def test_a_lone_surrogate_in_a_name():
    df = frame(x=pd.Series(["\ud83d", "😀"] * 20, dtype=object))
    df["id"] = pd.Series([f"\ud83d{i}" for i in df.id], dtype=object)
    for name in ("ranking", "duels", "drift"):
        assert CALLS[name](df).to_html(plot=False).encode()


def test_long_names_leave_room_for_the_plot():
    old, new, period = (letter * 200 for letter in "MWP")
    df = frame(10).rename(columns={"score": old, "human": new, "x": period})
    df[period] = df[period] + "W" * 200
    for result in (
        jk.compare(df, old, new),
        jk.compare(df, old, new, by=period),
        jk.ranking(df, [old, new]),
        jk.drift(df, old, over=period, human=new),
    ):
        assert "<img" in result.to_html()
