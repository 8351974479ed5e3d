"""The README and the manual: their examples give what they show, and links and names are real."""

import ast
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import judgekit as jk
from judgekit.frames.spec import STATUSES
from judgekit.widgets.labeller import Labeller
from tests.support.people import Rater

ROOT = Path(__file__).parents[1]
README, MANUAL = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, *MANUAL]
# A block marked `py` is not run: it needs a paid model, a person's labels or the reader's data.
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PUBLIC_DATA = re.compile(r"""datasets\.load\(["'](?!support_answers)""")


def examples_of(page):
    return EXAMPLE.findall(page.read_text("utf-8"))


def run_cell(cell, names):
    """Run a cell as a notebook does, and return what it shows.

    A line that ends in `# -> value` must give that value, to its last digit.
    """
    lines, found = cell.splitlines(), None
    for statement in ast.parse(cell).body:
        code, line = ast.unparse(statement), lines[statement.end_lineno - 1]
        found = (eval if isinstance(statement, ast.Expr) else exec)(code, names)
        if shown := line.partition("# -> ")[2]:
            digits = max(map(len, re.findall(r"(?<=\d\.)\d+", shown)), default=9)
            assert rounded(found, digits) == ast.literal_eval(shown), code
    return found


def rounded(value, digits):
    if isinstance(value, dict):
        return {key: rounded(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(rounded(item, digits) for item in value)
    return round(value, digits) if isinstance(value, float) else value


@pytest.fixture(autouse=True)
def small_checker_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("judgekit.judges.default.CHECKER", "google/flan-t5-small")
    yield
    plt.close("all")


def test_an_example_that_shows_a_wrong_result_fails():
    assert run_cell("2 / 3, 'a'  # -> (0.67, 'a')", {}) == (2 / 3, "a")
    for wrong in ("2 / 3  # -> 0.66", "2 / 3  # -> 1", "x = 1  # -> 1"):
        with pytest.raises(AssertionError):
            run_cell(wrong, {})


@pytest.mark.parametrize("page", list(filter(examples_of, MANUAL)), ids=lambda p: p.name)
def test_the_examples_give_what_they_show(page, request):
    cells, names = examples_of(page), {"__name__": "example"}
    if PUBLIC_DATA.search("".join(cells)):
        request.getfixturevalue("mirror")
    for cell in cells:
        run_cell(cell, names)
    assert "# -> " in "".join(cells), "No example on this page shows its result after `# ->`."


def test_the_readme_works_when_pasted_cell_by_cell(server):
    first, *later = examples_of(README)
    names = {}
    assert isinstance(run_cell(first, names), Labeller)

    df = names["df"]
    rating_of = dict(zip(df.input, df.rating.tolist(), strict=True))
    rater = Rater(names["scored"], "labels.jsonl", n=50)
    rater.label(lambda item: rating_of[item["fields"]["input"]["raw"]])

    agreement, estimate = (run_cell(cell, names) for cell in later)
    assert (agreement.n, estimate.verdict) == (50, "corrected")
    _, low, high = estimate.to_frame().loc["corrected"]
    assert low < df.correct.mean() < high

    table = README.read_text("utf-8").split("## From there")[1].split("<img")[0]
    names["ratings"] = df[["id", "rating"]]
    calls = [run_cell(call, names) for call in re.findall(r"`(.*?)`", table)]
    inspector, explorer, joined, aligned, win_rate, report = calls
    assert len(inspector.selection) == joined.human.count() == win_rate.n == 150
    assert len(explorer.selection) == 50
    assert aligned.rubric.criteria[0].description == "Is the answer correct?"
    assert "Is the answer correct?" in report.read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert [p.name for p in MANUAL if f"docs/{p.name}" not in README.read_text("utf-8")] == []


def test_the_api_page_lists_every_name_and_status():
    api = (ROOT / "docs/api.md").read_text("utf-8")
    gates = [name for name in vars(jk.testing) if name.startswith("assert_")]
    rubrics = [name for name, value in vars(jk.rubrics).items() if isinstance(value, jk.Rubric)]
    public = [*jk.__all__, *jk.checks.__all__, *gates, *rubrics, *STATUSES]
    assert [name for name in public if not re.search(rf"[`.]{name}\b", api)] == []


def test_the_changelog_repeats_no_heading_or_entry():
    for release in (ROOT / "CHANGELOG.md").read_text("utf-8").split("\n## "):
        entries = re.findall(r"^(?:###|-|\|(?! Where |-))[^|\n]*", release, re.MULTILINE)
        assert [entry for entry in entries if entries.count(entry) > 1] == []


def test_the_architecture_page_names_every_part_of_the_package():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    listed = set(re.findall(r"^  (\w+)(?:/|\.py)", page, re.MULTILINE))
    found = {p.stem for p in (ROOT / "judgekit").iterdir() if p.is_dir() or p.suffix == ".py"}
    assert listed == found - {"__init__", "__pycache__"}


def test_the_architecture_page_names_only_real_files():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    folders = ROOT, ROOT / "judgekit", ROOT / "judgekit/run"
    assert named and [n for n in named if not any((f / n).exists() for f in folders)] == []
