"""Rules that are Python functions, Snorkel's labeling functions among them."""

import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from inspect import isgenerator
from types import SimpleNamespace
from typing import Any, overload

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.io.tables.cells import is_missing
from boxwrench.rules.patterns import Against, Vote
from boxwrench.rules.ruleset import rows_place
from boxwrench.task import Rows
from boxwrench.text import has_content
from boxwrench.votes import ABSTAIN

_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$"
_LISTS = (list, tuple, set, frozenset)
_ON_LISTS = ' For several classes, add --multi-label. For spans, set kind = "tagging" in its file.'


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
    labels: Sequence[Vote] = ()
    takes_lists: bool = False  # whether it may return several votes

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def vote(self, rows: Rows, classes: Sequence[str]) -> dict[Vote | Against, list[int]]:
        votes: dict[Vote | Against, list[int]] = defaultdict(list)
        for index, result in self._single_results(rows):
            if isinstance(result, bool) or not isinstance(result, str | int | np.integer | Against):
                hint = _ON_LISTS if isinstance(result, _LISTS) else ""
                raise BoxwrenchError(
                    f"Rule {self.name!r} returned {repr(result)[:80]} on "
                    f"{rows_place(rows, [index])}. A rule returns the name or index of a class, "
                    f"or None to abstain.{hint}"
                )
            if isinstance(result, str):
                votes[str.__str__(result)].append(index)
            elif isinstance(result, Against):
                votes[result].append(index)
            elif result != ABSTAIN:
                votes[int(result)].append(index)
        return dict(votes)

    def _single_results(self, rows: Rows) -> Iterator[tuple[int, Any]]:
        for index, result in self.results(rows):
            if self.takes_lists and isinstance(result, _LISTS):
                # A set's order changes from one process to the next, and new classes follow it.
                yield from ((index, one) for one in sorted(result, key=str) if one is not None)
            else:
                yield index, result

    def results(self, rows: Rows) -> list[tuple[int, Any]]:
        """The rows for which the function returns anything but None. Empty texts are skipped."""
        wanted = has_content(rows.frame["text"])
        records = _with_numbers(rows.frame).filter(wanted).iter_rows(named=True)
        results, index = [], 0
        try:
            with redirect_stdout(sys.stderr):
                for index, record in zip(wanted.arg_true(), records, strict=True):
                    if (result := self.function(Row(**record))) is not None:
                        results.append((index, list(result) if isgenerator(result) else result))
        except (Exception, SystemExit) as error:
            code = getattr(getattr(self.function, "_f", self.function), "__code__", None)
            missing = isinstance(error, KeyError) or "'Row' object" in str(error)
            raise BoxwrenchError(
                f"Rule {self.name!r} failed on {rows_place(rows, [index])}: "
                f"{describe_failure(error, code.co_filename if code else '')}"
                + (f" Rules can read {listed(rows.frame.columns, 30)}." if missing else "")
            ) from error
        return results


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

    Use it as `@rule` or `@rule(name=...)`.

    Args:
        function: It may also return `Against("x")`, to vote that the row is not `x`.
        name: The rule's name in reports. By default the function's.
        cache: Has no effect, and True gets a warning. The function runs every time, as nothing can
            show that what it reads is unchanged.
    """
    if function is None:
        return lambda function: rule(function, name=name, cache=cache)
    if not callable(function):
        raise BoxwrenchError(
            f"{function!r} is not a function. To name a rule, write @rule(name=...)."
        )
    own_name = getattr(function, "name", None) or getattr(function, "__name__", None)
    made = FunctionRule(name or own_name or type(function).__name__, function)
    if cache:
        warn(f"Rule {made.name!r} runs every time. Cache its slow call, as with joblib.Memory.")
    return made


def is_snorkel_function(value: object) -> bool:
    return any(kind.__name__ == "LabelingFunction" for kind in type(value).__mro__)


def describe_failure(error: BaseException, filename: str) -> str:
    """An exception in users' code, with the last line of their file that it passed."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == filename]
    place = f" ({filename}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {str(error)[:500]}{place}."


def _with_numbers(frame: pl.DataFrame) -> pl.DataFrame:
    """Functions expect a CSV's numeric columns as numbers, as pandas would give them."""
    fields = frame.drop("text", "entity1", "entity2", strict=False)
    given = (column.set(is_missing(column), None) for column in fields if column.dtype == pl.String)
    return frame.with_columns(
        column.cast(pl.Float64 if column.str.contains(".", literal=True).any() else pl.Int64)
        for column in given
        if column.count() and column.str.contains(_NUMBER).all()
    )
