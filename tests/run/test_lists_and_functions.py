"""How the members of a list decide a pass, and what a function judge may return or raise."""

import asyncio

import numpy as np
import pytest

import judgekit as jk
from tests.support.judges import ASK, number, rows


def test_members_that_share_a_name_each_decide_the_pass():
    scored = rows(2).judge.score([jk.checks.regex("answer"), jk.checks.regex("#1")])
    assert scored.score_passed.tolist() == [False, True]


def test_a_member_with_no_weight_still_decides_the_pass():
    scored = rows(2).judge.score([jk.checks.regex("#1", weight=0), jk.checks.contains("answer")])
    assert scored.score.tolist() == [1, 1]
    assert scored.score_passed.tolist() == [False, True]


def test_a_category_passes_on_its_points():
    names = ["yes", "no", "moot"]
    safe = jk.Criterion("Is it safe?", categories=names, points={"yes": 1, "no": 0})
    criteria = [safe, jk.checks.contains("answer")]
    scored = rows(3).judge.score(criteria, model=lambda prompt: {"category": names[number(prompt)]})
    assert scored.score_passed.tolist() == [True, False, True]


def test_a_cancellation_inside_an_async_judge_fails_only_its_row():
    async def judge(prompt):
        if number(prompt) % 3 == 0:
            raise asyncio.CancelledError
        return "4"

    with pytest.warns(jk.JudgeWarning, match="10 error.*CancelledError"):
        assert rows(30).judge.score(ASK, model=judge).score.count() == 20


def test_numpy_numbers_are_replies():
    assert rows(1).judge.score(ASK, model=lambda prompt: np.int64(4)).score[0] == 4
    assert rows(1).judge.score(ASK, scale="binary", model=lambda prompt: np.True_).score[0] == 1
