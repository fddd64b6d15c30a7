"""Python does not check the keywords that a function takes as `**group: Unpack[Group]`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar, get_args

from boxwrench.errors import did_you_mean

P = ParamSpec("P")
R = TypeVar("R")


def checking_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """Refuse a keyword that is neither the function's own nor in its group, before any work."""
    *own, group = inspect.signature(function).parameters.values()
    known = [*(each.name for each in own), *get_args(group.annotation)[0].__annotations__]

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
