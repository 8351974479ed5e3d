"""What the runner needs of a judge, and the three ways in which a call can go wrong."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from judgekit.criteria.question import Case, Prompt, Question, Verdict

if TYPE_CHECKING:
    from judgekit.judges.batch_apis import BatchApi

MAX_IN_FLIGHT = 256  # for one judge, unless `concurrency` is lower


class Reply(NamedTuple):
    """A judge's answer, as the cache keeps it."""

    text: str
    status: str = "ok"  # or a failure that would only repeat, with its cause as the text
    cost: float | None = None  # USD; None if the price is unknown
    charge: float = 0  # what counts against `max_cost`, also where the price is unknown
    headroom: float = 1  # the share of the provider's rate limit that is left


class Failure(Exception):
    """This row gets no verdict, and asking again would not help. It is not stored."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Transient(Exception):
    """The same call may work later. A fault that dooms every row is a `JudgeError`."""

    def __init__(self, cause: str, *, kind: str = "server", wait: float | None = None) -> None:
        super().__init__(cause)
        self.kind = kind  # "server", "throttled", "timeout" or "unreachable"
        self.wait = wait  # the seconds that the server asked for


class Judge(ABC):
    """Building one is cheap: it imports no SDK, needs no key and loads no weights."""

    name: str  # as the spec shows it: "openai:gpt-6-luna"
    identity: str | None  # all but the prompt that can change a reply; None is never cached
    options: str | None = None  # a hash of the user's options, for the spec
    width: int | None = None  # calls in flight; None adapts to the provider
    timeout: float = float("inf")
    batch_api: BatchApi | None = None
    chats = False  # whether it writes free text, and so can write steps or play a user
    deterministic = False  # whether a second sample would only repeat the first

    def check(self, question: Question, roles: Collection[str]) -> None:  # noqa: B027
        """Raise `ValueError` if this judge cannot answer such a question on such columns."""

    @abstractmethod
    def prompt(self, question: Question, case: Case) -> Prompt:
        """What to send. It runs for cached rows too, so it is quick. May raise `Failure`."""

    def prepare(self, progress: bool) -> None:  # noqa: B027
        """Get ready to send, or raise `JudgeError`. It runs in the caller's thread, and blocks."""

    @abstractmethod
    async def send(self, prompt: Prompt) -> Reply:
        """Make one attempt. May raise `Failure`, `Transient` or `JudgeError`."""

    @abstractmethod
    def read(self, question: Question, text: str) -> list[Verdict]:
        """The `question.size` verdicts in a reply's text. May raise `Unreadable`, `Failure`."""

    def estimate(self, prompt: Prompt, verdicts: int) -> tuple[float | None, float]:
        """The likely `cost` and `charge` of a reply."""
        return 0.0, 0.0

    async def close(self) -> None:  # noqa: B027
        """Release what `prepare` took for this run."""
