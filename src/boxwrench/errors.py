"""What a user is told when something is wrong."""

import difflib
import importlib
import warnings
from collections.abc import Iterable
from types import ModuleType


class BoxwrenchError(ValueError):
    """A mistake that the user can mend. The message names the file, row or rule."""


class BoxwrenchWarning(UserWarning):
    """Something that weakens a result without stopping it."""


def warn(message: str) -> None:
    warnings.warn(message, BoxwrenchWarning, stacklevel=3)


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


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BoxwrenchError(
            f"This needs {module}, from the [{extra}] extra. "
            f'In the boxwrench checkout, run: pip install ".[{extra}]"'
        ) from error
