"""Reading a TOML rules file."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from boxwrench.errors import BoxwrenchError, blaming, did_you_mean, listed
from boxwrench.io.stored import check_format
from boxwrench.rules.patterns import Conditions, Pattern, Vote, as_tuple
from boxwrench.rules.prompted import PromptRule
from boxwrench.rules.ruleset import GroupVote, Rule, RuleSet
from boxwrench.rules.sources import read_text, read_word_list
from boxwrench.task import KindName

FORMAT = 1

_SYNTAX_HINTS = {
    r"\\": "Write regexes and paths in single quotes.",
    "[“”„‘]": "Use straight quotes, not curly ones.",
    r"[^\S \t]": "Retype its spaces: one is not plain.",
}
_TYPE_HINTS = {
    "`str.*got `(int|float|bool|date)": "Put text in quotes.",
    "`(int|float|bool)`, got `str": "Leave out the quotes.",
}


class Draw(msgspec.Struct, forbid_unknown_fields=True):
    """A [[development]] table. Each draw appends one, so that nothing above it is rewritten."""

    rows: tuple[str, ...]


class Header(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a rules file holds beside its rules."""

    format: int = FORMAT
    kind: KindName | None = None
    classes: tuple[str, ...] | None = None
    default: Vote | None = None
    group_vote: GroupVote = "spread"
    seed: int = 0
    development: tuple[Draw, ...] = ()
    groups: dict[str, tuple[str, ...]] = {}

    def with_rules(self, rules: Iterable[Rule]) -> RuleSet:
        fingerprints = dict.fromkeys(row for draw in self.development for row in draw.rows)
        return RuleSet(
            tuple(rules),
            declared_classes=self.classes,
            default=self.default,
            groups=self.groups,
            group_vote=self.group_vote,
            seed=self.seed,
            development=tuple(fingerprints),
            kind=self.kind,
        )


def read_toml_rules(path: Path) -> RuleSet:
    text = read_text(path)
    with blaming(str(path)):
        return parse_rules(text, path.parent)


def parse_rules(text: str, folder: Path | None = None) -> RuleSet:
    """The rules in this TOML. Word lists are read from `folder`, and refused without one."""
    content = parse_toml(text)
    check_format(content.get("format"), FORMAT)
    check_keys(content, [*_keys(Header), "rule"], _keys(Pattern), "belongs under a [[rule]] line")
    tables = content.pop("rule", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise BoxwrenchError("each rule must start with the line [[rule]], in double brackets.")
    if "development" in content and not re.search(r"\[\[\s*development\s*]]", text):
        raise BoxwrenchError("move `development` to the end, as `rows` under [[development]].")
    header = convert(content, Header)
    starts = [n for n, line in enumerate(text.split("\n"), 1) if re.match(r"\s*\[\[rule]]", line)]
    rules = []
    for index, table in enumerate(tables):
        name = repr(table["name"]) if "name" in table else index + 1
        line = f" (line {starts[index]})" if len(starts) == len(tables) else ""
        with blaming(f"rule {name}{line}"):
            rules.append(parse_rule(table, folder))
    return header.with_rules(rules)


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise BoxwrenchError("its brackets are nested too deeply.") from error
    except ValueError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1].strip()[:200] if number else ""
        hint = _hints(_SYNTAX_HINTS, line)
        raise BoxwrenchError(
            f"this is not valid TOML: {error}.{hint}\n  {line}".rstrip()
        ) from error


def parse_rule(table: dict[str, Any], folder: Path | None = None) -> Rule:
    """One rule from the keys of its table."""
    if "prompt" in table:
        check_keys(table, _keys(PromptRule))
        return convert(table, PromptRule)
    known = [*_keys(Pattern), "dictionary", "prompt"]
    check_keys(table, known, _keys(Header), "belongs at the top, above the first [[rule]]")
    parts = []
    for part in (table, *as_tuple(table.get("and", ()))):
        if not isinstance(part, dict):
            raise BoxwrenchError('`and` takes tables, such as { column = "to", equals = "hr" }.')
        if part is not table:
            check_keys(part, [*_keys(Conditions), "dictionary"])
        parts += _with_dictionary_inlined(part, folder)
    return convert(parts[0] | {"and": parts[1:]}, Pattern)


def _with_dictionary_inlined(table: dict[str, Any], folder: Path | None) -> list[dict[str, Any]]:
    if "dictionary" not in table:
        return [table]
    rest = dict(table)
    files = as_tuple(rest.pop("dictionary"))
    if folder is None or not all(isinstance(name, str) for name in files):
        raise BoxwrenchError("`dictionary` takes the path of a word list, from the rules file.")
    words = [word for name in files for word in read_word_list(folder / name.replace("\\", "/"))]
    if "words" not in rest:
        return [rest | {"words": words}]
    scope = {key: rest[key] for key in ("column", "case_sensitive") if key in rest}
    return [rest, scope | {"words": words}]


def _keys(kind: type[msgspec.Struct]) -> tuple[str, ...]:
    return kind.__struct_encode_fields__


def check_keys(
    table: dict[str, Any], known: Iterable[str], misplaced: Iterable[str] = (), advice: str = ""
) -> None:
    for key in table:
        if key in known:
            continue
        if key in misplaced:
            raise BoxwrenchError(f"`{key}` {advice}.")
        hint = did_you_mean(key, known) or f" The keys are {listed(known, most=30)}."
        raise BoxwrenchError(f"unknown key {key!r}.{hint}")


def convert(table: dict[str, Any], kind: type[msgspec.Struct]) -> Any:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, BoxwrenchError):
            raise error.__cause__ from None
        cause = str(error).replace("Object missing required field", "it has no")
        cause = cause.replace(" - at `$.", " in `").replace(" | null", "")
        hint = _hints(_TYPE_HINTS, cause)
        raise BoxwrenchError(f"{cause[0].lower()}{cause[1:]}.{hint}") from error


def _hints(by_regex: dict[str, str], text: str) -> str:
    return "".join(f" {hint}" for regex, hint in by_regex.items() if re.search(regex, text))
