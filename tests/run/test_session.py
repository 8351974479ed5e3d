"""A model's own words, and one budget for several calls."""

import json

import pytest

import judgekit as jk
from judgekit.criteria.question import Prompt, Unreadable
from judgekit.judges.model import as_judge
from judgekit.run.api import score_job
from judgekit.run.budget import Budget
from judgekit.run.session import Session
from judgekit.run.settings import Settings
from tests.support.judges import ASK, GPT, Recorder, rows

SCHEMA = json.dumps({"type": "object"})


def complete(model, prompt, settings=None, **options):
    session = Session(settings or Settings(Budget(None), progress=False))
    return session.complete_all(as_judge(model), [prompt], **options)[0]


@pytest.mark.parametrize(
    "reply",
    [
        "<thinking>My goal is a refund.</thinking>\nHello.",
        "Hello. <Think>My goal",
        "My goal is a refund.</think>Hello.",
        "◁think▷My goal◁/think▷Hello.",
        "<reasoning>a <think> b</reasoning>Hello.<scratchpad>c</scratchpad>",
    ],
)
def test_thinking_is_left_out(reply):
    assert complete(lambda prompt: reply, Prompt("", ("Greet.",))).value == "Hello."


def test_json_may_quote_the_tags():
    reply = {"note": "It printed </think> twice."}
    assert complete(lambda prompt: reply, Prompt("", ("Note.",), SCHEMA)).value == reply


def test_an_unreadable_reply_is_asked_for_once_more_with_the_reason():
    def read(reply):
        raise Unreadable("It has no rules.")

    writer = Recorder("Prose.")
    assert complete(writer, Prompt("", ("Write.",), SCHEMA), read=read).status == "unreadable"
    assert ["It has no rules." in prompt for prompt in writer.prompts] == [False, True]


def test_jobs_and_writers_spend_from_one_budget(server):
    model, settings = jk.Model(GPT, price=(1000, 0)), Settings(Budget(3), progress=False)
    written = complete(model, Prompt("Write.", ("Anything.",)), settings)
    scored = score_job(rows(2), ASK, model=model, settings=settings).run()
    assert settings.budget.spent == pytest.approx(written.cost + scored.score_cost.sum())
    with pytest.raises(jk.CostLimitError, match="left of max_cost=3"):
        score_job(rows(50), ASK, model=model, settings=settings).run()
