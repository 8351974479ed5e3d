"""A model proposes modes and assigns notes to them, and the code checks what it says."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from judgekit.criteria.criterion import Criterion
from judgekit.criteria.prompts import object_schema
from judgekit.criteria.question import Prompt, Unreadable
from judgekit.errors import JudgeError
from judgekit.judges.base import Failure
from judgekit.judges.embedded.local import LocalJudge
from judgekit.run.api import score_job
from judgekit.scale import fold
from judgekit.workflows.writing import (
    DATA_ONLY,
    TEXTS,
    Writer,
    clipped,
    lines_in,
    tagged,
    that_fit,
)

OTHER = "other"
MAX_PROPOSED_FROM = 200  # notes in one prompt
BATCHES = (20, 4)  # notes in a call that assigns them; then for those that got no answer
LONGEST_NOTE, LONGEST_QUOTE = 1000, 200  # characters

_GROUP = """\
Each note below says what was wrong with one answer of an AI system. Group the notes into at most \
{most} failure modes: distinct kinds of mistake that recur, and that a developer could fix. Name \
the mistake, not the topic. Make no mode for praise, and none for "other".

"""
_PROPOSE = """\
Give each mode a name of two to four words; a definition of one sentence, which a judge who sees \
only an answer and its input could apply; and one or two short quotations, copied exactly from \
the notes.

{data_only}

Reply with one JSON object: \
{{"modes": [{{"name": <text>, "definition": <text>, "quotes": [<text>, ...]}}, ...]}}"""
_PROPOSE_BRIEFLY = """\
Give each mode a name of two to four words, and a definition of one short sentence with no example.

{data_only}

Reply with one JSON object: {{"modes": [{{"name": <text>, "definition": <text>}}, ...]}}"""
_WHICH = "The response is a reviewer's note on a mistake. Which kind of mistake does it describe?"
_ASSIGN = """\
Each note says what was wrong with one answer of an AI system. For every note, list the failure \
modes that it describes: usually one, sometimes several, and none if no mode fits.

{modes}

{data_only}

Reply with one JSON object, with an entry for every note: \
{{"notes": [{{"id": <its number>, "modes": [<name>, ...]}}, ...]}}"""


class Mode(NamedTuple):
    name: str
    definition: str
    quotes: list[str]  # each stands word for word in a note of this mode


@dataclass
class Grouping:
    writer: Writer
    modes: list[Mode] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the card
    cause: str = ""  # of the last failure

    @property
    def _is_embedded(self) -> bool:
        """That model writes slowly, so it quotes nothing, and assigns a note by scoring it."""
        return isinstance(self.writer.judge, LocalJudge)

    def run(
        self, texts: list[str], of_failures: set[str], kept_back: set[str], most: int
    ) -> dict[str, set[str]]:
        """The modes of each text. One that the model did not answer for has no entry.

        Only those `of_failures` get a second proposal if they fit no mode.
        """
        found: dict[str, set[str]] = {}
        left = texts
        for again in (False, True):
            shown = [text for text in left if text not in kept_back]
            if len(shown) < 1 + again or len(self.modes) == most:
                break
            if not (proposed := self._propose(shown, most - len(self.modes))):
                break
            self.modes += proposed
            found |= self._score(left) if self._is_embedded else self._assign(left)
            left = [text for text in texts if found.get(text) == set() and text in of_failures]
            filled = set().union(*found.values())
            self.modes = [mode for mode in self.modes if mode.name in filled]
            if self._is_embedded:  # asked for more modes, it spends minutes copying these
                break
        if not self.modes:
            name = self.writer.judge.name
            raise JudgeError(f"{name} found no failure mode. {self.cause}".strip())
        self.modes = [_with_true_quotes(mode, found) for mode in self.modes]
        return found

    def _propose(self, texts: list[str], most: int) -> list[Mode]:
        def read(reply: dict[str, Any]) -> list[Mode]:
            modes = {mode.name: mode for mode in map(_mode, _entries(reply, "modes")) if mode}
            if not modes and reply.get("modes") != []:
                raise Unreadable('The reply holds no "modes", each with a name and a definition.')
            taken = {OTHER, *(mode.name for mode in self.modes)}
            return [mode for name, mode in modes.items() if name not in taken][:most]

        notes = (tagged("note", clipped(text, LONGEST_NOTE)) for text in texts)
        parts = that_fit(notes, self.writer.room, MAX_PROPOSED_FROM)
        if self.modes:
            parts += [
                "\nThese notes fit none of the modes so far. Give only new ones.",
                self._listed(),
            ]
        text = {"type": "string"}
        mode = object_schema(name=text, definition=text, quotes=TEXTS)
        schema = object_schema(modes={"type": "array", "items": mode})
        task = _GROUP + (_PROPOSE_BRIEFLY if self._is_embedded else _PROPOSE)
        system = task.format(most=most, data_only=DATA_ONLY)
        prompt = Prompt(system, ("\n".join(parts),), json.dumps(schema))
        (reply,) = self.writer.ask("Proposing failure modes", [prompt], read, size=min(most, 10))
        if isinstance(reply, Failure):
            self.cause = str(reply)
            self.notes.append(f"The proposal for the notes in {OTHER!r} failed: {reply}")
            return []
        return reply

    def _listed(self) -> str:
        return "\n".join(tagged("mode", f"{m.name}: {m.definition}") for m in self.modes)

    def _score(self, texts: list[str]) -> dict[str, set[str]]:
        """Each note's likeliest mode. They go by number, as names that begin alike cost a pass."""
        options = [*(f"{m.name}: {m.definition}" for m in self.modes), f"{OTHER}: None of these."]
        which = Criterion(_WHICH, categories={str(i): text for i, text in enumerate(options, 1)})
        notes = pd.DataFrame({"output": [clipped(text, LONGEST_NOTE) for text in texts]}, texts)
        model, settings = self.writer.judge.name, self.writer.settings
        job = score_job(notes, which, input=False, model=model, settings=settings)
        scored, failures = job.judge()
        self.cause = failures.first or self.cause
        names = {str(i): {mode.name} for i, mode in enumerate(self.modes, 1)}
        return {text: names.get(number, set()) for text, number in scored.score.dropna().items()}

    def _assign(self, texts: list[str]) -> dict[str, set[str]]:
        names = [mode.name for mode in self.modes]
        system = _ASSIGN.format(modes=self._listed(), data_only=DATA_ONLY)
        listed = {"type": "array", "items": {"type": "string", "enum": names}}
        entry = object_schema(id={"type": "integer"}, modes=listed)
        schema = json.dumps(object_schema(notes={"type": "array", "items": entry}))

        def prompt(batch: list[str]) -> Prompt:
            numbered = enumerate(batch, 1)
            notes = (tagged("note", clipped(t, LONGEST_NOTE), f'id="{i}"') for i, t in numbered)
            return Prompt(system, ("\n".join(notes),), schema)

        found: dict[str, set[str]] = {}
        for size in BATCHES:
            left = [text for text in texts if text not in found]
            batches = [left[i : i + size] for i in range(0, len(left), size)]
            prompts, read = list(map(prompt, batches)), partial(_assigned, names=names)
            replies = self.writer.ask("Assigning the notes", prompts, read, size=2)
            for batch, reply in zip(batches, replies, strict=True):
                for number, text in enumerate(batch, 1):
                    if isinstance(reply, Failure):
                        self.cause = str(reply)
                    elif number in reply:
                        found[text] = reply[number]
                    else:
                        self.cause = "The reply skipped it."
            if len(found) == len(texts) or (not found and len(batches) > 2):
                break  # all is done, or the fault is not in any one note
        return found


def _entries(reply: dict[str, Any], key: str) -> list[dict[str, Any]]:
    entries = reply.get(key)
    return [e for e in entries if isinstance(e, dict)] if isinstance(entries, list) else []


def _name(text: str) -> str:
    """A name that can end a column's, and that no column of reasons or the like can have."""
    name = "_".join(re.findall(r"[^\W_]+", fold(text))[:5])[:40].rstrip("_")
    return re.sub(r"_(reason|confidence|items)$", r"_\1_error", name)


def _mode(entry: dict[str, Any]) -> Mode | None:
    name, definition = ("".join(lines_in([entry.get(key)])) for key in ("name", "definition"))
    mode = Mode(_name(name), clipped(definition, LONGEST_NOTE), lines_in(entry.get("quotes")))
    return mode if mode.name and mode.definition else None


def _assigned(reply: dict[str, Any], names: list[str]) -> dict[int, set[str]]:
    """The modes by each note's number. An entry with a name that is no mode's is no answer."""
    found: dict[int, set[str]] = {}
    for entry in _entries(reply, "notes"):
        number, modes = str(entry.get("id")), entry.get("modes")
        if number.isdecimal() and len(number) < 4 and isinstance(modes, list):
            own = {_name(str(mode)) for mode in modes} - {OTHER}
            if own <= set(names):
                found[int(number)] = found.get(int(number), set()) | own
    if not found:
        raise Unreadable('The reply holds no "notes", each with its "id" and "modes" of the list.')
    return found


def _with_true_quotes(mode: Mode, found: dict[str, set[str]]) -> Mode:
    """The mode with the quotations that stand in its notes, or else with its commonest note."""
    own = [text for text, names in found.items() if mode.name in names]
    quotes = [quote for quote in mode.quotes if any(quote in text for text in own)] or own[:1]
    return mode._replace(quotes=[quote[:LONGEST_QUOTE] for quote in quotes[:3]])
