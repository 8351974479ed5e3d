"""A rubric keeps its released version, so that new rows pool with old ones."""

import pytest

import judgekit as jk
from tests.released.cases.rubrics import RUBRICS, SAVED
from tests.released.goldens import DATA, golden


@pytest.mark.parametrize("name", golden("versions"))
def test_a_rubric_has_its_released_version(name):
    assert RUBRICS[name].version == golden("versions")[name]


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_rubric_keeps_its_version(name, tmp_path):
    loaded = jk.Rubric.load(DATA / "rubrics" / f"{name}.json")
    loaded.save(tmp_path / "again.json")
    found = [
        loaded,
        jk.rubrics.get(name, DATA / "rubrics"),
        jk.Rubric.load(tmp_path / "again.json"),
    ]
    assert {(rubric.name, rubric.version) for rubric in found} == {(name, golden("versions")[name])}
