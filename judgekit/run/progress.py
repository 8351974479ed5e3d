"""A run's progress: counted on the loop, drawn by the caller's thread."""

from __future__ import annotations

import html
import shutil
import sys
import time
from typing import Any

from judgekit.wording import dollars


class Progress:
    def __init__(self, title: str, *, shown: bool) -> None:
        self.title, self._shown = title, shown
        self.total = self.done = self.failed = 0.0  # rows; a row of several calls counts in parts
        self.waiting = ""  # what holds the run up
        self._cost: float | None = 0.0
        self._calls = 0
        self._first: tuple[float, float] | None = None  # the time and `done` at the first reply
        self._view: Any = None  # in a notebook
        self._line, self._due = "", 0.0  # in a terminal: what was drawn last, and when to again

    def spent(self, cost: float | None) -> None:
        self._calls += 1
        self._first = self._first or (time.monotonic(), self.done)
        self._cost = None if cost is None or self._cost is None else self._cost + cost

    def _status(self) -> str:
        parts = [f"{int(self.done + 1e-6):,} of {round(self.total):,} rows"]
        if self.failed:
            parts.append(f"{max(1, round(self.failed)):,} failed")
        if self._calls:
            parts.append("cost unknown" if self._cost is None else dollars(self._cost))
        if self.waiting:
            parts.append(self.waiting)
        elif self._first and self._first[1] < self.done < self.total - 1e-6:
            pace = (time.monotonic() - self._first[0]) / (self.done - self._first[1])
            minutes, seconds = divmod(round(pace * (self.total - self.done)), 60)
            parts.append(f"{minutes}:{seconds:02d} left")
        return " · ".join(parts)

    def draw(self) -> None:
        if not (self._shown and self.total):
            return
        shell = sys.modules.get("IPython") and sys.modules["IPython"].get_ipython()
        if hasattr(shell, "kernel"):
            self._draw_in_notebook()
        else:
            self._draw_in_terminal()

    def _draw_in_notebook(self) -> None:
        # An ordinary output, unlike a widget, still shows in a saved notebook.
        from IPython.display import display

        bundle = {
            "text/plain": f"{self.title}: {self._status()}",
            "text/html": (
                '<div class="tex2jax_ignore mathjax_ignore" style="font-size:12px">'
                f'<progress value="{self.done:.1f}" max="{self.total:.1f}" '
                'style="width:12em;vertical-align:middle;margin-right:.8em"></progress>'
                f'{self._status()}<code style="background:none;opacity:.7;margin-left:.8em">'
                f"{html.escape(self.title)}</code></div>"
            ),
        }
        if self._view is None:
            self._view = display(bundle, raw=True, display_id=True)
        else:
            self._view.update(bundle, raw=True)

    def _draw_in_terminal(self) -> None:
        # Not a live tqdm bar: Ctrl-C while one is drawn leaves its lock held, for every thread.
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + (0.1 if sys.stderr.isatty() else 10)  # a log needs few lines
        bar = "█" * round(15 * min(1, self.done / self.total))
        self._line = f"{self.title} |{bar:15}| {self._status()}".ljust(len(self._line))
        # A line that wraps cannot be drawn over, so a narrow terminal shows its end.
        width = shutil.get_terminal_size().columns - 1 if sys.stderr.isatty() else len(self._line)
        print(f"\r{self._line[-width:]}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        self._due = 0
        self.draw()
        if self._line:
            print(file=sys.stderr)
