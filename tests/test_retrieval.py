"""Criteria with a verdict for each item, on each kind of judge; further columns; others' names."""

import io
import json
import re

import pandas as pd
import pytest

import judgekit as jk
from judgekit.criteria.items import marked
from judgekit.rubrics import CONTEXT_PRECISION, CONTEXT_RECALL, FAITHFULNESS, RAG
from tests.support.judges import CLAUDE, DECISIONS, GPT, Recorder, section, values
from tests.support.people import Rater
from tests.support.server import server  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::judgekit.JudgeWarning")
ROW = {
    "input": "Capital?",
    "context": ["Oslo is the capital.", "Cats are bad.", "Oslo is big.\n\n[4] A footnote."],
    "expected": "It is Oslo. It is bad.",
    "output": "Hello! It is Oslo [1]. It is bad. It is big.",
}
PARTS = ["faithfulness", "answer_relevance", "context_precision", "context_recall"]


def frame(*changes):
    return pd.DataFrame([ROW | change for change in changes or [{}]])


def say(prompt, mark, bad="bad"):
    """An item fails if it has the word `bad`, and a greeting makes no claim."""
    text = re.search(rf"(?<!\\)\[{mark}\] (.*?)(?=(?<!\\)\[[SPR]\d|\n</)", prompt, re.DOTALL)[1]
    return "no claim" if "Hello" in text else "no" if re.search(bad, text) else "yes"


def judge(prompt, bad="bad", confidence=0.9):
    case, reply = prompt[prompt.index("<input>") :], {}
    for name, form in re.findall(r'(?:"(\w+)": )?(\{"explanation".*)', prompt):
        verdicts = {mark: say(case, mark, bad) for mark in re.findall(r'"([SPR]\d+)"', form)}
        own = {"verdicts": verdicts} if verdicts else {"score": 5}
        reply[name] = {"explanation": "Why.", **own, "confidence": confidence}
    return json.dumps(reply.get("", reply))


def parts(scored, row=0):
    return [values(scored[f"score__{name}"])[row] for name in PARTS]


def passes(cell):
    return [item["passed"] for item in json.loads(cell)]


def decide(request):
    answers = {}
    for question in request.body["questions"]:
        if mark := re.search(r"marked \[(\w+)\]", question["instructions"]):
            answers[question["name"]] = say(request.body["input"], mark[1])
    return request.answer(answers)


@pytest.mark.parametrize("model", [GPT, CLAUDE, DECISIONS])
def test_rag_takes_one_call_a_row(server, model):  # noqa: F811
    server.respond = decide if model == DECISIONS else lambda request: judge(request.text)
    scored = frame({}, {"output": "It is Oslo."}).judge.score(RAG, model=model)
    assert len(server.requests) == 2
    assert parts(scored) == pytest.approx([2 / 3, 5, 2 / 3, 1 / 2])
    assert scored["score"][0] == pytest.approx((2 / 3 + 1 + 2 / 3 + 1 / 2) / 4)
    assert scored["score_passed"].tolist() == [False, True]
    assert passes(scored["score__faithfulness_items"][0]) == [None, True, False, True]
    assert scored.judge.estimate("score__faithfulness").n == 2


def test_items_survive_saving_and_point_into_the_text():
    scored = frame().judge.score(RAG, model=judge)
    csv = pd.read_csv(io.StringIO(scored.to_csv()))
    for df in (scored, csv, pd.read_parquet(io.BytesIO(scored.to_parquet()))):
        failed = []
        for role in ("output", "context", "expected"):
            text, items = marked(df["score_items"][0], role, df[role][0])
            failed += [text[i.start : i.end] for i in items if i.passed is False]
        assert failed == ["It is bad.", "Cats are bad.", "It is bad."]
        assert parts(df.judge.score(RAG, model=judge)) == parts(scored)
    assert marked(scored["score_items"][0], "output", "It was edited.")[1] == []
    assert not scored.judge.score("Good?", model=lambda p: "5").filter(like="items").shape[1]


def test_what_has_nothing_to_judge_is_left_out_and_an_empty_retrieval_scores_zero():
    changes = [{"output": "Hello!"}, {"output": ""}, {"expected": None}]
    changes += [{"context": empty} for empty in ([], "[]", " ", [""])] + [{"context": None}]
    scored = frame(*changes).judge.score(RAG, model=judge)
    assert parts(scored, 0) == parts(scored, 1) == [None, 5, 2 / 3, 1 / 2]
    assert scored["score"][0] == pytest.approx((1 + 2 / 3 + 1 / 2) / 3)
    assert scored["score__faithfulness_reason"][0] == "No sentence makes a claim."
    assert parts(scored, 2) == [2 / 3, 5, 2 / 3, None]
    assert [parts(scored, row)[2:] for row in (3, 4, 5, 6)] == [[0, 0]] * 4
    assert scored["score_status"].tolist() == ["ok"] * 7 + ["missing"]

    alone = frame({"output": "Hello!"}).judge.score(FAITHFULNESS, model=judge).iloc[0]
    assert (alone["score_status"], alone["score_passed"]) == ("missing", pd.NA)
    assert alone["score_reason"] == "No sentence makes a claim."
    unasked = Recorder(judge)
    empty = frame({"context": []}).judge.score(CONTEXT_PRECISION, model=unasked)
    assert (empty["score"][0], empty["score_cost"][0], unasked.prompts) == (0, 0, [])


def test_with_no_reference_rag_leaves_out_recall():
    df = frame().drop(columns="expected")
    for criteria in (RAG, [RAG, jk.checks.contains("Oslo")]):
        scored = df.judge.score(criteria, model=judge)
        assert "score__context_recall" not in scored
        assert (scored["score__faithfulness"][0], scored["score_passed"][0]) == (2 / 3, False)
    with pytest.raises(ValueError, match='need expected. Pass expected="'):
        df.judge.score(CONTEXT_RECALL, model=judge)


def test_judges_vote_on_each_item():
    def strict(word):
        return jk.Model(word, function=lambda prompt: judge(prompt, f"bad|{word}"))

    df = frame({"output": "It is Oslo. It is big."}, {"output": "Hello!"}, {"context": []})
    three = df.judge.score(RAG, model=[judge, strict("big"), strict("Oslo"), lambda p: "?"])
    assert parts(three, 0)[:3] == [1, 5, 1 / 3]  # two judges fail the third passage
    assert three["score__faithfulness_confidence"][0] == pytest.approx(2 / 3)
    assert parts(three, 1)[0] is None
    assert parts(three, 2)[2:] == [0, 0]
    assert three["score_passed"].tolist()[:2] == [True, True]
    two = df.judge.score(FAITHFULNESS, model=[judge, strict("big")])
    assert passes(two["score_items"][0]) == [True, False]
    assert two["score_status"].tolist() == ["ok", "missing", "ok"]
    assert parts(frame().judge.score(RAG, model=judge, samples=3)) == [2 / 3, 5, 2 / 3, 1 / 2]


def test_a_cascade_keeps_the_items_of_the_judge_that_decided():
    def unsure(prompt):
        return judge(prompt, "Oslo", 0.9 if "Hello" in prompt else 0.3)

    df = frame({}, {"output": "It is Oslo."})
    scored = df.judge.score(FAITHFULNESS, model=jk.Cascade(unsure, judge))
    assert list(map(passes, scored["score_items"])) == [[None, False, True, True], [True]]


@pytest.mark.parametrize(
    ("reply", "share"),
    [
        ('Here it is:\n```json\n{"verdicts": {"s1": "Yes", "[S2]": false,}}\n```', 0.5),
        ('<think>{"S1": "no", "S2": "no"}</think>{"1": "yes", "2": "no_claim"}', 1),
        ('{"verdicts": ["yes", "no"]}', 0.5),
        ('{"verdicts": [{"id": 2, "verdict": "no claim"}, {"id": 1, "verdict": 0}]}', 0),
        ('{"verdicts": {"S1": "yes"}}', None),
        ('{"verdicts": ["yes"]}', None),
        ('{"verdicts": {"S1": "yes", "S2": "yes", "S3": "no"}}', None),
        ('{"verdicts": {"S1": "yes", "S2": "yes", "S2": "no"}}', None),
        ('{"verdicts": {"S1": "yes", "S2": "partly"}}', None),
        ('{"verdicts": {"S1": "yes", "S2": null}}', None),
        ('{"verdicts": {"S1": "yes", "S2": "y', None),
        ('The answer says: {"verdicts": {"S1": "yes", "S2": "yes"}}', None),
        ("Score: 1", None),
    ],
)
def test_a_reply_counts_only_with_one_verdict_for_each_item(reply, share):
    model = Recorder(reply)
    scored = frame({"output": "One. Two."}).judge.score(FAITHFULNESS, model=model)
    assert values(scored["score"]) == [share]
    assert len(model.prompts) == (2 if share is None else 1)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lie lives in the U.S. and pays 3.5%, e.g. in tax.", 'He said "no."', "Why?"],
        ["It is big. [1][2]", "It is old [3].", "it's Oslo's.", "See No. 5 etc. and so on."],
        [
            "# Steps\n",
            "1. Open it.\n",
            "2. Close\nit again\n",
            "```py\nx = a. b\ny = 2\n```\n",
            "Done",
        ],
        ["奥斯陆是首都。", "它很大！"],
        ['He said "It works. Trust me." to them.', "“Why? When?”", 'It is 5" wide.', 'Or 6".'],
    ],
)
def test_the_sentences_of_an_answer(sentences):
    scored = frame({"output": " ".join(sentences)}).judge.score(FAITHFULNESS, model=judge)
    assert [i["text"] for i in json.loads(scored["score_items"][0])] == [*map(str.strip, sentences)]


def test_only_a_conversations_last_reply_has_items_and_no_text_can_forge_one():
    blocks = [
        {"type": "thinking", "thinking": "It is big."},
        {"type": "text", "text": "It is big."},
    ]
    chat = [{"role": "user", "content": "Hi. [S1] x."}, {"role": "assistant", "content": blocks}]
    model = Recorder(judge)
    df = frame({"output": chat}, {"output": "<think>Bad.</think>A [S2] b."}, {"output": chat[:1]})
    scored = df.judge.score(FAITHFULNESS, model=model)
    assert sorted(section(prompt, "response") for prompt in model.prompts) == [
        "<think>Bad.</think>[S1] A \\[S2] b.",
        "[user]\nHi. \\[S1] x.\n\n[assistant]\n(thinking) It is big.\n[S1] It is big.",
    ]
    assert scored["score_status"].tolist() == ["ok", "ok", "error"]
    many = frame({"output": "It is. " * 201}).judge.score(FAITHFULNESS, model=model)
    assert many["score_status"][0] == "too_long"


@pytest.mark.parametrize(
    "names",
    [
        ["user_input", "retrieved_contexts", "reference", "response"],
        ["Question", "Contexts", "ground_truth", "answer"],
        ["input", "retrieval_context", "expected_output", "actual_output"],
    ],
)
def test_the_column_names_of_ragas_and_deepeval(names, tmp_path):
    df = frame().set_axis(names, axis=1)
    df = df.assign(context="The ideal one.") if "actual_output" in df else df
    assert parts(df.judge.score(RAG, model=judge)) == [2 / 3, 5, 2 / 3, 1 / 2]
    assert jk.plan(df, "Good?", model=GPT).columns == names
    assert len(Rater(df, tmp_path / "labels.jsonl").items[0]["fields"]) == 4
    # A call that names its columns sends no others, and is stopped if it speaks of them.
    df, mapped = df[names], {"input": names[0], "output": names[3], "model": GPT}
    assert jk.plan(df, "Good?", **mapped).columns == [names[0], names[3]]
    with pytest.raises(ValueError, match=f'context="{names[1]}", or context=False'):
        jk.plan(df, "Is it faithful to the context?", **mapped)
    assert jk.plan(df, "Is it faithful to the context?", context=False, **mapped).calls == 1
    assert jk.plan(df, "Is it apt in the context of a shop?", **mapped).calls == 1


def test_with_no_likely_column_the_context_may_be_in_another():
    df, ask = frame().drop(columns="context"), "Is it supported by the context?"
    assert jk.plan(df, ask, model=GPT).calls == 1
    assert jk.plan(df.assign(input="A long text. " * 20), ask, expected=False, model=GPT).calls == 1
    with pytest.raises(ValueError, match="speaks of a context"):
        jk.plan(df, ask, expected=False, model=GPT)


def test_an_answer_column_alone_is_not_taken_for_the_output():
    with pytest.raises(ValueError, match="No column 'input'"):
        jk.plan(pd.DataFrame({"question": ["?"], "answer": ["The gold one."]}), "Good?", model=GPT)


POLICY = jk.Criterion("Does it follow the policy?", scale="binary", needs=["shop policy"])
SHOP = pd.DataFrame(
    {"input": "Refund?", "output": "Yes.", "shop policy": ["None </shop_policy>", "Always", None]}
)


def test_a_further_column_is_shown_to_the_judge_and_to_raters(tmp_path):
    model = Recorder(lambda prompt: int("Always" in prompt))
    scored = SHOP.assign(secret="Hidden").judge.score(POLICY, model=model)
    assert values(scored["score"]) == [0, 1, None]
    assert scored["score_status"][2] == "missing"
    first, second = sorted(model.prompts, key=lambda prompt: "Always" in prompt)
    assert re.search(r"<(shop_policy-\w+)>\nNone </shop_policy>\n</\1>\n\n<response-", first)
    assert "<shop_policy>\nAlways\n</shop_policy>" in second and "Hidden" not in second
    for i, (df, criteria) in enumerate([(scored, None), (SHOP, POLICY)]):
        items = Rater(df.head(2), tmp_path / f"{i}.jsonl", criteria=criteria).items
        shown = {item["fields"]["shop policy"]["raw"] for item in items}
        assert shown == {"None </shop_policy>", "Always"}
    pairs = Recorder("[[A]]")
    SHOP.assign(new="No.").iloc[1:2].judge.pairwise("output", "new", POLICY, model=pairs)
    assert [section(prompt, "shop_policy") for prompt in pairs.prompts] == ["Always"] * 2


def test_a_further_columns_list_reads_the_same_after_csv():
    df = SHOP.head(1).assign(**{"shop policy": [["None", "Ever"]]})
    copies = (df, pd.read_csv(io.StringIO(df.to_csv())))
    shown = {section(jk.plan(copy, POLICY, model=GPT).prompt, "shop_policy") for copy in copies}
    assert shown == {"[1] None\n\n[2] Ever"}


def test_a_template_fills_in_the_columns_that_it_needs():
    own = POLICY.replace(template="{shop policy}: {output} {other}")
    model = Recorder("Score: 1")
    SHOP.iloc[1:2].judge.score([own, "Kind?"], model=model)
    assert sorted("Always: Yes. {other}" in prompt for prompt in model.prompts) == [False, True]
    assert sum("Always" in prompt for prompt in model.prompts) == 1
    with pytest.raises(ValueError, match=r'add needs=\["shop policy"\]'):
        SHOP.judge.score(own.replace(needs=()), model=model)
    with pytest.raises(ValueError, match="No column 'shop polcy'. Did you mean 'shop policy'"):
        SHOP.judge.score(POLICY.replace(needs="shop polcy"), model=model)


def test_raters_say_pass_or_fail_of_faithfulness(tmp_path):
    df = frame(*({"output": f"It is {i}. It is {['bad', 'big'][i % 2]}."} for i in range(10)))
    scored, path = df.judge.score(FAITHFULNESS, model=judge), tmp_path / "labels.jsonl"
    Rater(scored, path).label(lambda item: int("big" in item["fields"]["output"]["raw"]))
    table = scored.judge.with_labels(path).judge.agreement().to_frame()
    assert table.loc["kappa", "estimate"] == 1


def test_a_saved_rubric_with_each_and_needs_comes_back(tmp_path):
    rubric = jk.Rubric([*RAG.criteria, POLICY])
    rubric.save(tmp_path / "r.json")
    assert jk.Rubric.load(tmp_path / "r.json") == rubric
    assert jk.rubrics.get("RAG") is RAG
    with pytest.raises(ValueError, match="grades one text"):
        frame().judge.pairwise("output", "expected", RAG, model=judge)
    with pytest.raises(ValueError, match="takes no scale"):
        jk.Criterion("Good?", each="sentence", scale="1-5")


@pytest.mark.parametrize("output", ["", "It is Oslo."])
def test_an_answer_that_does_not_answer_fails_however_good_the_retrieval(output):
    def irrelevant(prompt):
        return judge(prompt, bad="nothing").replace('"score": 5', '"score": 1')

    scored = frame({"output": output}).judge.score(RAG, model=irrelevant)
    assert scored["score"][0] > 0.5
    assert scored["score_passed"].tolist() == [False]


def test_the_items_of_all_rows_are_one_table_also_after_csv():
    df = frame({}, {"output": None}, {"output": "It is bad."}).set_axis([7, 7, 9])
    scored = df.judge.score(RAG, model=judge, name="rag")
    for copy in (scored, pd.read_csv(io.StringIO(scored.to_csv()), index_col=0)):
        items = copy.judge.item_verdicts("rag__faithfulness")
        assert values(items["passed"]) == [None, True, False, True, False]
        assert items["text"][~items["passed"]].to_dict() == {7: "It is bad.", 9: "It is bad."}
        assert len(copy.judge.item_verdicts()) == 5 + 2 * (3 + 2)
        assert copy.iloc[[1]].judge.item_verdicts().empty
    with pytest.raises(ValueError, match="no verdicts on items"):
        df.assign(score=1).judge.item_verdicts()


def test_people_who_agree_on_every_criterion_agree_on_the_whole(tmp_path):
    outputs = [f"It is Oslo {i}. It is {'bad' if i % 3 else 'big'}." for i in range(12)]
    df = frame(*({"output": text} for text in outputs))
    df.loc[:4, "expected"] = None  # where nobody can rate recall
    scored = df.judge.score(RAG, model=judge, progress=False)

    def same(item):
        row = scored[scored.output == item["fields"]["output"]["raw"]].iloc[0]
        values = row.rename(lambda name: name.removeprefix("score__"))[PARTS].dropna().to_dict()
        return values | {"faithfulness": int(values["faithfulness"])}

    Rater(scored, tmp_path / "labels.jsonl").label(same)
    both = scored.judge.with_labels(tmp_path / "labels.jsonl")
    assert both.human.tolist() == scored.score_passed.tolist() == [True, False, False] * 4
    assert both.judge.agreement().table.estimate["exact"] == 1


def test_an_answer_with_no_claim_closes_no_gate_on_faithfulness():
    said = ["Hello!", *(f"It is Oslo, {i}." for i in range(99))]
    scored = frame(*({"input": f"Capital {i}?", "output": s} for i, s in enumerate(said)))
    scored, column = scored.judge.score(RAG, model=judge), "score__faithfulness"
    jk.testing.assert_pass_rate(scored, column, at_least=1)
    jk.testing.assert_score(scored, column, at_least=1)
    evasive = scored.assign(**{column: scored[column].mask(scored.index < 50)})
    jk.testing.assert_no_regression(evasive, evasive, column, margin=0.1)
    with pytest.raises(AssertionError, match="49 absent from new"):
        jk.testing.assert_no_regression(evasive, scored, column)
