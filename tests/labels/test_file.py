import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import judgekit as jk
from judgekit.labels import file
from tests.support.people import QUESTION, Rater, counts, frame, judged


def first_frame():
    """The frame that format1.jsonl labels. Neither may ever change."""
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello 😀"}]
    outputs = ["Paris", "007", "None", 2.5, ["one", "two"], chat, "Paris", "unlabelled", ""]
    return pd.DataFrame({"input": [*"abcdefah", None], "output": outputs})


def test_a_file_of_format_1_opens():
    both = first_frame().judge.with_labels(Path(__file__).with_name("format1.jsonl"), holdout=0.5)
    assert both["human__correct__ann"].tolist() == [5, 1, 2, 3, 4, 5, 5, pd.NA, 1]
    assert both.loc[1, ["human", "human__ann", "human__bo"]].tolist() == [0.3125, 0.25, 0.375]
    assert both["human_weight"].tolist() == [*[9 / 8] * 7, pd.NA, 9 / 8]
    assert both["human_note"][7] == "ann: Unclear"
    assert both.index[both["human_split"] == "holdout"].tolist() == [1, 3, 4, 7, 8]


def test_a_torn_last_line_loses_only_itself(path):
    Rater(frame(), path, 5).label(stop=3)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.warns(jk.JudgeWarning, match="cut short or damaged, and are left out: 7"):
        rater = Rater(frame(), path, 5)
        assert len(rater.task["answers"]) == 2
        rater.label()
        assert frame().judge.with_labels(path)["human"].count() == 5


@pytest.mark.parametrize("line", range(6))
@pytest.mark.parametrize("cut", [lambda line: line[:30] + b"\n", lambda line: line[30:]])
def test_any_damaged_line_loses_only_itself(path, line, cut):
    Rater(frame().judge.sample(20), path, 5).label()
    lines = path.read_bytes().splitlines(keepends=True)
    lost = json.loads(lines[line])["type"] == "label"
    path.write_bytes(b"".join([*lines[:line], cut(lines[line]), *lines[line + 1 :]]))
    with pytest.warns(jk.JudgeWarning, match=f"left out: {line + 1}."):
        found = counts(frame().judge.with_labels(path))
    assert found == {"random": 5 - lost, "eligible": 35} | ({"skipped": 1} if lost else {})


@pytest.mark.filterwarnings("ignore:Lines of")
@pytest.mark.parametrize("kind", [b'"type":"task"', b'"type":"draw"'])
def test_labelling_again_restores_a_lost_question_or_draw(path, kind):
    Rater(frame(), path, 5).label()
    path.write_bytes(b"".join(x for x in path.read_bytes().splitlines(True) if kind not in x))
    if b"task" in kind:
        with pytest.raises(ValueError, match="lost the line that holds its question"):
            frame().judge.with_labels(path)
    assert len(Rater(frame(), path, 5).task["answers"]) == 5
    assert counts(frame().judge.with_labels(path)) == {"random": 5, "eligible": 35}


def test_a_file_that_an_editor_saved(path):
    Rater(frame(), path, 5).label()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n").strip())
    Rater(frame(), path, 6).label()
    assert frame().judge.with_labels(path)["human"].count() == 6


def test_a_record_sent_again_does_not_undo_a_later_one(path):
    rater = Rater(frame(), path)
    first = rater.record(rater.items[0], 1)
    rater.ask("save", records=[first])
    row = rater.say(0, 2)
    Rater(frame(), path).ask("save", records=[first])
    assert frame().judge.with_labels(path)["human"][row] == 2


def test_opening_again_adds_nothing(path):
    Rater(frame(), path, 5).label(stop=2)
    before = path.read_bytes()
    Rater(frame().iloc[::-1], path, 9, rater="bo")
    assert path.read_bytes() == before


def test_writers_at_once_lose_nothing(path):
    raters = [Rater(frame(), path, rater=f"r{i}") for i in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda r: [r.say(i, 3, note="x" * 20_000) for i in range(40)], raters))
    assert len(file.read(path).records) == 160


@pytest.mark.parametrize("change", [Path.unlink, lambda path: path.write_text("")])
def test_a_file_deleted_or_emptied_while_labelling_starts_again(path, change):
    rater = Rater(frame(), path).label(stop=3)
    version = rater.ask("open")["version"]
    change(path)
    reply = rater.ask("save", records=[rater.record(rater.items[3], 4)], since=version)
    assert reply["whole"] and list(reply["answers"]) == ["3"]
    assert frame().judge.with_labels(path)["human"].dropna().tolist() == [4]


@pytest.mark.parametrize(
    "other",
    [{"scale": "binary"}, {"criteria": "Is the tone polite?"}, {"output": "truth"}, b"a,b\n"],
)
def test_nothing_is_saved_to_another_file_that_took_its_place(path, other):
    rater = Rater(frame(), path)
    path.unlink()
    path.write_bytes(other) if isinstance(other, bytes) else Rater(frame(), path, **other).say(0, 1)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="holds labels|not a label file"):
        rater.say(1, 4)
    assert path.read_bytes() == before


def test_a_copy_does_not_take_the_labels_that_wait_for_the_original(path, tmp_path):
    first = Rater(frame(), path).widget.outbox
    assert Rater(frame(), shutil.copy(path, tmp_path / "copy.jsonl")).widget.outbox != first
    assert Rater(frame(), path, 5).widget.outbox == first


@pytest.mark.parametrize("content", [b"input,output\n1,2\n", b'{"input": "x"}\n', b"\x89PNG\x00"])
def test_another_kind_of_file_is_left_alone(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="is not a label file"):
        Rater(frame(), path)
    assert path.read_bytes() == content


def test_a_later_format_is_refused(path):
    path.write_text(json.dumps({"format": 2, "type": "task"}))
    with pytest.raises(ValueError, match="has format 2.*Upgrade"):
        frame().judge.with_labels(path)


def test_the_question_comes_from_the_judge_s_rubric(path):
    criterion = jk.Criterion(QUESTION, levels=["Wrong", "Right"], template="Grade {output}")
    scored = frame(3).judge.score(criterion, model=lambda prompt: "2", progress=False)
    [question] = Rater(scored, path).task["questions"]
    assert question["text"] == QUESTION
    assert [choice["text"] for choice in question["choices"]] == ["Wrong", "Right"]
    [question] = Rater(judged(frame(3), "1-2"), path).task["questions"]
    assert question["text"] == QUESTION  # from the file, as this judge's rubric is unknown


@pytest.mark.parametrize(
    ("scale", "keys"),
    [("1-5", "12345"), ("binary", "yn"), ("1-10", "1234567890"), ("0-1", ""), (("x", "y"), "12")],
)
def test_the_spec_s_scale_is_enough(path, scale, keys):
    [question] = Rater(judged(frame(), scale), path).task["questions"]
    assert "".join(choice["key"] for choice in question["choices"]) == keys


@pytest.mark.parametrize(
    ("df", "options", "message"),
    [
        (frame(), {"scale": "binary"}, "Pass both"),
        (frame(0), {"criteria": QUESTION}, "Nothing to label"),
        (frame().drop(columns="output"), {"criteria": QUESTION}, "Pass output="),
        (frame(), {"criteria": QUESTION, "blind": False}, "this frame has none"),
        (judged(frame()), {"n": -1}, "1 or more"),
        (judged(frame()), {"rater": " "}, "a person's name"),
        (judged(frame()), {"judge": "truth"}, "not made by a judge"),
    ],
)
def test_bad_arguments_leave_no_file(path, df, options, message):
    with pytest.raises(ValueError, match=message):
        df.judge.label(path, **options)
    assert not path.exists()
