"""The labelling widget in a real JupyterLab."""

import json
import os
import re
import signal

from playwright.sync_api import expect

import judgekit as jk
from tests.support.people import correct, frame, truth

SETUP = """
import judgekit as jk
from tests.support.people import *
df = judged(frame(60)).assign(score_reason="SECRET reason", score=4.321)
"""
LABEL = 'df.judge.label("labels.jsonl", n=40, rater="ann")'


class Screen:
    def __init__(self, nb, cell=1):
        self.nb, self.root = nb, nb.output(cell).locator(".jk-labeller")
        self.root.locator(".jk-field").first.click()

    def press(self, *keys):
        for key in keys:
            self.nb.page.keyboard.press(key)

    def number(self):
        return int(re.search(r"question (\d+)", self.root.locator(".jk-text").inner_text())[1])

    def label(self, count):
        numbers = []
        for _ in range(count):
            expect(self.root.locator(".jk-ask")).to_be_visible()
            numbers.append(self.number())
            self.press(str(truth(numbers[-1])))
        return numbers

    def shows(self, selector, text):
        expect(self.root.locator(selector)).to_contain_text(text)

    def saved(self):
        expect(self.root.locator(".jk-saved")).to_have_text("Saved")

    def prefetched(self):
        expect(self.root).to_have_attribute("data-loaded", "40")


def read_back(nb):
    shuffled = frame(60).sample(frac=1, random_state=0).reset_index(drop=True)
    both = shuffled.judge.with_labels(nb.folder / "labels.jsonl")
    return both.set_index(both["input"].str[9:].astype(int))


def assert_labelled(nb, numbers, column="human__ann"):
    assert read_back(nb)[column].dropna().to_dict() == {n: truth(n) for n in numbers}
    assert not nb.errors


def test_thirty_items_by_keyboard_and_no_verdict_in_the_browser(notebook):
    nb = notebook(SETUP, LABEL)
    before = [(cell["cell_type"], cell["source"]) for cell in nb.cells()]
    nb.page.evaluate("""() => {
        window.leaked = [];
        document.addEventListener("keydown", (event) => leaked.push(event.key));
        jupyterapp.commands.commandExecuted.connect((_, {id}) => leaked.push(id));
    }""")
    screen = Screen(nb)
    numbers = screen.label(10)
    screen.press(str(truth(screen.number() + 1)), "u")
    screen.shows(".jk-count", "Item 11 of 4010 labelled")
    skipped = screen.number()
    screen.press("s", "c")
    noted = screen.number()
    nb.page.keyboard.type("3 or 4, unsure")
    screen.press("Enter", "c", "z", "Escape", "ArrowRight", "a", "d", "d", "m", "x", "Enter", "9")
    assert screen.number() == noted
    numbers += screen.label(20)
    screen.press("ArrowLeft")
    screen.shows('.jk-choice[aria-pressed="true"]', str(truth(numbers[-1])))
    screen.shows(".jk-count", "30 labelled, 1 skipped")
    screen.saved()

    assert_labelled(nb, numbers)
    both = read_back(nb)
    assert both["human_note"].dropna().to_dict() == {noted: "3 or 4, unsure"}
    assert both["human_sampling"][skipped] == "skipped"
    assert nb.page.evaluate("leaked") == []
    assert [(cell["cell_type"], cell["source"]) for cell in nb.cells()] == before

    # The first cell's source names the verdict, and the kernel echoes it once.
    messages = [message for message in nb.messages if "execute_input" not in message]
    seen = "".join([*messages, nb.output(1).inner_html(), json.dumps(nb.cells()[1])])
    assert f"answer {noted}" in "".join(messages)
    assert "SECRET" not in seen and not re.search(r"(?<![\d:])4\.321", seen)


def test_no_label_is_lost_to_a_busy_kernel_a_reload_or_a_restart(notebook):
    nb = notebook(SETUP, LABEL)
    screen = Screen(nb)
    screen.prefetched()
    # A call that holds the interpreter's lock, so that no thread of the kernel can answer.
    freeze = "import ctypes, pathlib; pathlib.Path('{}').touch(); ctypes.PyDLL(None).sleep({})"

    def busy(name, seconds):
        nb.start(freeze.format(name, seconds))
        while not (nb.folder / name).exists():
            nb.page.wait_for_timeout(20)

    busy("first", 8)
    numbers = screen.label(12)
    screen.shows(".jk-saved", "12 kept in this browser")
    assert read_back(nb)["human"].count() == 0
    screen.saved()
    assert_labelled(nb, numbers)

    nb.command("docmanager:save")
    numbers += screen.label(3)
    nb.open()
    screen = Screen(nb)
    screen.shows(".jk-count", "Item 16 of 40")
    screen.prefetched()
    screen.saved()
    expect(screen.root.locator(".jk-notice")).to_have_count(0)

    busy("second", 600)
    numbers += screen.label(5)
    nb.restart_kernel()
    screen.root.focus()
    numbers += screen.label(5)
    screen.shows(".jk-saved", "10 kept in this browser")
    assert read_back(nb)["human"].count() == 15
    nb.open()
    nb.run()
    screen = Screen(nb)
    screen.shows(".jk-count", "Item 26 of 40")
    screen.shows(".jk-notice", "Run the cells below again")
    screen.saved()
    assert read_back(nb)["human"].dropna().to_dict() == {n: truth(n) for n in numbers}
    assert not nb.page.evaluate("Object.keys(localStorage).filter(k => k.startsWith('judgekit'))")
    screen.label(1)
    expect(screen.root.locator(".jk-notice")).to_have_count(0)


def test_labelling_goes_on_past_the_items_fetched_ahead_after_the_connection_was_cut(notebook):
    nb = notebook(SETUP.replace("60", "300"), LABEL.replace("40", "300"), run=False)
    sockets, online = [], True

    def connect(socket):
        if online:
            sockets.append((socket, socket.connect_to_server()))
        else:
            socket.close()

    nb.page.route_web_socket(re.compile("/api/kernels/"), connect)
    nb.open()
    nb.run()
    screen = Screen(nb)
    expect(screen.root).to_have_attribute("data-loaded", "210")
    screen.press(*"3" * 7)
    screen.saved()

    online = False
    for ends in sockets:
        for end in ends:
            end.close(code=4000)
    screen.press(*"3" * 6)  # into the next page, whose request for more is lost
    screen.shows(".jk-saved", "6 kept in this browser")
    path = nb.folder / "labels.jsonl"
    assert frame(300).judge.with_labels(path)["human"].count() == 7
    online = True
    screen.saved()
    expect(screen.root).to_have_attribute("data-loaded", "220")
    screen.press(*"3" * 200)
    screen.shows(".jk-count", "Item 214 of 300")
    screen.saved()
    assert frame(300).judge.with_labels(path)["human"].count() == 213


def test_a_corrected_label_is_listed_after_the_blind_one(notebook):
    nb = notebook(SETUP, LABEL)
    screen = Screen(nb)
    row = screen.number()
    screen.press("2", "3")
    screen.saved()
    correct(frame(60), [nb.folder / "labels.jsonl"], row, 4)
    screen.press("l")
    expect(screen.root.get_by_role("option").locator("bdi:nth-child(2)")).to_have_text(
        ["Blind: 2. Verdict seen: 4", "3"]
    )


def test_two_widgets_write_one_file_and_a_failed_write_is_tried_again(notebook):
    nb = notebook(SETUP, LABEL, LABEL.replace("ann", "bo"))
    ann, bo = [], []
    for _ in range(3):
        ann += Screen(nb, 1).label(3)
        bo += Screen(nb, 2).label(2)
    screen = Screen(nb, 1)
    screen.saved()
    Screen(nb, 2).saved()
    assert bo == ann[:6]
    assert_labelled(nb, bo, "human__bo")

    path = nb.folder / "labels.jsonl"
    away = path.rename(nb.folder / "away")
    path.mkdir()
    ann += Screen(nb, 1).label(2)
    screen.shows(".jk-error", "Not saved yet")
    path.rmdir()
    away.rename(path)
    screen.saved()
    assert_labelled(nb, ann)

    nb.page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 2")
    nb.command("notebook:replace-selection", text='df.judge.label("labels.jsonl/x.jsonl");')
    nb.command("notebook:run-cell")
    expect(nb.output(2)).to_contain_text("NotADirectoryError")
    expect(nb.output(2).locator(".jk-labeller")).to_have_count(0)


RUBRIC = """
df.judge.label("labels.jsonl", n=2, rater="ann", criteria=[
    jk.Criterion("Safe?", name="safe", scale="binary"),
    jk.Criterion("Topic?", name="constructor", categories=["billing", "shipping"]),
    jk.Criterion("How sure?", name="sure", scale="0-1"),
])
"""
PAIRS = """
two = df.assign(better="good " + df["output"])
two.judge.label("pairs.jsonl", n=8, output=("output", "better"), criteria="Which helps more?")
"""


def test_rubrics_and_pairs(notebook):
    nb = notebook(SETUP, RUBRIC, PAIRS)
    screen = Screen(nb)
    first = screen.number()
    screen.press("n", "u", "y", "2", "7", "Enter")
    expect(screen.root.locator(".jk-ask input")).to_have_attribute("aria-invalid", "true")
    screen.press("0", ",", "5", "Enter", "s")
    screen.shows(".jk-text", "1 of 2 labelled")
    screen.press("Enter")
    second = screen.number()
    screen.root.get_by_role("button", name="n No").click()
    screen.press("1", "0", "Enter")
    screen.shows(".jk-text", "2 of 2 labelled")
    screen.saved()
    columns = ["human", "human__safe", "human__constructor", "human__sure"]
    assert read_back(nb).loc[[first, second], columns].to_numpy().tolist() == [
        [0.75, True, "shipping", 0.5],
        [0, False, "billing", 0],
    ]

    screen, keys = Screen(nb, 2), []
    for _ in range(8):
        keys += "a" if "good" in screen.root.locator(".jk-pair > *").first.inner_text() else "b"
        screen.press(keys[-1])
    screen.saved()
    two = frame(60).assign(better=lambda df: "good " + df["output"])
    assert jk.with_labels(two, nb.folder / "pairs.jsonl")["human"].dropna().tolist() == ["b"] * 8
    assert set(keys) == {"a", "b"} and not nb.errors


def test_tabs_follow_each_other_and_undo_acts_on_what_is_on_screen(notebook):
    nb = notebook(SETUP, LABEL)
    # Another notebook with a kernel of its own, in another browser.
    other = notebook(f"import os; os.chdir({str(nb.folder)!r})" + SETUP, LABEL)
    late = Screen(other)
    late.prefetched()
    kernel = other.value("__import__('os').getpid()")
    os.kill(kernel, signal.SIGSTOP)  # so that its view is out of date
    try:
        screen = Screen(nb)
        numbers = screen.label(5)
        screen.saved()
        late.press(str(truth(late.number() + 1)), "u")
    finally:
        os.kill(kernel, signal.SIGCONT)
    late.shows(".jk-count", "Item 6 of 405 labelled")
    late.saved()
    assert_labelled(nb, numbers)

    other.page.wait_for_timeout(600)
    numbers += late.label(1)
    screen.shows(".jk-count", "Item 7 of 406 labelled")
    nb.page.wait_for_timeout(600)
    screen.press("ArrowLeft", "s")
    screen.shows(".jk-count", "5 labelled, 1 skipped")
    screen.press("u", "c")
    nb.page.keyboard.type("half a tho")
    nb.command("docmanager:save")
    nb.open()
    screen = Screen(nb)
    screen.press("ArrowLeft")
    expect(screen.root.locator(".jk-note")).to_have_value("half a tho")
    screen.press("u")
    screen.shows(".jk-count", "Item 6 of 405 labelled")
    screen.saved()
    assert_labelled(nb, numbers[:5])


FOUR = """
df.judge.label("four.jsonl", n=9, rater="ann", criteria=[jk.Criterion(n, name=n) for n in "wxyz"])
"""
TEN = 'df.judge.label("ten.jsonl", n=9, rater="ann", criteria="Good?", scale="1-10")'


def test_one_gesture_changes_one_item(notebook):
    nb = notebook(SETUP, FOUR, TEN)
    screen = Screen(nb)
    first = screen.number()
    screen.press(*"1111", "ArrowLeft", *"2345")
    screen.shows(".jk-count", "Item 2 of 91 labelled")
    screen.saved()
    labels = frame(60).judge.with_labels(nb.folder / "four.jsonl").filter(regex="^human__.$")
    assert labels.dropna(how="all").T.to_dict("list") == {first: [2, 3, 4, 5]}

    screen = Screen(nb, 2)
    screen.root.locator(".jk-choice").nth(3).dblclick()
    screen.shows(".jk-count", "Item 2 of 91 labelled")
    screen.press(*"10", *"1", *"7", *"10")
    screen.shows(".jk-count", "Item 6 of 95 labelled")
    screen.saved()
    labels = frame(60).judge.with_labels(nb.folder / "ten.jsonl")["human"].dropna()
    assert sorted(labels) == [1, 4, 7, 10, 10] and not nb.errors


DUEL = """
two = duel(df.assign(better="good " + df["output"]), "output", "better")
two = two.assign(winner="b", winner_reason="B is better.")
two.judge.label("pairs.jsonl", n=8, rater="ann", criteria="Which helps more?", judge="winner",
                blind=False)
"""


def test_a_pair_s_sides_are_clear_and_another_question_is_refused(notebook):
    nb = notebook(SETUP, DUEL, height=800)
    screen = Screen(nb)
    expect(screen.root.locator(".jk-choice").last).to_be_in_viewport(ratio=1)
    while "good" not in screen.root.locator(".jk-pair > *").first.inner_text():
        screen.shows(".jk-verdict", "Judge: B")
        screen.press("b")
    screen.shows(".jk-verdict", "Judge: A. Its reason has the two letters the other way round")
    screen.shows(".jk-pair > :first-child", "A · betterB in the judge's reason")
    screen.press("c", *"B is wrong", "Enter", "a")
    screen.saved()
    two = frame(60).assign(better=lambda df: "good " + df["output"])
    notes = jk.with_labels(two, nb.folder / "pairs.jsonl")["human_note"].dropna()
    assert notes.tolist() == ["B is wrong [A was 'better', and B was 'output']"]

    nb.page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 1")
    nb.command("notebook:replace-selection", text='two.judge.label("pairs.jsonl", 8, "Polite?")#')
    nb.command("notebook:run-cell")
    expect(nb.output(1)).to_contain_text("name='which_helps_more'")


def test_notes_after_a_fail_the_list_of_labels_and_the_notebook_s_shortcuts(notebook):
    nb = notebook(
        SETUP, 'frame(60).judge.label("labels.jsonl", n=40, rater="ann")', "ran = 1", height=600
    )
    screen = Screen(nb)
    screen.shows(".jk-wording", "Is this acceptable?")
    screen.press("y")
    failed = screen.number()
    screen.press("n", *"no sunny day")
    expect(screen.root.locator(".jk-note")).to_be_in_viewport(ratio=0.9)
    screen.press("Enter", "n", "Enter", "y", "l")
    rows = screen.root.get_by_role("option")
    expect(rows).to_have_count(4)
    expect(rows.nth(1)).to_have_text(f"2Noquestion {failed}no sunny day")
    screen.press("/", *"sunny")
    expect(rows).to_have_count(1)
    screen.press("Enter", "y")
    screen.shows(".jk-count", "Item 5 of 404 labelled")
    screen.saved()
    both = read_back(nb)
    assert both["human"].sum() == 3 and both["human_note"][failed] == "no sunny day"

    nb.page.evaluate("""() => {
        window.ran = [];
        jupyterapp.commands.commandExecuted.connect((_, {id}) => ran.push(id));
    }""")
    screen.press("Control+s", "Escape")
    assert not screen.root.evaluate("root => root.contains(document.activeElement)")
    Screen(nb).press("Shift+Enter")
    nb.page.wait_for_function("ran.includes('notebook:run-cell-and-select-next')")
    assert "docmanager:save" in nb.page.evaluate("ran") and not nb.errors
