"""Rules as TOML that a person would want to read and edit."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import write_file
from boxwrench.rules.loading import load_rules
from boxwrench.rules.patterns import Pattern
from boxwrench.rules.ruleset import Rule, RuleSet
from boxwrench.rules.sources import read_text
from boxwrench.rules.toml_file import FORMAT, Header, read_toml_rules

WIDTH = 100
_DEVELOPMENT_NOTE = (
    "Rows that were read to write these rules. They stay out of validation and test."
)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def write_rules(
    rules: RuleSet, *, heading: str = "", notes: Mapping[str, str] | None = None
) -> str:
    """Self-contained TOML, word lists included, that loads as the same rules.

    `heading` is a comment at the top, and `notes` maps a rule's name to a comment above it.
    """
    header = Header(
        kind=rules.kind,
        classes=rules.declared_classes,
        default=rules.default,
        group_vote=rules.group_vote,
        seed=rules.seed,
    )
    settings = {"format": FORMAT, **msgspec.to_builtins(header)}
    blocks = [comment(heading), _entries(settings)]
    if rules.groups:
        blocks.append(f"[groups]\n{_entries(rules.groups)}")
    blocks += [comment((notes or {}).get(rule.name, "")) + _table(rule) for rule in rules.rules]
    if rules.development:
        blocks.append(_development_table(rules.development))
    return "\n".join(block for block in blocks if block)


def _development_table(fingerprints: Sequence[str]) -> str:
    return f"{comment(_DEVELOPMENT_NOTE)}[[development]]\n{entry('rows', fingerprints)}"


def recording_rules(path: Path) -> RuleSet:
    """A file that can record development rows. It may have no rules yet, or be new."""
    if path.suffix.lower() == ".toml":
        return read_toml_rules(path) if path.exists() else RuleSet(())
    if path.suffix.lower() == ".py":
        return load_rules(path)
    raise BoxwrenchError(
        f"{path} has no place to record development rows; only .toml and .py rules do. "
        "`boxwrench init TABLE --rules FILE` turns a keyword table into TOML."
    )


def record_rows(path: Path, fingerprints: Sequence[str]) -> None:
    """Add development rows at the end of a rules file. All that it holds stays as it is."""
    known = set(recording_rules(path).development)
    if not (new := [mark for mark in fingerprints if mark not in known]):
        return
    text = read_text(path, keep_line_ends=True) if path.exists() else ""
    addition = _development_table(new)
    if path.suffix.lower() == ".py":
        listing = entry("development", new).replace("=", "+=" if known else "=", 1)
        addition = comment(_DEVELOPMENT_NOTE) + listing
    if text:
        addition = ("\n" if text.endswith("\n") else "\n\n") + addition
    text += addition.replace("\n", "\r\n" if "\r\n" in text else "\n")
    write_file(path, text)


def comment(text: str) -> str:
    return "".join(f"# {_CONTROL.sub(' ', line)}".rstrip() + "\n" for line in text.splitlines())


def entry(key: str, value: object) -> str:
    """`key = value`. A long list is wrapped here, as tomlkit's `add_line` takes quadratic time."""
    if len(line := _pair(key, value)) <= WIDTH or not isinstance(value, tuple | list):
        return f"{line}\n"
    lines = [""]
    for item in map(_value, value):
        if lines[-1] and len(lines[-1]) + len(item) > WIDTH - 6:
            lines.append("")
        lines[-1] += f" {item},"
    return f"{_key(key)} = [\n" + "".join(f"   {line}\n" for line in lines) + "]\n"


def _table(rule: Rule) -> str:
    if not isinstance(rule, msgspec.Struct):
        raise BoxwrenchError(f"Rule {rule.name!r} is Python code, which TOML cannot hold.")
    fields = msgspec.to_builtins(rule)
    if isinstance(rule, Pattern) and rule.name == rule.automatic_name():
        del fields["name"]
    first = {key: fields[key] for key in ("name", "label", "against") if key in fields}
    return f"[[rule]]\n{_entries(first | fields)}"


def _entries(fields: Mapping[str, Any]) -> str:
    return "".join(entry(key, value) for key, value in fields.items())


def _value(value: Any) -> str:
    import tomlkit  # here, as most commands only read rules

    if isinstance(value, dict):
        return "{ " + ", ".join(_pair(key, each) for key, each in value.items()) + " }"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_value, value))}]"
    # In single quotes, a regex needs no doubled backslashes.
    if isinstance(value, str) and "\\" in value and "'" not in value and not _CONTROL.search(value):
        return tomlkit.string(value, literal=True).as_string()
    return _visible(tomlkit.item(value).as_string())


def _pair(key: str, value: object) -> str:
    return f"{_key(key)} = {_value(value)}"


def _key(key: str) -> str:
    import tomlkit

    return _visible(tomlkit.key(key).as_string())


def _visible(toml: str) -> str:
    """TOML allows direction overrides in a string, but an editor would obey them."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", toml)
