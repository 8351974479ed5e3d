"""Every design of judge, from `inspect` through `label` to the report."""

import io
import json
import re

import pandas as pd
import pytest

import judgekit as jk
from tests.support.judged_frames import RUBRIC, paired, scored, scripted, texts
from tests.support.people import Rater, counts
from tests.test_retrieval import frame, judge
from tests.widgets.asking import ask, cards, listing, prompts

FAILED = r'"jk-item-failed">([^<]*)</span><span[^>]*>✗ ([^<]*)'


def simulated():
    return jk.simulate(
        lambda messages: "It is refunded.",
        [f"You were charged twice for order {i}." for i in range(12)],
        success="The user is refunded.",
        failure="The agent asks for a card number.",
        user=lambda prompt: "[END]" if "It is refunded" in prompt else "I was charged twice.",
        model=lambda prompt: {"success_1": {"score": 1}, "no_failure_1": {"score": 0}},
        progress=False,
    )


CHECKS = [jk.checks.contains("More"), jk.checks.length_between(1, 20), "Is it kind?"]
DESIGNS = {
    "ensemble": lambda: scored(texts(12), model=[scripted(1), scripted(2)]),
    "ensemble on a rubric": lambda: scored(
        texts(12), RUBRIC, model=[scripted(i, ("correct", "tone")) for i in (1, 2)]
    ),
    "ensemble on pairs": lambda: paired(texts(12), model=[scripted(i, pair=True) for i in (1, 2)]),
    "cascade": lambda: scored(
        texts(12), model=jk.Cascade(scripted(1), scripted(2), min_confidence=0.8)
    ),
    "samples": lambda: scored(texts(12), samples=3),
    "decisions": lambda: scored(texts(12), model="decisions:gpt-6-luna"),
    "binary decisions": lambda: scored(texts(12), model="decisions:gpt-6-luna", scale="binary"),
    "checks": lambda: scored(texts(12), CHECKS),
    "checklist": lambda: scored(texts(12), jk.rubrics.CHECKLIST, model="openai:gpt-6-luna"),
    "simulated": simulated,
}


@pytest.mark.parametrize("design", DESIGNS)
def test_each_design_is_shown_and_labelled(design, server, tmp_path):
    df = DESIGNS[design]()
    name = "winner" if "winner" in df else "score"
    assert df[f"{name}_status"].eq("ok").all()
    parts = [c for c in df if c.startswith(f"{name}__") and f"{c}_reason" in df]

    rater = Rater(df, tmp_path / "labels.jsonl")
    assert all(item.keys() == {"row", "fields"} for item in rater.items)
    assert "skips a step" not in json.dumps([rater.task, rater.items])
    rater.label(lambda item: {q["name"]: q["choices"][0]["value"] for q in rater.task["questions"]})
    both = df.judge.with_labels(tmp_path / "labels.jsonl")
    assert counts(both) == {"random": 12}

    widget = both.judge.inspect()
    shown = cards(widget)
    assert list(shown) == [name, *(c.removeprefix(f"{name}__") for c in parts)]
    assert all(card["badge"]["tone"] != "none" and card["label"] for card in shown.values())
    for choice in range(len(shown)):
        listed = listing(widget, choice=choice)
        assert sum(listed["chart"]["counts"]) == 12 and not listed["notes"]
    assert prompts(widget, 0)
    assert "not measured" not in both.judge.report(tmp_path / "r.html").read_text().split("bias")[0]


def test_yes_and_no_have_the_same_keys_all_through_the_checklist(tmp_path):
    questions = Rater(texts(), tmp_path / "l.jsonl", 1, jk.rubrics.CHECKLIST).task["questions"]
    keys = ["".join(choice["key"] for choice in question["choices"]) for question in questions]
    assert keys == ["yn", "yn3", "yn", "yn", "12345", "12345"]


def test_labels_for_one_criterion_are_not_set_against_the_overall_score(tmp_path):
    df = scored(criteria=RUBRIC)
    Rater(df, tmp_path / "l.jsonl", judge="score__tone").label(lambda item: 2)
    both = df.judge.with_labels(tmp_path / "l.jsonl")
    labels = {title: card.get("label") for title, card in cards(both.judge.inspect()).items()}
    assert labels == {"score": None, "correct": None, "tone": "2"}


def test_labels_under_another_name_are_found_and_held_out(tmp_path):
    df = scored()
    Rater(df, tmp_path / "l.jsonl").label(lambda item: 2)
    both = df.judge.with_labels(tmp_path / "l.jsonl", name="people", holdout=0.5)
    tune, held = (both["people_split"].tolist().index(side) for side in ("tune", "holdout"))
    assert cards(both.judge.inspect(), tune)["score"]["label"] == "2"
    for widget in (both.judge.inspect(), both.assign(old=3).judge.inspect(human="old")):
        others = dict(ask(widget, "row", position=held)["others"]["short"])
        assert not {"people", "people__ann"} & set(others)


def test_the_report_sets_labels_against_the_verdicts_that_they_answer(tmp_path):
    df = paired(scored())
    Rater(df, tmp_path / "l.jsonl", judge="winner").label(lambda item: "a")
    page = df.judge.with_labels(tmp_path / "l.jsonl").judge.report(tmp_path / "r.html")
    score, winner = page.read_text("utf-8").split('<h2 dir="auto">')[1:]
    assert "Not checked" in score and "checked against people on 60 rows" in winner


def test_columns_may_be_named_by_numbers():
    df = scored(pd.DataFrame([["Why?", "Because."]]), input=0, output=1)
    shown = ask(df.judge.inspect(), "row", position=0)["texts"]
    assert [group[0]["raw"] for group in shown] == ["Why?", "Because."]


def test_a_split_vote_is_in_the_bar_of_fails():
    df = pd.DataFrame({"input": ["Why?"], "output": ["Because."]})
    split = df.judge.score("Right?", scale="binary", model=[lambda p: "1", lambda p: "0"])
    chart = listing(split.judge.inspect())["chart"]
    assert dict(zip(chart["labels"], chart["counts"], strict=True)) == {"fail": 1, "pass": 0}


def test_a_conversation_that_meets_half_its_criteria_shows_as_failing():
    widget = simulated().judge.inspect()
    chart = listing(widget)["chart"]
    assert chart["counts"][5] == chart["warm"][5] == 12
    assert "card number" in cards(widget)["no_failure_1"]["question"]
    assert "question" not in cards(widget)["score"]


def test_a_row_says_how_many_samples_it_took_and_what_they_cost():
    df = scored(texts(1), samples=3).assign(score_cost=1.62e-6)
    facts = ask(df.judge.inspect(), "row", position=0)["provenance"].split(" · ")
    assert "3 samples" in facts and "$0.0000016" in facts


def test_unsupported_sentences_and_useless_passages_are_marked(tmp_path):
    df = frame().judge.score(jk.rubrics.RAG, model=judge)
    for saved in (df, pd.read_csv(io.StringIO(df.to_csv(index=False)))):
        shown = {
            f["role"]: f["html"] for [f] in ask(saved.judge.inspect(), "row", position=0)["texts"]
        }
        failed = {role: re.findall(FAILED, html) for role, html in shown.items()}
        assert failed == {
            "input": [],
            "output": [("It is bad.", "faithfulness")],
            "expected": [("It is bad.", "context recall")],
            "context": [("Cats are bad.", "context precision")],
        }
        assert re.search(r"Hello!</span><span[^>]*>no claim", shown["output"])
    edited = ask(df.assign(output="Other.").judge.inspect(), "row", position=0)["texts"][1][0]
    assert "jk-item" not in edited["html"]


def test_further_columns_stand_before_the_output():
    df = texts(2).assign(**{"the policy": "No refunds."})
    df = scored(df, jk.Criterion("Is it allowed?", needs=["the policy"]))
    row = ask(df.judge.inspect(), "row", position=0)
    assert [group[0]["title"] for group in row["texts"]] == ["input", "the policy", "output"]
    assert "No refunds." in prompts(df.judge.inspect(), 0)[0]
