"""The README and the manual: their examples run, and their links and names are real."""

import ast
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import judgekit as jk
from judgekit.widgets.labeller import Labeller

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PUBLIC_DATA = re.compile(r"""datasets\.load\(["'](?!support_answers)""")


@pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    examples = EXAMPLE.findall(page.read_text("utf-8"))
    if PUBLIC_DATA.search("".join(examples)):
        request.getfixturevalue("mirror")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("judgekit.judges.default.CHECKER", "google/flan-t5-small")
    names = {"__name__": "example"}
    for number, example in enumerate(examples, 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), names)
    plt.close("all")


def test_the_readmes_lines_run_with_labels_made_half_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("judgekit.judges.default.CHECKER", "google/flan-t5-small")
    example = re.search(r"```py\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL)[1]
    names, shown = {}, []
    for statement in ast.parse(example).body:
        if not isinstance(statement, ast.Expr):
            exec(ast.unparse(statement), names)
            continue
        shown.append(eval(ast.unparse(statement), names))
        if isinstance(shown[-1], Labeller):
            ratings = zip(
                shown[-1]._rows, names["df"].rating.iloc[shown[-1]._positions], strict=True
            )
            opened = shown[-1]._answer_open()
            name = opened["questions"][0]["name"]
            records = [{"id": row, "row": row, "values": {name: int(r)}} for row, r in ratings]
            shown[-1]._answer_save([record | opened["stamp"] for record in records])
    agreement, estimate, win_rate = shown[-3:]
    assert (agreement.n, estimate.verdict, win_rate.n) == (100, "corrected", 150)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page_and_the_api_page_every_name():
    readme, api = (ROOT / "README.md").read_text("utf-8"), (ROOT / "docs/api.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    assert [name for name in jk.__all__ if not re.search(rf"[`.]{name}\b", api)] == []


def test_the_architecture_page_names_every_part_of_the_package():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    listed = set(re.findall(r"^  (\w+)(?:/|\.py)", page, re.MULTILINE))
    found = {p.stem for p in (ROOT / "judgekit").iterdir() if p.is_dir() or p.suffix == ".py"}
    assert listed == found - {"__init__", "__pycache__"}
