import asyncio
import contextvars
import functools
import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from langchain_core.messages import AIMessage, HumanMessage

import judgekit as jk
from tests.support.server import Reply

MODELS = ["anthropic:claude-haiku-5-5", "openai:gpt-6-luna"]
evaluate = functools.partial(jk.evaluate, progress=False)


def questions(n=3):
    return pd.DataFrame({"input": [f"q{i}" for i in range(n)]})


class Counting:
    """An agent that never gives the same answer twice."""

    def __init__(self, broken=()):
        self.calls, self.broken = [], broken

    def __call__(self, question):
        self.calls.append(question)
        if question in self.broken:
            raise KeyError(question)
        return f"{question} #{os.urandom(4).hex()}"


@pytest.mark.parametrize("model", MODELS)
def test_an_exception_fails_its_own_row_with_its_cause(server, model):
    server.respond = lambda request: request.answer(5 if "q2 #" in request.last else 2)
    df = questions().set_axis([7, 7, 1])
    with pytest.warns(jk.JudgeWarning, match="1 of 3 rows.*1 error.*KeyError") as caught:
        done = evaluate(Counting(broken=["q1"]), df, "Is it right?", model=model)
    assert len(caught) == 1
    assert done["score"].tolist() == [2, pd.NA, 5]
    assert done["score_status"].tolist() == done["output_status"].tolist() == ["ok", "error", "ok"]
    assert done["score_reason"].iloc[1] == "The agent raised KeyError: 'q1'"
    assert done["output"].isna().tolist() == [False, True, False]
    assert done.index.equals(df.index) and list(df) == ["input"]
    assert len(server.requests) == 2


@pytest.mark.parametrize("model", [MODELS, jk.Cascade(*MODELS)])
def test_the_cause_reaches_panels_and_checks(server, model):
    criteria = ["Is it right?", jk.checks.contains("#", name="marked")]
    with pytest.warns(jk.JudgeWarning):
        done = evaluate(Counting(broken=["q0"]), questions(2), criteria, model=model)
    assert done["score_status"].tolist() == ["error", "ok"]
    assert "KeyError" in done["score_reason"][0] and "KeyError" in done["score__marked_reason"][0]


def test_an_agent_that_always_raises_is_still_tried_on_every_row():
    df = questions(60)
    with pytest.warns(jk.JudgeWarning, match="60 of 60 rows have no output.*'q0'"):
        done = evaluate(Counting(broken=list(df["input"])), df)
    assert set(done["output_status"]) == {"error"}


def test_a_key_in_an_exception_stays_out_of_the_frame(server):
    def agent(question):
        raise PermissionError(f"bad key {server.key}")

    with pytest.warns(jk.JudgeWarning):
        assert server.key not in evaluate(agent, questions(1)).to_csv()


def test_sync_and_async_agents_run_side_by_side():
    threads, tasks = threading.Barrier(4, timeout=20), asyncio.Barrier(4)

    def blocking(question):
        threads.wait()
        return question

    async def awaiting(question):
        await asyncio.wait_for(tasks.wait(), 20)
        return question

    for agent in (blocking, awaiting):
        assert evaluate(agent, questions(4))["output"].tolist() == ["q0", "q1", "q2", "q3"]


@pytest.mark.parametrize(("concurrency", "peak"), [(None, 8), (1, 1), (20, 20)])
def test_concurrency_sets_the_calls_in_flight(concurrency, peak):
    busy = [0]

    async def agent(question):
        busy.append(busy[-1] + 1)
        await asyncio.sleep(0.01)
        busy.append(busy[-1] - 1)
        return question

    evaluate(agent, questions(60), concurrency=concurrency)
    assert max(busy) == peak


def test_a_version_resumes_and_retries_only_failures(server):
    agent, df = Counting(broken=["q1"]), questions()
    with pytest.warns(jk.JudgeWarning):
        first = evaluate(agent, df, "Right?", model=MODELS[0], version="v1")
    agent.broken, agent.calls = [], []
    second = evaluate(agent, df[::-1], "Right?", model=MODELS[0], version="v1")
    assert agent.calls == ["q1"] and len(server.requests) == 3
    assert second["output"][[0, 2]].equals(first["output"][[0, 2]])

    again = evaluate(agent, df[::-1], "Right?", model=MODELS[0], version="v1", cache="refresh")
    assert again["output"].equals(second["output"]) and len(server.requests) == 6
    for version in ("v2", None, None):
        assert not set(evaluate(agent, df, version=version)["output"]) & set(second["output"])
    assert len(agent.calls) == 10


def test_an_interrupted_run_goes_on_where_it_stopped():
    calls, release = [], threading.Event()

    def agent(question):
        calls.append(question)
        if len(calls) == 5:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            release.wait(20)
        return question

    with pytest.raises(KeyboardInterrupt):
        evaluate(agent, questions(10), version=1, concurrency=1)
    release.set()
    done = evaluate(agent, questions(10), version=1)
    assert sorted(calls) == done["output"].tolist() == list(questions(10)["input"])


@pytest.mark.parametrize("stage", ["agent", "judge"])
def test_with_no_version_an_interrupt_hands_over_the_finished_rows(stage):
    release = threading.Event()

    def step(text, own):
        if own == stage and "q7" in text:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            release.wait(20)
        return text if own == "agent" else "Score: 4"

    agent, judge = (functools.partial(step, own=own) for own in ("agent", "judge"))
    with pytest.raises(KeyboardInterrupt, match="partial.*version=") as caught:
        evaluate(agent, questions(10), "Right?", model=judge, concurrency=1)
    partial = caught.value.partial
    release.set()
    column = "output" if stage == "agent" else "score"
    assert partial[f"{column}_status"].tolist() == ["ok"] * 7 + ["pending"] * 3
    assert partial[column].notna().tolist() == [True] * 7 + [False] * 3


def test_sync_agents_and_judges_see_the_callers_context():
    tenant = contextvars.ContextVar("tenant", default=1)
    tenant.set(4)
    done = evaluate(lambda q: tenant.get(), questions(), "Right?", model=lambda p: tenant.get())
    assert done["output"].tolist() == done["score"].tolist() == [4] * 3


def test_different_agents_never_share_a_version():
    def first(question, word="first"):
        return word

    def second(question):
        return "second"

    agents = [first, second, lambda q: "third", lambda q: "fourth", lambda q: q.upper()]
    agents += [functools.partial(first, word=word) for word in ("fifth", "sixth")]
    outputs = [evaluate(agent, questions(1), version="v1")["output"][0] for agent in agents]
    assert outputs == ["first", "second", "third", "fourth", "Q0", "fifth", "sixth"]


def test_a_repeated_row_is_a_trial_of_its_own():
    df, agent = pd.concat([questions(1)] * 3), Counting()
    first = evaluate(agent, df, version=1)
    assert first["output"].nunique() == 3
    assert evaluate(agent, df, version=1).equals(first) and len(agent.calls) == 3


def test_parameters_get_the_columns_that_they_name_and_no_others():
    df = pd.DataFrame({"ask": "hi", "Context ": ["a", None], "expected": "secret", "n": [1, 2]})

    def agent(question, context="unset", *, n, tone="dry", **others):
        return f"{question} {context} {n} {tone} {others}"

    done = evaluate(agent, df, input="ask", version=1)
    assert done["output"].tolist() == ["hi a 1 dry {}", "hi None 2 dry {}"]
    assert evaluate(agent, df.assign(n=3), input="ask", version=1)["output"][0] == "hi a 3 dry {}"
    assert evaluate(lambda n, ask: ask * n, df, input="ask")["output"].tolist() == ["hi", "hihi"]
    assert evaluate(lambda n: n + 1, df, input=False)["output"].tolist() == [2, 3]
    assert evaluate(str.upper, df, input="ask")["output"][0] == "HI"


def test_chat_messages_go_in_and_out_and_the_frame_is_untouched(tmp_path):
    def agent(messages):
        messages.append({"role": "assistant", "content": "héllo 🙂 \ud800"})
        return messages

    df = pd.DataFrame({"input": [[{"role": "user", "content": "hi"}]]})
    df.to_parquet(tmp_path / "rows.parquet")
    for rows in (df, pd.read_parquet(tmp_path / "rows.parquet")):
        (chat,) = evaluate(agent, rows)["output"]
        assert [message["content"] for message in chat] == ["hi", "héllo 🙂 \ufffd"]
        assert len(rows["input"][0]) == 1


@pytest.mark.parametrize("answer", [None, np.nan, iter("streamed"), object()])
def test_what_is_no_answer_is_not_judged(server, answer):
    with pytest.warns(jk.JudgeWarning, match=f"returned {type(answer).__name__}, not text"):
        done = evaluate(lambda q: answer, questions(1), "Right?", model=MODELS[0])
    assert done["score_status"].tolist() == ["error"] and not server.requests


def test_an_empty_answer_is_judged_and_a_missing_input_is_not_asked(server):
    df = pd.DataFrame({"input": ["q", None]})
    with pytest.warns(jk.JudgeWarning, match="1 missing"):
        done = evaluate(lambda q: q[:0], df, "Right?", model=MODELS[1])
    assert done["score_status"].tolist() == ["ok", "missing"]
    assert list(evaluate(str, df[:0], "Right?", model=MODELS[1])) == list(done)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": "antropic:claude-haiku-5-5"}, ValueError, "Did you mean"),
        ({"expected": "gold"}, ValueError, "No column 'gold'"),
        ({"input": "inptu"}, ValueError, "Did you mean 'input'"),
        ({"into": "input"}, ValueError, "would overwrite"),
        ({"into": "score"}, ValueError, "would overwrite"),
        ({"output": "x"}, TypeError, "into="),
        ({"modle": "x"}, TypeError, "modle"),
        ({"version": 1, "cache": False}, ValueError, "stores nothing"),
        ({"batch": True}, ValueError, "needs a version"),
        ({}, jk.JudgeError, "ANTHROPIC_API_KEY"),
    ],
)
def test_a_fault_in_the_call_is_found_before_the_agent_runs(
    server, monkeypatch, options, error, message
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    agent = Counting()
    with pytest.raises(error, match=message):
        evaluate(agent, questions(), "Right?", **{"model": MODELS[0], **options})
    assert agent.calls == []


def test_an_agent_that_cannot_be_called_is_explained():
    with pytest.raises(ValueError, match="No column 'user_id'.*parameter 'user_id'"):
        evaluate(lambda question, user_id: "", questions())
    with pytest.raises(TypeError, match="takes no argument"):
        evaluate(lambda: "", questions())
    with pytest.raises(TypeError, match="agent comes first"):
        evaluate(questions(), str)
    with pytest.raises(TypeError, match="no criteria"):
        evaluate(str, questions(), model=MODELS[0])


@pytest.mark.parametrize("options", [{"max_cost": 0}, {}])
def test_outputs_outlive_a_judge_that_stops(server, options):
    server.respond = lambda request: Reply(status=401)
    with pytest.raises(jk.JudgeError) as caught:
        evaluate(str.upper, questions(), "Right?", model=MODELS[0], **options)
    assert caught.value.partial["output"].tolist() == ["Q0", "Q1", "Q2"]


def test_a_batch_is_collected_by_the_same_call(server):
    run = functools.partial(
        evaluate, Counting(), questions(), "Right?", model=MODELS[1], version=1, batch=True
    )
    with pytest.warns(jk.JudgeWarning):
        assert set(run()["score_status"]) == {"pending"}
    server.finish_batches()
    assert run()["score"].tolist() == [5, 5, 5] and len(server.batches) == 1


def test_a_judge_that_cannot_write_steps_is_found_before_the_agent_runs(server):
    agent = Counting()
    with pytest.raises(ValueError, match="writes no text"):
        evaluate(
            agent, questions(), jk.Criterion("Good?", steps="auto"), model="decisions:gpt-6-luna"
        )
    assert agent.calls == []


def test_a_null_in_the_agents_record_is_kept():
    done = evaluate(lambda q: {"refund": None}, questions(1), jk.checks.valid_json(["refund"]))
    assert done["output"].tolist() == [{"refund": None}]
    assert done["score"].tolist() == [1]


def test_the_input_never_goes_to_a_parameter_for_the_context():
    df = questions(1).assign(context="Passage", question="Why?")
    with pytest.raises(ValueError, match="'context', would get the input"):
        evaluate(lambda context, question: context, df)
    assert evaluate(lambda context, input: context + input, df)["output"][0] == "Passageq0"


def test_a_client_of_another_loop_names_the_fix():
    other = asyncio.new_event_loop()

    async def agent(question):
        return await other.create_future()

    with pytest.warns(jk.JudgeWarning, match="make its async client inside it"):
        evaluate(agent, questions(1))
    other.close()


@pytest.mark.parametrize(
    "answer",
    [
        AIMessage("Oslo"),
        AIMessage([{"type": "thinking", "thinking": "Bergen?"}, {"type": "text", "text": "Oslo"}]),
        [HumanMessage("Oslo or Bergen?"), AIMessage("Oslo")],
        {"messages": [HumanMessage("Oslo or Bergen?"), AIMessage("Oslo")]},
    ],
)
def test_message_objects_are_read_as_their_last_reply(answer):
    checks = [jk.checks.exact_match("Oslo"), jk.checks.contains("Bergen")]
    for _ in range(2):  # the second time from the cache
        done = evaluate(lambda q: answer, questions(1), checks, version=1)
        assert (done["score__exact_match"][0], done["score__contains"][0]) == (1, 0)
