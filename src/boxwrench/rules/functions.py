"""Rules that are Python functions, Snorkel's labeling functions among them."""

import signal
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from inspect import isgenerator
from types import SimpleNamespace
from typing import Any, overload

import msgspec
import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.cache import Store, digest
from boxwrench.rules.patterns import Vote
from boxwrench.rules.purity import describe
from boxwrench.rules.ruleset import rows_place
from boxwrench.rules.text import has_content
from boxwrench.task import Rows
from boxwrench.votes import ABSTAIN

CPU_SECONDS_A_ROW = 60.0
SECONDS_WORTH_CACHING = 0.05

_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$"


class Row(SimpleNamespace):
    """What a function receives: `row.text`, and every column as `row.name` or `row["name"]`."""

    def __getitem__(self, column: str) -> Any:
        return vars(self)[column]

    def __setitem__(self, column: str, value: Any) -> None:
        vars(self)[column] = value

    def __contains__(self, column: str) -> bool:
        return column in vars(self)

    def get(self, column: str, default: Any = None) -> Any:
        return vars(self).get(column, default)


@dataclass(frozen=True, eq=False)
class FunctionRule:
    """A function from a row to a vote. It can still be called as it was."""

    name: str
    function: Callable[..., Any]
    cache: bool | None = None
    labels: Sequence[Vote] = ()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def vote(self, rows: Rows, classes: Sequence[str]) -> dict[Vote, list[int]]:
        key = self._cache_key(rows)
        if key and (stored := Store("votes", "functions").get([key])):
            return dict(msgspec.json.decode(stored[key]))
        started = time.perf_counter()
        votes: dict[Vote, list[int]] = defaultdict(list)
        for index, result in self.results(rows):
            if isinstance(result, bool) or not isinstance(result, str | int | np.integer):
                raise BoxwrenchError(
                    f"Rule {self.name!r} returned {repr(result)[:80]} on "
                    f"{rows_place(rows, [index])}. A rule returns the name or index of a class, "
                    "or None to abstain."
                    + ' For spans, set kind = "tagging" in its file.'
                    * isinstance(result, list)
                )
            if isinstance(result, str):
                votes[str.__str__(result)].append(index)
            elif result != ABSTAIN:
                votes[int(result)].append(index)
        slow = time.perf_counter() - started > SECONDS_WORTH_CACHING
        # A function that changed its own state has a new key, and must run each time to do so.
        if key and slow and (self.cache or key == self._cache_key(rows)):
            Store("votes", "functions").put({key: msgspec.json.encode(list(votes.items()))})
        return dict(votes)

    def results(self, rows: Rows) -> list[tuple[int, Any]]:
        """The rows for which the function returns anything but None. Empty texts are skipped."""
        wanted = has_content(rows.frame["text"])
        records = _with_numbers(rows.frame).filter(wanted).iter_rows(named=True)
        results, index = [], 0
        try:
            with redirect_stdout(sys.stderr), _watchdog(lambda: index):
                for index, record in zip(wanted.arg_true(), records, strict=True):
                    if (result := self.function(Row(**record))) is not None:
                        results.append((index, list(result) if isgenerator(result) else result))
        except (Exception, SystemExit, _Stuck) as error:
            code = getattr(getattr(self.function, "_f", self.function), "__code__", None)
            missing = isinstance(error, KeyError) or "'Row' object" in str(error)
            raise BoxwrenchError(
                f"Rule {self.name!r} failed on {rows_place(rows, [index])}: "
                f"{describe_failure(error, code.co_filename if code else '')}"
                + (f" Rules can read {listed(rows.frame.columns, 30)}." if missing else "")
            ) from error
        return results

    def _cache_key(self, rows: Rows) -> str | None:
        if self.cache is False or pl.Object in rows.frame.dtypes or not len(rows):
            return None
        if (code := describe(self.function, trusted=bool(self.cache))) is None:
            return None
        content = rows.frame.hash_rows().to_numpy()
        return digest(1, code, content, str(rows.frame.schema), pl.__version__, sys.version)


@overload
def rule(
    function: Callable[..., Any], *, name: str | None = None, cache: bool | None = None
) -> FunctionRule: ...


@overload
def rule(
    *, name: str | None = None, cache: bool | None = None
) -> Callable[[Callable[..., Any]], FunctionRule]: ...


def rule(
    function: Callable[..., Any] | None = None,
    *,
    name: str | None = None,
    cache: bool | None = None,
) -> Any:
    """Make a rule of a function that takes a row and returns a class, or None to abstain.

    Use it as `@rule` or `@rule(name=...)`. A slow function's votes are cached if it can be shown
    to depend on nothing but its code and the row. `cache=True` vouches for a function that calls
    a library or a model, and `cache=False` always runs it.
    """
    if function is None:
        return lambda function: rule(function, name=name, cache=cache)
    if not callable(function):
        raise BoxwrenchError(
            f"{function!r} is not a function. To name a rule, write @rule(name=...)."
        )
    own_name = getattr(function, "name", None) or getattr(function, "__name__", None)
    return FunctionRule(name or own_name or type(function).__name__, function, cache)


def is_snorkel_function(value: object) -> bool:
    return any(kind.__name__ == "LabelingFunction" for kind in type(value).__mro__)


def describe_failure(error: BaseException, filename: str) -> str:
    """An exception in users' code, with the last line of their file that it passed."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == filename]
    kind = "" if isinstance(error, _Stuck) else f"{type(error).__name__}: "
    return f"{kind}{str(error)[:500]}" + (f" ({filename}, line {lines[-1]})." if lines else ".")


def _with_numbers(frame: pl.DataFrame) -> pl.DataFrame:
    """Functions expect a CSV's numeric columns as numbers, as pandas would give them."""
    return frame.with_columns(
        column.cast(pl.Float64 if column.str.contains(".", literal=True).any() else pl.Int64)
        for column in frame.drop("text", "entity1", "entity2", strict=False)
        if column.dtype == pl.String and column.count() and column.str.contains(_NUMBER).all()
    )


class _Stuck(BaseException):
    """Not an Exception, so that a rule's own `except` does not swallow it."""


@contextmanager
def _watchdog(current_row: Callable[[], int]) -> Iterator[None]:
    """Interrupt a function that spins on one row. Only Unix's main thread has the timer."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return
    seen = [current_row()]

    def check(*_: object) -> None:
        if seen[0] == current_row():
            raise _Stuck(f"it was stopped after {CPU_SECONDS_A_ROW:g} s of work on this one row")
        seen[0] = current_row()

    before = signal.signal(signal.SIGVTALRM, check)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS_A_ROW, CPU_SECONDS_A_ROW)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
