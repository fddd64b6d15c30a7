"""Python neither checks nor shows the keywords that travel as `**group: Unpack[Group]`."""

import inspect
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar, get_args

from boxwrench.errors import did_you_mean

P = ParamSpec("P")
R = TypeVar("R")


def checking_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """Refuse an unknown keyword before any work, and add the group's keywords to the docstring.

    The docstring ends with its `Args:`, and each keyword of the group is `Annotated` with a note.
    """
    *own, group = inspect.signature(function).parameters.values()
    grouped = get_args(group.annotation)[0].__annotations__
    known = [*(each.name for each in own), *grouped]
    notes = [
        textwrap.fill(f"    {name}: {get_args(hint)[1]}", 96, subsequent_indent=" " * 8)
        for name, hint in grouped.items()
    ]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", *notes])

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
        for name in keywords:
            if name not in known:
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {name!r}."
                    f"{did_you_mean(name, known)}"
                )
        return function(*arguments, **keywords)

    return checked
