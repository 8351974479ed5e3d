"""Each notebook runs from top to bottom, and is committed with clean outputs."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import judgekit as jk

FOLDER = Path(__file__).parents[1] / "notebooks"
# These judges say nonsense. A notebook must run all the same.
SMALL_JUDGES = """
from judgekit.judges import default
default.CHECKER, default.GENERAL = "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"
"""
each = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)


@each
def test_it_runs(path, tmp_path, monkeypatch, request):
    notebook = nbformat.read(path, as_version=4)
    if any(re.search(r'datasets\.load\("(?!support)', cell.source) for cell in notebook.cells):
        request.getfixturevalue("mirror")
    notebook.cells.insert(0, nbformat.v4.new_code_cell(SMALL_JUDGES))
    monkeypatch.delenv("MPLBACKEND")
    shutil.copytree(FOLDER / "data", tmp_path / "data")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in json.dumps(output) for output in outputs)


@each
def test_it_is_committed_with_its_outputs_and_no_widget_state(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not [output for cell in code for output in cell.outputs if output.output_type == "error"]
    assert "widgets" not in notebook.metadata


@each
def test_its_outputs_are_the_real_judges_and_name_no_folder_or_login(path):
    text = re.sub(r"[A-Za-z0-9+/]{200,}", "", path.read_text(encoding="utf-8"))  # without images
    assert not re.findall(r"flan-t5-small|SmolLM2", text)
    assert not re.findall(r"/(?:tmp|home|root|work|Users)/\S*|(?<![:\w-])root\b", text)


@each
def test_the_readme_lists_it_and_its_links_lead_somewhere(path):
    assert f"(notebooks/{path.name})" in (FOLDER.parent / "README.md").read_text(encoding="utf-8")
    cells = nbformat.read(path, as_version=4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert not [to for to in re.findall(r"\]\(([^)#]+)", prose) if not (FOLDER / to).exists()]


def test_a_card_reads_without_its_styles_as_in_a_notebook_not_yet_trusted():
    card = jk.win_rate(pd.DataFrame({"winner": ["b"] * 30}), "winner")._repr_html_()
    assert "? better" in re.sub(r"<[^>]*>", "", card)
