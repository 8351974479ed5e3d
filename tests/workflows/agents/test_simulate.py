import itertools
import json
import re

import pandas as pd
import pytest
from langchain_core.messages import AIMessage, convert_to_messages

import judgekit as jk
from tests.support.judges import Recorder
from tests.support.server import Reply

MODELS = ["anthropic:claude-haiku-5-5", "openai:gpt-6-luna"]


def simulate(agent, scenarios, **options):
    defaults = {"success": "The user is refunded.", "model": MODELS[0], "progress": False}
    return jk.simulate(agent, scenarios, **defaults | options)


def section(request, tag):
    return re.search(f"<{tag}>\n(.*)\n</{tag}>", request.last, re.S)[1]


def play(request):
    """As the user, ask until refunded. As the judge, look for a refund and for an insult."""
    if request.schema is None:
        done = "Refunded" in section(request, "context")
        return "[END]" if done else f"Please: {section(request, 'input')}"
    chat = section(request, "response")
    grades = {"success_1": int("Refunded" in chat), "no_failure_1": int("fool" not in chat)}
    return request.answer(
        grades["success_1"] if "score" in request.schema["properties"] else grades
    )


def shop(messages):
    wish = messages[0]["content"]
    if "crash" in wish and len(messages) > 1:
        raise TimeoutError("the database is slow")
    if "never" in wish or len(messages) == 1:
        return "Which order?"
    return "Refunded, you fool." if "rude" in wish else "Refunded."


@pytest.fixture(autouse=True)
def playing(server):
    server.respond = play


def user_requests(server):
    return [request for request in server.requests if request.schema is None]


@pytest.mark.parametrize("model", MODELS)
def test_a_pass_needs_every_success_and_no_failure(model):
    scenarios = ["fine", "rude", "never", "crash"]
    with pytest.warns(jk.JudgeWarning, match="1 of 4 rows.*TimeoutError"):
        done = simulate(shop, scenarios, failure="It insults the user.", model=model, max_turns=3)
    assert done["score_passed"].tolist() == [True, False, False, pd.NA]
    assert done["score__no_failure_1"].tolist() == [1, 0, 1, pd.NA]
    assert done["output_turns"].tolist() == [2, 2, 3, 1]
    assert done["score_reason"][3] == "The agent raised TimeoutError: the database is slow"
    assert (done["output_cost"] > 0).all()
    assert done["output"][0] == [
        {"role": "user", "content": "Please: fine"},
        {"role": "assistant", "content": "Which order?"},
        {"role": "user", "content": "Please: fine"},
        {"role": "assistant", "content": "Refunded."},
    ]


@pytest.mark.parametrize("whole", [False, True])
def test_the_user_sees_only_the_agents_words_and_the_judge_sees_all(server, whole):
    call = {"type": "tool_use", "id": "1", "name": "refund", "input": {"note": "hidden call"}}
    steps = [
        {"type": "reasoning", "summary": "hidden reasoning"},
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "hidden thought"}, call],
        },
        {"role": "user", "content": [{"type": "tool_result", "content": "hidden result"}]},
        {"role": "assistant", "content": "Refunded."},
    ]

    async def agent(messages, plan):
        assert plan == "hidden plan" and "fine" not in str(messages[1:])
        earlier = [{**message, "id": "its own"} for message in messages]
        return [{"role": "system", "content": "Be kind."}, *earlier, *steps] if whole else steps

    success = ["A hidden criterion.", jk.checks.tool_calls(["refund"], name="tool")]
    scenario = {"input": "fine", "plan": "hidden plan", "expected": "hidden answer"}
    done = simulate(agent, scenario, success=success)
    assert done["output"][0][1:] == steps and done["score_passed"][0]
    assert json.loads(section(user_requests(server)[-1], "context")) == [
        {"you": "Please: fine"},
        {"assistant": "Refunded."},
    ]
    assert not any("hidden" in request.text for request in user_requests(server))
    assert all(f"hidden {word}" in server.requests[-1].text for word in ("call", "result"))


def test_each_scenario_may_bring_its_own_criteria(server):
    def judge(prompt):
        brief = prompt.partition("<input>")[2]
        scores = {"success": "- moon" not in brief, "no_failure": "- insult" not in brief}
        return {name: {"score": int(score)} for name, score in scores.items()}

    df = pd.DataFrame(
        {
            "Input": ["a", "b", "c"],
            "Success ": [["refund", "thanks"], "moon", None],
            "failure": [None, " ", ["insult"]],
        }
    )
    done = simulate(shop, df, success=None, model=judge, user=MODELS[1])
    assert done["score_passed"].tolist() == [True, False, False]
    assert done["output_brief"][0] == "a\n\nSuccess criteria:\n- refund\n- thanks"
    assert done["score_spec"].nunique() == 1 and df.shape == (3, 3)
    assert not any("moon" in request.text for request in server.requests)


def test_last_words_get_their_answer(server):
    server.script("Refund me.", "<think>Enough.</think>Yes, go ahead. **[END]**")
    (chat,) = simulate(shop, "fine")["output"]
    assert [message["content"] for message in chat[2:]] == ["Yes, go ahead.", "Refunded."]
    assert len(user_requests(server)) == 2


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("[END]", "unreadable"),
        (" ", "unreadable"),
        (Reply("No.", stop="refusal"), "refused"),
        (Reply(status=400, message="Bad row."), "error"),
    ],
)
def test_a_user_that_fails_is_no_verdict_on_the_agent(server, reply, status):
    server.script(reply)
    with pytest.warns(jk.JudgeWarning, match="The simulated user"):
        done = simulate(shop, ["fine", "rude"], concurrency=1)
    assert done["score_status"].tolist() == [status, "ok"]
    assert done["score_passed"].tolist() == [pd.NA, True]


def test_the_user_is_retried_when_the_server_stumbles(server):
    server.script(Reply(status=429), Reply(status=500), Reply(drop=True))
    assert simulate(shop, ["fine", "rude", "other"])["score_passed"].tolist() == [True] * 3


def test_a_version_replays_each_trial_and_sends_nothing(server):
    count = itertools.count()

    def agent(messages):
        return f"Refunded as case {next(count)}."

    first = simulate(agent, ["fine", "fine"], version="v1")
    sent = len(server.requests)
    assert first["output"][0] != first["output"][1]
    pd.testing.assert_frame_equal(simulate(agent, ["fine", "fine"], version="v1"), first)
    assert (len(server.requests), next(count)) == (sent, 2)


@pytest.mark.parametrize(
    ("options", "advice"),
    [({"version": 1}, "same call resumes"), ({}, "version="), ({"cache": False}, "starts over")],
)
def test_the_cap_leaves_verdicts_and_promises_only_what_a_rerun_does(server, options, advice):
    model = jk.Model(MODELS[1], price=(1000, 0))
    scenarios = [f"fine {i}" for i in range(60)]
    with pytest.raises(jk.CostLimitError) as caught:
        simulate(shop, scenarios, model=model, max_cost=20, **options)
    assert advice in str(caught.value)
    assert ("same call resumes" in str(caught.value)) == ("version" in options)
    assert 18 < sum(request.usage["prompt_tokens"] for request in server.requests) / 1000 <= 21
    partial = caught.value.partial
    judged = (partial["score_status"] == "ok").sum()
    assert judged == server.count - len(user_requests(server)) >= 12
    assert (partial["output_status"] == "ok").sum() - judged <= 8
    if "version" in options:
        assert simulate(shop, scenarios, model=model, max_cost=None, version=1).score_passed.all()
        assert server.count == 60 * 4


@pytest.mark.parametrize("cache", [True, False, "refresh"])
def test_each_conversation_is_judged_once(server, cache):
    judge, checked = Recorder("Score: 1"), []
    success = ["Refunded.", jk.checks.function(lambda row: not checked.append(1), name="own")]
    scenarios = [f"fine {i}" for i in range(12)]
    simulate(
        shop, scenarios, user=MODELS[0], model=[judge, MODELS[1]], success=success, cache=cache
    )
    assert len(judge.prompts) == len(checked) == server.count - len(user_requests(server)) == 12


def test_a_refresh_keeps_the_conversations(server):
    first = simulate(shop, ["fine"], version=1)
    server.requests.clear()
    again = simulate(shop, ["fine", "rude"], version=1, cache="refresh")
    assert again["output"][0] == first["output"][0]
    assert (len(user_requests(server)), len(server.requests)) == (3, 5)


def test_missing_and_no_scenarios(server):
    with pytest.warns(jk.JudgeWarning, match="2 missing"):
        done = simulate(shop, pd.Series([None, " "]))
    assert done["score_passed"].isna().all() and not server.requests
    assert list(simulate(shop, [])) == list(done)


@pytest.mark.parametrize(
    ("scenarios", "options", "message"),
    [
        (["a"], {"success": None}, "nothing to judge"),
        (["a"], {"failure": [""]}, "failure criterion is text"),
        (["a"], {"max_turns": 0}, "max_turns"),
        (["a"], {"model": MODELS}, "user="),
        (["a"], {"model": "decisions:gpt-6-luna"}, "user="),
        ([{"goal": "a"}], {}, "No column 'input'"),
        ([{"input": "a", "success": True}], {}, "Column 'success' has True"),
        ([{"input": "a", "success": "b"}, {"input": "c"}], {"success": None}, "index 1 has no"),
    ],
)
def test_a_fault_in_the_call_costs_nothing(server, scenarios, options, message):
    with pytest.raises(ValueError, match=message):
        simulate(shop, scenarios, **options)
    assert not server.requests


def test_an_agent_that_returns_a_window_repeats_no_message():
    def agent(messages):
        reply = {"role": "assistant", "content": "Go on."}
        return [{"role": "system", "content": "Be brief."}, *messages[-1:], reply]

    done = simulate(agent, ["Chat."], user=lambda p: "Hello.", model=lambda p: "1", max_turns=2)
    assert [message["content"] for message in done["output"][0]] == ["Hello.", "Go on."] * 2


def test_the_users_unfinished_thought_never_reaches_the_agent():
    heard = []
    with pytest.warns(jk.JudgeWarning, match="wrote no message"):
        simulate(heard.append, ["Chat."], user=lambda p: "<think>My goal is", model=lambda p: "1")
    assert heard == []


@pytest.mark.parametrize("tag", ["think", "thinking", "Reasoning"])
def test_the_users_thinking_never_reaches_the_agent(tag):
    user = Recorder(f"<{tag}>My goal is a secret.</{tag}>\nHello.")
    done = simulate(shop, ["Chat."], user=user, model=lambda p: "1", max_turns=1)
    assert done["output"][0][0] == {"role": "user", "content": "Hello."}


@pytest.mark.parametrize("whole", [False, True])
def test_an_agent_may_answer_with_message_objects(whole):
    def agent(messages):
        earlier, reply = convert_to_messages(messages), AIMessage(f"Turn {len(messages)}.")
        return {"messages": [*earlier, reply]} if whole else reply

    user, judge = Recorder("Hello."), Recorder("1")
    simulate(agent, ["Chat."], user=user, model=judge, max_turns=3)
    assert user.prompts[-1].count("Hello.") == 2 and "Turn 3." in user.prompts[-1]
    assert judge.prompts[0].count("Hello.") == 3 and "Turn 5." in judge.prompts[0]


@pytest.mark.parametrize("context", [[{"order": 7, "paid": "twice"}], ""])
def test_a_conversation_is_judged_once_by_its_sentences(context):
    judge = Recorder({"explanation": "It is.", "items": {"S1": "yes"}, "confidence": 1})
    done = simulate(
        lambda messages: "Refunded.",
        [{"input": "fine", "context": context}],
        success=jk.Criterion("Is the sentence polite?", each="sentence"),
        model=jk.Model("mine:v1", function=judge),
        user=MODELS[0],
    )
    assert (done["score"].tolist(), len(judge.prompts)) == ([1], 1)
