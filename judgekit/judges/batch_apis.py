"""The providers' batch APIs, behind one interface."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from judgekit.criteria.question import Prompt
from judgekit.judges.base import Failure, Reply

if TYPE_CHECKING:
    from judgekit.judges.hosted import HostedJudge

_STATUS = {"invalid_request_error": 400, "request_too_large": 413}


class Submitted(NamedTuple):
    id: str
    time: float
    requests: int
    token: str | None = None  # our own mark on it, where the provider keeps one


class BatchApi(ABC):
    max_requests: int
    max_bytes = 190 * 10**6  # both providers take 200 MB or more

    def __init__(self, judge: HostedJudge) -> None:
        self.judge = judge

    @abstractmethod
    def line(self, custom_id: str, prompt: Prompt) -> bytes:
        """One request, as JSON."""

    @abstractmethod
    async def create(self, lines: list[bytes], token: str) -> str:
        """Submit a batch, in one attempt, and give its id."""

    @abstractmethod
    async def recent(self) -> list[Submitted]:
        """The account's latest batches."""

    @abstractmethod
    async def results(self, batch: str) -> Iterator[tuple[str, Reply | Failure]] | None:
        """Each `custom_id` with its result, in any order; None until the batch has ended."""

    async def _get(self, path: str, **query: Any) -> Any:
        return await self.judge.http("get", path, query=query)

    def _result(self, status: int, body: Any) -> Reply | Failure:
        if status != 200:
            fault = self.judge.fault(status, body, {})
            return fault if isinstance(fault, Failure) else Failure("error", str(fault))
        try:
            return self.judge.reply(body, Prompt("", ()), batch=True)
        except Failure as failure:
            return failure


class AnthropicBatches(BatchApi):
    max_requests = 100_000
    path = "/v1/messages/batches"

    def line(self, custom_id: str, prompt: Prompt) -> bytes:
        return json.dumps({"custom_id": custom_id, "params": self.judge.body(prompt)}).encode()

    async def create(self, lines: list[bytes], token: str) -> str:
        content = b'{"requests":[%b]}' % b",".join(lines)
        return (await self.judge.http("post", self.path, content=content)).json()["id"]

    async def recent(self) -> list[Submitted]:
        return [
            Submitted(
                batch["id"],
                datetime.fromisoformat(batch["created_at"]).timestamp(),
                sum(batch["request_counts"].values()),
            )
            for batch in (await self._get(self.path, limit=100)).json()["data"]
        ]

    async def results(self, batch: str) -> Iterator[tuple[str, Reply | Failure]] | None:
        if (await self._get(f"{self.path}/{batch}")).json()["processing_status"] != "ended":
            return None
        content = (await self._get(f"{self.path}/{batch}/results")).content
        return ((line["custom_id"], self._read(line["result"])) for line in _lines(content))

    def _read(self, result: dict[str, Any]) -> Reply | Failure:
        if result["type"] == "succeeded":
            return self._result(200, result.get("message"))
        if result["type"] == "errored":
            error = result.get("error") or {}
            return self._result(_STATUS.get(error.get("error", error).get("type"), 500), error)
        return Failure("error", f"Its batch ended before this request: {result['type']}.")


class OpenAIBatches(BatchApi):
    max_requests = 50_000
    endpoint = "/v1/chat/completions"

    def line(self, custom_id: str, prompt: Prompt) -> bytes:
        request = {"custom_id": custom_id, "method": "POST", "url": self.endpoint}
        return json.dumps({**request, "body": self.judge.body(prompt)}).encode()

    async def create(self, lines: list[bytes], token: str) -> str:
        file = ("judgekit.jsonl", b"\n".join(lines))
        upload = await self.judge.call(self.judge.client.files.create, file=file, purpose="batch")
        body = {
            "input_file_id": upload.id,
            "endpoint": self.endpoint,
            "completion_window": "24h",
            "metadata": {"judgekit": token},
        }
        return (await self.judge.http("post", "/batches", body=body)).json()["id"]

    async def recent(self) -> list[Submitted]:
        return [
            Submitted(b["id"], b["created_at"], 0, (b.get("metadata") or {}).get("judgekit", ""))
            for b in (await self._get("/batches", limit=100)).json()["data"]
        ]

    async def results(self, batch: str) -> Iterator[tuple[str, Reply | Failure]] | None:
        state = (await self._get(f"/batches/{batch}")).json()
        if state["status"] == "failed":
            cause = self.judge.redact((state.get("errors") or {}).get("data"))
            raise Failure("error", f"Its batch failed: {cause}")
        if state["status"] not in ("completed", "expired", "cancelled"):
            return None
        names = filter(None, (state.get("output_file_id"), state.get("error_file_id")))
        files = [await self._get(f"/files/{name}/content") for name in names]
        lines = (line for file in files for line in _lines(file.content))
        return ((line["custom_id"], self._read(line)) for line in lines)

    def _read(self, line: dict[str, Any]) -> Reply | Failure:
        if response := line.get("response"):
            return self._result(response["status_code"], response.get("body"))
        return Failure("error", f"Its batch gave no reply: {self.judge.redact(line.get('error'))}")


def _lines(content: bytes) -> Iterator[dict[str, Any]]:
    return map(json.loads, filter(bytes.strip, content.splitlines()))
