"""Against a real llama-server, which `.ci/llama.sh` starts.

Its model is far too small to judge, so nothing here depends on which verdict it gives.
"""

import os

import pandas as pd
import pytest

import judgekit as jk

ROWS = pd.DataFrame(
    {
        "input": ["What is the capital of France?", "What is 2 + 2?"],
        "output": ["Paris.", "5"],
        "other": ["Lyon.", "4"],
    },
    index=[7, 7],
)


@pytest.fixture
def url():
    if found := os.environ.get("JUDGEKIT_TEST_LLAMA_URL"):
        return found.rstrip("/").removesuffix("/v1")
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop("JUDGEKIT_TEST_LLAMA_URL is not set; .ci/llama.sh starts a server")


def smol(url, **options):
    options = {"api_key": "test", "max_tokens": 300} | options
    return jk.Model("openai:smol", base_url=f"{url}/v1", **options)


def test_scores_keep_to_the_schema_and_are_cached(url):
    scored = ROWS.judge.score("Is the answer correct?", model=smol(url))
    assert scored["score_status"].tolist() == ["ok", "ok"]
    assert scored["score"].between(1, 5).all()
    assert scored["score_cost"].isna().all()
    again = ROWS.judge.score("Is the answer correct?", model=smol(url), cache="only")
    pd.testing.assert_frame_equal(again, scored)


def test_a_rubric_with_categories(url):
    criteria = [
        jk.Criterion("Is it correct?", name="correct", scale="binary"),
        jk.Criterion("What is it about?", name="topic", categories=["maths", "geography"]),
    ]
    [row] = ROWS.head(1).judge.score(criteria, model=smol(url)).to_dict("records")
    assert row["score_status"] == "ok"
    assert row["score__correct"] in (0, 1) and row["score__topic"] in ("maths", "geography")


def test_a_pair_is_asked_in_both_orders(url):
    duel = ROWS.head(1).judge.pairwise("output", "other", model=smol(url))
    assert duel["winner_status"].tolist() == ["ok"]
    assert duel[["winner", "winner_ab", "winner_ba"]].isin(["a", "b", "tie"]).all(axis=None)


def test_a_prompt_beyond_the_context_is_too_long(url):
    with pytest.warns(jk.JudgeWarning, match="too_long"):
        scored = ROWS.head(1).assign(output="word " * 3000).judge.score("Good?", model=smol(url))
    assert scored["score_status"].tolist() == ["too_long"]


def test_a_reply_at_the_token_limit_is_truncated(url):
    with pytest.warns(jk.JudgeWarning, match="truncated"):
        scored = ROWS.head(1).judge.score("Good?", model=smol(url, max_tokens=4))
    assert scored["score_status"].tolist() == ["truncated"]


def test_a_wrong_key_stops_the_run(url):
    with pytest.raises(jk.JudgeError, match="(?i)key") as caught:
        ROWS.judge.score("Good?", model=smol(url, api_key="not-the-secret"))
    assert "not-the-secret" not in str(caught.value)


def test_prose_is_never_a_number(url):
    """On Anthropic's route the server ignores the schema, and the model just talks."""
    options = {"max_tokens": 100, "stop_sequences": [".", "\n"]}
    model = jk.Model("anthropic:smol", base_url=url, api_key="test", **options)
    with pytest.warns(jk.JudgeWarning, match="unreadable"):
        scored = ROWS.head(1).judge.score("Is the answer correct?", model=model)
    assert scored["score_status"].tolist() == ["unreadable"]
    assert scored["score"].isna().all()


def test_its_name_and_its_address_are_enough(url, monkeypatch):
    monkeypatch.setenv("LLAMACPP_BASE_URL", url.removeprefix("http://"))
    monkeypatch.setenv("LLAMACPP_API_KEY", "test")
    scored = ROWS.head(1).judge.score("Is the answer correct?", model="llamacpp:smol")
    assert (scored["score_status"].tolist(), scored["score_cost"].tolist()) == (["ok"], [0])
