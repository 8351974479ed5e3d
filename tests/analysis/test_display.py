import dataclasses
import re

import matplotlib
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text

from tests.support.rated_frames import rated

HOSTILE = [
    "<script>alert(1)</script>",
    r"$5 and $10 \(x\) $\nope$",
    "<img src=x onerror=y> 🙂\ud83d",
]


@pytest.fixture(autouse=True)
def no_figures():
    pyplot.close("all")
    yield
    pyplot.close("all")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"by": "topic"}])
def test_users_text_stays_text(options):
    names = pd.Series(HOSTILE * 10, dtype=object)
    df = pd.DataFrame({HOSTILE[0]: names, HOSTILE[1]: names, "topic": names})
    result = df.judge.agreement(HOSTILE[0], HOSTILE[1], **options)
    page = result._repr_html_()
    assert "<script" not in page and page.count("<img") == 1 and "&lt;script" in page
    assert not re.search(r"(?<!<span>)[$\\]", page)
    assert page.encode() and repr(result).encode()


@pytest.mark.parametrize(
    "kind", ["confusion", "scatter", "distribution", "reliability", "measures"]
)
def test_a_plot_uses_the_given_axes_and_leaves_settings_alone(kind):
    df = rated(10).assign(score_confidence=[0.2, 0.9] * 5).rename(columns={"human": HOSTILE[1]})
    before = dict(matplotlib.rcParams)
    figure, (ax, other) = pyplot.subplots(1, 2)
    assert df.judge.agreement("score", HOSTILE[1]).plot(ax, kind=kind) is ax
    figure.canvas.draw()  # "$\nope$" would fail here as maths
    assert ax.get_title("left") and not other.has_data() and pyplot.get_fignums() == [1]
    assert dict(matplotlib.rcParams) == before


def test_a_cell_shows_a_plot_once():
    result = rated().judge.agreement()
    assert result._repr_html_().count("<img") == 1 and not pyplot.get_fignums()
    ax = result.plot()
    assert len(pyplot.get_fignums()) == 1
    assert [int(text.get_text()) for text in ax.texts] == list(result.confusion.to_numpy().flat)


def test_a_title_fits_beside_long_row_names():
    df = rated().assign(topic=["a rather long name for one of the topics", "b"] * 100)
    ax = df.judge.agreement(by="topic").plot()
    ax.figure.canvas.draw()
    (title,) = (t for t in ax.findobj(Text) if t.get_text() == ax.get_title("left"))
    assert title.get_window_extent().x1 <= ax.figure.bbox.x1


def test_a_result_is_frozen_and_keeps_its_rows():
    df = rated().astype(float)
    df.loc[0, "human"] = None
    result, rows = df.judge.agreement(), df[1:].copy()
    df["score"] = 0.0
    pd.testing.assert_frame_equal(result.rows, rows)
    assert list(result.to_frame()) == ["estimate", "low", "high"]
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.verdict = "good"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["w" * 200, "What a long name " * 12])
def test_a_very_long_name_leaves_room_for_the_plot(name):
    df = rated().assign(**{name: rated(noise=0.2).human, f"{name}?": [name, "b"] * 100})
    for options in [{"judge": name}, {"judge": ["score", name]}, {"by": f"{name}?"}]:
        assert "<img" in df.judge.agreement(**options)._repr_html_()


def test_slices_state_their_findings_and_name_their_rows():
    def drawn(result):
        return [label.get_text() for label in result.plot().get_yticklabels()]

    topics = ["x"] * 40 + ["y"] * 40
    df = pd.DataFrame({"winner": ["b"] * 60 + ["a"] * 20, "topic": topics})
    assert df.judge.win_rate(by="topic").title == "By topic: better in x; cannot tell in y"
    passes = df.assign(score=df.winner == "b").judge.estimate(by="topic")
    assert passes.title == "By topic: from 50.0% in y to 100.0% in x, uncalibrated"
    shares = df.judge.estimate(by="topic")
    assert drawn(shares) == [f"{topic}, {side}" for topic in "xy" for side in ("a", "tie", "b")]
    judges = rated(80, names=("one", "two", "human")).assign(topic=topics)
    rows = drawn(judges.judge.agreement(["one", "two"], by="topic"))
    assert rows[:3] == ["x, one", "x, two", "x, two - one"]


@pytest.mark.parametrize("options", [{}, {"by": "topic"}])
def test_a_card_shows_the_measures_that_decide_and_folds_the_rest(options):
    result = rated().assign(topic=["x", "y"] * 100).judge.agreement(**options)
    shown, folded = result.to_html(plot=False).split("<details>")[:2]
    assert "Rank correlation" in shown and "Within one step" in shown
    assert "Kendall" not in shown and "Kendall" in folded
    within = result.to_frame().filter(like="within_1", axis=0).iloc[0]
    assert "<td>{:.1%}</td><td>{:.1%} to {:.1%}</td>".format(*within) in shown
    assert "pearson" in result.to_frame().index.get_level_values(-1)


def test_users_names_are_not_taken_for_measures():
    page = rated().assign(model=["tpr", "exact"] * 100).judge.ranking(system="model").to_html()
    assert '<th scope="row">tpr</th>' in page and "%</td>" not in page


@pytest.mark.parametrize("shared", ["customer support ticket " * 3, "x" * 70, "顧客" * 40])
@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_that_begin_alike_stay_distinct_in_plots(shared):
    ends = ["a", "b", "a" + "z" * 80 + "1", "a" + "z" * 80 + "2"]
    df = rated().assign(name=[shared + end for end in ends] * 50, again=lambda df: df.name)
    sides = [
        df.judge.agreement("name", "again").plot().get_yticklabels(),
        df.judge.agreement("name", "again").plot(kind="distribution").get_xticklabels(),
        df.judge.estimate(scale="1-5", by="name").plot().get_yticklabels(),
        df.judge.drift(scale="1-5", over="name").plot().get_xticklabels(),
    ]
    for labels in sides:
        assert len({label.get_text() for label in labels}) == 4
        assert max(len(label.get_text()) for label in labels) < 50


@pytest.mark.filterwarnings("error")
def test_a_character_that_the_usual_font_lacks_comes_from_another():
    df = rated().assign(topic=["の", "b"] * 100)  # matplotlib's own STIX has this one
    df.judge.agreement(by="topic").plot().figure.canvas.draw()
