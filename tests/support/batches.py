"""The test server's files and batches, for both providers."""

import json
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.support import rules


@dataclass
class Batch:
    id: str
    api: str  # "chat" or "messages"
    lines: list  # (custom_id, body)
    extra: dict = field(default_factory=dict)  # OpenAI's input_file_id, metadata, errors...
    created: float = field(default_factory=time.time)
    state: str = "in_progress"  # then "completed", "expired", "cancelled" or "failed"
    polls: int = 0
    results: list = field(default_factory=list)  # (custom_id, status or None if not run, body)


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


class Batches:
    """The handlers for `/v1/files`, `/v1/batches` and `/v1/messages/batches`."""

    def __init__(self, server):
        self.server = server

    async def handle(self, request, anthropic):
        server = self.server
        path = request.path.removeprefix("/v1/").removeprefix("messages/")
        match [request.method, *path.split("/")]:
            case ["POST", "files"]:
                form = await request.post()
                rules.require(form.get("purpose") == "batch", "Invalid purpose.")
                rules.require(form["file"].filename.endswith(".jsonl"), "Must be a .jsonl file.")
                with form["file"].file as upload:
                    data = upload.read()
                rules.require(len(data) <= (server.batch_bytes or 200e6), "File too large.", 413)
                name = self._store(data)
                about = {"filename": form["file"].filename, "purpose": "batch", "created_at": 0}
                return {
                    "id": name,
                    "object": "file",
                    "bytes": len(data),
                    "status": "processed",
                } | about
            case ["GET", "files", name, "content"]:
                return self._file(name)
            case ["DELETE", "files", name]:
                self._file(name)
                server.files[name] = None
                return {"id": name, "object": "file", "deleted": True}
            case ["POST", "batches"]:
                data = await request.read()
                batch = self._anthropic(data) if anthropic else self._openai(json.loads(data))
                server.batches.append(batch)
                return self._view(batch)
            case ["GET", "batches"]:
                mine = [b for b in server.batches if (b.api == "messages") == anthropic]
                return {
                    "object": "list",
                    "data": list(map(self._view, mine[::-1])),
                    "has_more": False,
                }
            case ["GET", "batches", name]:
                batch = self._find(name)
                batch.polls += 1
                if server.batch_polls is not None and batch.polls > server.batch_polls:
                    self.finish(batch)
                return self._view(batch)
            case ["POST", "batches", name, "cancel"]:
                self.finish(self._find(name), "cancelled", 0)
                return self._view(self._find(name))
            case ["GET", "batches", name, "results"] if anthropic:
                batch = self._find(name)
                rules.require(batch.state != "in_progress", "The batch has not ended.")
                return jsonl(
                    {"custom_id": key, "result": self._result(batch, status, body)}
                    for key, status, body in batch.results
                )
        raise rules.Rejected(f"No route {request.method} {request.path}.", 404)

    def _store(self, data):
        name = f"file-{len(self.server.files)}"
        self.server.files[name] = data
        return name

    def _file(self, name):
        rules.require(self.server.files.get(name) is not None, f"No such file: {name}", 404)
        return self.server.files[name]

    def _find(self, name):
        found = [batch for batch in self.server.batches if batch.id == name]
        rules.require(found, f"No batch found with id {name!r}.", 404)
        return found[0]

    def _check(self, lines, limit):
        limit = self.server.batch_requests or limit
        rules.require(1 <= len(lines) <= limit, f"A batch holds between 1 and {limit} requests.")
        rules.require(len(dict(lines)) == len(lines), "Each custom_id must be unique.")

    def _anthropic(self, data):
        rules.require(len(data) <= (self.server.batch_bytes or 256e6), "Request too large.", 413)
        body = json.loads(data)
        rules.fields(body, "requests")
        for line in body["requests"]:
            rules.fields(line, "custom_id params")
            valid = re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", line["custom_id"])
            rules.require(valid, "custom_id: should match ^[a-zA-Z0-9_-]{1,64}$")
        lines = [(line["custom_id"], line["params"]) for line in body["requests"]]
        self._check(lines, 100_000)
        return Batch(f"msgbatch_{len(self.server.batches)}", "messages", lines)

    def _openai(self, body):
        rules.fields(
            body, "input_file_id endpoint completion_window", "metadata output_expires_after"
        )
        rules.require(body["endpoint"] == "/v1/chat/completions", "Unsupported endpoint.")
        rules.require(body["completion_window"] == "24h", "completion_window must be '24h'.")
        data = self._file(body["input_file_id"])
        batch = Batch(f"batch_{len(self.server.batches)}", "chat", [], body)
        try:  # a bad file is accepted, and fails its batch
            for line in map(json.loads, data.splitlines()):
                rules.fields(line, "custom_id method url body")
                rules.require(
                    (line["method"], line["url"]) == ("POST", body["endpoint"]), "Bad url."
                )
                batch.lines.append((line["custom_id"], line["body"]))
            self._check(batch.lines, 50_000)
            models = {params.get("model") for _, params in batch.lines}
            rules.require(len(models) == 1, "A batch must use a single model.")
            rules.model(models.pop(), rules.OPENAI_MODELS | set(self.server.models))
        except (rules.Rejected, ValueError) as fault:
            self._fail(batch, getattr(fault, "message", "A line is not valid JSON."))
        running = (b for b in [*self.server.batches, batch] if b.state == "in_progress")
        queued = [b for b in running if b.api == "chat"]
        tokens = sum(len(str(body["messages"])) // 4 for b in queued for _, body in b.lines)
        if tokens > (limit := self.server.batch_tokens or tokens):
            message = f"Enqueued token limit reached. Limit: {limit:,} enqueued tokens."
            self._fail(batch, message, "token_limit_exceeded")
        return batch

    def _fail(self, batch, message, code="invalid_request"):
        batch.extra["errors"] = {"data": [{"code": code, "message": message}]}
        batch.state = "failed"

    def finish(self, batch, state="completed", done=None):
        if batch.state != "in_progress":
            return
        if state == "failed":
            self._fail(batch, "Scripted failure.")
            return
        for i, (key, body) in enumerate(batch.lines):
            if done is not None and i >= done:
                batch.results.append((key, None, None))
                continue
            request = self.server.record(batch.api, body, {}, batch.id)
            reply = self.server.decide(request)
            if not reply.drop:
                batch.results.append((key, reply.status, self.server.render(request, reply)))
        batch.results.reverse()
        if batch.api == "chat":
            for name, good in (("output_file_id", True), ("error_file_id", False)):
                rows = [self._line(state, *r) for r in batch.results if (r[1] == 200) == good]
                batch.extra[name] = self._store(jsonl(rows)) if rows else None
        batch.state = state

    def _line(self, state, key, status, body):
        response = status and {"status_code": status, "request_id": "req_test", "body": body}
        unrun = None if status else {"code": f"batch_{state}", "message": f"The batch is {state}."}
        return {"id": f"batch_req_{key}", "custom_id": key, "response": response, "error": unrun}

    def _result(self, batch, status, body):
        if status is None:
            return {"type": "canceled" if batch.state == "cancelled" else "expired"}
        if status == 200:
            return {"type": "succeeded", "message": body}
        return {"type": "errored", "error": body}

    def _view(self, batch):
        running = batch.state == "in_progress"
        kinds = [self._result(batch, status, None)["type"] for _, status, _ in batch.results]
        if batch.api == "chat":
            good = kinds.count("succeeded")
            counts = {"total": len(batch.lines), "completed": good, "failed": len(kinds) - good}
            view = {"id": batch.id, "object": "batch", "created_at": int(batch.created)}
            return view | batch.extra | {"status": batch.state, "request_counts": counts}
        counts = {
            kind: kinds.count(kind) for kind in ("succeeded", "errored", "canceled", "expired")
        }
        results = f"{self.server.url}/v1/messages/batches/{batch.id}/results"
        return {
            "id": batch.id,
            "type": "message_batch",
            "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
            "expires_at": datetime.fromtimestamp(batch.created + 86_400, UTC).isoformat(),
            "processing_status": "in_progress" if running else "ended",
            "request_counts": counts | {"processing": len(batch.lines) * running},
            "results_url": None if running else results,
        }
