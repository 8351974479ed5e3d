"""Which columns a call judges when it names none."""

import json

import dask.dataframe as dd
import pandas as pd
import pytest

import judgekit as jk
import judgekit.dask

ASK, GPT = "Is it polite?", "openai:gpt-6-luna"


def chats(replies=("Oslo", "Rome", "Bern")):
    asked = {"role": "user", "content": "Where?"}
    return [[asked, {"role": "assistant", "content": reply}] for reply in replies]


def judged(df, **options):
    return df.judge.score(ASK, model=lambda prompt: "Score: 4", progress=False, **options)


def test_the_one_column_of_conversations_is_judged():
    broken = [[{"role": "user", "content": "Hello?"}], None]
    df = pd.DataFrame({"id": list("abcde"), "trace": broken + chats(), "response_ms": 7})
    assert jk.plan(df, ASK, model=GPT) == jk.plan(df, ASK, output="trace", model=GPT)
    assert df.tail(3).judge.score(jk.checks.contains("Rome")).score.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "columns",
    [
        {"messages": chats(), "final_answer": "Paris"},
        {"messages": chats(), "answer": [4, 5, 6]},
        {"messages": chats(), "answer_text": pd.array(["a"] * 3, "large_string[pyarrow]")},
        {"messages": [[*chat, chat[0]] for chat in chats()], "text": "It is Paris."},
        {"v1": chats(), "v2": chats()},
        {"chat_history": chats(), "text": "Paris"},
        {"input": chats(), "text": "Paris"},
        {"Expected": chats(), "text": "Paris"},
        {"messages": [chat[:1] for chat in chats()], "text": "Paris"},
    ],
)
def test_conversations_that_may_not_be_the_answers_are_not_guessed(columns):
    with pytest.raises(ValueError, match='Pass output="<column>"'):
        jk.plan(pd.DataFrame(columns), ASK, model=GPT)


def test_a_conversation_may_end_with_the_users_goodbye():
    df = pd.DataFrame({"task": "t-1", "traj": [[*chat, chat[0]] for chat in chats()]})
    assert jk.plan(df, ASK, model=GPT).columns == ["traj"]
    with pytest.raises(ValueError, match='No column .output.*such as "traj"'):
        jk.plan(df.assign(summary="It went well."), ASK, model=GPT)


def test_labels_find_the_same_conversations(tmp_path):
    df = pd.DataFrame({"id": range(3), "messages": chats()})
    df.judge.label_sheet(path := tmp_path / "ann.xlsx", n=3)
    assert "Rome" in pd.read_excel(path).to_csv()


NAMED = {"input": "q", "output": "a", "context": "docs"}
OWN = pd.DataFrame({"q": ["Where?", "When?"], "a": ["Oslo", "May"], "docs": "Notes", "b": "No"})


def test_judging_again_reads_the_same_columns():
    before = judged(OWN, **NAMED)
    assert jk.plan(before, "Is it true?", model=GPT).columns == ["q", "docs", "a"]
    assert jk.plan(before, "Is it true?", model=GPT, context=False).columns == ["q", "a"]
    assert judged(before).score_spec.tolist() == before.score_spec.tolist()


def test_dask_never_guesses_the_columns_of_an_earlier_run():
    parts = dd.from_pandas(judged(OWN, **NAMED), npartitions=2)
    with pytest.raises(ValueError, match='output="<column>"'):
        parts.judge.score(jk.checks.contains("Oslo"))


def test_another_name_or_a_withheld_column_needs_the_columns_named():
    with pytest.raises(ValueError, match='Pass output="<column>"'):
        judged(judged(OWN, **NAMED), name="v2")
    with pytest.raises(ValueError, match='Pass output="<column>"'):
        judged(judged(OWN.assign(expected="Secret"), **NAMED, expected=False))


@pytest.mark.parametrize(
    "secret", [{"expected": "Secret"}, {"user_input": "", "reference": "Secret"}]
)
def test_judging_conversations_again_never_sends_what_was_withheld(secret):
    df = pd.DataFrame({"messages": chats(), **secret})
    before = judged(df, output="messages", input=False, expected=False)
    with pytest.raises(ValueError, match="False for any to withhold"):
        jk.plan(before, ASK, model=GPT)


def test_a_question_about_the_passages_needs_them():
    with pytest.raises(ValueError, match='Pass context="docs"'):
        jk.plan(OWN, "Is it supported by the passages?", input="q", output="a", model=GPT)


@pytest.mark.parametrize("saved", [list, json.dumps, str, lambda chunks: [*chunks, None]])
def test_records_of_an_unknown_form_are_a_passage_each(saved):
    chunks = [{"doc": 1, "text": "Oslo is cold."}, {"doc": 2, "text": "Rome is warm."}]
    df = pd.DataFrame({"input": ["Is Oslo cold?"], "output": "Yes.", "context": [saved(chunks)]})
    reply = lambda prompt: {"P1": "yes", "P2": "no"}  # noqa: E731
    scored = df.judge.score(jk.rubrics.CONTEXT_PRECISION, model=reply, progress=False)
    items = scored.judge.item_verdicts()
    assert scored.score.tolist() == [0.5]
    assert [json.loads(text) for text in items.text] == chunks


def test_an_analysis_of_an_unjudged_frame_says_to_judge_it():
    with pytest.raises(ValueError, match="No column 'score'.*Judge the frame first"):
        OWN.judge.estimate()


def test_slices_by_lists_of_tags_are_named_by_the_tags():
    df = pd.DataFrame({"score": [True, False] * 2, "tags": [["web"], ["app", "new"]] * 2})
    assert list(df.judge.estimate(by="tags").slices) == ["app, new", "web"]


def test_a_list_of_records_that_cannot_be_read_back_is_no_single_passage():
    saved = str([{"text": "Oslo is cold.", "day": pd.Timestamp("2027-01-01")}] * 2)
    df = pd.DataFrame({"input": ["Is Oslo cold?"], "output": "Yes.", "context": [saved]})
    with pytest.warns(jk.JudgeWarning):
        scored = df.judge.score(jk.rubrics.CONTEXT_PRECISION, model=str, progress=False)
    assert scored.score_status.tolist() == ["error"] and "save JSON" in scored.score_reason[0]
