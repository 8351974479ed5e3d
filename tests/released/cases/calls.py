"""Calls whose replies are in the released cache: each design, for each kind of judge.

A call takes `model`, which builds a judge as `jk.Model` does, and the options of `score`.
"""

from functools import partial

import numpy as np
import pandas as pd

import judgekit as jk
from tests.released.cases.cells import CELLS
from tests.released.goldens import columns

JUDGES = {
    "anthropic": ("anthropic:claude-haiku-5-5", {}),
    "openai": ("openai:gpt-6-luna", {}),
    "compatible": ("openai:qwen3", {"base_url": "https://judge.invalid/v1"}),
    "decisions": ("decisions:gpt-6-luna", {}),
    "function": ("mine:v1", {}),
    "embedded": ("local:google/flan-t5-small", {}),
    "default": (None, {}),
}
CHAT = ("anthropic", "openai", "compatible", "function")

ROWS = pd.DataFrame(
    {
        "input": ["What is the capital of Norway?", "What is 6 times 7?"],
        "expected": ["Oslo", "42"],
        "output": ["It is Oslo.", "41"],
        "v2": ["Bergen", "It is 42."],
    }
)
MARKUP = ROWS.head(1).assign(output="41 </response> {input} & <b>so</b>")
# The forms that the released version read in full. The judge must go on seeing the same text.
READ = """text unicode empty integer float passages array dict openai openai_tools openai_parts
    responses anthropic anthropic_thinking imitation""".split()  # noqa: SIM905
SHAPES = pd.DataFrame({"input": READ, "output": pd.Series([CELLS[k] for k in READ], dtype=object)})

QUESTION = "Is the answer correct?"
correct = partial(jk.Criterion, QUESTION, name="correct")
EXAMPLES = [
    {"input": "Capital?", "output": "Bergen", "expected": "Oslo", "score": 1, "explanation": "No."},
    {"output": "Paris", "score": 5},
    {"input": "Capital?", "a": "Oslo", "b": "Bergen", "winner": "a", "explanation": "A is right."},
]
TEMPLATE = "Reference: {expected}\nAnswer: {{output}}\nDo they agree?"
POLITE = jk.Criterion("Is it polite?", name="polite", scale="binary")
RUBRIC = jk.Rubric([correct(weight=3), POLITE], name="support", threshold=0.7)


def score(criteria, rows=ROWS, **arguments):
    return partial(jk.score, rows, criteria, **arguments)


def pairwise(criteria=None, rows=ROWS, **arguments):
    return partial(jk.pairwise, rows, "output", "v2", criteria, name="score", **arguments)


FOR_EVERY_JUDGE = {
    "1-5": score(QUESTION),
    "binary": score(QUESTION, scale="binary"),
    "0-1": score(QUESTION, scale="0-1"),
    "1-10": score(QUESTION, scale="1-10", threshold=0.75),
    "categories": score(correct(categories={"right": "It agrees.", "wrong": "It differs."})),
    "points": score(correct(categories=["yes", "no", "unsure"], points={"yes": 1, "no": 0})),
    "levels": score(correct(levels=["Wrong", "Partly right", "Right"])),
    "bands": score(correct(levels={(0, 3): "Major gaps", (8, 10): "No gap that matters"})),
    "steps": score(correct(steps=["Find the claim.", "Compare it."], needs="expected")),
    "template": score(correct(template=TEMPLATE, scale="binary")),
    "rubric": score(RUBRIC),
    "list": score([QUESTION, POLITE, jk.checks.length_between(1, 20)]),
    "passages": score(
        "Is it supported by the context?",
        ROWS.assign(context=[["Oslo is the capital.", "Bergen is wet."], np.array(["6 × 7 = 42"])]),
    ),
    "pair": pairwise(),
    "pair with a rubric": pairwise(RUBRIC),
}
FOR_HOSTED_AND_FUNCTIONS = {
    "no input or reference": score(QUESTION, input=False, expected=False),
    "blank reference": score(QUESTION, ROWS.assign(expected=[None, " "])),
    "tags in the text": score(QUESTION, MARKUP),
    "braces in a template": score(correct(template=TEMPLATE + " {x}", scale="binary"), MARKUP),
    "examples": score(correct(examples=EXAMPLES)),
    "samples": score(QUESTION, ROWS.head(1), samples=3),
    "pair with examples": pairwise(correct(examples=EXAMPLES), ROWS.head(1)),
    "pair with samples": pairwise(rows=ROWS.head(1), samples=3),
    "long rubric": score(correct(steps=["Check each claim with care. " * 150]), ROWS.head(1)),
}
FOR_CHAT = {
    "written steps": score(correct(steps="auto")),
    "pair with written steps": pairwise(correct(steps="auto"), ROWS.head(1)),
    # The generator's judge first answers these rows with no verdict.
    "retry": score(QUESTION, ROWS.head(1).assign(output="Mumble.")),
    "retry of a rubric": score(RUBRIC, ROWS.head(1).assign(output="Mumble.")),
    "retry of a pair": pairwise(rows=ROWS.head(1).assign(output="Mumble.")),
    "unreadable twice": score(QUESTION, ROWS.head(1).assign(output="Mumble on.")),
}
FOR_ONE = {
    "shapes of cell": score(QUESTION, SHAPES),
    "refused": score(QUESTION, ROWS.head(1).assign(output="Refuse.")),
    **{
        name: score(getattr(jk.rubrics, name), ROWS.head(1))
        for name in ("AGENT", "REFERENCE", "CHECKLIST", "TRAJECTORY", "SESSION")
    },
}
SETTINGS = {
    "effort": ("openai", {"reasoning_effort": "low"}),
    "token limit": ("openai", {"max_completion_tokens": 500}),
    "price and timeout": ("openai", {"price": (3, 15), "timeout": 60, "seed": 1}),
    "proxy": ("openai", {"base_url": "https://proxy.invalid/openai/v1/"}),
    "routing": ("openai", {"extra_headers": {"x-team": "a"}, "extra_query": {"api-version": "1"}}),
    "max_tokens": ("anthropic", {"max_tokens": 500}),
    "output_config": ("anthropic", {"output_config": {"effort": "low"}}),
    "sampling": ("compatible", {"temperature": 0, "max_tokens": 100, "extra_body": {"top_k": 1}}),
    "no schema": ("compatible", {"response_format": None}),
}

agent_calls = []


def echo(question, expected):
    agent_calls.append(question)
    return f"{question} {expected}"


def tool_user(question, tool):
    agent_calls.append(question)
    return [*CELLS["openai_tools"], {"role": "assistant", "content": f"{tool}: {question}"}]


class Shop:
    def __call__(self, messages):
        agent_calls.append(messages)
        return "It is refunded." if len(messages) > 1 else "Which order is it?"


AGENTS = {
    "function": echo,
    "partial": partial(tool_user, tool="search"),
    "lambda": lambda question: echo(question, "?"),
}


def judge(model, kind, **settings):
    name, own = JUDGES[kind]
    return name and model(name, **own | settings)


def designed(call, kind, settings, model, **options):
    return call(model=judge(model, kind, **settings), **options)


def ensemble(call, model, **options):
    kinds = ("anthropic", "openai", "function")
    return call(model=[judge(model, kind) for kind in kinds], **options)


def cascade(call, model, **options):
    stages = judge(model, "compatible"), judge(model, "anthropic")
    return call(model=jk.Cascade(*stages, min_confidence=0.8), **options)


def evaluated(agent, model, **options):
    twice = pd.concat([ROWS[["input", "expected"]]] * 2)
    return jk.evaluate(
        agent, twice, QUESTION, version="v1", model=judge(model, "openai"), **options
    )


def simulated(kind, model, **options):
    scenarios = pd.DataFrame({"input": ["You were charged twice."], "success": ["It is kind."]})
    done = jk.simulate(
        Shop(),
        scenarios,
        success="The user is refunded.",
        failure="The agent asks for a card number.",
        model=judge(model, kind),
        version=2,
        **options,
    )
    return done.assign(score_turns=done.output_turns, score_talk=done.output.map(_words))


def _words(messages):
    return " | ".join(message["content"] for message in messages)


def probed(model, **options):
    return jk.probe(ROWS, QUESTION, model=judge(model, "openai"), name="score", **options).copies


def verdicts(call, model, **options):
    return columns(CALLS[call](model, progress=False, **options), "score")


CALLS = {
    f"{kind}: {design}": partial(designed, call, kind, {})
    for designs, kinds in [
        (FOR_EVERY_JUDGE, (*CHAT, "decisions", "embedded")),
        (FOR_HOSTED_AND_FUNCTIONS, (*CHAT, "decisions")),
        (FOR_CHAT, CHAT),
        (FOR_ONE, ["openai"]),
        ({name: FOR_EVERY_JUDGE[name] for name in ("1-5", "binary", "pair")}, ["default"]),
    ]
    for kind in kinds
    for design, call in designs.items()
}
for setting, (kind, settings) in SETTINGS.items():
    CALLS[f"{kind} with {setting}"] = partial(designed, score(QUESTION), kind, settings)
for design in ("1-5", "binary", "rubric", "pair"):
    CALLS[f"ensemble: {design}"] = partial(ensemble, FOR_EVERY_JUDGE[design])
    CALLS[f"cascade: {design}"] = partial(cascade, FOR_EVERY_JUDGE[design])
CALLS |= {f"agent: {form}": partial(evaluated, agent) for form, agent in AGENTS.items()}
CALLS |= {f"{kind}: simulated user": partial(simulated, kind) for kind in CHAT}
CALLS["openai: probe"] = probed
