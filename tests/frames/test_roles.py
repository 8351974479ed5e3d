"""Which columns a call judges when it names none."""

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


def test_an_empty_partition_is_judged_on_the_same_columns():
    check = jk.checks.contains("Oslo")
    parts = dd.from_pandas(judged(OWN, **NAMED), npartitions=2)
    assert parts[parts.a == "Oslo"].judge.score(check).compute().score.tolist() == [1]


def test_another_name_or_a_withheld_column_needs_the_columns_named():
    with pytest.raises(ValueError, match='Pass output="<column>"'):
        judged(judged(OWN, **NAMED), name="v2")
    with pytest.raises(ValueError, match='Pass output="<column>"'):
        judged(judged(OWN.assign(expected="Secret"), **NAMED, expected=False))


def test_an_analysis_of_an_unjudged_frame_says_to_judge_it():
    with pytest.raises(ValueError, match="No column 'score'.*Judge the frame first"):
        OWN.judge.estimate()


def test_slices_by_lists_of_tags_are_named_by_the_tags():
    df = pd.DataFrame({"score": [True, False] * 2, "tags": [["web"], ["app", "new"]] * 2})
    assert list(df.judge.estimate(by="tags").slices) == ["app, new", "web"]
