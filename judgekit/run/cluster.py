"""What the partitions of a Dask job share outside its task graph, on threads or on a cluster."""

from __future__ import annotations

import contextlib
import pickle
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import cloudpickle
import distributed

from judgekit.errors import JudgeError, JudgeWarning
from judgekit.judges.model import ModelLike
from judgekit.run.budget import Budget

# Each is by the job's name. A cluster keeps its boards on the scheduler.
_models: dict[str, ModelLike] = {}
_slots: dict[str, threading.Semaphore] = {}
_boards: defaultdict[str, dict[Any, Any]] = defaultdict(dict)
_lock = threading.Lock()


def _found(find: Callable[[], Any]) -> Any:
    try:
        return find()
    except ValueError:
        return None


def on_worker() -> bool:
    return _found(distributed.get_worker) is not None


def threads() -> int | None:
    """How many tasks the cluster runs at once; None if there is no cluster, or no worker yet."""
    client = _found(distributed.get_client)
    return (client and sum(client.nthreads().values())) or None


class _Handover(distributed.WorkerPlugin):
    """As a plugin, a model also reaches the workers that join or restart later."""

    def __init__(self, job: str, model: bytes) -> None:
        self.name, self._model = job, model

    def setup(self, worker: distributed.Worker) -> None:
        _models[self.name] = pickle.loads(self._model)


def hand_over(job: str, model: ModelLike) -> None:
    """Give the workers a model. A graph is shown, logged and kept, and a model may hold a key."""
    if client := _found(distributed.get_client):
        try:
            pickled = cloudpickle.dumps(model)
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(
                f"The model cannot be sent to the workers: {error}. An SDK's client cannot: pass "
                "jk.Model(..., base_url=, api_key=), or build the client inside your function."
            ) from None
        client.register_plugin(_Handover(job, pickled))
    _models[job] = model


def model_of(job: str) -> ModelLike:
    if job not in _models:
        raise JudgeError(
            "This worker was not handed the model, which stays out of the task graph. Start the "
            "distributed.Client first, and then call ddf.judge."
        )
    return _models[job]


def slot(name: str, count: int) -> AbstractContextManager[Any]:
    """One of `count` turns. That of a dead worker is freed when its lease runs out."""
    if on_worker():
        return distributed.Semaphore(count, name)
    return _slots.setdefault(name, threading.Semaphore(count))


def post(job: str, key: object, value: Any) -> Any:
    """The value that the job first posted under `key`. None posts nothing."""
    return _central_caller()(_post, job, key, value)


@contextlib.contextmanager
def tally(job: str, part: int, budget: Budget) -> Iterator[None]:
    """Keep what a part spends with the job, where it outlives this attempt and this worker."""
    centrally, done = _central_caller(), threading.Event()
    budget.spend(centrally(_tally, job, part, 0))

    def report() -> None:
        reported = budget.spent
        while not done.wait(0.25):
            if budget.spent > reported:
                reported = centrally(_tally, job, part, budget.spent)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        centrally(_tally, job, part, budget.spent)


def gather(job: str, part: int, value: Any, parts: int) -> list[Any]:
    """Every part's value, for the caller that brings the last of them; else nothing."""
    return _central_caller()(_gather, job, part, value, parts)


def warn(message: str) -> None:
    """Warn where the user is."""
    (distributed.warn if on_worker() else warnings.warn)(message, JudgeWarning)


def _central_caller() -> Callable[..., Any]:
    """Runs a function where the boards are."""
    return distributed.get_client().run_on_scheduler if on_worker() else _locally


def _locally(function: Callable[..., Any], *args: Any) -> Any:
    with _lock:
        return function(*args)


def _post(job: str, key: object, value: Any) -> Any:
    return _boards[job].get(key) if value is None else _boards[job].setdefault(key, value)


def _tally(job: str, part: int, spent: float) -> float:
    board = _boards[job]
    board["spent", part] = max(spent, board.get(("spent", part), 0))
    return board["spent", part]


def _gather(job: str, part: int, value: Any, parts: int) -> list[Any]:
    values = _boards[job].setdefault("parts", {})
    values[part] = value
    if len(values) < parts:
        return []
    del _boards[job]["parts"]
    return [values[i] for i in range(parts)]
