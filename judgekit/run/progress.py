"""A run's progress: counted on the loop, drawn by the caller's thread."""

from __future__ import annotations

import html
import sys
import time
from typing import Any


class Progress:
    def __init__(self, title: str, *, shown: bool) -> None:
        self.title, self._shown = title, shown
        self.total = self.done = self.failed = 0.0  # rows; a row of several calls counts in parts
        self._cost: float | None = 0.0
        self._calls = 0
        self._first: tuple[float, float] | None = None  # the time and `done` at the first reply
        self._view: Any = None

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
        if self._first and self._first[1] < self.done < self.total - 1e-6:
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
        from tqdm import tqdm

        if self._view is None:
            interval = 0.1 if sys.stderr.isatty() else 10  # a log needs few lines
            form = "{desc} |{bar:15}|{postfix}"
            self._view = tqdm(desc=self.title, total=1, bar_format=form, mininterval=interval)
        self._view.set_postfix_str(self._status(), refresh=False)
        self._view.update(min(1, self.done / self.total) - self._view.n)

    def close(self) -> None:
        self.draw()
        if hasattr(self._view, "close"):
            self._view.close()


def dollars(amount: float) -> str:
    """Never rounds a real cost down to nothing."""
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
