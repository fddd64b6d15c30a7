"""One door to rules of every kind: TOML, keyword tables, Python files and lists."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from boxwrench.errors import BoxwrenchError, blaming, warn
from boxwrench.io.files import PathLike
from boxwrench.io.tables import is_table
from boxwrench.rules.functions import FunctionRule, describe_failure, is_snorkel_function, rule
from boxwrench.rules.keyword_table import read_keyword_table
from boxwrench.rules.patterns import Pattern
from boxwrench.rules.ruleset import RowRule, Rule, RuleSet
from boxwrench.rules.sources import read_text
from boxwrench.rules.toml_file import Header, convert, parse_rule, read_toml_rules

RulesSource = PathLike | RuleSet | Iterable[Any]

_SETTINGS = ("classes", "default", "groups", "group_vote", "seed")


def load_rules(source: RulesSource) -> RuleSet:
    """Read rules from a file, a table or a list.

    Args:
        source: A `.toml` or `.py` file; a table of labels and keywords; or a list of functions,
            Snorkel labeling functions, and dicts with the keys of a TOML rule.
    """
    if isinstance(source, RuleSet):
        return source
    if is_table(source):
        return read_keyword_table(source)
    if not isinstance(source, str | os.PathLike):
        is_one = callable(source) or isinstance(source, dict) or not isinstance(source, Iterable)
        return RuleSet(_as_rules([source] if is_one else source))
    path = Path(source)
    if path.suffix.lower() == ".py":
        return _read_python_file(path)
    if path.suffix.lower() != ".toml":
        raise BoxwrenchError(
            f"{path} is not a rules file, which is .toml, .py, or a table of labels and keywords."
        )
    rules = read_toml_rules(path)
    if not rules.rules and rules.default is None and rules.declared_classes is None:
        raise BoxwrenchError(f"{path} has no rules yet. Each starts with the line [[rule]].")
    return rules


def _as_rules(items: Iterable[Any]) -> tuple[Rule, ...]:
    rules: list[Rule] = []
    for number, item in enumerate(items, 1):
        with blaming(f"rule {number}"):
            if isinstance(item, dict):
                rules.append(parse_rule(item, Path()))
            elif isinstance(item, Pattern | RowRule):
                rules.append(item)
            elif callable(item):
                is_lambda = getattr(item, "__name__", "") == "<lambda>"
                rules.append(rule(item, name=f"lambda {number}" if is_lambda else None))
            else:
                raise BoxwrenchError(f"{repr(item)[:80]} is neither a function nor a dict.")
    return tuple(rules)


def _read_python_file(path: Path) -> RuleSet:
    text = read_text(path)
    names = vars(_run(path, text))
    chosen = next((names[k] for k in ("rules", "lfs") if isinstance(names.get(k), list)), None)
    if chosen is None:
        values = [v for x in names.values() for v in (x if isinstance(x, list | tuple) else [x])]
        found = list(filter(_is_function_rule, values))
        wrapped = {id(value.function) for value in found if isinstance(value, FunctionRule)}
        chosen = list({id(value): value for value in found if id(value) not in wrapped}.values())
    _warn_of_redefinitions(path, text, names)
    with blaming(str(path)):
        if not chosen:
            raise BoxwrenchError("it has no rules. Put @boxwrench.rule above each function.")
        settings = {"classes": names["CLASSES"]} if "CLASSES" in names else {}
        settings |= {key: names[key] for key in _SETTINGS if key in names}
        settings["development"] = [{"rows": names.get("development", ())}]
        if isinstance(kind := names.get("kind"), str) and kind in ("multi_label", "tagging"):
            settings["kind"] = kind  # any other value may be the file's own variable
        constants = {name: value for name, value in names.items() if type(value) is int}
        return replace(convert(settings, Header).with_rules(_as_rules(chosen)), constants=constants)


def _is_function_rule(value: object) -> bool:
    return isinstance(value, FunctionRule) or is_snorkel_function(value)


def _warn_of_redefinitions(path: Path, text: str, names: dict[str, Any]) -> None:
    """A rule that was copied and not renamed replaces the one above it."""
    lines: dict[str, int] = {}
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef) and node.decorator_list:
            if node.name in lines and _is_function_rule(names.get(node.name)):
                warn(
                    f"{path}, line {node.lineno}: the rule {node.name!r} replaces the one on line "
                    f"{lines[node.name]}. To keep both, rename one."
                )
            lines[node.name] = node.lineno


def _run(path: Path, text: str) -> ModuleType:
    """Run the file as a module. No bytecode is reused."""
    module = ModuleType(f"boxwrench_rules_{path.stem}")
    module.__file__ = str(path)
    try:
        with _importing_beside(module, path.parent.resolve()), redirect_stdout(sys.stderr):
            exec(compile(text, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise BoxwrenchError(f"Cannot run {path}: {describe_failure(error, str(path))}") from error
    return module


@contextmanager
def _importing_beside(module: ModuleType, folder: Path) -> Iterator[None]:
    """Let a module import those in its folder, then forget them all.

    So the next load sees edits, two folders can each have a `helpers.py`, and cloudpickle sends
    their code to workers.
    """
    known = set(sys.modules)
    sys.modules[module.__name__] = module  # dataclasses look for their module there
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        del sys.modules[module.__name__]
        for name in set(sys.modules) - known:
            if getattr(sys.modules[name], "__file__", None) == str(folder / f"{name}.py"):
                del sys.modules[name]
