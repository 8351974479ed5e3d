"""When one judge may be sent another call, learnt from its answers and refusals."""

from __future__ import annotations

import asyncio
import math
import random
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from judgekit.judges.base import MAX_IN_FLIGHT, Fault, Judge, Quota, Transient

START = 4  # calls in flight until the first answer, so that a wrong key costs a handful
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 10  # seconds between attempts, doubling
CHANCE = 1e-4  # a run of refusals that noise would give less often than this means overload

_jitter = random.Random()


class Call(NamedTuple):
    number: int  # in order of sending
    start: float
    answers: int  # that had come by then
    beside: int  # other calls in flight then


class Refusals:
    """Tells a run of refused calls from the scattered ones that any load would get."""

    def __init__(self) -> None:
        self.runs: dict[int, int] = {}  # the length of each run, under the numbers of its two ends
        self._noise, self._since = 0.0, 0  # scattered refusals since that call

    def add(self, number: int, sent: int, *, below_wall: bool) -> bool:
        """Whether this refusal makes a run too long for chance. `sent` counts all calls."""
        before, after = self.runs.pop(number - 1, 0), self.runs.pop(number + 1, 0)
        run = self.runs[number - before] = self.runs[number + after] = before + 1 + after
        if (calls := sent - self._since) > 400:  # forget, as a provider's bad hour comes and goes
            self._noise, self._since, calls = self._noise * 200 / calls, sent - 200, 200
        others = max(self._noise - run + 1, 0)
        share = min((others + 2) / (max(calls - run, 0) + 8), 0.5)
        overload = run >= 3 and share**run < CHANCE
        self._noise = others if overload else self._noise + below_wall
        return overload


class Allowance:
    """When a call fits the quota that the provider's headers report."""

    def __init__(self) -> None:
        self._left, self._refill = math.inf, 1.0
        self._number, self._start = 0, 0.0  # of the call that was told so

    def read(self, quota: Quota, call: Call) -> None:
        if call.number > self._number:
            self._left, self._refill = quota.calls, quota.refill
            self._number, self._start = call.number, call.start
        elif call.start > self._start - 1:  # it may have been overtaken, and have the later news
            self._left = min(self._left, quota.calls)

    def spent(self, sent: int, until: float) -> None:
        self._left, self._number, self._start = 0, sent + 1, until

    def due(self, number: int, finished: int) -> float:
        """The time from which that call fits, if the quota refills steadily."""
        # Earlier calls may still have been on their way, but seldom more than were left.
        uncounted = min(max(self._number - finished - 8, 0), self._left)
        lacking = number - self._number - self._left + uncounted
        return self._start + lacking / self._refill if lacking > 0 else 0


class AdaptiveLimit:
    """A semaphore that lets a call through when the provider is likely to serve it.

    It opens step by step, within a fraction of a round trip, so that refusals arrive in time to
    stop it. Scattered refusals are noise, which sending less would not cure, and change nothing.
    A run of them means overload: the limit falls to the calls that were accepted, and stays there
    for a while. If the run goes on regardless, the server is down or its quota is spent, and all
    calls pause. The limit also keeps to the quota that headers report, and to the queue that the
    server has shown it can clear within the timeout.
    """

    def __init__(self, judge: Judge, concurrency: int | None) -> None:
        self.ceiling = concurrency or judge.width or MAX_IN_FLIGHT
        self._adaptive, self._timeout = judge.width is None, judge.timeout
        self._loop = asyncio.get_running_loop()
        self.born = self._loop.time()
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._busy = self._flying = 0  # let through, and of those sent
        self.sent = self.answers = self.last_answered = 0  # the last is a call's number
        self.size = min(START, self.ceiling)
        self.on_change: list[Callable[[], None]] = []

        self._latency = 0.0  # of an answer, as a moving mean
        self._refusal_time = 0.0  # seconds that the last refusal took
        self._clearable: float = START  # calls that the server could answer in time
        self._least = START  # slow replies alone do not take the limit below this
        self._step, self._next_step = 1.0, 0.0
        self._hold = self._held_until = 0  # in answers

        self._refusals = Refusals()
        self._cut_at = self._wall = 0  # the last call before the last cut, and the size after it
        self._pauses, self._paused_until = 0, 0.0
        self.down_since: float | None = None

        self._allowance = Allowance()

    async def __aenter__(self) -> None:
        if not self._waiting and self._delay() == 0:
            self._busy += 1
        else:
            self._waiting.append(turn := self._loop.create_future())
            self._wake()
            await turn

    async def __aexit__(self, *exception: object) -> None:
        self._busy -= 1
        if self._waiting:
            self._wake()

    def open(self) -> None:
        """Let all waiting calls through, to find that the run has stopped."""
        self._adaptive = False
        self._wake()

    def sending(self) -> Call:
        self.sent += 1
        self._flying += 1
        if self._waiting and not self._timer:
            self._timer = self._loop.call_later(0, self._wake)
        return Call(self.sent, self._loop.time(), self.answers, self._flying - 1)

    def answered(self, call: Call, quota: Quota | None) -> None:
        self._flying -= 1
        self.answers += 1
        self.last_answered = max(self.last_answered, call.number)
        if self.down_since is not None and call.start > self.down_since:
            self.down_since = None
        if not self._adaptive:
            if self.answers == 1:
                self._resize(self.ceiling)
            return
        seconds = max(self._loop.time() - call.start, 1e-6)
        self._latency += (seconds - self._latency) / min(self.answers, 20)
        if seconds > self._latency / 2:  # a reply from a gateway's cache says nothing of the model
            # No more calls than it could answer in time, were it already at full stretch. The first
            # few answers say little, and a quick server's queue is kept short by the ceiling.
            pace = (self.answers - call.answers) / max(seconds, self._latency)
            share = 0.8 if self._latency < self._timeout / 100 else 0.5
            self._clearable = min(pace * share * self._timeout, 2 * self.answers**4)
        if quota:
            self._allowance.read(quota, call)

    def failed(self, call: Call, fault: Transient | None, *, telling: bool = True) -> None:
        """A call got no answer. Unless `telling`, its row may be at fault and not the server."""
        self._flying -= 1
        if fault is None:
            return
        if fault.kind == Fault.TIMEOUT:
            self._least = max(1, self._least - 1)
            self._clearable = min(self._clearable, max(self.answers - call.answers, 1) / 2)
            return
        if call.number <= self._cut_at:
            self._resize(self.size - 1)  # the cut took it for accepted
            self._wall = min(self._wall, self.size)
            return
        down = self.down_since is not None
        still_down = down and call.number == self._cut_at + 1 and not self._wall
        if fault.kind == Fault.EXHAUSTED:
            self._pause(fault.wait, again=still_down)
            self._allowance.spent(self.sent, self._paused_until)
        elif down and not telling:
            self._cut_at = self.sent  # the next call is the one to go by
        elif still_down:
            self._pause(fault.wait, again=True)
        elif self._refusals.add(
            call.number, self.sent, below_wall=not 0 < self._wall <= call.beside
        ):
            if call.beside < 0.75 * self._wall or not self._flying:  # sending less has not helped
                self._pause(fault.wait, again=False)
            else:
                self._cut(call)
        elif self.answers < self._held_until and self.size > 0.93 * self._wall + 1:
            self._resize(self.size - 1)  # a wall is seldom measured exactly

    def _cut(self, call: Call) -> None:
        self._restart(self._flying)
        # Refusals that are still on their way have to arrive first.
        now = self._loop.time()
        self._refusal_time = min(now - call.start, self._latency / 8)
        self._paused_until = now + self._refusal_time
        self._next_step = self._paused_until + self._tick
        # One run may be chance. Each time that the same wall is met, it is left alone for longer.
        same = self.size >= 0.8 * self._wall > 0
        self._hold = max(10 * self.size, min(6 * self._hold, 500)) if same else 0
        self._held_until = self.answers + self._hold
        self._wall = self.size

    def _pause(self, asked: float | None, *, again: bool) -> None:
        now = self._loop.time()
        self._pauses = self._pauses + 1 if again else 1
        self._paused_until = self._next_step = now + backoff(self._pauses, asked)
        self._held_until = self._hold = self._wall = 0
        if self.down_since is None:
            self.down_since = now
        self._restart(1)

    def _restart(self, size: int) -> None:
        self._cut_at, self._step = self.sent, 1
        self._refusals.runs.clear()
        self._resize(size)

    @property
    def _tick(self) -> float:
        """Seconds between two steps up. Near a wall, each waits for the last one's refusals."""
        return max(self._latency / 80, 0.01, self._refusal_time * 1.5 if self._wall else 0)

    def _resize(self, size: float) -> None:
        self.size = min(max(1, int(size)), self.ceiling)
        self.changed()

    def changed(self) -> None:
        for notify in self.on_change:
            notify()

    def _delay(self) -> float:
        """Seconds until a call may go; infinite if another has to end first."""
        if not self._adaptive:
            return 0 if self._busy < self.size else math.inf
        now = self._loop.time()
        if self._busy >= max(self._clearable, self._least):
            return math.inf
        number = self.sent + self._busy - self._flying + 1
        due = max(self._paused_until, self._allowance.due(number, self.sent - self._flying))
        if self._busy >= self.size:
            held = self.answers < self._held_until or not self.answers
            if held or self._flying < self._busy or self.size == self.ceiling:
                return math.inf
            due = max(due, self._next_step)
            if due <= now + 1e-9:
                self._resize(self._busy + self._step)
                if self.size > 1.25 * self._wall + 16:
                    self._wall = 0
                self._step, self._next_step = min(1.5 * self._step, 32), now + self._tick
        return 0 if due <= now + 1e-9 else due - now

    def _wake(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        while self._waiting:
            if delay := self._delay():
                if delay < math.inf:
                    self._timer = self._loop.call_later(delay, self._wake)
                return
            if not (turn := self._waiting.popleft()).cancelled():
                self._busy += 1
                turn.set_result(None)


def backoff(tries: int, asked: float | None) -> float:
    """Seconds until the next attempt: never sooner than the server asked, and spread out."""
    pause = min(LONGEST_PAUSE, FIRST_PAUSE * 2 ** min(tries - 1, 20)) * _jitter.uniform(0.5, 1)
    return pause if asked is None else asked + pause / 4
