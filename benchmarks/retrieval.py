"""Calls and input tokens a row of `RAG`, and of Ragas's and DeepEval's four matching metrics.

    uv venv benchmarks/.envs/rag
    uv pip install -p benchmarks/.envs/rag ragas==0.4.3 deepeval==4.3.1 \\
        "langchain-community<0.4.2"
    python -m benchmarks.retrieval benchmarks/.envs/rag/bin/python

The rows are ExpertQA answers, each with five of its passages. All tools ask one server on loopback.
A token is four characters of a prompt or of its reply's schema. The server's replies are as short
as they can be, with two claims for each text, which favours the tools that send them back in.
The goal is one call a row, and at most half the tokens of either.
"""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

MODEL = "gpt-4o-mini"  # one that every tool knows
ROWS = 20


def judgekit(rows):
    import pandas as pd

    import judgekit as jk

    scored = pd.DataFrame(rows).judge.score(jk.rubrics.RAG, model=f"openai:{MODEL}")
    return scored.filter(regex=r"^score__.*(ness|ance|sion|call)$").stack().tolist()


def ragas(rows):
    from openai import AsyncOpenAI
    from ragas.embeddings.base import BaseRagasEmbedding
    from ragas.llms import llm_factory
    from ragas.metrics import collections as metrics

    class Uncounted(BaseRagasEmbedding):
        def embed_text(self, text, **options):
            return [1.0]

        async def aembed_text(self, text, **options):
            return [1.0]

    async def measure():
        llm, scores = llm_factory(MODEL, client=AsyncOpenAI()), []
        for row in rows:
            asked = {"user_input": row["input"]}
            found = asked | {"retrieved_contexts": row["context"]}
            scores += [
                await metrics.Faithfulness(llm).ascore(**found, response=row["output"]),
                await metrics.AnswerRelevancy(llm, Uncounted()).ascore(
                    **asked, response=row["output"]
                ),
                await metrics.ContextPrecision(llm).ascore(**found, reference=row["expected"]),
                await metrics.ContextRecall(llm).ascore(**found, reference=row["expected"]),
            ]
        return [score.value for score in scores]

    return asyncio.run(measure())


def deepeval(rows):
    from deepeval import metrics
    from deepeval.test_case import LLMTestCase

    kinds = ("Faithfulness", "AnswerRelevancy", "ContextualPrecision", "ContextualRecall")
    scores = []
    for row in rows:
        case = LLMTestCase(
            input=row["input"],
            actual_output=row["output"],
            expected_output=row["expected"],
            retrieval_context=row["context"],
        )
        for kind in kinds:  # each is spared the call that words its reason
            metric = getattr(metrics, f"{kind}Metric")(model=MODEL, include_reason=False)
            scores.append(metric.measure(case, _show_indicator=False))
    return scores


def reply(request):
    """A valid reply, in whichever form is asked for."""
    fields = (request.schema or {}).get("properties", {})
    if "faithfulness" in fields:
        return None
    if "verdicts" in fields:
        return {"verdicts": [{"verdict": "yes", "reason": "So."}] * 2}
    if fields:
        return dict.fromkeys(fields, ["It is so."] * 2)
    # Ragas puts the schema in the prompt, and ignores the fields that it did not ask for.
    claim = {"statement": "It is so.", "reason": "So.", "verdict": 1, "attributed": 1}
    claims = [claim if "NLIStatementOutput" in request.text else "It is so."] * 2
    others = {"question": "Is it so?", "noncommittal": 0, "classifications": [claim] * 2}
    return claim | others | {"statements": claims}


def five_passage_rows():
    import judgekit as jk

    rows = []
    for _, claims in jk.datasets.load("expertqa").groupby("question_id"):
        if len(passages := claims["context"].explode().unique()) >= 5:
            texts = {
                "output": " ".join(claims["output"]),
                "expected": " ".join(claims["output"][:2]),
            }
            rows.append({"input": claims["input"].iloc[0], "context": [*passages[:5]], **texts})
    return rows[:ROWS]


def main(peers):
    from benchmarks.speed.rig import child
    from tests.support.server import Server

    rows, tokens, calls = five_passage_rows(), {}, {}
    with Server(reply, local=True) as server, tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.json").write_text(json.dumps(rows))
        for tool, python in {"judgekit": sys.executable, "ragas": peers, "deepeval": peers}.items():
            server.requests.clear()
            child([python, "-P", __file__, "--run", tool], folder, server)
            sent = (r.text + json.dumps(r.schema or "") for r in server.requests)
            tokens[tool] = sum(map(len, sent)) / 4 / len(rows)
            calls[tool] = len(server.requests) / len(rows)
            ratio = tokens["judgekit"] / tokens[tool]
            print(f"{tool}: {calls[tool]:g} calls, {tokens[tool]:,.0f} tokens; ratio {ratio:.2f}")
    sys.exit(calls["judgekit"] != 1 or 2 * tokens.pop("judgekit") > min(tokens.values()))


def run(tool):
    from benchmarks.speed.tools import keep_to_loopback

    keep_to_loopback()
    rows = json.loads(Path("rows.json").read_text())
    scores = globals()[tool](rows)
    assert len(scores) == 4 * len(rows) and all(score > 0 for score in scores), scores


if __name__ == "__main__":
    run(sys.argv[2]) if sys.argv[1] == "--run" else main(sys.argv[1])
