"""A researcher's own code: finding it by name, making it, and reporting its errors."""

import ast
import copy
import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boxwrench.errors import BoxwrenchError, did_you_mean, listed

_QUOTE_BRACKET_OR_COMMA = re.compile(r""""[^"]*"|'[^']*'|[(),]""")
_NOT_THEIR_FRAMES = (str(Path(__file__).parent), "<frozen ", inspect.getfile(importlib))


@dataclass(frozen=True)
class PlugIn:
    """A class or a function that makes the model, or an object to copy; and its settings."""

    name: str
    source: Any
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, choice: Any) -> "PlugIn":
        """From `package.module:Class(setting=1)`, a class or an object."""
        if isinstance(choice, PlugIn):
            return choice
        if choice is None:
            raise BoxwrenchError("None is no model or recipe. Leave it out, for the default.")
        if not isinstance(choice, str):
            return cls(name_of(choice), choice, {})
        reference, settings = split_settings(choice)
        return cls(choice.strip(), _import(reference), settings)

    def make(self, offered: Mapping[str, Any], settings: Mapping[str, Any] = {}) -> Any:
        """A new model, which knows nothing of any other. It gets the `offered` that it names."""
        settings = {**self.settings, **settings}
        is_maker = inspect.isclass(self.source) or inspect.isfunction(self.source)
        check_setting_names(self.source if is_maker else type(self.source), settings)
        with running(f"Cannot make a {self.name}"):
            if is_maker:
                named = {key: offered[key] for key in setting_names(self.source) if key in offered}
                return self.source(**named | settings)
            made = copy.deepcopy(self.source)
            vars(made).update(settings)
            return made


def is_plug_in(choice: Any) -> bool:
    return not isinstance(choice, str) or ":" in choice


def is_own(thing: Any) -> bool:
    """Whether this class or function was written outside boxwrench."""
    return thing.__module__.partition(".")[0] != "boxwrench"


def name_of(choice: Any) -> str:
    if isinstance(choice, str):
        return choice.strip()
    if inspect.isclass(choice) or inspect.isfunction(choice):
        return choice.__name__
    is_plain = type(choice).__repr__ is object.__repr__
    return type(choice).__name__ if is_plain else " ".join(repr(choice).split())


def by_name(given: Any, what: str) -> dict[str, Any]:
    """One choice, a list or mapping of them, or names joined by commas."""
    if isinstance(given, Mapping):
        named = dict(given)
    else:
        choices = _split_names(given) if isinstance(given, str) else given
        choices = choices if isinstance(choices, list | tuple) else [choices]
        named = {name_of(choice): choice for choice in choices}
        if len(named) < len(choices):
            raise BoxwrenchError(f"Two {what}s have the same name, so one would be lost.")
    if not named:
        raise BoxwrenchError(f"A study needs at least one {what}.")
    return named


def _split_names(text: str) -> list[str]:
    names, start, depth = [], 0, 0
    for found in _QUOTE_BRACKET_OR_COMMA.finditer(text):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if found[0] == "," and not depth:
            names.append(text[start : found.start()])
            start = found.end()
    return [*names, text[start:]]


def split_settings(text: str) -> tuple[str, dict[str, Any]]:
    """`name(a=1, b="x")` as the name and its settings. They are read as data, and never run."""
    name, bracket, rest = text.strip().partition("(")
    try:
        call = ast.parse(f"f({rest if bracket else ')'}", mode="eval").body
        if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
            raise ValueError
        return name.strip(), {str(k.arg): ast.literal_eval(k.value) for k in call.keywords}
    except (SyntaxError, ValueError, TypeError):
        raise BoxwrenchError(
            f"Cannot read the settings of {text!r}. Name each, and put text in quotes, as in "
            "(steps=10, loss='hinge')."
        ) from None


def _import(reference: str) -> Any:
    """What `package.module:Class` names, installed or under the current folder."""
    module_name, _, class_name = reference.rpartition(":")
    parts = module_name.split(".")
    if not all(part.isidentifier() for part in [*parts, class_name]) or parts[1:] == ["py"]:
        raise BoxwrenchError(
            f"{reference!r} must be written package.module:Class. "
            "For a class in my_model.py in the current folder, that is my_model:Class."
        )
    # Last, so that no file here shadows a library. It stays, for the module's own later imports.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    importlib.invalidate_caches()
    with running(f"Cannot import {reference!r}"):
        module = importlib.import_module(module_name)
        found = getattr(module, class_name, None)
    if not (inspect.isclass(found) or inspect.isfunction(found)):
        hint = did_you_mean(class_name, dir(module))
        raise BoxwrenchError(f"{module.__file__} has no class {class_name!r}.{hint}")
    return found


@contextmanager
def running(failure: str) -> Iterator[None]:
    """Report an error with the frames of the researcher's code, as text that a worker can send."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(_NOT_THEIR_FRAMES)]
        if isinstance(error, BoxwrenchError) and not theirs:
            raise
        stack = "".join(traceback.format_list(theirs))
        message = f"{failure}: {type(error).__name__}: {error}\n{stack}"
        raise BoxwrenchError(message.rstrip()) from error


def require_methods(model: Any, name: str, *methods: str) -> None:
    for method in methods:
        if not callable(getattr(model, method, None)):
            raise BoxwrenchError(f"{name} has no method {method}.")


def setting_names(maker: Any) -> list[str]:
    return [
        parameter.name
        for parameter in inspect.signature(maker).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def check_setting_names(maker: Any, settings: Mapping[str, Any]) -> None:
    if not settings or inspect.getfullargspec(maker).varkw:
        return
    known = setting_names(maker)
    for name in settings:
        if name not in known:
            raise BoxwrenchError(
                f"{maker.__name__} has no setting {name!r}.{did_you_mean(name, known)} "
                f"It has {listed(known, most=20) or 'none'}."
            )
