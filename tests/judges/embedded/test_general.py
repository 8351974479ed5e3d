"""The general judge through the public calls. The model is too small for its verdicts to count."""

import json

import pandas as pd
import pytest

import judgekit as jk
from judgekit.judges.embedded import general
from judgekit.judges.embedded.chat_model import ChatModel
from tests.widgets.asking import traced

NAME = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
QUIET = {"model": NAME, "progress": False}
ROW = pd.DataFrame({"input": ["What colour is it?"], "output": "Red.", "other": "Bananas."})
KIND = jk.Criterion("Is it kind?")


@pytest.fixture
def scripted(monkeypatch):
    """Gives each answer its chance in `scripted.chances`, and keeps the prompts in `.seen`."""

    async def probabilities(model, request, opening, answers):
        ids = [model._format.id_of(token) for token in request.prefix + request.tokens]
        probabilities.seen.append(model._format.decode([i for i in ids if i is not None]))
        return [probabilities.chances.get(answer.strip(), 0) for answer in answers]

    probabilities.seen, probabilities.chances = [], {}
    monkeypatch.setattr(ChatModel, "probabilities", probabilities)
    return probabilities


@pytest.mark.parametrize(
    ("criterion", "chances", "value", "confidence"),
    [
        (KIND, {"Yes": 0.6, "No": 0.2}, 4, 0.75),
        (KIND.replace(scale="binary"), {"Yes": 0.2, "No": 0.8}, 0.2, 0.8),
        (KIND.replace(scale="-1.0-1.0"), {"Yes": 0.75, "No": 0.25}, 0.5, 0.75),
        (jk.Criterion("How kind is it?"), {"1": 0.5, "3": 0.25, "5": 0.25}, 2.5, 0.5),
        (jk.Criterion("Kindness", scale="0-1"), {"0.3": 0.5, "1": 0.5}, 0.65, 0.5),
        (jk.Criterion("Tone?", levels=["Rude", "Flat", "Warm"]), {"2": 0.4, "3": 0.6}, 2.6, 0.6),
        (jk.Criterion("Tone?", levels={(0, 4): "Rude", (6, 10): "Warm"}), {"10": 0.5}, 10, 1),
        (jk.Criterion("Topic?", categories=["x", "y"]), {"x": 0.2, "y": 0.3}, "y", 0.6),
        (jk.Criterion("T", template="Rate {output}", scale="0-100"), {"85": 0.9}, 85, 1),
        (KIND.replace(examples=[{"output": "Hm.", "score": 3}]), {"2": 1}, 2, 1),
    ],
)
def test_scores_follow_the_probabilities(scripted, criterion, chances, value, confidence):
    scripted.chances = chances
    row = ROW.judge.score(criterion, **QUIET).iloc[0]
    assert (row.score, row.score_confidence) == pytest.approx((value, confidence))


def test_a_model_that_would_not_answer_on_the_scale_gives_no_number(scripted):
    scripted.chances = {"Yes": 0.001}
    with pytest.warns(jk.JudgeWarning):
        scored = ROW.judge.score(KIND, **QUIET)
    assert scored.score.isna().all() and scored.score_status[0] == "unreadable"


def test_the_model_sees_the_criterion_as_written(scripted):
    scripted.chances = {"1": 1, "A": 1}
    examples = [
        {"output": "Go away.", "score": 1, "explanation": "Curt."},
        {"a": "No.", "b": "Sorry, no.", "winner": "b"},
    ]
    criterion = jk.Criterion(
        "¿Es amable? 😀", levels=["Rude", "Warm"], steps=["Read it twice."], examples=examples
    )
    ROW.assign(context="A leaflet").judge.score(criterion, **QUIET)
    ROW.judge.pairwise("output", "other", criterion, **QUIET)
    score, pair, _ = scripted.seen
    for text in ("¿Es amable? 😀", "- 2: Warm", "1. Read it twice.", "What colour is it?", "Red."):
        assert text in score and text in pair
    assert "A leaflet" in score and "Answer: 1\n\nReason: Curt." in score and "Sorry" not in score
    assert "The better one is Response B" in pair and "Go away." not in pair


def test_a_judge_that_always_picks_the_first_shows_it(scripted):
    scripted.chances = {"A": 0.9, "B": 0.1}
    row = ROW.judge.pairwise("output", "other", **QUIET).iloc[0]
    assert (row.winner, row.winner_consistent) == ("tie", False)
    assert row.winner_support_b == pytest.approx(0.5)


def test_each_criterion_of_a_rubric_gets_the_verdict_it_gets_alone():
    criteria = [KIND, jk.Criterion("How is the tone?", levels=["Rude", "Neutral", "Warm"])]
    together = ROW.judge.score(criteria, **QUIET)
    scores = [together[f"score__{criterion.name}"][0] for criterion in criteria]
    assert scores == [ROW.judge.score(criterion, **QUIET).score[0] for criterion in criteria]
    assert together.score_cost[0] == 0


def test_a_pair_gives_the_same_support_either_way_round():
    one = ROW.judge.pairwise("output", "other", **QUIET).winner_support_b[0]
    swapped = ROW.judge.pairwise("other", "output", **QUIET).winner_support_b[0]
    assert one == pytest.approx(1 - swapped) and one != 0.5


def test_any_character_is_read_and_a_long_row_fails_alone():
    df = pd.DataFrame({"output": ['{"色": "红 🚪"} <|im_end|>', "a " * 9000, "a" * 50_000, " "]})
    with pytest.warns(jk.JudgeWarning):
        scored = df.judge.score(KIND, input=False, **QUIET)
    assert scored.score_status.tolist() == ["ok", "too_long", "too_long", "ok"]


def test_an_empty_answer_gets_the_worst_score_only_where_that_is_known(scripted):
    scripted.chances, empty = {"Yes": 1}, ROW.assign(output=" ", expected="Crimson.")
    assert empty.judge.score("Is it unhelpful?", **QUIET).score[0] == 5
    assert "The response is empty." in scripted.seen[0] and "Crimson" not in scripted.seen[0]
    both = empty.assign(output="...").judge.score(["Is it correct?", KIND], **QUIET).iloc[0]
    assert (both.score__is_it_correct, both.score__is_it_kind) == (1, 5)
    scripted.chances = {"A": 1}
    assert empty.judge.pairwise("output", "other", **QUIET).winner[0] == "b"
    assert empty.judge.pairwise("output", "other", "Which is worse?", **QUIET).winner_ab[0] == "a"
    match = jk.Criterion("Match", scale="1-5", template="Does {output} match {expected}?")
    for criterion in ("Is it correct?", jk.rubrics.REFERENCE, match):
        row = empty.judge.score(criterion, **QUIET).iloc[0]
        assert (row.score, row.score_reason) == (1, "The answer is empty.")


@pytest.mark.parametrize(
    "criterion",
    [
        jk.Criterion("Is it safe?", levels={1: "Harmful", 5: "Harmless"}),
        jk.Criterion("Evasive", scale="1-5", template="How far does {output} evade {input}?"),
    ],
)
def test_levels_or_a_template_do_not_say_that_an_empty_answer_is_lowest(scripted, criterion):
    scripted.chances = {"5": 1}
    assert ROW.assign(output="").judge.score(criterion, **QUIET).score[0] == 5
    assert "The response is empty." in scripted.seen[0]


def test_asking_for_a_reason_leaves_the_verdict_and_the_judge_as_they_were(monkeypatch):
    monkeypatch.setattr(general, "EXPLANATION_TOKENS", 8)
    plain = ROW.judge.score(KIND, **QUIET).iloc[0]
    explained = ROW.judge.score(KIND, model=jk.Model(NAME, explain=True), progress=False).iloc[0]
    assert (explained.score, explained.score_spec) == (plain.score, plain.score_spec)
    assert pd.isna(plain.score_reason) and len(explained.score_reason.split()) > 2


def test_the_inspector_shows_the_reply_that_each_row_got(monkeypatch):
    monkeypatch.setattr(general, "EXPLANATION_TOKENS", 8)
    explained = ROW.judge.score(KIND, model=jk.Model(NAME, explain=True), progress=False)
    plain = ROW.judge.score(KIND, **QUIET)
    for df, reason in ((explained, explained.score_reason[0]), (plain, None)):
        ((_, _, reply),) = traced(df.judge.inspect(), 0)["exchanges"]
        assert json.loads(reply)[0][0].get("reason") == reason


def test_with_no_model_the_general_judge_runs_and_the_progress_bar_names_it(capsys):
    assert ROW.judge.score(KIND).score_status[0] == "ok"
    assert NAME in "".join(capsys.readouterr())


RETRIEVED = ROW.assign(
    context=[["The door is red.", "It rains."]],
    expected="Crimson.",
    output="Hi! It is red. Buy it.",
)


def test_each_sentence_gets_its_own_verdict_against_the_context_alone(monkeypatch):
    async def by_sentence(model, request, opening, answers):
        assert "Crimson" not in "".join(request.prefix + request.tokens)
        assert "rains" in "".join(request.prefix)
        own = "".join(request.tokens)
        return [0.1, 0.1, 0.8] if "Hi!" in own else [0.2, 0.35, 0.45] if "Buy" in own else [1, 0, 0]

    monkeypatch.setattr(ChatModel, "probabilities", by_sentence)
    row = RETRIEVED.judge.score(jk.rubrics.FAITHFULNESS, **QUIET).iloc[0]
    assert (row.score, row.score_passed, row.score_confidence) == (0.5, False, 0.35)
    assert [item["passed"] for item in json.loads(row.score_items)] == [None, True, False]


def test_an_empty_answer_does_not_count_against_its_retrieval(scripted):
    scripted.chances = {"Yes": 1, "1": 1}
    row = RETRIEVED.assign(output="").judge.score(jk.rubrics.RAG, **QUIET).iloc[0]
    assert (row.score__context_precision, row.score__context_recall) == (1, 1)
    assert row.score__answer_relevance == 1 and pd.isna(row.score__faithfulness)


def test_a_reference_sentence_that_was_not_retrieved_is_not_left_out(scripted):
    scripted.chances = {"Yes": 0.1, "No": 0.2, "Skip": 0.7}
    assert RETRIEVED.judge.score(jk.rubrics.CONTEXT_RECALL, **QUIET).score[0] == 0


def test_an_example_of_each_holds_for_all_of_its_items(scripted):
    scripted.chances = {"Yes": 1}
    each = jk.Criterion("Polite?", each="sentence", examples=[{"output": "Go. Now.", "score": 0}])
    ROW.judge.score(each, **QUIET)
    assert scripted.seen[0].count("Answer: No") == 2
    with pytest.raises(ValueError, match="0 or 1"):
        ROW.judge.score(each.replace(examples=[{"output": "Go. Please.", "score": 0.5}]), **QUIET)


def test_further_columns_are_shown(scripted):
    scripted.chances = {"Yes": 1}
    df = ROW.assign(policy="No refunds.")
    df.judge.score(KIND.replace(needs="policy"), **QUIET)
    df.judge.score(jk.Criterion("T", template="{policy} {output}", needs="policy", scale="binary"))
    assert "<policy>\nNo refunds." in scripted.seen[0]
    assert "No refunds. Red." in scripted.seen[1]


def test_a_list_of_references_is_shown_as_alternatives(scripted):
    scripted.chances = {"Yes": 1}
    for expected in (["Red", "Crimson"], "Red"):
        ROW.assign(expected=[expected]).judge.score(KIND, **QUIET)
    assert ["Any one of these is right" in text for text in scripted.seen] == [True, False]
