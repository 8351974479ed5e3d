"""Released label files and sheets find their rows, whatever the cells hold."""

import io
import shutil

import pandas as pd
import pytest

import judgekit as jk
from tests.released.cases import baseline, cells
from tests.released.goldens import DATA, assert_holds, columns, golden

COLUMNS = {
    "score": {"number": "human"},
    "rubric": {"number": "human__number", "safe": "human__safe"},
    "pair": {"winner": "human"},
}
# CSV writes these in a form from which the released version did not know them again.
LOST_IN_CSV = """surrogate bytes set array float_array series message_objects langchain_object
    document_objects""".split()  # noqa: SIM905


def assert_labelled(df, task, path=None):
    joined = jk.with_labels(df, path or DATA / f"cells_{task}.jsonl").set_index("input")
    answer = cells.TASKS[task][1]
    given = {kind: answer(i) for i, kind in enumerate(cells.frame().index) if kind in joined.index}
    assert len(given) == len(df)
    for criterion, column in COLUMNS[task].items():
        assert joined[column].dropna().to_dict() == {k: v[criterion] for k, v in given.items()}
    return joined


@pytest.mark.parametrize("task", cells.TASKS)
def test_labels_find_each_kind_of_cell(task):
    joined = assert_labelled(cells.frame().iloc[::-1], task)
    assert set(joined.human_sampling) == {"random"}
    assert set(joined.human_weight) == {1}


@pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
@pytest.mark.parametrize("task", cells.TASKS)
def test_labels_find_them_after_csv(task):
    saved = cells.frame().drop(LOST_IN_CSV).to_csv(index=False)
    assert_labelled(pd.read_csv(io.StringIO(saved)), task)


@pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
@pytest.mark.parametrize("kind", ["passages", "dict", "openai_tools", "langchain", "gemini"])
def test_labels_find_them_after_parquet(kind):
    saved = cells.frame().loc[[kind]].to_parquet()
    assert_labelled(pd.read_parquet(io.BytesIO(saved)), "score")


@pytest.mark.parametrize("task", cells.TASKS)
def test_labelling_again_keeps_the_file_and_its_labels(task, tmp_path):
    released = DATA / f"cells_{task}.jsonl"
    path = shutil.copy(released, tmp_path / "labels.jsonl")
    jk.label(cells.frame(), path, rater="ann", **cells.TASKS[task][0])
    assert path.read_bytes().startswith(released.read_bytes())
    assert set(assert_labelled(cells.frame(), task, path).human_weight) == {1}


@pytest.mark.parametrize("name", [name for name in golden("labels") if "." in name])
def test_a_file_gives_the_same_labels_weights_and_hold_out(name):
    joined = jk.with_labels(baseline.rows(), DATA / name, holdout=0.5)
    assert_holds(columns(joined, "human"), golden("labels")[name])


def test_the_same_call_draws_the_same_rows(tmp_path):
    df = baseline.rows()
    drawn = jk.sample(df.assign(long=df.index % 7 > 4), 12, by="long")
    assert drawn.index.tolist() == golden("labels")["sample"]["rows"]
    sheet = jk.label_sheet(df, tmp_path / "new.xlsx", n=8, criteria=baseline.RUBRIC)
    assert pd.read_excel(sheet).input.tolist() == pd.read_excel(DATA / "dee.xlsx").input.tolist()
