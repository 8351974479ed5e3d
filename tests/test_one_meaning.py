"""Every public reader, on every shape of frame, agrees with plain pandas and so with the others
on who passed, what was judged and who is held out.
"""

import html
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import judgekit as jk
from tests.support.people import Rater
from tests.support.shapes import build, shapes
from tests.widgets.asking import ask, listing

pytestmark = pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
NAME = re.compile(r"(?:old|v1|v2)-\d\d")


@pytest.fixture(scope="module", params=shapes(), ids=str)
def world(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUDGEKIT_CACHE", str(folder / "cache"))
        return build(request.param, folder)


def is_pairs(world):
    return world.shape.design == "pairs"


def names(texts):
    return {name for text in texts for name in NAME.findall(str(text))}


def confusion(rows, pairs):
    """People down and the judge across. A row on which people split counts half for each side."""
    if pairs:
        return np.histogram2d(rows.people, rows.said, 3, [(0, 1)] * 2)[0]
    passes = (np.sign(rows.people - 0.5) + 1) / 2
    return np.array([[side[rows.said == v].sum() for v in (0, 1)] for side in (1 - passes, passes)])


def test_the_headline_counts_passes_or_wins(world):
    truth, decide = world.truth, jk.win_rate if is_pairs(world) else jk.estimate
    table = decide(world.df, world.judge, world.human).to_frame().estimate
    assert table["judge_only"] == approx(truth.said.mean())
    assert table["human_only"] == approx(world.counted.people.mean())
    if not world.shape.holdout:
        assert table.iloc[0] == approx(truth.people.mean())
    if is_pairs(world):
        assert decide(world.df, world.judge).flips == (truth.said == 0.5).sum()
    elif "vote" in world.shape.design or world.shape.design == "majority":
        assert decide(world.df, world.judge).to_frame().estimate.item() == approx(truth.said.mean())


def test_the_only_judged_column_is_the_default(world):
    if world.shape.trip == "merge":
        with pytest.raises(ValueError, match="Several columns were judged"):
            world.df.judge.agreement()
    else:
        assert world.df.judge.agreement().judge == world.judge
        assert f"{world.judge}_action" in world.df.judge.triage(summary=False)


def test_agreement_is_the_table_of_passes_and_drops_no_row(world):
    result = world.df.judge.agreement(world.judge, world.human)
    table = confusion(world.counted, is_pairs(world))
    assert result.n == len(world.counted)
    assert result.confusion.to_numpy() == approx(table)
    assert result.to_frame().estimate["exact"] == approx(np.trace(table) / table.sum())
    assert (0 if result.raters is None else len(result.raters)) in (0, world.shape.raters)
    assert (result.raters is None) == (world.shape.raters == 1)


def test_slices_and_periods_add_up_to_the_whole(world):
    df, half = world.df.assign(half=world.df.key % 2), world.df.key.to_numpy() % 2
    expected = world.truth.said.groupby(half).mean().tolist()
    decide = jk.win_rate if is_pairs(world) else jk.estimate
    sliced = decide(df, world.judge, world.human, by="half")
    assert [sliced[i].to_frame().estimate["judge_only"] for i in (0, 1)] == approx(expected)
    periods = df.judge.drift(world.judge, over="half", human=world.human).to_frame()
    assert periods.estimate.tolist() == approx(expected)
    if not is_pairs(world):
        sides = df.judge.compare(0, 1, world.human, judge=world.judge, system="half").to_frame()
        assert sides.estimate["judge_only"] == approx(expected[1] - expected[0])


def test_lengths_are_those_of_the_judged_texts(world):
    rows = world.counted
    found = world.df.judge.verbosity_bias(world.judge, world.human).to_frame().estimate["judge"]
    if is_pairs(world):
        longer = np.sign(rows.text.str.len() - rows.other.str.len())
        assert found == approx((0.5 + longer * (rows.said - 0.5))[longer != 0].mean())
    else:
        assert found == approx(stats.spearmanr(rows.said, rows.text.str.len())[0])


def test_the_gates_stand_exactly_at_the_figures(world):
    low = world.df.judge.agreement(world.judge, world.human).to_frame().low["exact"]
    gates = [
        (
            lambda **k: jk.testing.assert_agreement(
                world.df, world.judge, world.human, measure="exact", **k
            ),
            low,
        )
    ]
    if not is_pairs(world):
        gates.append(
            (
                lambda **k: jk.testing.assert_pass_rate(world.df, world.judge, **k),
                world.truth.said.mean(),
            )
        )
    for gate, figure in gates:
        gate(at_least=figure)
        with pytest.raises(AssertionError) as raised:
            gate(at_least=figure + 0.001)
        assert names([raised.value]) <= names([*world.truth.text, *world.truth.other])


def test_triage_accepts_no_row_that_failed_and_readiness_reads_it(world):
    sure = world.df.assign(**{c: 1.0 for c in world.df if "_confidence" in str(c)})
    triaged = sure.judge.triage(world.judge, summary=False)
    accepted = (triaged[f"{world.judge}_action"] == "accept").to_numpy(bool)
    assert (accepted == (True if is_pairs(world) else world.truth.said == 1)).all()
    items = triaged.judge.readiness(world.judge, world.human).to_frame().evidence
    assert (
        items["Agreement marks met"] == triaged.judge.agreement(world.judge, world.human).sentence
    )
    assert items["100 labels that span the scale"].startswith(f"{len(world.counted)} judged rows")
    assert items["Accepted rows audited"].startswith(f"{int(np.ceil(accepted.sum() / 10))} of")


def test_raters_are_shown_the_judged_texts(world, tmp_path):
    asked = {} if is_pairs(world) else {"criteria": "Is it acceptable?", "scale": "binary"}
    expected = names([*world.truth.text, *(world.truth.other if is_pairs(world) else [])])
    rater = Rater(world.df, tmp_path / "new.jsonl", len(world.df), judge=world.judge, **asked)
    assert names(item["fields"] for item in rater.items) == expected
    world.df.judge.label_sheet(tmp_path / "sheet.xlsx", len(world.df), judge=world.judge, **asked)
    assert names(pd.read_excel(tmp_path / "sheet.xlsx", header=None).to_numpy().ravel()) == expected
    assert len(world.df.judge.sample(10)) == 10


def every_line(widget):
    first = listing(widget)
    pages = range(len(first["rows"]), first["count"], len(first["rows"]))
    return first, first["rows"] + [
        row for at in pages for row in ask(widget, "list", query={}, start=at)["rows"]
    ]


def test_the_inspector_shows_each_rows_pass_text_and_unhidden_label(world):
    lines, truth = every_line(world.df.judge.inspect(world.judge))[1], world.truth
    assert [line.get("label") is None for line in lines] == truth.held.tolist()
    assert all(
        names([text]) <= names(line["preview"])
        for text, line in zip(truth.text, lines, strict=True)
    )
    if not is_pairs(world):
        assert [line["badge"]["tone"] == "good" for line in lines] == (truth.said == 1).tolist()


def test_the_explorer_has_the_tuning_rows_and_their_table(world):
    explorer = world.df.judge.agreement(world.judge, world.human).explore()
    (first, lines), tuning = every_line(explorer), world.truth[~world.truth.held]
    assert names(line["preview"] for line in lines) - names(world.truth.other) == names(tuning.text)
    assert first["chart"]["counts"] == approx(confusion(tuning, is_pairs(world)).ravel())


def test_the_report_has_the_cards_figures_and_quotes_no_held_out_row(world, tmp_path):
    options = {"judge": world.judge, "human": world.human, "examples": 100}
    page = html.unescape(world.df.judge.report(tmp_path / "r.html", **options).read_text("utf-8"))
    decide = jk.win_rate if is_pairs(world) else jk.estimate
    for analysis in (decide, jk.agreement, jk.verbosity_bias):
        assert analysis(world.df, world.judge, world.human).sentence in page
    rows = world.truth
    differs = (
        rows.said != rows.people if is_pairs(world) else (rows.said - rows.people).abs() >= 0.5
    )
    assert names([page]) - names(rows.other) == names(rows.text[differs & ~rows.held])
