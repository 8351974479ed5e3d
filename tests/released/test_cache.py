"""No reply that the released version stored is paid for again."""

import pytest

import judgekit as jk
from tests.released.cases import calls
from tests.released.goldens import assert_holds, golden

pytestmark = pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")


def silent(name, **settings):
    """A judge as a user names it, with no key and nothing behind it."""
    if name.startswith("mine:"):
        return jk.Model(name, function=lambda prompt: "This is not in the cache.")
    return jk.Model(name, **settings) if settings else name


@pytest.mark.parametrize("call", golden("verdicts"))
def test_the_released_cache_gives_the_same_verdicts(call, released_cache):
    calls.agent_calls.clear()
    assert_holds(calls.verdicts(call, silent, cache="only"), golden("verdicts")[call])
    assert calls.agent_calls == []


def test_a_run_with_default_settings_needs_no_call(released_cache):
    model = "anthropic:claude-haiku-5-5"
    assert jk.plan(calls.ROWS, calls.QUESTION, model=model).calls == 0
    assert_holds(calls.verdicts("anthropic: 1-5", silent), golden("verdicts")["anthropic: 1-5"])


def test_another_question_finds_no_reply(released_cache):
    scored = jk.score(calls.ROWS, "Is it new?", model="openai:gpt-6-luna", cache="only")
    assert scored.score_status.tolist() == ["pending", "pending"]
