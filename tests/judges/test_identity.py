"""A judge is what can change a verdict, and its spec says so."""

import functools
import itertools
import json
import types

import pandas as pd
import pytest

import judgekit as jk
from tests.support.judges import ASK, GPT, Recorder, rows, verdict
from tests.support.server import Server


def spec(model):
    found = json.loads(rows(2).judge.score(ASK, model=model, concurrency=1).score_spec[0])
    return {name: found.get(name) for name in ("model", "options", "all_options", "endpoint")}


def closure(score):
    calls = []

    def judge(prompt):
        calls.append(prompt)
        return verdict(score)

    return judge


def counter(score):
    count = 0

    async def judge(prompt):
        nonlocal count
        count += 1
        return verdict(score)

    return judge


def containers(score):
    settings, tally, ticks = {"score": [score]}, {"calls": 0}, itertools.count()

    def judge(prompt, seen=set()):  # noqa: B006
        tally["calls"] += next(ticks)
        seen.add(prompt)
        return verdict(settings["score"][0])

    return judge


def through_a_helper(score):
    calls = []

    def record(prompt):
        calls.append(prompt)

    return lambda prompt: verdict(score) if calls is not record(prompt) else None


def with_a_partial(score):
    return functools.partial(lambda value, prompt: verdict(value), score)


def as_an_object(score):
    return Recorder(verdict(score))


def in_a_namespace(score):
    state = types.SimpleNamespace(score=score, calls=0)

    def judge(prompt):
        state.calls += 1
        return verdict(state.score)

    return judge


class Grader:
    all_calls = 0

    def __init__(self, score):
        self.score, self.calls = score, 0

    def grade(self, prompt):
        self.calls += 1
        Grader.all_calls += 1
        return verdict(self.score)


def as_a_method(score):
    return Grader(score).grade


FACTORIES = [closure, counter, containers, through_a_helper]
FACTORIES += [with_a_partial, as_an_object, as_a_method, in_a_namespace]


@pytest.mark.parametrize("make", FACTORIES)
def test_a_function_is_its_code_and_constants_and_not_its_calls_so_far(make):
    judge = make(5)
    assert spec(judge) == spec(judge) == spec(make(5)) != spec(make(1))
    assert spec([judge, make(1)]) != spec([judge, make(2)])


def test_a_cell_that_is_run_again_defines_the_same_judge():
    cell = "def judge(prompt):\n global n\n n += 1\n calls.append(len(df))\n return reply.strip()"
    scope = {"__name__": "__main__", "n": 0, "calls": [], "df": rows(1), "reply": verdict(5)}
    exec(cell, scope)
    first = spec(scope["judge"])
    scope["df"]["score"], scope["strip"] = 5, "an unrelated variable"
    exec("\n\n" + cell, scope)
    assert spec(scope["judge"]) == first
    scope["reply"] = verdict(1)
    assert spec(scope["judge"]) != first


def test_a_named_function_is_its_name():
    assert spec(jk.Model("v1", function=closure(5))) == spec(jk.Model("v1", function=counter(1)))


def test_two_servers_are_two_judges_whatever_their_keys(server):
    def at(url, key):
        return spec(jk.Model(GPT, base_url=url, api_key=key))

    with Server(key="") as other:
        assert spec(GPT) == at(server.openai_url + "/", server.key) != at(other.openai_url, "a")
        assert at(other.openai_url, "a") == at(other.openai_url.replace("//", "//me:word@"), "b")


@pytest.mark.parametrize("base", [{}, {"reasoning_effort": "low"}])
@pytest.mark.parametrize(
    "neutral",
    [
        {"max_completion_tokens": 500},
        {"extra_body": {"max_completion_tokens": 500}},
        {"timeout": 5, "service_tier": "flex", "user": "me"},
    ],
)
def test_limits_and_the_like_make_no_other_judge(server, base, neutral):
    plain, limited = spec(jk.Model(GPT, **base)), spec(jk.Model(GPT, **base, **neutral))
    assert plain == limited | {"all_options": None}
    assert plain["options"] != spec(jk.Model(GPT, reasoning_effort="high", **neutral))["options"]


def test_the_hash_that_the_first_release_wrote_is_kept_beside_the_options(server):
    limited = jk.Model(GPT, max_completion_tokens=500, reasoning_effort="low")
    assert spec(limited)["all_options"] == "9868a37f"
    assert spec(jk.Cascade(closure(5), limited))["all_options"] == "877a643a"


def test_analyses_pool_one_judge_and_refuse_two(server):
    def pooled(*models):
        frames = [rows(3).judge.score(ASK, model=model) for model in models]
        return pd.concat(frames, ignore_index=True).judge.estimate()

    judge = closure(5)
    assert pooled(judge, judge, closure(5)).n == 9
    assert pooled(GPT, jk.Model(GPT, max_completion_tokens=500)).n == 6
    with Server() as other:
        elsewhere = jk.Model(GPT, base_url=other.openai_url, api_key=other.key)
        for two in ((judge, closure(1)), (GPT, elsewhere)):
            with pytest.raises(ValueError, match="2 judges"):
                pooled(*two)
