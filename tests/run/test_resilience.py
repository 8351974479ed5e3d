"""Faults, interrupts, crashes and other processes."""

import _thread
import asyncio
import email.utils
import io
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import judgekit as jk
from judgekit.judges.faults import retry_after
from tests.support.judges import (
    ASK,
    CLAUDE,
    GPT,
    Recorder,
    by_number,
    number,
    rows,
    scores,
    until,
    verdict,
)
from tests.support.server import Reply

both = pytest.mark.parametrize("model", [GPT, CLAUDE])


def start(n, **options):
    code = (
        "import judgekit; from tests.support.judges import *\n"
        f"scored = rows({n}).judge.score(ASK, model=GPT, progress=False, **{options})\n"
        f"assert scored.score.tolist() == scores({n})"
    )
    return subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[2])


@both
def test_every_row_gets_its_own_verdict_through_a_storm(server, model):
    server.respond, server.faults = by_number, {429: 0.10, 500: 0.05, "drop": 0.02}
    scored = rows(1000).judge.score(ASK, model=model)
    assert scored.score_reason.tolist() == [f"row {i}" for i in range(1000)]
    assert scored.score.tolist() == scores(1000)
    assert server.statuses["200"] == 1000
    assert min(server.statuses.values()) > 10


def test_retry_after_is_obeyed(server):
    server.script(*[Reply(status=429, headers={"retry-after": 1})] * 5)
    assert (rows(20).judge.score(ASK, model=GPT).score_status == "ok").all()
    for refused in server.requests[:5]:
        again = next(r for r in server.requests[refused.number + 1 :] if r.text == refused.text)
        assert again.time - refused.ended >= 1


def test_retry_after_in_each_form():
    later = email.utils.formatdate(time.time() + 100, usegmt=True)
    assert retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert 90 < retry_after({"retry-after": later}) <= 100
    assert [retry_after({"retry-after": text}) for text in ("soon", "nan", "-3")] == [None, None, 0]


def test_a_timeout_is_retried(server):
    server.script(Reply(delay=30))
    assert rows(1).judge.score(ASK, model=jk.Model(GPT, timeout=2)).score_status[0] == "ok"


def test_a_server_that_fails_every_call_stops_the_run(server):
    server.respond = Reply(status=503)
    with pytest.raises(jk.JudgeError, match="in a row failed.*503"):
        rows(1000).judge.score(ASK, model=GPT)
    assert server.count < 300


def test_an_outage_is_ridden_out(server):
    over = time.monotonic() + 2.5
    server.respond = lambda r: Reply(status=503) if r.time < over else by_number(r)
    assert rows(50).judge.score(ASK, model=GPT).score.tolist() == scores(50)


def test_rows_that_always_fail_do_not_stop_a_rerun(server):
    server.respond = lambda r: Reply(status=400) if number(r.text) % 2 else None
    for _ in range(2):
        with pytest.warns(jk.JudgeWarning, match="50 error"):
            rows(100).judge.score(ASK, model=GPT)
    assert server.count == 150


def test_an_interrupt_raises_before_the_calls_in_flight_end_and_none_is_repeated(server):
    release = threading.Event()

    async def respond(request):
        while request.number >= 40 and not release.is_set():
            await asyncio.sleep(0.01)
        return by_number(request)

    server.respond = respond
    threading.Thread(
        target=lambda: (until(lambda: server.count > 42), _thread.interrupt_main())
    ).start()
    with pytest.raises(KeyboardInterrupt):
        rows(100).judge.score(ASK, model=GPT, concurrency=8)
    assert server.in_flight > 0
    threading.Timer(0.3, release.set).start()
    assert rows(100).judge.score(ASK, model=GPT).score.tolist() == scores(100)
    assert server.count == 100


def test_an_interrupt_inside_a_function_judge_reaches_the_caller():
    def judge(prompt):
        if number(prompt) == 5:
            raise KeyboardInterrupt
        return verdict(3)

    with pytest.raises(KeyboardInterrupt):
        rows(50).judge.score(ASK, model=judge)
    assert rows(2).judge.score(ASK, model=judge).score.tolist() == [3, 3]


def test_after_kill_9_only_the_calls_in_flight_are_repeated(server):
    server.respond, server.delay = by_number, 0.02
    child = start(400, concurrency=8)
    until(lambda: server.count >= 150)
    child.kill()
    child.wait()
    assert server.count < 400
    assert rows(400).judge.score(ASK, model=GPT).score.tolist() == scores(400)
    assert server.count <= 408


def test_two_processes_that_start_one_frame_pay_once(server):
    server.respond, server.delay = by_number, 0.1
    rows(1).judge.score(ASK, model=GPT)  # so that this process has done its imports
    child = start(300, concurrency=8)
    until(lambda: server.count > 10)
    assert server.count < 200
    assert rows(300).judge.score(ASK, model=GPT).score.tolist() == scores(300)
    assert child.wait() == 0
    assert server.count == 300


def test_two_threads_pay_once(server):
    server.delay = 0.05
    threads = [threading.Thread(target=lambda: rows(30).judge.score(ASK, model=GPT)) for _ in "ab"]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert set(Counter(request.text for request in server.requests).values()) == {1}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this system")
def test_a_child_forked_after_an_interrupt_runs_and_stores_its_replies():
    code = """
import _thread, os, time, judgekit as jk
from tests.support.judges import *
parent = os.getpid()
def judge(prompt):
    if os.getpid() == parent and number(prompt) == 0:
        _thread.interrupt_main()
        time.sleep(1)
    time.sleep(0.1 * (os.getpid() != parent))
    return "3"
def run():
    return rows(120).judge.score(ASK, model=jk.Model("v1", function=judge), progress=False)
try:
    run()
except KeyboardInterrupt:
    if os.fork() == 0:
        os._exit(int(run().score.count()))
assert os.waitstatus_to_exitcode(os.wait()[1]) == 120 == jk.cache.info().replies
"""
    command = [sys.executable, "-c", code]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=120)


def interrupting(at):
    """A judge that presses Ctrl-C on that row, the first time that it sees it."""
    pressed = []

    def reply(prompt):
        if number(prompt) == at and not pressed:
            pressed.append(_thread.interrupt_main())
            time.sleep(0.5)
        return verdict(3)

    return Recorder(reply)


@pytest.mark.parametrize("ensemble", [False, True])
def test_an_unnamed_functions_verdicts_outlive_an_interrupt(server, ensemble):
    model = [interrupting(30), GPT] if ensemble else interrupting(30)
    with pytest.raises(KeyboardInterrupt, match="partial.*name it") as caught:
        rows(400).judge.score(ASK, model=model, concurrency=1)
    partial = caught.value.partial
    own = partial.score__Recorder if ensemble else partial.score
    assert own[:30].tolist() == [3] * 30 and own[31:].isna().all()
    assert set(partial.score_status[31:]) == {"pending"}


def test_an_interrupted_refresh_resumes_and_the_next_one_starts_anew():
    def run(judge, **options):
        rows(40).judge.score(ASK, model=jk.Model("v1", function=judge), concurrency=1, **options)

    run(Recorder(verdict(1)))
    judge = interrupting(30)
    with pytest.raises(KeyboardInterrupt):
        run(judge, cache="refresh")
    for calls in (40, 80):
        run(judge, cache="refresh")
        assert len(judge.prompts) == calls


def test_an_interrupt_while_the_bar_is_drawn_blocks_no_other_thread(monkeypatch):
    class Interrupted(io.StringIO):
        def write(self, text):
            if "|" in text and not self.tell():
                super().write(text)
                raise KeyboardInterrupt
            return super().write(text)

    def run():
        return rows(2).judge.score(ASK, model=lambda prompt: "3")

    monkeypatch.setattr(sys, "stderr", Interrupted())
    with pytest.raises(KeyboardInterrupt):
        run()
    other = threading.Thread(target=run, daemon=True)
    other.start()
    other.join(15)
    assert not other.is_alive()
