"""The measurements of judgekit alone. Each runs in a new process, and prints its result."""

import json
import os
import signal
import sys
import threading
import time
from functools import partial

import numpy as np
import pandas as pd
import psutil

import judgekit as jk
from benchmarks.speed.rig import rows
from benchmarks.speed.tools import ASK, MODEL
from judgekit.cache import Store, Stored, digest, request_key
from judgekit.criteria.question import Question

REPLY = '{"explanation": "It answers the question of ticket %s.", "score": 4, "confidence": 0.9}'


def function(prompt):
    return REPLY % prompt[prompt.rindex(" ") + 1 : -13]


def many(count):
    """Rows built a part at a time, so that building them leaves no freed memory to reuse."""
    parts = [rows(min(10_000, count - start), start) for start in range(0, count, 10_000)]
    return pd.concat(parts, ignore_index=True)


def function_judge(count):
    """CPU seconds, the whole process's peak memory in the run, and the frame's size."""
    df, process = many(count), psutil.Process()
    df[:8].judge.score(ASK, model=function)
    peak = process.memory_info().rss
    done = threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.01):
            peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.process_time()
    scored = df.judge.score(ASK, model=function)
    cpu = time.process_time() - start
    done.set()
    assert scored.score.count() == count
    return {"cpu": cpu, "peak": peak, "frame": int(scored.memory_usage(deep=True).sum())}


def deafness(call):
    """The longest stretch of the call in which Python could not have acted on a signal."""
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return float(np.diff([*heard, time.perf_counter()]).max())


def interrupted(call, ready):
    """Seconds from Ctrl-C, pressed once `ready()`, until the call raises."""
    pressed = []

    def press():
        while not ready():
            time.sleep(0.05)
        pressed.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
    threading.Thread(target=press, daemon=True).start()
    try:
        call()
    except KeyboardInterrupt:
        return time.perf_counter() - pressed[0]
    raise AssertionError("The call ended before it was interrupted.")


def interrupts(count):
    """The longest wait for an interrupt, in a forecast and in a fully cached run."""
    df = many(count)

    def longest(call):
        start = time.perf_counter()
        deaf = deafness(call)
        now = time.perf_counter()
        return max(deaf, interrupted(call, lambda: time.perf_counter() > now + (now - start) / 8))

    model = jk.Model("benchmark:1", function=function)
    forecast = longest(lambda: df.judge.plan(ASK, model=f"openai:{MODEL}"))
    fill_cache(df, model)
    cached = longest(lambda: df.judge.score(ASK, model=model))
    assert jk.cache.info().replies == count, "The run was not answered from the cache."
    return {"forecast": forecast, "cached": cached}


def fill_cache(df, model):
    """Store each row's reply in one transaction, which is far quicker than a run."""
    judge, question, store = model.judge(), Question((jk.Criterion(ASK),)), Store()
    owner, reply = digest(judge.identity), Stored(REPLY % 0, "ok", None, time.time())
    store.db.executescript("PRAGMA cache_size = -200000; BEGIN")
    for asked, answer in zip(df["input"], df["output"], strict=True):
        prompt = judge.prompt(question, {"input": asked, "output": answer})
        store.put(request_key(owner, prompt, 0), reply)
    store.db.execute("COMMIT")
    store.close()


def resume(count):
    """Interrupt a live run once a third of its replies are stored, then make the same call."""
    call = partial(rows(count).judge.score, ASK, model=f"openai:{MODEL}")
    wait = interrupted(call, lambda: jk.cache.info().replies > count / 3)
    assert call().score.count() == count
    return wait


def wrong_key(count):
    try:
        rows(count).judge.score(ASK, model=jk.Model(f"openai:{MODEL}", api_key="wrong"))
    except jk.JudgeError as error:
        return str(error)
    raise AssertionError("The key was accepted.")


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](int(sys.argv[2]))))
