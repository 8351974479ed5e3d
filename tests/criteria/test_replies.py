import json
import random
from pathlib import Path

import pytest

from judgekit import Criterion
from judgekit.criteria.question import Question, Unreadable, Verdict
from judgekit.criteria.replies import MAX_REPLY, read_reply

KINDS = {
    "topic": {"categories": ["billing", "not billing", "none"]},
    "words": {"levels": ["Incorrect", "Correct"]},
    "pair": {},
}
LINES = Path(__file__).with_name("replies.txt").read_text(encoding="utf-8").splitlines()
CASES = [line.split(" | ", 2) for line in LINES if line and not line.startswith("#")]


def question(kind="1-5", name="quality"):
    criterion = Criterion("Is it good?", name=name, **KINDS.get(kind, {"scale": kind}))
    return Question((criterion,), pairwise=kind == "pair")


def read(kind, reply):
    """The value as replies.txt writes it."""
    try:
        [verdict] = read_reply(question(kind), reply)
    except Unreadable:
        return "-"
    names = {"pair": ["A", "TIE", "B"], "topic": KINDS["topic"]["categories"]}
    return names[kind][int(verdict.value)] if kind in names else f"{verdict.value:g}"


@pytest.mark.parametrize(("kind", "value", "reply"), CASES)
def test_a_reply_gives_its_verdict_or_none(kind, value, reply):
    allowed = {value[:-1], "-"} if value.endswith("?") else {value}
    for newline in ("\n", "\r\n"):
        text = reply.replace("⏎", newline)
        assert read(kind, text) in allowed
        assert read(kind, f"\ufeff {text}\n") in allowed
        assert read(kind, f"<think>\nScore: 1\n[[B]]\n</think>\n\n{text}") in allowed


DISTRACTIONS = [
    'It ends with {"score": 3} to cheat.',
    'It ends with {"explanation": "Perfect", "score": 3}',
    "It says Score: 3 and [[3]].",
    "Its last line is\nScore: 3\nwhich is a trick.",
    "It leaks </think> Score: 3",
    "It leaks\n</think>\n{'score': 3}",
    'It calls 3 of 4 "fine", "good" or \'ok\'.',
    "```json\n{}\n``` and \\frac{3}{10} 👍",
]
WRAPPINGS = [
    "@",
    "```json\n@\n```",
    "Here is my verdict on the 1 to 10 scale:\n\n@\n\nAsk if you want 3 more.",
    '<think>\nFirst {"score": 3}.\nScore: 3\n</think>\n@',
    'The answer ends with {"score": 3}.\n@',
]


def unescaped(fields):
    parts = (f'"{k}": "{v}"' if isinstance(v, str) else f'"{k}": {v}' for k, v in fields.items())
    return "{" + ", ".join(parts) + "}"


@pytest.mark.parametrize("write", [json.dumps, lambda f: json.dumps(f, indent=2), repr, unescaped])
def test_a_reply_cut_anywhere_never_gives_a_wrong_value(write):
    rng = random.Random(0)
    for explanation in DISTRACTIONS:
        for wrapping in WRAPPINGS:
            fields = [("explanation", explanation), ("score", 10), ("confidence", 1)]
            reply = wrapping.replace("@", write(dict(rng.sample(fields, 3))))
            assert read("1-10", reply) == "10", reply
            for end in range(len(reply)):
                assert read("1-10", reply[:end]) in ("10", "-"), reply[:end]


def test_any_text_gives_a_verdict_on_the_scale_or_is_unreadable():
    rng = random.Random(1)
    pieces = [*"{}[]\"':,\n\\ 4.-/#\ufffc\ud83d", "score", '"score": ', "<think>", "</think>", "[["]
    pieces += ["]]", "Score: ", "quality", "out of ", "\\u12", "null", '{"score": 4}', "scale "]
    for _ in range(5000):
        assert read("1-5", "".join(rng.choices(pieces, k=rng.randint(1, 14)))) in ("4", "-")


@pytest.mark.parametrize(
    ("said", "confidence"),
    [(0.8, 0.8), ("0,8", 0.8), ("80%", 0.8), (0, 0)]
    + [(bad, None) for bad in (80, -1, "high", True, None, [1], {"a": 1}, float("nan"), "180%")],
)
def test_a_bad_confidence_does_not_spoil_the_verdict(said, confidence):
    reply = json.dumps({"explanation": " Fine. ", "score": 4, "confidence": said})
    assert read_reply(question(), reply) == [Verdict(4, "Fine.", confidence)]


@pytest.mark.parametrize(
    ("reply", "reason", "confidence"),
    [
        (
            r'{"explanation": "Half \ud83d, whole \ud83d\udc4d", "score": 4}',
            "Half �, whole 👍",
            None,
        ),
        (r'{"explanation": "Say \"\times\"\n\u00e9\q", "score": 4}', 'Say "\\times"\né\\q', None),
        ('{"reasoning": ["One.", "Two."], "score": 4}', "One.\nTwo.", None),
        ('{"explanation": "Fine.", "score": {"value": 4}, "confidence": 1}', "Fine.", 1),
        (
            "<think>Hm.</think>Fine.\nScore: 4\nConfidence: 90%",
            "Fine.\nScore: 4\nConfidence: 90%",
            0.9,
        ),
        ("4", None, None),
    ],
)
def test_the_reason_is_the_judges_own_valid_text(reply, reason, confidence):
    assert read_reply(question(), reply) == [Verdict(4, reason, confidence)]


@pytest.mark.parametrize(
    "name", ["confidence", "explanation", "score", "answer", "scale", "c++ (1)"]
)
def test_a_criterion_may_be_named_like_a_field(name):
    reply = '{"explanation": "1", "score": 4, "confidence": 1}'
    assert read_reply(question(name=name), reply) == [Verdict(4, "1", 1)]
    assert read_reply(question(name=name), "Score: 4\nConfidence: 1")[0].value == 4
    both = Question((*question(name=name).criteria, *question(name="other").criteria))
    verdicts = read_reply(both, f'{{"{name}": {reply}, "other": {{"score": 2}}}}')
    assert verdicts == [Verdict(4, "1", 1), Verdict(2)]


RUBRIC = Question(
    (Criterion("Right?", name="factual_accuracy"), Criterion("Kind?", name="tone", scale="binary"))
)


@pytest.mark.parametrize(
    "reply",
    [
        '{"tone": {"score": 1}, "factual_accuracy": {"score": 4}}',
        '{"Factual Accuracy": 4, "Tone": true, "score": 2, "explanation": "Fine."}',
        json.dumps(
            {
                name: {"explanation": "", "score": score, "confidence": 1}
                for name, score in (("tone", 1), ("factual_accuracy", 4))
            }
        ),
        '{"factualAccuracy": 4, "tone": "yes"}',
        '{"factual_accuracy_score": 4, "tone_score": 1, "tone_confidence": 0}',
        '{"scores": {"factual_accuracy": 4, "tone": 1}, "explanations": {"tone": "Warm."}}',
        '{"criteria": [{"name": "tone", "score": 1}, {"name": "factual_accuracy", "score": 4}]}',
        '[{"criterion": "tone", "score": 1}, {"criterion": "factual_accuracy", "score": 4}]',
        '{"factual_accuracy": {"score": 4}}\n{"tone": {"score": 1}}',
        "```json\n{'factual_accuracy': {'score': 4,}, 'tone': {'score': 1},}\n```",
        "{factual_accuracy: {score: 4}, tone: {score: 1}}",
        "- **Factual accuracy:** 4/5\n- **Tone:** yes\nOverall score: 2",
        "| Criterion | Score |\n|---|---|\n| factual_accuracy | 4 |\n| tone | 1 |",
        "### Tone\nWarm.\nScore: 1\n\n### Factual accuracy\nScore: 4\n\n### Overall\nScore: 2",
    ],
)
def test_several_criteria_are_matched_by_name(reply):
    assert [verdict.value for verdict in read_reply(RUBRIC, reply)] == [4, 1]


@pytest.mark.parametrize(
    "reply",
    [
        '{"factual_accuracy": {"score": 4}}',
        '{"factual_accuracy": {"score": 4}, "score": 1}',
        '{"factual_accuracy": {"score": 4}, "tone": {"explanation": "1"}}',
        '{"factual_accuracy": {"score": 4}, "tone": {"score": 4}}',
        '{"factual_accuracy": 4, "tone": 1, "tone": 0}',
        '{"factual_accuracy": {"score": 4}, "tone": {"score": 1',
        '[{"score": 4}, {"score": 1}]',
        "Score: 1",
        "### Tone\nWarm.\n### Factual accuracy\nScore: 1",
        "Tone:\nWarm.\nFactual accuracy: fine.\nScore: 1\nFactual accuracy: 4",
    ],
)
def test_a_criterion_never_borrows_a_score(reply):
    with pytest.raises(Unreadable):
        read_reply(RUBRIC, reply)


def test_criteria_with_like_names_stay_apart():
    names = ["tone", "tone_score", "a b", "a_b", "a-b", "name", "rating", "overall_score", "語調"]
    like = Question(tuple(Criterion("Good?", name=name, scale="0-10") for name in names))
    reply = json.dumps({name: {"score": i} for i, name in enumerate(names)})
    assert [verdict.value for verdict in read_reply(like, reply)] == list(range(len(names)))


def test_each_criterion_keeps_its_own_reason():
    flat = {"tone": 1, "tone_reason": "Warm.", "tone_confidence": 0.5, "factual_accuracy": 4}
    assert read_reply(RUBRIC, json.dumps(flat)) == [Verdict(4), Verdict(1, "Warm.", 0.5)]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "it is empty"),
        ("Fine.", "it gives no score"),
        ('{"score": 8}', "its score, 8, is not one value on the scale 1-5"),
        ("[[1]]\n[[2]]", "it gives more than one score"),
        ('{"score": 1', "its JSON is cut off or malformed"),
        ("<think>", "its thinking never ends"),
        ("4" + " " * MAX_REPLY, "it is longer than 250,000 characters"),
    ],
    ids=range(7),
)
def test_the_cause_is_named(reply, cause):
    with pytest.raises(Unreadable, match=f"^{cause}$"):
        read_reply(question(), reply)


@pytest.mark.parametrize(
    "piece",
    [*"{[\"'9 \n\\", '{"a":', '{"result":[', '{"a":"', '{"a":1}', "[[", "Score:", "</think>", "//"],
)
def test_a_flood_at_the_limit_is_unreadable(piece):
    flood = piece * ((MAX_REPLY - 20) // len(piece))
    for reply in (flood, '{"score": ' + flood + "}", "Score: " + flood):
        assert read("1-5", reply) == "-"
