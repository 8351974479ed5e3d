"""One row in full: its verdicts with their reasons, and the texts that were judged."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from judgekit.arguments import get_column
from judgekit.cache import stored_rubric
from judgekit.cells import cell_text, plain, transcript
from judgekit.criteria.items import marked
from judgekit.display.charts import value_text
from judgekit.frames.layout import Labels, Verdicts
from judgekit.frames.ratings import Ratings
from judgekit.frames.spec import ROLES
from judgekit.run.trace import exchanges
from judgekit.scale import PAIR, UNIT
from judgekit.widgets import render

SHORT = 120  # characters; a longer cell is shown as a text, and not in the table of values
_ON_A_CARD = ("reason", "confidence", "status", "ab", "ba", "norm", "passed", "cost", "items")

NO_PROMPT = "No prompt is on record: none was sent, or this machine's cache lacks the rubric."
UNNAMED = (
    "An unnamed function's replies are not kept, so this prompt is built from the row as it is "
    'now. To keep them, name it: jk.Model("name", function=f).'
)
FAILED = "This row failed. A prompt with no reply is built from the row as it is now."
CHANGED = (
    "The row's text has changed since it was judged, or its reply is not in this machine's cache. "
    "To see the prompt for the present text, judge it again."
)
SOME_UNANSWERED = "Prompts with no stored reply are left out: a call failed, or a text has changed."


def notes_of(labels: Iterable[Labels]) -> dict[Hashable, str]:
    """The columns of people's notes, with the title that they have in a row."""
    return {column: "People's notes" for each in labels if (column := each.companion("note"))}


class Row:
    """A row as the inspector and the report show it. `verdicts` say which texts it has."""

    def __init__(self, verdicts: Verdicts, position: int) -> None:
        self.verdicts, self.position = verdicts, position
        self.df, self.spec = verdicts.layout.df, verdicts.spec_at(position)
        roles, names = verdicts.roles_at(position), list(self.df.columns)
        self.roles = {role: name for role, name in roles.items() if names.count(name) == 1}

    def cell(self, name: Hashable | None) -> Any:
        """One cell as JSON's types; None if there is no such column."""
        return None if name is None else plain(get_column(self.df, name).iloc[self.position])

    def line(self, data: Ratings | None) -> dict[str, Any]:
        """What tells the row from its neighbours in a list."""
        shown = [role for role in ("input", "output", "b") if role in self.roles]
        values = [self.cell(self.roles[role]) for role in shown]
        if not values:
            cells = self.df.iloc[self.position].tolist()
            values = sorted(cells, key=lambda value: not isinstance(value, str | list))
        return {
            "position": self.position,
            "index": self.index,
            "preview": list(map(_preview, values[:2], [*shown, "", ""])),
            "reviewed": False,
            **(self.standing(data) if data else {"badge": None, "label": None}),
        }

    def whole(self, family: Sequence[Ratings], noted: Mapping[Hashable, str]) -> dict[str, Any]:
        """All of it. `family` is the overall verdicts, and then their criteria or members."""
        cards = list(map(self.card, family))
        reasons = [each["reason"]["raw"] for each in cards[1:] if each["reason"]]
        # An overall reason mostly repeats its parts'. The cause of a failure is always kept.
        if reasons and cards[0]["reason"] and cards[0]["badge"]["tone"] != "none":
            repeats = any(reason in cards[0]["reason"]["raw"] for reason in reasons)
            cards[0]["reason"] = None if repeats else cards[0]["reason"]
        shown = {*self.roles.values(), *self.verdicts.layout.bookkeeping}
        for data, card in zip(family, cards, strict=True):
            shown |= {data.verdicts.column, *map(data.verdicts.companion, _ON_A_CARD)}
            shown |= set(data.humans) if len(data.humans) == 1 and card["label"] else set()
        return {
            "index": self.index,
            "cards": cards,
            "notes": self.notes(
                {name: title for name, title in noted.items() if name not in shown}
            ),
            "texts": self.texts(),
            "orders": self._orders(),
            "provenance": self._provenance() if family else "",
            "traceable": self.spec is not None,
            "others": self._others({*shown, *noted}),
        }

    @property
    def index(self) -> str:
        label = self.df.index[self.position]
        levels = label if isinstance(label, tuple) else [label]
        return render.excerpt(", ".join(map(str, levels)), 60)

    def card(self, data: Ratings) -> dict[str, Any]:
        """One verdict, with its reason and what people said."""
        verdicts, scale = data.verdicts, data.scales.judge
        reason = self.cell(verdicts.companion("reason"))
        ranged = scale.graded and self.spec and data.judged[self.position]
        return {
            **self.standing(data),
            "title": verdicts.part or str(verdicts.column),
            "question": self._question(verdicts),
            "out_of": f"{scale.high:g}" if ranged else None,
            "confidence": UNIT.read(self.cell(verdicts.companion("confidence"))),
            "reason": render.field("", reason) if reason else None,
        }

    def votes(self, humans: Iterable[Hashable]) -> list[str]:
        """Each of these people's labels; by default those of all raters, on each criterion."""
        layout = self.verdicts.layout
        found = [layout.labels(name) for name in humans]
        if not found and layout.labelled:
            every = map(layout.labels, layout.labelled[0].columns())
            found = [each for each in every if len(each.parts) > 1]
        cells = ((" · ".join(each.parts) or each.column, self.cell(each.column)) for each in found)
        words = {"true": "pass", "false": "fail"}
        texts = ((name, cell_text(cell)) for name, cell in cells)
        return [f"{name}: {words.get(text, text)}" for name, text in texts if text]

    def notes(self, titles: Mapping[Hashable, str]) -> list[dict[str, Any]]:
        """The cells of these columns that are not blank."""
        cells = ((title, self.cell(column)) for column, title in titles.items())
        return [render.field(title, cell) for title, cell in cells if render.excerpt(cell)]

    def texts(self) -> list[list[dict[str, Any]]]:
        """The judged texts in reading order. Those in one list stand side by side."""
        record = self.cell(self.verdicts.companion("items"))

        def field(role: str) -> dict[str, Any]:
            column = self.roles[role]
            title = f"{role.upper()} · {column}" if role in ("a", "b") else column
            found = {**render.field(title, self.cell(column), role), "role": role}
            text, items = marked(record, role, self.cell(column)) if record else ("", [])
            if items and len(text) <= render.MAX_SHOWN:
                found["html"] = render.with_items(text, items)
            return found

        further = [[role] for role in self.roles if role not in ROLES]  # from `needs`
        groups = [["input"], *further, ["a", "b"], ["output"], ["expected"], ["context"]]
        shown = [[field(role) for role in group if role in self.roles] for group in groups]
        return [group for group in shown if group]

    def exchanges(self) -> dict[str, Any]:
        """The prompts, built again from the cells. Only a stored reply shows that one was sent."""
        found = exchanges(self.verdicts, self.position)
        answered = [each for each in found if each.reply is not None]
        if not (found and self.spec):
            caveat = NO_PROMPT
        elif len(answered) == len(found) or (answered and self.spec.cascade):
            found, caveat = answered, ""
        elif "function:" in self.spec.model:
            caveat = UNNAMED
        elif self.verdicts.failed[self.position]:
            caveat = FAILED
        else:
            found, caveat = answered, SOME_UNANSWERED if answered else CHANGED
        shown = [[text and render.bounded(text) for text in each] for each in found]
        return {"caveat": caveat, "exchanges": shown}

    def standing(self, data: Ratings) -> dict[str, Any]:
        """The verdict, or the status in its place, against people's label."""
        at, scale = self.position, data.scale
        if data.judged[at]:
            tone = "plain" if not data.has_mark else "good" if data.passed[at] else "bad"
            badge = {"text": value_text(data.scales.judge, data.raw[at]), "tone": tone}
        else:
            status = data.verdicts.statuses[at].replace("_", " ")
            text = self.cell(data.verdicts.column) if status in ("", "ok") else status
            badge = {"text": render.excerpt(text, 20) or "–", "tone": "none"}
        sides = scale.sides(data.votes[[at]])[1]
        labels = [value_text(scale, v) for v in (scale.nearest(sides) if scale.binary else sides)]
        return {
            "badge": badge,
            "label": " / ".join(labels) or None,
            "disagrees": data.disagrees[at],
        }

    def _question(self, verdicts: Verdicts) -> str | None:
        """What was asked, if the column answers one known criterion."""
        rubric = self.spec and stored_rubric(self.spec.version)
        asked = [c for c in (rubric.criteria if rubric else ()) if verdicts.part in ("", c.name)]
        one = len(asked) == 1 and asked[0].description != asked[0].name
        return asked[0].description if one else None

    def _orders(self) -> list[dict[str, str]]:
        """A pair's verdict in each order."""
        found = []
        for order, first in (("ab", "A"), ("ba", "B")):
            if column := self.verdicts.companion(order):
                winner = PAIR.read(self.cell(column))
                text = "no verdict" if winner is None else value_text(PAIR, winner)
                found.append({"first": first, "text": text})
        return found

    def _provenance(self) -> str:
        """Who gave this row's verdict, by which rubric, and at what cost."""
        if (spec := self.spec) is None:
            return "judge unknown"
        decider, cost = (self.cell(self.verdicts.companion(w)) for w in ("decided_by", "cost"))
        facts = [
            spec.model,
            spec.samples > 1 and f"{spec.samples} samples",
            decider and f"decided by {decider}",
            " ".join(filter(None, ["rubric", spec.rubric, spec.version])),
            isinstance(cost, int | float) and cost and f"${Decimal(f'{cost:.2g}'):f}",
        ]
        return " · ".join(map(str, filter(None, facts)))

    def _others(self, shown: set[Any]) -> dict[str, list[Any]]:
        """The cells of all other columns: the short as names and values, the long as texts."""
        short, long = [], []
        for number, name in enumerate(self.df.columns):
            value = self.df.iloc[self.position, number]
            if name in shown or (text := cell_text(value)) is None:
                continue
            if len(text) > SHORT or "\n" in text:
                long.append(render.field(name, value))
            else:
                short.append([str(name), text])
        return {"short": short, "long": long}


def _preview(value: Any, role: str) -> str:
    """Of a conversation, the last reply; or the last request, if it is what was answered."""
    speaker = "user" if role == "input" else "assistant"
    said = [turn.text for turn in transcript(value) or () if turn.text and turn.speaker == speaker]
    return render.excerpt(said[-1] if said else value)
