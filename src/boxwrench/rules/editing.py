"""Changing one rule in a TOML file. Every other line stays as it is, and so does every comment."""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from boxwrench.errors import BoxwrenchError, blaming
from boxwrench.io.files import PathLike, atomic_file
from boxwrench.rules.patterns import Pattern
from boxwrench.rules.sources import read_text
from boxwrench.rules.toml_file import parse_rule, parse_rules, parse_toml
from boxwrench.rules.writing import entry
from boxwrench.task import class_key

Table = Mapping[str, Any]

_HEADER = re.compile(r"^(?=[ \t]*\[)", re.MULTILINE)
_PART_OF_RULE = re.compile(r"\s*\[+\s*rule\s*\.")
_COMMENT_OR_BLANK = re.compile(r"\s*(#|$)")


def as_pattern(table: Table) -> Pattern:
    """The rule with these keys. One that would read a file or ask a chat model is refused."""
    if "prompt" in table or not isinstance(rule := parse_rule(dict(table)), Pattern):
        raise BoxwrenchError("Only a rule that matches patterns can be written here.")
    return rule


class RulesFile:
    """A TOML rules file that a person may be editing too.

    A rule is a dict with the keys of its table. Each change starts from what is on disk now, and
    names the rule as it was last read, so it fails where it would overwrite another's change.
    If the file lists its classes, one of `classes` joins that list when a rule first names it.
    """

    def __init__(self, path: PathLike, classes: Collection[str] = ()) -> None:
        self.path, self._classes = Path(path), classes
        if self.path.suffix.lower() != ".toml":
            raise BoxwrenchError(f"Only TOML rules can be edited, and {self.path.name} is not.")

    def tables(self) -> dict[str, Table]:
        """Each rule as the file has it, by its name."""
        text = self._read()
        with blaming(self.path.name):
            names = parse_rules(text, self.path.parent).names
        return dict(zip(names, parse_toml(text).get("rule", []), strict=True))

    def add(self, rule: Table) -> None:
        """Put the rule after the last one."""
        as_pattern(rule)
        lines = "[[rule]]\n" + "".join(entry(*pair) for pair in rule.items())

        def change(blocks: list[str]) -> None:
            rules = [_rule_in(block) for block in blocks]
            if rule in rules:
                raise BoxwrenchError(f"{self.path.name} has this rule already.")
            last = max((i for i, found in enumerate(rules) if found), default=len(blocks) - 1)
            # Comments at the end of a block speak of the next one, if there is one.
            body, after = _split(blocks[last]) if last < len(blocks) - 1 else (blocks[last], "")
            gap = "\n" if body and not body.endswith("\n\n") else ""
            blocks[last] = body + gap + lines + after
            blocks[0] = self._declaring(blocks[0], rule)

        self._edit(change)

    def replace(self, old: Table, new: Table) -> None:
        """Rewrite those keys of `old` that differ in `new`."""
        as_pattern(new)

        def change(blocks: list[str]) -> None:
            place = self._find(old, blocks)
            body, after = _split(blocks[place])
            blocks[place] = _rewritten(body, old, new) + after
            blocks[0] = self._declaring(blocks[0], new)

        self._edit(change)

    def remove(self, old: Table) -> None:
        """Take out the rule's own lines. The comments around it stay."""

        def change(blocks: list[str]) -> None:
            place = self._find(old, blocks)
            after = _split(blocks[place])[1]
            blocks[place] = after.lstrip("\n") if blocks[place - 1].endswith("\n\n") else after

        self._edit(change)

    def _read(self) -> str:
        return read_text(self.path, keep_line_ends=True) if self.path.exists() else ""

    def _declaring(self, header: str, rule: Table) -> str:
        document: Any = tomlkit.parse(header)
        name, declared = rule.get("label", rule.get("against")), document.get("classes")
        is_known = isinstance(name, str) and name in self._classes and isinstance(declared, list)
        if is_known and class_key(str(name)) not in (class_key(str(each)) for each in declared):
            declared.append(name)
        return tomlkit.dumps(document)

    def _find(self, old: Table, blocks: list[str]) -> int:
        for place, block in enumerate(blocks):
            if _rule_in(block) == old:
                return place
        raise BoxwrenchError(
            f"This rule was changed or removed in {self.path.name} meanwhile, so nothing was "
            "written. Start from the rule as it is now."
        )

    def _edit(self, change: Callable[[list[str]], None]) -> None:
        before = self._read()
        text = before.replace("\r\n", "\n")
        with blaming(self.path.name):
            parse_toml(text)
        blocks = _blocks(text if text.endswith("\n") or not text else text + "\n")
        change(blocks)
        text = "".join(blocks)
        with blaming(self.path.name):
            parse_rules(text, self.path.parent)
        with atomic_file(self.path) as new:
            new.write_bytes(text.replace("\n", "\r\n" if "\r\n" in before else "\n").encode())
            if self._read() != before:
                raise BoxwrenchError(f"{self.path.name} was saved by another program. Try again.")


def _blocks(text: str) -> list[str]:
    """The text, cut before each table. tomlkit would move tables of one name together."""
    first, *pieces = _HEADER.split(text)
    blocks = [first]
    for piece in pieces:
        # After a block that is not whole, a bracket is within a list or a string.
        if _PART_OF_RULE.match(piece) or _parsed(blocks[-1]) is None:
            blocks[-1] += piece
        else:
            blocks.append(piece)
    return blocks


def _parsed(block: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(block)
    except tomllib.TOMLDecodeError:
        return None


def _rule_in(block: str) -> Table | None:
    rules = (_parsed(block) or {}).get("rule")
    return rules[0] if rules and block.lstrip().startswith("[[") else None


def _split(block: str) -> tuple[str, str]:
    """A table, and the comments and blank lines that follow it."""
    lines = block.splitlines(keepends=True)
    content = _parsed(block)
    while lines and _COMMENT_OR_BLANK.match(lines[-1]) and _parsed("".join(lines[:-1])) == content:
        lines.pop()
    body = "".join(lines)
    return body, block[len(body) :]


def _rewritten(body: str, old: Table, new: Table) -> str:
    document: Any = tomlkit.parse(body)
    table = document["rule"][0]
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(old.get(key), list) and isinstance(value, list) and key != "and":
            _update_list(table[key], value)
        elif old.get(key) != value:
            table[key] = tomlkit.value(entry(key, value).split(" = ", 1)[1].rstrip())
    return tomlkit.dumps(document)


def _update_list(items: Any, wanted: list[Any]) -> None:
    """Item by item, as those that stay may have comments."""
    for place in reversed(range(len(items))):
        if items[place] not in wanted:
            del items[place]
    for place, item in enumerate(wanted):
        if place >= len(items) or items[place] != item:
            items.insert(place, item)
    while len(items) > len(wanted):
        del items[-1]
