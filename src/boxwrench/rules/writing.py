"""Rules as TOML that a person would want to read and edit."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

import msgspec

from boxwrench.errors import BoxwrenchError
from boxwrench.rules.patterns import Pattern
from boxwrench.rules.ruleset import Rule, RuleSet
from boxwrench.rules.toml_file import FORMAT, Header

WIDTH = 100
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def write_rules(
    rules: RuleSet, *, heading: str = "", notes: Mapping[str, str] | None = None
) -> str:
    """Self-contained TOML, word lists included, that loads as the same rules.

    `heading` is a comment at the top, and `notes` maps a rule's name to a comment above it.
    """
    header = Header(
        classes=rules.declared_classes,
        default=rules.default,
        group_vote=rules.group_vote,
        seed=rules.seed,
        development=rules.development,
    )
    settings = {"format": FORMAT, **msgspec.to_builtins(header)}
    blocks = [comment(heading), _entries(settings)]
    if rules.groups:
        blocks.append(f"[groups]\n{_entries(rules.groups)}")
    blocks += [comment((notes or {}).get(rule.name, "")) + _table(rule) for rule in rules.rules]
    return "\n".join(block for block in blocks if block)


def comment(text: str) -> str:
    return "".join(f"# {_CONTROL.sub(' ', line)}".rstrip() + "\n" for line in text.splitlines())


def entry(key: str, value: object) -> str:
    """`key = value`, with a long list wrapped."""
    start = f"{_key(key)} = "
    if len(line := start + _value(value)) <= WIDTH or not isinstance(value, tuple | list):
        return f"{line}\n"
    lines = [""]
    for item in map(_value, value):
        if lines[-1] and len(lines[-1]) + len(item) > WIDTH - 6:
            lines.append("")
        lines[-1] += f" {item},"
    return f"{start}[\n" + textwrap.indent("\n".join(lines), "   ") + "\n]\n"


def _table(rule: Rule) -> str:
    if not isinstance(rule, msgspec.Struct):
        raise BoxwrenchError(f"Rule {rule.name!r} is Python code, which TOML cannot hold.")
    fields = msgspec.to_builtins(rule)
    if isinstance(rule, Pattern) and rule.name == rule.automatic_name():
        del fields["name"]
    first = {key: fields[key] for key in ("name", "label") if key in fields}
    return f"[[rule]]\n{_entries(first | fields)}"


def _entries(fields: Mapping[str, Any]) -> str:
    return "".join(entry(key, value) for key, value in fields.items())


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {_value(v)}" for k, v in value.items()) + " }"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    if "\\" in value and "'" not in value and not _CONTROL.search(value):
        return f"'{value}'"
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", escaped) + '"'
