"""Each tool judging the same rows, as its own documentation does it, with one call a row.

This file runs as a script in each tool's environment, so it imports nothing of the project's.
A tool takes the rows and a concurrency (None for its default), and gives its count of verdicts.
"""

import asyncio
import json
import math
import os
import socket
import sys
import threading
import time
from pathlib import Path

MODEL = "gpt-6-luna"
ASK = "Is the answer correct?"
WARM_UP = 8  # rows judged before the clock starts, so that no tool pays for its imports


def setting(name, value):
    return {} if value is None else {name: value}


def judgekit(rows, concurrency, **options):
    import pandas as pd

    import judgekit as jk

    model = jk.Model(f"openai:{MODEL}", **options)
    scored = pd.DataFrame(rows).judge.score(ASK, model=model, concurrency=concurrency)
    return int(scored.score.notna().sum())


def sdk(rows, concurrency, transport=lambda: None):
    import openai

    async def main():
        slots = asyncio.Semaphore(concurrency)

        async def judge(row):
            text = f"{ASK} Reply in JSON, with a score.\n\n{row['input']}\n\n{row['output']}"
            async with slots:
                reply = await client.chat.completions.create(
                    model=MODEL, messages=[{"role": "user", "content": text}]
                )
            return bool(reply.choices[0].message.content)

        async with openai.AsyncOpenAI(http_client=transport()) as client:
            return sum(await asyncio.gather(*map(judge, rows)))

    return asyncio.run(main())


def sdk_aiohttp(rows, concurrency):
    import openai

    return sdk(rows, concurrency, openai.DefaultAioHttpClient)


def phoenix(rows, concurrency):
    import pandas as pd
    from phoenix.evals import LLM, async_evaluate_dataframe, create_classifier

    template = ASK + "\n\nQuestion: {input}\n\nAnswer: {output}"
    llm = LLM(provider="openai", model=MODEL)
    judge = create_classifier("correct", template, llm, {"no": 0, "yes": 1})
    work = async_evaluate_dataframe(pd.DataFrame(rows), [judge], concurrency=concurrency)
    return int(asyncio.run(work)["correct_score"].notna().sum())


def deepeval(rows, concurrency):
    from deepeval import evaluate
    from deepeval.evaluate import AsyncConfig, DisplayConfig
    from deepeval.metrics import GEval
    from deepeval.test_case import LLMTestCase, SingleTurnParams

    # Given steps spare it a second call a row, and it is spared printing every result.
    shown = [SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT]
    result = evaluate(
        [LLMTestCase(input=row["input"], actual_output=row["output"]) for row in rows],
        [GEval("correct", shown, evaluation_steps=[ASK], model=MODEL)],
        async_config=AsyncConfig(**setting("max_concurrent", concurrency)),
        display_config=DisplayConfig(print_results=False, inspect_after_run=False),
    )
    return sum(test.metrics_data[0].score is not None for test in result.test_results)


def inspect(rows, concurrency):
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import model_graded_qa
    from inspect_ai.solver import solver

    @solver
    def recorded():
        async def solve(state, generate):
            state.output = ModelOutput.from_content(MODEL, state.metadata["output"])
            return state

        return solve

    samples = [Sample(row["input"], target=ASK, metadata={"output": row["output"]}) for row in rows]
    (log,) = inspect_ai.eval(
        inspect_ai.Task(samples, solver=recorded(), scorer=model_graded_qa()),
        model=f"openai/{MODEL}",
        model_args={"responses_api": False},
        **setting("max_connections", concurrency),
    )
    return log.results.scores[0].scored_samples


def pydantic(rows, concurrency):
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import LLMJudge

    outputs = {row["input"]: row["output"] for row in rows}

    async def recorded(question):
        return outputs[question]

    # It takes its verdict as a tool call, which Chat Completions allows only without reasoning.
    model = OpenAIChatModel(MODEL, settings={"thinking": False})
    judge = LLMJudge(ASK, model=model, include_input=True)
    dataset = Dataset(name="rows", cases=[Case(inputs=q) for q in outputs], evaluators=[judge])
    report = asyncio.run(dataset.evaluate(recorded, max_concurrency=concurrency))
    return sum(bool(case.assertions) for case in report.cases)


def keep_to_loopback():
    """Whatever a tool's settings, it can look up no host but the benchmark's server."""
    resolve = socket.getaddrinfo

    def checked(host, *args, **kwargs):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            raise socket.gaierror(f"The benchmark does not resolve {host!r}.")
        return resolve(host, *args, **kwargs)

    socket.getaddrinfo = checked


def main(tool, concurrency=None, passes=1, patience=None, **options):
    """Judge rows.json `passes` times, and write the figures of each to result.json."""
    keep_to_loopback()
    run, rows = globals()[tool], json.loads(Path("rows.json").read_text())
    results = []

    def give_up():
        Path("result.json").write_text(json.dumps([{"wall": math.inf, "cpu": math.inf, "lost": 0}]))
        os._exit(0)

    run(rows[:WARM_UP], concurrency, **options)
    timer = threading.Timer(patience, give_up)
    timer.daemon = True
    timer.start()
    for _ in range(passes):
        wall, cpu = time.perf_counter(), time.process_time()
        verdicts = run(rows[WARM_UP:], concurrency, **options)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        lost = len(rows) - WARM_UP - verdicts
        assert not (lost and tool == "judgekit"), f"{lost} rows have no verdict"
        results.append({"wall": wall, "cpu": cpu, "lost": lost})
    timer.cancel()
    Path("result.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
