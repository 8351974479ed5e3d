import numpy as np
import pytest

from judgekit import Rubric, rubrics

BUILT_IN = [getattr(rubrics, name) for name in rubrics.__all__ if name.isupper()]


@pytest.mark.parametrize("rubric", BUILT_IN, ids=lambda rubric: rubric.name)
def test_every_level_is_described(rubric):
    assert rubrics.get(f" {rubric.name.upper()}") is rubric
    for criterion in rubric.criteria:
        texts = [*criterion.categories.values(), *(level.text for level in criterion.levels)]
        assert len(set(filter(None, texts))) == len(criterion.scale.levels)


def test_the_agent_rubrics_weights():
    assert rubrics.AGENT.overall(np.array([[5.0, 4, 2, 1]])) == [3.7]


def test_cannot_verify_stays_out_of_the_checklists_mean():
    rows = np.array([[1.0, accurate, 1, 0, 5, 0] for accurate in range(3)])
    assert rubrics.CHECKLIST.overall(rows).tolist() == [0.8, 0.6, 0.75]


def test_a_saved_rubric_is_found_by_either_name_before_a_built_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rubrics").mkdir()
    (tmp_path / "rubrics/notes.json").write_text("[]")
    ours = Rubric(["Is it kind?"], name="Agent")
    ours.save("rubrics/Support.json")
    assert rubrics.get("support") == rubrics.get("agent", tmp_path / "rubrics") == ours
    with pytest.raises(ValueError, match=r"Did you mean 'support'.*notes.json"):
        rubrics.get("suport")


def test_a_doubtful_name_is_never_resolved_silently(tmp_path):
    Rubric(["Is it kind?"], name="tone").save(tmp_path / "old.json")
    Rubric(["Is it warm?"], name="tone").save(tmp_path / "new.json")
    (tmp_path / "agent.json").write_text("{")
    for name, folder, cause in [
        ("tone", tmp_path, "Different rubrics"),
        ("agent", tmp_path, "Cannot read"),
        ("agent", tmp_path / "typo", "No folder"),
    ]:
        with pytest.raises(ValueError, match=cause):
            rubrics.get(name, folder)
