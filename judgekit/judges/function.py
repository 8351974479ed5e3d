"""Any function from a prompt to a reply."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import json
import re
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import asdict, is_dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from judgekit.cells import plain, transcript
from judgekit.criteria.question import Prompt
from judgekit.judges.base import MAX_IN_FLIGHT, Failure, Reply
from judgekit.judges.chat import ChatJudge, text_reply
from judgekit.judges.faults import redact
from judgekit.judges.function_id import function_id
from judgekit.judges.prices import Prices, Tokens
from judgekit.transcripts.turn import last_reply

_VERDICT_FIELDS = {"score", "winner", "category"}
_CUT_OFF = re.compile(
    r'"(?:finish_|stop_|done_)?reason": "(?:length|max_(?:output_)?tokens)"', re.IGNORECASE
)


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
        result = await call(self._threads, self.name, self.function, prompt.text)
        try:
            reply = _as_reply(result)
        except (TypeError, ValueError, RecursionError) as error:
            cause = f"{self.name} returned {type(result).__name__}: {redact(str(error))}."
            raise Failure("error", cause) from None
        cost, charge = self.prices.of(Tokens(len(prompt.text) // 4, len(reply.text) // 4))
        return reply._replace(cost=cost, charge=charge)

    async def close(self) -> None:
        self._threads.shutdown(wait=False)


def _as_reply(result: Any) -> Reply:
    """Text, a number, a verdict's fields or a model's message, as the words of a reply."""
    if hasattr(result, "all_messages"):  # a run of Pydantic AI
        result = result.output
    if isinstance(result, str):
        return text_reply(result)
    text = json.dumps(result, default=_fields, skipkeys=True)
    value = json.loads(text)
    is_verdict = isinstance(value, dict) and value.keys() & _VERDICT_FIELDS
    if not is_verdict and (turns := transcript(result)) is not None:
        if _CUT_OFF.search(text):
            raise Failure("truncated", "The function's model was cut off by its token limit.")
        turn = last_reply(turns)
        # Frameworks get a structured answer by having the model call a tool.
        return text_reply(turn.calls[-1].arguments if turn.calls else turn.said)
    if not isinstance(value, dict | int | float):
        raise ValueError("it is not text, a verdict or a message")
    return text_reply(text)


def _fields(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return value.value if isinstance(value, Enum) else plain(value)


async def call(threads: Executor, name: str, function: Callable[..., Any], *args: Any) -> Any:
    """Call a user's function, sync or async, off the loop. Its exception is the row's `Failure`."""

    context = contextvars.copy_context()  # the caller's, which a thread does not get by itself

    def guarded() -> Any:
        try:
            return function(*args)
        except StopIteration as error:  # which a future cannot carry
            raise RuntimeError("StopIteration") from error

    try:
        if inspect.iscoroutinefunction(function):
            return await function(*args)
        result = await asyncio.get_running_loop().run_in_executor(threads, context.run, guarded)
        return await result if inspect.isawaitable(result) else result
    except (Exception, asyncio.CancelledError) as error:
        # A cancellation is the function's own, from a task that it awaited, unless it is ours.
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        cause = f"{name} raised {type(error).__name__}: {redact(str(error))}"
    raise Failure("error", cause)
