"""The general judge against the same model in transformers, a row at a time.

    python -m benchmarks.embedded_speed [--rows 48] [--threads 1]

Both judge the first rows of `support_answers`, with the same prompts and loaded weights.
transformers runs in the faster of float32 and bfloat16, as found on one row, and takes every sixth
row, half before judgekit and half after, so that a change in load meets both. It gets an
environment of its own, made on the first run, and needs 13 GB of memory.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import venv
from pathlib import Path

ENVIRONMENT = Path(__file__).parent / ".envs" / "transformers"
PACKAGES = ["torch==2.13.0", "transformers"]
CRITERION = "Does the answer solve the customer's problem?"
EVERY = 6


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def peer(model: str, threads: int) -> None:
    """Runs in the other environment. Each line in is a list of asks; each line out, its result."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(threads)
    tokenizer = AutoTokenizer.from_pretrained(model)
    network = AutoModelForCausalLM.from_pretrained(model, dtype=torch.bfloat16).eval()
    answers = [tokenizer.encode(word, add_special_tokens=False)[0] for word in (" Yes", " No")]

    @torch.inference_mode()
    def yes(ask: dict) -> float:
        turns = {"system": ask["system"], "user": ask["endings"][0]}
        messages = [{"role": role, "content": text} for role, text in turns.items()]
        text = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, enable_thinking=False, tokenize=False
        )
        tokens = tokenizer(text + ask["opening"], add_special_tokens=False, return_tensors="pt")
        logits = network(**tokens, use_cache=False, logits_to_keep=1).logits[0, -1]
        return logits[answers].float().softmax(0)[0].item()

    (first,), seconds = json.loads(sys.stdin.readline()), {}
    yes(first)  # reads the weights from disk
    for kind in (torch.bfloat16, torch.float32):
        network.to(kind)
        seconds[kind] = timed(lambda: yes(first))[2]
    if seconds[torch.bfloat16] < seconds[torch.float32]:  # casting back would round the buffers
        network = AutoModelForCausalLM.from_pretrained(model, dtype=torch.bfloat16).eval()
    print(json.dumps({str(kind): round(cpu, 1) for kind, cpu in seconds.items()}), flush=True)
    for line in sys.stdin:
        print(json.dumps(timed(lambda: list(map(yes, json.loads(line))))), flush=True)  # noqa: B023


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
    from judgekit.judges.embedded.wording import score_ask

    df = jk.datasets.load("support_answers").head(rows)[["input", "output"]]
    criterion = jk.Criterion(CRITERION, scale="binary")
    asks = [score_ask(criterion, case)._asdict() for case in df.to_dict("records")][::EVERY]
    judge = jk.Model(f"local:{model}")
    judge.judge().prepare(progress=False)

    def ours():
        return df.judge.score(criterion, model=judge, cache=False, progress=False).score

    command = [peer_python(), __file__, "--peer", "--model", model, "--threads", str(threads)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as p:

        def theirs(some):
            print(json.dumps(some), file=p.stdin, flush=True)
            return json.loads(p.stdout.readline())

        print(f"CPU seconds for one row in transformers: {theirs(asks[:1])}", flush=True)
        half = len(asks) // 2
        before, (scores, *own), after = theirs(asks[:half]), timed(ours), theirs(asks[half:])
    own, other = np.divide(own, len(df)), np.add(before[1:], after[1:]) / len(asks)

    print(f"{len(df)} rows, {model}, {threads} threads")
    for name, (wall, cpu) in (("judgekit", own), ("transformers", other)):
        print(f"  {name:<13}{1 / wall:6.2f} rows/s  {cpu:5.2f} CPU s a row")
    wall, cpu = other / own
    print(f"  ratio        {wall:6.2f} in rows/s (goal: 2), {cpu:.2f} in CPU")
    exact, scores = np.array(before[0] + after[0]), scores.to_numpy(float)[::EVERY]
    same = ((scores >= 0.5) == (exact >= 0.5)).sum()
    print(f"  {same} of {len(asks)} verdicts the same, with probabilities")
    print(f"    {scores.round(2)} against {exact.round(2)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--rows", type=int, default=48)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        peer(arguments.model, arguments.threads)
    else:
        main(arguments.model, arguments.rows, arguments.threads)
