"""What a user is told when something is wrong."""

import difflib
import importlib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType

from boxwrench.context import setting


class BoxwrenchError(ValueError):
    """A mistake that the user can mend. The message names the file, row or rule."""


class BoxwrenchWarning(UserWarning):
    """Something that weakens a result without stopping it."""


_collected: ContextVar[list[BoxwrenchWarning] | None] = ContextVar("collected", default=None)


def warn(message: str, category: type[BoxwrenchWarning] = BoxwrenchWarning) -> None:
    if (collected := _collected.get()) is None:
        warnings.warn(message, category, stacklevel=3)
    else:
        collected.append(category(message))


@contextmanager
def collecting_warnings() -> Iterator[list[BoxwrenchWarning]]:
    """Keep this thread's warnings as values. A warning filter would act on the whole process."""
    collected: list[BoxwrenchWarning] = []
    with setting(_collected, collected):
        yield collected


@contextmanager
def ignoring(category: type[BoxwrenchWarning]) -> Iterator[None]:
    """Drop this thread's warnings of one category, and pass the others on."""
    with collecting_warnings() as raised:
        yield
    for warning in raised:
        if not isinstance(warning, category):
            warn(str(warning), type(warning))


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Put the file or rule in front of the message of a mistake that is found inside."""
    try:
        yield
    except BoxwrenchError as error:
        raise BoxwrenchError(f"{place}: {error}") from error.__cause__


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no known word is close."""
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, quoted and cut off after the first few."""
    quoted = [repr(name) for name in names]
    most += len(quoted) == most + 1  # "and 1 more" would take as much room as the name
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BoxwrenchError(
            f"This needs {module}, from the [{extra}] extra. "
            f'In the boxwrench checkout, run: pip install ".[{extra}]"'
        ) from error
