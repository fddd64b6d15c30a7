"""Results to standard output; progress, warnings and errors to standard error."""

import io
import json
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from boxwrench import progress
from boxwrench.errors import BoxwrenchWarning

# Control characters and direction overrides, which a terminal would obey instead of showing.
_COMMANDS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _COMMANDS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "") -> None:
    print(printable(text))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """The first `text_columns` columns are aligned left, and the rest, the numbers, right."""
    lines = [[printable(" ".join(cell.split())) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            cell + pad if index < text_columns else pad + cell
            for index, (cell, pad) in enumerate(zip(line, pads, strict=True))
        ]
        print("  ".join(cells).rstrip())


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_share_cut(facts: Mapping[str, Any]) -> None:
    if share := facts.get("share_cut"):
        say(f"The encoder's limit of {facts['token_limit']} tokens cuts {share:.1%} of the texts.")


def print_error(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)


class _Bars:
    def __init__(self) -> None:
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    @contextmanager
    def step(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        if not self._bars.console.is_terminal:
            self.note(f"{description}...")
            yield lambda count: None
            return
        bar = self._bars.add_task(printable(description), total=total)
        self._bars.start()
        try:
            yield lambda count: self._bars.advance(bar, count)
        finally:
            self._bars.remove_task(bar)
            if not self._bars.tasks:
                self._bars.stop()

    def note(self, message: str) -> None:
        print(printable(message), file=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Show the library's progress, and each of its warnings once, as a plain line."""
    bars, shown = _Bars(), set()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, or an ASCII locale, cannot hold every script.
        sys.stdout.reconfigure(errors="backslashreplace")

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            bars.note(f"Warning: {message}")

    with warnings.catch_warnings(), progress.listening(bars):
        warnings.simplefilter("always", BoxwrenchWarning)
        warnings.showwarning = show
        yield
