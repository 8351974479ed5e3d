"""Any function from a prompt to a reply."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np

from judgekit.criteria.question import Prompt
from judgekit.judges.base import MAX_IN_FLIGHT, Failure, Reply
from judgekit.judges.chat import ChatJudge, text_reply
from judgekit.judges.faults import redact
from judgekit.judges.function_id import function_id
from judgekit.judges.prices import Prices, Tokens


class FunctionJudge(ChatJudge):
    width = 8  # a function cannot say when it is overloaded

    def __init__(
        self,
        function: Callable[[str], Any],
        name: str | None = None,
        price: tuple[float, float] | None = None,
    ) -> None:
        self.function = function
        self.name = name or f"function:{getattr(function, '__name__', type(function).__name__)}"
        self.identity = name and f"function {name}"
        self.prices = Prices(given=price)

    @cached_property
    def endpoint(self) -> str | None:  # type: ignore[override]
        return None if self.identity else function_id(self.function)

    def prepare(self, progress: bool) -> None:
        self._threads = ThreadPoolExecutor(MAX_IN_FLIGHT, "judgekit")

    def estimate(self, prompt: Prompt, verdicts: int) -> tuple[float | None, float]:
        return self.prices.of(Tokens.guess(prompt, verdicts)) if self.prices.given else (None, 0.0)

    async def send(self, prompt: Prompt) -> Reply:
        text = await call(self._threads, self.name, self.function, prompt.text)
        text = text.item() if isinstance(text, np.generic) else text
        if isinstance(text, dict | int | float):
            text = json.dumps(text, default=str)
        if not isinstance(text, str):
            raise Failure("error", f"{self.name} returned {type(text).__name__}, not text.")
        cost, charge = self.prices.of(Tokens(len(prompt.text) // 4, len(text) // 4))
        return text_reply(text)._replace(cost=cost, charge=charge)

    async def close(self) -> None:
        self._threads.shutdown(wait=False)


async def call(threads: Executor, name: str, function: Callable[..., Any], *args: Any) -> Any:
    """Call a user's function, sync or async, off the loop. Its exception is the row's `Failure`."""

    def guarded() -> Any:
        try:
            return function(*args)
        except StopIteration as error:  # which a future cannot carry
            raise RuntimeError("StopIteration") from error

    try:
        if inspect.iscoroutinefunction(function):
            return await function(*args)
        result = await asyncio.get_running_loop().run_in_executor(threads, guarded)
        return await result if inspect.isawaitable(result) else result
    except (Exception, asyncio.CancelledError) as error:
        # A cancellation is the function's own, from a task that it awaited, unless it is ours.
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        cause = f"{name} raised {type(error).__name__}: {redact(str(error))}"
    raise Failure("error", cause)
