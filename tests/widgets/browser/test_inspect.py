"""`inspect` and `.explore()` in a real JupyterLab."""

import json
import re

from playwright.sync_api import expect

from tests.support.judged_frames import rated

SETUP = "import pandas as pd, judgekit as jk\nfrom tests.support.judged_frames import *\n"


class Screen:
    def __init__(self, nb, cell):
        self.root = nb.output(cell).locator(".jk-inspector")
        self.row = self.root.locator(".jk-row")
        expect(self.root.locator(".jk-item").first).to_be_visible()

    def press(self, name, **options):
        self.root.get_by_role("button", name=name).click(**options)

    def lists(self, rows):
        expect(self.root.locator(".jk-index")).to_have_text([str(i) for i in rows.index])


def test_filters_search_sort_and_keys(notebook):
    nb = notebook(SETUP + "df = rated(120)", "w = df.judge.inspect(); w")
    df, screen = rated(120), Screen(nb, 1)
    control = screen.root.get_by_label

    def shows(rows):
        screen.lists(rows.head(50))
        assert nb.value("w.selection.index.tolist()") == rows.index.tolist()

    shows(df)
    screen.press("2: ")
    shows(df[df.score == 2])
    screen.press("1: ", modifiers=["Shift"])
    low = df[df.score <= 2]
    shows(low)
    screen.press("Disagreements")
    low = low[low.score != low.human]
    shows(low)
    control("Add a filter").select_option(label="topic")
    expect(control("topic", exact=True)).to_be_focused()
    expect(screen.root.locator(".jk-item[aria-selected=true]")).to_have_count(1)
    control("topic", exact=True).select_option(label="login (40)")
    shows(low[low.topic == "login"])
    screen.press("Clear")
    shows(df)

    nb.page.keyboard.type("/QUESTION 11")
    shows(df[df.input.str.contains("Question 11")])
    control("Search text").fill("nothing like it")
    expect(screen.root).to_contain_text("No rows match.")
    expect(screen.row).to_be_empty()
    screen.press("Clear")
    control("Sort").select_option(label="By verdict")
    ordered = df.sort_values("score", kind="stable")
    shows(ordered)

    screen.root.locator(".jk-item").nth(48).click()
    for key in ["1", "m", "d", "d", "j", "ArrowDown"]:  # the first four are JupyterLab's
        nb.page.keyboard.press(key)
    screen.lists(ordered[50:100])
    expect(screen.row).to_contain_text(ordered.input.iloc[50])
    assert [cell["cell_type"] for cell in nb.cells()] == ["code", "code"]

    state = nb.value("str(w.get_state())") + json.dumps(nb.cells()[1]["outputs"])
    assert "Question 1" not in state and "120 rows" in state
    assert not nb.errors


def test_rubrics_pairs_and_transcripts(notebook):
    nb = notebook(
        SETUP + "run = pd.DataFrame({'input': ['Move it'], 'output': [agent_run(30)]})",
        "scored(run, RUBRIC).judge.inspect()",
        'paired(texts(3), model=lambda prompt: \'{"winner": "A"}\').judge.inspect()',
    )
    rubric, pair = Screen(nb, 1), Screen(nb, 2)
    expect(rubric.row.locator(".jk-card-title")).to_have_text(["score", "correct", "tone"])
    expect(rubric.row.locator(".jk-turn")).to_have_count(30)
    call = rubric.row.locator(".jk-fold", has_text="OSL").first
    expect(call.locator("pre")).to_be_hidden()
    call.locator("summary").click()
    expect(call.locator("pre")).to_be_visible()
    rubric.press("Raw text")
    expect(rubric.row).to_contain_text("for **$90**")
    rubric.press("Prompt and reply")
    expect(rubric.row.locator(".jk-raw").first).to_contain_text("Is it kind?")
    expect(rubric.row.locator(".jk-raw").last).to_contain_text('{"correct": {"explanation"')

    orders = ["A shown first → A", "B shown first → B"]
    expect(pair.row.locator(".jk-people")).to_have_text(orders)
    a, b = (side.bounding_box() for side in pair.row.locator(".jk-pair > *").all())
    assert a["y"] == b["y"] and a["x"] + a["width"] <= b["x"]
    assert not nb.errors


def test_a_confusion_cell_lists_exactly_its_rows(notebook):
    nb = notebook(
        SETUP + "df = rated(90).sample(frac=1, random_state=1)",
        "w = df.judge.agreement('score', 'human').explore(); w",
    )
    df, screen = rated(90).sample(frac=1, random_state=1), Screen(nb, 1)
    for people, judge in [(4, 2), (2, 3), (5, 5), (1, 5)]:
        rows = df[(df.human == people) & (df.score == judge)]
        screen.press(f"People {people}, judge {judge}: {len(rows)} row")
        screen.lists(rows)
        assert nb.value("w.selection.to_dict('split')") == rows.to_dict("split")

    screen.root.get_by_label("Pass mark").fill("3")
    expect(screen.root.locator("output")).to_have_text("≥ 4")
    screen.press("People pass, judge fail")
    screen.lists(df[(df.human >= 4) & (df.score < 4)])
    assert not nb.errors


def test_bias_plots_are_controls_and_a_label_can_be_corrected(notebook):
    nb = notebook(
        SETUP
        + "from tests.support.labelled_frames import labelled\n"
        + "both = labelled('labels.jsonl')\nduel = paired()",
        "position = duel.judge.position_bias().explore(); position",
        "length = rated().judge.verbosity_bias('score', 'human', 'output').explore(); length",
        "w = both.judge.agreement('score', 'human').explore(); w",
    )
    position, length, matrix = (Screen(nb, cell) for cell in (1, 2, 3))
    first = nb.value('duel.query(\'winner_ab == "a" and winner_ba == "b"\').index.tolist()')
    position.press("The first, both times")
    position.lists(rated().loc[first])
    band = length.root.locator(".jk-region").nth(2)
    band.click()
    low, high = map(int, re.findall(r"\d+", band.get_attribute("title"))[:2])
    length.lists(rated()[lambda df: df.output.str.len().between(low, high)])

    nb.start("import time; time.sleep(2)")  # so the correction is made while the list waits
    matrix.press("Disagreements")
    matrix.row.get_by_role("button", name="3", exact=True).dblclick()
    expect(matrix.row).to_contain_text("Saved in labels.jsonl.")
    expect(matrix.root).to_have_attribute("aria-busy", "false")
    assert nb.value("open('labels.jsonl').read().replace(' ', '').count('\"blind\":false')") == 1
    expect(matrix.root.locator(".jk-reviewed")).to_have_count(1)
    read = "both.judge.with_labels('labels.jsonl', corrections={}).human[w.selection.index[0]]"
    assert (nb.value(read.format(False)), nb.value(read.format(True))) == (2, 3)
    assert not nb.errors


def test_reading_long_transcripts(notebook):
    nb = notebook(
        SETUP + "runs = pd.DataFrame({'input': ['One', 'Two'], 'output': [agent_run(120)] * 2})",
        "scored(runs).judge.inspect()",
    )
    screen = Screen(nb, 1)
    opened, current = screen.row.locator("details[open]"), screen.row.locator(".jk-current")
    screen.row.locator(".jk-fold", has_text="OSL").nth(1).locator("summary").click()
    screen.root.locator(".jk-item").nth(1).click()
    expect(screen.row).to_contain_text("Two")
    expect(opened).to_have_count(1)
    expect(opened).to_contain_text('"day": 1')

    nb.page.keyboard.type('f"FARE": 11')  # in the folded results 110 to 119, across elements
    tally = screen.root.locator(".jk-finder [role=status]")
    expect(tally).to_have_text("1 of 10")
    nb.page.keyboard.press("Enter")
    expect(tally).to_have_text("2 of 10")
    expect(current.last).to_be_in_viewport()
    expect(opened.last).to_contain_text('"fare": 111')
    screen.root.get_by_label("Find in row").fill("")
    screen.root.get_by_label("Search text").fill("flight to day 17")
    expect(screen.root.locator(".jk-list mark")).to_have_text(["flight to day 17"] * 2)
    expect(current).to_have_text("flight to day 17")
    assert not nb.errors


def test_a_widget_that_is_shown_again_opens_as_it_was_left(notebook):
    nb = notebook(SETUP + "w = rated().judge.inspect()", "w", "w")
    first, df = Screen(nb, 1), rated()
    first.root.get_by_label("Add a filter").select_option(label="topic")
    first.root.get_by_label("topic", exact=True).select_option(label="login (20)")
    first.root.get_by_label("Search text").fill("question 1")
    kept = df[(df.topic == "login") & df.input.str.contains("Question 1")]
    first.lists(kept)
    nb.run(2)
    again = Screen(nb, 2)
    again.lists(kept)
    expect(again.root.get_by_label("Search text")).to_have_value("question 1")
    again.press("Remove the filter on topic")
    again.lists(df[df.input.str.contains("Question 1")])
    assert not nb.errors


def test_a_kernel_that_is_busy_or_gone(notebook):
    busy = "import os, time\nwhile not os.path.exists('done'): time.sleep(0.05)"
    nb = notebook(SETUP, "rated().judge.inspect()", busy, run=False)
    nb.page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")
    screen = Screen(nb, 1)
    expect(screen.row).to_contain_text("Question 0?")
    (nb.folder / "done").touch()

    nb.restart_kernel()
    screen.root.locator(".jk-item").nth(2).click()
    expect(screen.root).to_contain_text(re.compile("run this cell again", re.IGNORECASE))
    expect(screen.root.locator(".jk-main")).to_have_css("opacity", "0")
    assert not nb.errors


def test_raters_votes_stand_above_the_conversation_and_names_keep_to_a_line(notebook):
    setup = """
df = pd.DataFrame({"task_id": range(12), "traj": [agent_run(5)] * 12})
table = pd.DataFrame({"task_id": range(12), "ann": "yes", "bo": ["no", "yes"] * 6})
both = df.judge.with_labels(table, on="task_id", value=["ann", "bo"])"""
    nb = notebook(SETUP + setup, "both.judge.agreement().explore()")
    row = Screen(nb, 1).row
    expect(row.locator(".jk-groups")).to_contain_text("ann: pass bo: fail")
    expect(row.get_by_text("Can I move my flight to day 0?")).to_be_visible()
    row.get_by_text("Other columns").click()
    name = row.locator("dt", has_text="task_id")
    assert name.bounding_box()["height"] < 30
