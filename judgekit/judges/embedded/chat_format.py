"""A conversation as a chat model's tokens, by the model's own template."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from judgekit.errors import JudgeError

TODAY = date(2025, 7, 1)  # templates print the date, and the real one would change verdicts daily
_SLOT = re.compile("\ue000(\\d+)\ue001")
_TRAINING_TAG = re.compile(r"\{%-?\s*(?:end)?generation\s*-?%\}")  # known only to transformers


class ChatFormat:
    """Only the template can give a control token, such as the end of a turn.

    It is rendered with slots in place of the messages, so their text cannot steer it. They are
    then tokenised by a tokenizer that knows no control token.
    """

    def __init__(self, folder: Path) -> None:
        tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        added = tokenizer["added_tokens"]
        self._controls = {token["content"]: token["id"] for token in added}
        self.end_ids = [token["id"] for token in added if token["special"]]
        plain: dict[str, Any] = {"added_tokens": [], "truncation": None, "padding": None}
        self._tokenizer = Tokenizer.from_str(json.dumps(tokenizer | plain))
        longest_first = sorted(self._controls, key=len, reverse=True)
        self._control = re.compile(f"({'|'.join(map(re.escape, longest_first))})")
        self.line_break = self.tokens("\n")[-1:]

        settings = json.loads((folder / "tokenizer_settings.json").read_bytes())
        own_file = folder / "chat_template.jinja"
        source = own_file.read_text("utf-8") if own_file.exists() else settings.get("chat_template")
        if not isinstance(source, str):
            raise JudgeError("The model has no chat template. Name its Instruct or Chat version.")
        names = {
            name: token["content"] if isinstance(token, dict) else token
            for name, token in settings.items()
            if name.endswith("_token") and token
        }
        names |= {"strftime_now": TODAY.strftime, "raise_exception": _refuse}
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        self._template = jinja.from_string(_TRAINING_TAG.sub("", source), globals=names)

    def encode(self, system: str, turns: Sequence[str]) -> tuple[str, ...]:
        """The user's and the model's turns alternate, and the model's is next."""
        texts = [system, *turns]
        roles = ["system", *(("user", "assistant")[i % 2] for i in range(len(turns)))]
        messages = [{"role": role, "content": f"\ue000{i}\ue001"} for i, role in enumerate(roles)]
        outline = self._template.render(
            messages=messages if system else messages[1:],
            add_generation_prompt=True,
            enable_thinking=False,
        )
        tokens: list[str] = []
        for part in self._control.split(outline):
            if part in self._controls:
                tokens.append(part)
            else:
                tokens += self.tokens(_SLOT.sub(lambda slot: texts[int(slot[1])], part))
        return tuple(tokens)

    def tokens(self, text: str) -> list[str]:
        return self._tokenizer.encode(text, add_special_tokens=False).tokens

    def id_of(self, token: str) -> int | None:
        return self._tokenizer.token_to_id(token)

    def decode(self, ids: Sequence[int]) -> str:
        return self._tokenizer.decode(ids)


def _refuse(message: str) -> NoReturn:
    raise JudgeError(f"The model's chat template refuses the prompt: {message}")
