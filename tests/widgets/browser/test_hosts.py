"""Every widget in Notebook 7. CI runs this again on the lowest ipywidgets and anywidget."""

from playwright.sync_api import expect

from tests.widgets.browser.test_inspect import SETUP, Screen


def test_inspect_explore_and_label_in_notebook_7(notebook):
    nb = notebook(
        SETUP + "df = with_people(scored(), 'score')",
        "df.judge.inspect()",
        "explorer = df.judge.agreement().explore(); explorer",
        "df.judge.label('labels.jsonl', rater='ann')",
        app="notebook",
    )
    assert nb.page.evaluate("window.jupyterapp.name") == "Jupyter Notebook"
    inspector, explorer = Screen(nb, 1), Screen(nb, 2)
    inspector.root.locator(".jk-item").first.click()
    nb.page.keyboard.type("1mddj")  # the first four are the notebook's
    expect(inspector.row).to_contain_text("Question 1?")
    explorer.press("People 5, judge 5")
    expect(explorer.root.locator(".jk-pager")).to_contain_text("of 60 rows")
    assert nb.value("explorer.selection[['score', 'human']].eq(5).all(axis=None).item()")

    labeller = nb.output(3).locator(".jk-frame")
    labeller.locator(".jk-field").first.click()
    nb.page.keyboard.press("4")
    path = nb.folder / "labels.jsonl"
    while '"values"' not in path.read_text():
        nb.page.wait_for_timeout(100)
    assert nb.value("df.judge.with_labels('labels.jsonl', name='x').x.dropna().tolist()") == [4]
    nb.page.keyboard.press("Control+s")
    while 'outputs": [\n' not in (nb.folder / "test.ipynb").read_text():
        nb.page.wait_for_timeout(100)
    assert [cell["cell_type"] for cell in nb.cells()] == ["code"] * 4
    assert not [stack for stack in nb.errors if "blob:" in stack]  # the page has one of its own
