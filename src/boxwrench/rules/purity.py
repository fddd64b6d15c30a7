"""A description of everything that a function's result depends on, where that can be known."""

import builtins
import dis
import functools
import re
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

_PURE_MODULES = {"re", "math", "string", "unicodedata", "collections", "itertools", "statistics"}
_PURE_BUILTINS = {
    *("abs", "all", "any", "bool", "chr", "dict", "divmod", "enumerate", "filter", "float"),
    *("frozenset", "int", "isinstance", "iter", "len", "list", "map", "max", "min", "next", "ord"),
    *("print", "range", "reversed", "round", "set", "sorted", "str", "sum", "tuple", "zip"),
}
_SNORKEL_WRAPPERS = {"LabelingFunction", "LambdaMapper", "LambdaPreprocessor"}
_IMPURE_OPERATIONS = {"IMPORT_NAME", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}


class _Opaque(Exception):
    """Something whose behaviour may change while its description does not."""


def describe(function: object, trusted: bool = False) -> Any:
    """JSON-ready data on the function's code and all the values and functions that it reaches.

    None if it can reach anything else, such as a file, the clock or another library. With
    `trusted`, such things are taken to be constant.
    """
    try:
        return _Describer(trusted).value(function)
    except (_Opaque, RecursionError, ValueError):
        return None


class _Describer:
    def __init__(self, trusted: bool) -> None:
        self._trusted = trusted
        self._functions: dict[FunctionType, int] = {}

    def value(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (str, bytes, int, float, bool):
            return ascii(value)
        if kind in (list, tuple):
            return [kind.__name__, *map(self.value, value)]
        if kind in (set, frozenset):
            return [kind.__name__, *sorted(map(self.value, value), key=str)]
        if kind is dict:
            return ["dict", *map(self.value, value.items())]
        if kind is re.Pattern:
            return ["regex", ascii(value.pattern), value.flags]
        if kind is re.RegexFlag:
            return ["flag", int(value)]
        if kind is functools.partial:
            return ["partial", self.value((value.func, value.args, value.keywords))]
        if kind is CodeType:
            parts = (value.co_code, value.co_exceptiontable, value.co_consts, value.co_names)
            counts = (value.co_argcount, value.co_kwonlyargcount, value.co_flags)
            return self.value((*parts, *counts, value.co_varnames, value.co_freevars))
        if kind.__module__.startswith("snorkel.") and kind.__name__ in _SNORKEL_WRAPPERS:
            return self.value([getattr(value, key, None) for key in ("_f", "_resources", "_pre")])
        if name := _pure_name(value):
            return ["pure", name]
        if kind is FunctionType:
            return self._function(value)
        return self._opaque(kind.__qualname__)

    def _opaque(self, name: str) -> list[str]:
        if not self._trusted:
            raise _Opaque
        return ["opaque", name]

    def _function(self, function: FunctionType) -> Any:
        if function in self._functions:
            return ["seen", self._functions[function]]
        self._functions[function] = len(self._functions)
        if self._trusted and "site-packages" in function.__code__.co_filename:
            return self.value(function.__code__)
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        own = (function.__code__, function.__defaults__, function.__kwdefaults__, vars(function))
        return [self.value((*own, cells)), *self._globals(function.__code__, function.__globals__)]

    def _globals(self, code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
        steps = list(dis.get_instructions(code))
        for index, step in enumerate(steps):
            if step.opname in _IMPURE_OPERATIONS:
                yield self._opaque(step.opname)
            elif isinstance(step.argval, CodeType):
                yield from self._globals(step.argval, namespace)
            elif step.opname == "LOAD_GLOBAL":
                found = namespace.get(step.argval, getattr(builtins, step.argval, None))
                for after in steps[index + 1 : index + 8]:
                    is_attribute = after.opname in ("LOAD_ATTR", "LOAD_METHOD")
                    if not (is_attribute and isinstance(found, ModuleType)):
                        break
                    found = getattr(found, after.argval, None)
                yield self.value(found)


def _pure_name(value: object) -> str | None:
    """The name of a standard function whose result follows from its arguments."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str)):
        return None
    if isinstance(getattr(value, "__self__", None), ModuleType | None) and (
        module in _PURE_MODULES
        or (module == "builtins" and name in _PURE_BUILTINS)
        or (module, name) == ("time", "sleep")
    ):
        return f"{module}.{name}"
    return None
