"""The embedded judge against the same model in transformers: float32 torch, a row at a time.

    python -m benchmarks.embedded_speed [--rows 150] [--threads 2]

Both judge the first rows of `support_answers`, with the same texts and loaded weights. judgekit
runs between the two halves of the other, so that a change in load meets both. transformers
gets an environment of its own, made on the first run, and downloads the float32 weights.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import time
import venv
from pathlib import Path

ENVIRONMENT = Path(__file__).parent / ".envs" / "transformers"
PACKAGES = ["torch==2.13.0", "transformers"]
CRITERION = "Is the answer correct?"


def peer(model: str, threads: int) -> None:
    """Runs in the other environment. Each line in is a list of asks; each line out, its result."""
    import torch
    from transformers import AutoTokenizer, T5ForConditionalGeneration

    torch.set_num_threads(threads)
    tokenizer = AutoTokenizer.from_pretrained(model)
    network = T5ForConditionalGeneration.from_pretrained(model, dtype=torch.float32).eval()

    @torch.inference_mode()
    def yes(text: str, *others: str) -> float:
        tokens = tokenizer(text, return_tensors="pt")
        output = network(**tokens, decoder_input_ids=torch.tensor([[0]]), use_cache=False)
        chances = output.logits[0, 0].softmax(0)
        ids = [[tokenizer(w).input_ids[0] for w in (o, o.lower())] for o in ("Yes", *others)]
        sums = [chances[pair].sum().item() for pair in ids]
        return sums[0] / sum(sums)

    def score(texts: list[str], doubt: list[float]) -> float:
        first = yes(texts[0], "No")
        if doubt[0] <= first <= doubt[1]:
            return (first * yes(texts[1], "It", "No")) ** 0.5
        return first

    for line in sys.stdin:
        wall, cpu = time.perf_counter(), time.process_time()
        scores = [score(*ask) for ask in json.loads(line)]
        print(
            json.dumps([scores, time.perf_counter() - wall, time.process_time() - cpu]), flush=True
        )


def peer_python() -> Path:
    python = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (ENVIRONMENT / "ready").exists():
        venv.create(ENVIRONMENT, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
        (ENVIRONMENT / "ready").touch()
    return python


def main(model: str, rows: int, threads: int) -> None:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    import numpy as np

    import judgekit as jk
    from judgekit.criteria.question import Question
    from judgekit.judges.embedded import runtime
    from judgekit.judges.local import LocalJudge

    runtime.REMEMBERED = 0  # every row is worked out every time
    df = jk.datasets.load("support_answers").head(rows)[["input", "expected", "output"]]
    df = df[df.output.str.strip().str.len() > 0]
    judge, question = LocalJudge(model), Question((jk.Criterion(CRITERION, scale="binary"),))
    prompts = [judge.prompt(question, case) for case in df.to_dict("records")]
    asks = [(prompt.turns, json.loads(prompt.schema)[0]["doubt"]) for prompt in prompts]

    def ours(frame):
        wall, cpu = time.perf_counter(), time.process_time()
        options = {"model": judge.name, "scale": "binary", "cache": False, "progress": False}
        scores = frame.judge.score(CRITERION, **options).score.to_numpy(float, na_value=np.nan)
        return scores, time.perf_counter() - wall, time.process_time() - cpu

    command = [peer_python(), __file__, "--peer", "--model", model, "--threads", str(threads)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as p:

        def theirs(some):
            print(json.dumps(some), file=p.stdin, flush=True)
            return json.loads(p.stdout.readline())

        ours(df.head(1)), theirs(asks[:1])  # load the weights
        before, (scores, wall, cpu), after = theirs(asks[::2]), ours(df), theirs(asks[1::2])
    exact = np.empty(len(df))
    exact[::2], exact[1::2] = before[0], after[0]
    peer_wall, peer_cpu = before[1] + after[1], before[2] + after[2]

    print(f"{len(df)} rows, {model}, {threads} threads")
    for name, w, c in (("judgekit", wall, cpu), ("transformers", peer_wall, peer_cpu)):
        print(f"  {name:<13}{len(df) / w:6.2f} rows/s  {c / len(df):5.2f} CPU s a row")
    print(
        f"  ratio        {peer_wall / wall:6.2f} in rows/s (goal: 3), {peer_cpu / cpu:.2f} in CPU"
    )
    gaps, same = np.abs(scores - exact), ((scores >= 0.5) == (exact >= 0.5)).sum()
    print(f"  int8 against float32: {same} of {len(df)} verdicts the same; probabilities differ by")
    print(f"    {np.nanmedian(gaps):.3f} at the median and {np.nanmax(gaps):.3f} at most")

    judge.prepare(progress=False)
    alone = [judge.read(question, asyncio.run(judge.send(p)).text)[0].value for p in prompts[:20]]
    print(f"  alone against in a batch: {np.abs(alone - scores[:20]).max():g} at most, on 20 rows")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="google/flan-t5-large")
    parser.add_argument("--rows", type=int, default=150)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        peer(arguments.model, arguments.threads)
    else:
        main(arguments.model, arguments.rows, arguments.threads)
