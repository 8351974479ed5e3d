"""Criteria, checks and models as people really write them."""

import io

import numpy as np
import openai
import pandas as pd
import pytest

import judgekit as jk
from judgekit.judges.faults import classify
from tests.support.server import Reply

CHAT = [{"role": "user", "content": "A refund, please."}, {"role": "assistant", "content": "No."}]


def scores(df, criteria):
    return df.judge.score(criteria, progress=False)["score"].tolist()


def through_csv(df):
    return pd.read_csv(io.StringIO(df.to_csv(index=False)))


@pytest.mark.parametrize(
    ("given", "clean"),
    [
        ({"levels": pd.Series({0: "Bad", 10: "Good"})}, {"levels": {0: "Bad", 10: "Good"}}),
        ({"levels": pd.Series(["Bad", "Good"])}, {"levels": ["Bad", "Good"]}),
        ({"levels": pd.Series(["Bad", "Good"], [1, 2])}, {"levels": ["Bad", "Good"]}),
        ({"categories": pd.Series({"a": "A", "b": "B"})}, {"categories": {"a": "A", "b": "B"}}),
        ({"categories": pd.Series(["a", "b"], [0, 7])}, {"categories": ["a", "b"]}),
        ({"steps": pd.Series(["Read.", "Check."])}, {"steps": ["Read.", "Check."]}),
        ({"steps": "Auto"}, {"steps": "auto"}),
        ({"examples": None}, {}),
        ({"examples": {"output": "x", "score": 3}}, {"examples": [{"output": "x", "score": 3}]}),
        (
            {"examples": pd.DataFrame({"output": ["x"], "score": [3], "expected": [None]})},
            {"examples": [{"output": "x", "score": 3}]},
        ),
    ],
)
def test_a_criterion_from_pandas_is_the_same_criterion(given, clean):
    assert jk.Criterion("Good?", **given) == jk.Criterion("Good?", **clean)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": ["5 - Great", "3 - Fair", "1 - Bad"]}, "other numbers"),
        ({"levels": ["0", "1", "2"]}, "other numbers"),
        ({"levels": {"bad": "Wrong", "good": "Right"}}, "'bad' is not a score"),
        ({"levels": pd.Series(["Bad", "Good"], [5, 5])}, "overlaps|two or more"),
        ({"examples": [{"output": np.nan, "score": 3}]}, "output is missing"),
        ({"template": "{question}\n{output}", "scale": "1-5"}, r"Write \{input\}"),
        ({"template": "{{ Reference }}\n{output}", "scale": "1-5"}, r"Write \{expected\}"),
    ],
)
def test_a_criterion_that_would_mislead_the_judge_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        jk.Criterion("Good?", **options)


def test_numbers_and_braces_that_mislead_no_one_stay():
    for levels in (["1 - Bad", "2 - Good"], ["3 errors", "0 errors"], ["3-5 errors", "0-2 errors"]):
        assert [level.text for level in jk.Criterion("Good?", levels=levels).levels] == levels
    template = "Did {output} fill {name} and {question} in {input}?"
    assert jk.Criterion("Good?", template=template, scale="binary").template == template


def test_a_bare_function_as_criteria_names_the_fix():
    with pytest.raises(TypeError, match=r"jk\.checks\.function"):
        scores(pd.DataFrame({"output": ["x"]}), jk.checks.exact_match)


def test_checks_give_the_same_after_csv():
    chats = pd.DataFrame({"output": [CHAT]})
    lists = pd.DataFrame(
        {"output": ["a and b", "a", "[1]"], "expected": [["a", "b"]] * 2 + ["[1]"]}
    )
    for trip in (pd.DataFrame, through_csv):
        assert scores(trip(chats), jk.checks.contains("refund")) == [0]
        assert scores(trip(chats), jk.checks.exact_match("No.")) == [1]
        assert scores(trip(lists), jk.checks.contains()) == [1, 0, 1]


def test_json_that_looks_like_a_chat_is_still_valid_json():
    output = '[{"role": "assistant", "content": "No."}]'
    assert scores(pd.DataFrame({"output": [output]}), jk.checks.valid_json()) == [1]


def test_an_empty_list_expects_no_call():
    call = [{"role": "assistant", "content": [{"type": "tool_use", "name": "pay", "input": {}}]}]
    df = pd.DataFrame({"output": [CHAT, call], "expected": [[], []]})
    assert scores(df, jk.checks.tool_calls(extra=False)) == [1, 0]


def test_pythons_digit_separator_is_no_number():
    assert scores(pd.DataFrame({"output": ["1_0"]}), jk.checks.exact_match(10)) == [0]


@pytest.mark.parametrize(
    ("option", "fix"),
    [
        *((name, "base_url=") for name in ("api_base", "baseURL", "url", "endpoint", "host")),
        *((name, "api_key=") for name in ("key", "apikey", "openai_api_key", "auth_token")),
        ("default_headers", "extra_headers="),
        ("azure_endpoint", "client="),
        ("max_retries", "client="),
    ],
)
def test_another_librarys_setting_is_refused_without_its_value(option, fix):
    with pytest.raises(ValueError, match=f"Use {fix}") as caught:
        jk.Model("openai:llama", **{option: "private"})
    assert "private" not in str(caught.value)


@pytest.mark.parametrize(
    "options", [{"base_url": " "}, {"timeout": "x"}, {"extra_body": {"n": 3}}, {"api_key": 1}]
)
def test_a_bad_setting_is_refused(options):
    with pytest.raises((ValueError, TypeError), match="base_url|timeout|'n'|api_key"):
        jk.Model("openai:llama", **options)


def test_real_request_fields_pass():
    fields = {"max_tokens": 9, "prompt_cache_key": "k", "user": "u", "extra_body": {"key": 1}}
    assert jk.Model("openai:llama", api_key="", **fields).options == fields


@pytest.mark.parametrize(
    ("echo", "masked"),
    [
        ("403 for /v1/m?key=AIza0123456789abcdef&alt=json", "403 for /v1/m?key=***&alt=json"),
        ("{'x-api-key': 'abcdef0123456789abcd'}", "{'x-api-key': '***'}"),
        ("postgres://me:hunter2@db/x", "postgres://***@db/x"),
        ("unknown key: customer_identifier", "unknown key: customer_identifier"),
    ],
)
def test_a_key_in_a_functions_error_stays_out_of_the_frame(echo, masked):
    def judge(prompt):
        raise RuntimeError(echo)

    df = pd.DataFrame({"input": ["q"], "output": ["a"]})
    with pytest.warns(jk.JudgeWarning):
        scored = df.judge.score("Good?", model=judge, progress=False)
    assert scored["score_reason"][0].endswith(f"RuntimeError: {masked}")


@pytest.mark.parametrize(
    "message",
    [
        "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000",
        "The input token count (1200000) exceeds the maximum number of tokens allowed",
    ],
)
def test_other_words_for_a_long_prompt_are_too_long(message):
    assert classify(400, {}, message, message, "the key").status == "too_long"


def test_the_other_providers_client_is_refused():
    with pytest.raises(ValueError, match="needs a client of the anthropic SDK, got OpenAI"):
        jk.Model("anthropic:claude-haiku-5-5", client=openai.OpenAI(api_key="test"))


@pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
@pytest.mark.parametrize(("names", "found"), [(("q1", "q0"), [0.9, 0.1]), (("q0", "q0"), [])])
def test_a_criterion_gets_only_the_decision_with_its_name(server, names, found):
    answers = [
        {"type": "predicate", "name": name, "probability": chance}
        for name, chance in zip(names, (0.1, 0.9), strict=True)
    ]
    server.script(Reply(body={"answers": answers}))
    scored = pd.DataFrame({"input": ["q"], "output": ["a"]}).judge.score(
        ["u", "v"], scale="binary", model="decisions:gpt-6-luna", progress=False
    )
    assert scored[["score__u", "score__v"]].iloc[0].dropna().tolist() == found
