import json
import pickle

import numpy as np
import pandas as pd
import pytest

from judgekit import Criterion, Rubric
from judgekit.criteria import templates
from judgekit.criteria.rubric import as_rubric
from judgekit.frames.passing import reaches
from judgekit.scale import Scale

RICH = [
    Criterion("Is it right? 👍", name="right", levels={1: "No", 5: "Yes"}, weight=2, threshold=0),
    Criterion("Bands?", scale="0-10", levels={(0, 3): "Bad", (8, 10): "Good"}, steps=["Look."]),
    Criterion("Fine?", levels={(0, 0.1234567): "Low", (0.5, 1): "High"}, steps="auto"),
    Criterion("Mood?", levels={(-2, -1): "Sad", 2: "Glad"}, needs="context"),
    Criterion("Topic?", categories={"z": "Last", "a": ""}, points={"z": 1}),
    Criterion("Own?", template="{{output}} {x}", scale="binary"),
    Criterion(
        "Shown?", examples=[{"output": ["a"], "score": "4"}, {"a": 1, "b": 2, "winner": "B"}]
    ),
]


@pytest.mark.parametrize(
    ("given", "spec", "continuous"),
    [
        (" 1 to 5 ", "1-5", False),
        ((1, 10), "1-10", False),
        ("-2–2", "-2-2", False),
        ("Pass/Fail", "binary", False),
        ("0-1", "0-1", True),
        ("1,0-5,0", "1.0-5.0", True),
        ("0-1000", "0.0-1000.0", True),
    ],
)
def test_scales_are_read_and_written(given, spec, continuous):
    scale = Scale.parse(given)
    assert (scale.spec, scale.continuous, Scale.parse(spec)) == (spec, continuous, scale)


@pytest.mark.parametrize(
    ("scale", "value", "number"),
    [
        ("1-5", np.int8(4), 4),
        ("1-5", "４", 4),
        ("1-5", 4.5, None),
        ("1-5", np.nan, None),
        ("1-5", np.True_, None),
        ("1-5", "4²", None),
        ("1-5", 10**400, None),
        ("binary", " TRUE", 1),
        ("binary", None, None),
        ("0-1", "0,125", 0.125),
        ("1-100", "1,000", None),
        ("0-5000", "1,500", None),
        (["1", "2"], 2.0, 1),
        (["none", "some"], None, None),
        (["yes", "no", "unsure"], False, 1),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_value_is_never_guessed(scale, value, number):
    assert Scale.parse(scale).read(value) == number


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"description": " "}, "not empty"),
        ({"scale": "5-1"}, "Cannot read the scale"),
        ({"scale": 5}, "Cannot read the scale"),
        ({"levels": ["Only"]}, "two or more"),
        ({"levels": ["Bad", "Good"], "scale": "1-5"}, "does not fit"),
        ({"levels": {1: "Bad", 7: "Good"}, "scale": "1-5"}, "not on the scale"),
        ({"levels": {(1, 3): "Bad", 3: "Good"}}, "overlaps"),
        ({"levels": {1: "Bad", np.nan: "Good"}}, "not a score"),
        ({"categories": ["Tone", "tone "]}, "different names"),
        ({"categories": {"a", "b"}}, "no fixed order"),
        ({"categories": ["a", "b"], "scale": "1-5"}, "not both"),
        ({"categories": ["a", "b"], "points": {"c": 1}}, "`points`"),
        ({"template": "{output}"}, "explicit scale"),
        ({"template": "Grade it.", "scale": "1-5"}, "no placeholder"),
        ({"template": "{input} {ouput}", "scale": "1-5"}, "{ouput} but no {output}"),
        ({"threshold": 4}, "threshold=0.75"),
        ({"weight": -1}, "`weight`"),
        ({"steps": "Look."}, "`steps`"),
        ({"examples": [{"output": "x", "score": 9}]}, "not on the scale"),
        ({"examples": [{"answer": "x", "score": 1}]}, "An example is a dict"),
    ],
)
def test_what_cannot_judge_is_refused_when_built(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Criterion(**{"description": "Good?"} | options)


def test_examples_may_come_from_a_frame_with_other_columns():
    rows = pd.DataFrame({"id": [7], "Question": ["Capital?"], "output": ["Oslo"], "score": [5]})
    kept = {"input": "Capital?", "output": "Oslo", "score": 5}
    assert Criterion("Good?", examples=rows).examples == (kept,)


def test_a_template_is_filled_in_one_pass():
    template = '{{ input }}|{output}|{expected_output}|{"score": {output}}|{0}'
    filled = templates.fill(template, {"input": r"\1", "output": "{expected}", "expected": "e"})
    assert filled == r'\1|{expected}|e|{"score": {expected}}|{0}'
    criterion = Criterion("Good?", template=template, scale="1-5")
    assert criterion.needs == ("input", "expected", "output")


def test_a_rubric_comes_back_the_same(tmp_path):
    rubric = Rubric(RICH, name="half \ud83d", threshold=0.7)
    rubric.save(tmp_path / "r.json")
    for again in (Rubric.load(tmp_path / "r.json"), pickle.loads(pickle.dumps(rubric))):
        assert (again, again.version) == (rubric, rubric.version)


def test_sorting_a_saved_rubrics_keys_keeps_its_version(tmp_path):
    rubric, path = Rubric(RICH), tmp_path / "r.json"
    rubric.save(path)
    saved = json.loads(path.read_text(encoding="utf-8"))
    path.write_text(json.dumps(saved, sort_keys=True))
    assert Rubric.load(path).version == rubric.version

    saved["criteria"][4]["categories"] = {"added": "", "z": "Last"}
    assert list(Rubric.from_dict(saved).criteria[4].categories) == ["z", "added"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Expecting"),
        ("[]", "rubric"),
        ("{}", "no 'criteria'"),
        ('{"format": 9}', "format is 9"),
    ],
)
def test_a_file_that_is_no_rubric_is_named(tmp_path, text, cause):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(ValueError, match=f"r.json.*{cause}"):
        Rubric.load(tmp_path / "r.json")


def test_the_version_follows_all_that_a_judge_sees_and_not_the_name():
    base = Criterion("Is it good?", name="good")
    changes = [
        {},
        {"description": "Is it kind?"},
        {"scale": "1-10"},
        {"levels": {1: "Bad", 5: "Good"}},
        {"levels": {1: "Bad", 5: "Great"}},
        {"steps": ["Look."]},
        {"template": "{output}"},
        {"examples": [{"output": "x", "score": 1}]},
        {"scale": None, "categories": ["a", "b"]},
        {"scale": None, "categories": ["b", "a"]},
    ]
    assert len({Rubric([base.replace(**c)]).version for c in changes}) == len(changes)
    assert Rubric([base], name="x").version == Rubric([base.replace(weight=1.0)]).version


def test_the_weighted_mean():
    right = Criterion("Right?", weight=3)
    same = Rubric([right, "Kind?"])
    np.testing.assert_equal(same.overall(np.array([[5, 1], [5, np.nan]])), [4, np.nan])
    sure = Criterion("Sure?", categories=["yes", "no", "unsure"], points={"yes": 1, "no": 0})
    mixed = Rubric([right, sure])
    assert mixed.overall(np.array([[3.0, 0], [3, 1], [3, 2]])).tolist() == [0.625, 0.375, 0.5]
    assert reaches(0.1 + 0.7, 0.8) and not reaches(0.7999, 0.8)


def test_questions_that_open_alike_get_their_own_names():
    rubric = as_rubric(["Does the answer follow the policy?", "Does the answer follow the format?"])
    assert [c.name.removeprefix("does_the_answer_follow_the") for c in rubric.criteria] == [
        "_policy",
        "_format",
    ]
    with pytest.raises(ValueError, match="share the column name"):
        Rubric([Criterion("One?", name="x"), Criterion("Two?", name="X")])


def test_a_scale_that_would_be_ignored_is_refused():
    with pytest.raises(ValueError, match="differs from the criteria's own"):
        as_rubric(Criterion("Good?"), "binary")
