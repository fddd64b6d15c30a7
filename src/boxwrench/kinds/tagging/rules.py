"""The rules of any rules file, read as rules that mark spans."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import msgspec
import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, blaming
from boxwrench.kinds.tagging.io.spans import as_entities, in_range, parsed_spans
from boxwrench.kinds.tagging.matching import finders_for
from boxwrench.kinds.tagging.tags import (
    MAX_TYPES,
    Entities,
    tag_names,
    type_names,
    votes_of_entities,
)
from boxwrench.kinds.tagging.tokens import tokens_touched
from boxwrench.rules import Pattern, RuleSet
from boxwrench.rules.classes import ClassIndex, warn_of_new_classes
from boxwrench.rules.functions import FunctionRule
from boxwrench.rules.matching import Matcher
from boxwrench.rules.patterns import Against, Clause, Label
from boxwrench.rules.ruleset import rows_place
from boxwrench.task import Rows, Task, class_key
from boxwrench.votes import ABSTAIN, Ints, Votes

Spans = tuple[Ints, Ints]


@dataclass(frozen=True, eq=False)
class SpanRules(RuleSet):
    """Labels in the file are entity types. The classes that are passed and returned are tags."""

    @classmethod
    def of(cls, rules: RuleSet) -> "SpanRules":
        if rules.kind not in (None, "tagging"):
            raise BoxwrenchError(f'The rules say kind = "{rules.kind}", and this task is tagging.')
        if type(rules) not in (RuleSet, cls):
            raise BoxwrenchError("--transfer needs one class a row.")
        if rules.default is not None or rules.groups:
            raise BoxwrenchError(
                "Rules that mark spans have no `default` and no `groups`: unmarked tokens are O."
            )
        for rule in rules.rules:
            with blaming(f"Rule {rule.name!r}"):
                _check(rule)
        return cls.copy_of(rules)

    def apply(self, rows: Rows, classes: Sequence[str]) -> Votes:
        return self._mark(rows, self._class_index(type_names(classes)), may_add=False)

    def apply_open(self, rows: Rows, classes: Sequence[str]) -> tuple[Votes, tuple[str, ...]]:
        index = self._class_index(type_names(classes))
        votes = self._mark(rows, index, may_add=True)
        warn_of_new_classes(type_names(classes), index.names)
        return votes, tag_names(index.names)

    def apply_to(self, task: Task, *, fixed_classes: bool = False) -> Task:
        if fixed_classes and self.declared_classes is None:
            return replace(self, declared_classes=type_names(task.classes)).apply_to(task)
        return super().apply_to(task)

    def kept(self, classes: Sequence[str]) -> tuple[Pattern, ...]:
        """The patterns that read only the text, as a saved model does, with types by name."""
        index = self._class_index(type_names(classes))
        return tuple(
            msgspec.structs.replace(rule, label=index.names[_type(rule.choice, index, False)])
            for rule in self.rules
            if isinstance(rule, Pattern) and all(part.column == "text" for part in rule.also)
        )

    def _mark(self, rows: Rows, index: ClassIndex, may_add: bool) -> Votes:
        type_of = partial(_type, index=index, may_add=may_add)
        patterns = [rule for rule in self.rules if isinstance(rule, Pattern)]
        found = _find_clauses(rows, patterns)
        by_rule = {}
        for rule in self.rules:
            if isinstance(rule, FunctionRule):
                entities = _returned(rule, rows, type_of)
            elif isinstance(rule, Pattern):
                with blaming(f"Rule {rule.name!r}"):
                    label = type_of(rule.choice)
                starts, stops = _matched(rule, rows, found)
                entities = Entities(starts, stops, np.full(len(starts), label))
            by_rule[rule.name] = _without_overlaps(entities)
        return votes_of_entities(by_rule, int(rows.offsets[-1]))


def _own_clauses(rule: Pattern) -> list[Clause]:
    """Those outside `and`, which come first."""
    clauses = rule.clauses()
    later = sum(len(_document_test([conditions]).clauses()) - 1 for conditions in rule.also)
    return clauses[: len(clauses) - later]


def _document_test(conditions: Sequence[Any], name: str = "") -> Pattern:
    return Pattern(label="holds", name=name, regex=r"\S", also=tuple(conditions))


def _check(rule: object) -> None:
    if isinstance(rule, FunctionRule):
        return
    if not isinstance(rule, Pattern):
        raise BoxwrenchError("only keywords, regexes and Python functions can mark spans.")
    if rule.decides:
        raise BoxwrenchError("`decides` needs classes for whole rows. A tagger weighs every vote.")
    marking = [clause for clause in _own_clauses(rule) if not clause.negated]
    if (
        rule.column != "text"
        or rule.all is not None
        or len(marking) != 1
        or not (rule.words or rule.regex or rule.contains)
    ):
        raise BoxwrenchError(
            "a rule marks spans of the text with one of `words`, `dictionary`, `regex` and "
            "`contains`. Put conditions on the whole document in `and = [{ ... }]`."
        )


def _type(label: Label | Against, index: ClassIndex, may_add: bool) -> int:
    if isinstance(label, Against):
        raise BoxwrenchError("a span cannot vote `against`. Exclude text with `unless`.")
    if isinstance(label, tuple) and len(label) != 1:
        raise BoxwrenchError("a span has one entity type, not a list.")
    if isinstance(label, str) and class_key(label) == "o":
        raise BoxwrenchError("O is not an entity type. Exclude text with `unless`.")
    [number] = index.resolve(label, may_add)
    if number >= MAX_TYPES:
        raise BoxwrenchError(f"its spans make over {MAX_TYPES} entity types, the limit.")
    return number


def _find_clauses(rows: Rows, rules: Sequence[Pattern]) -> dict[Clause, Spans]:
    """Where each clause matches. All phrases share one pass over the text."""
    finders = cache(partial(finders_for, rows))
    found: dict[Clause, Spans] = {}
    phrased: dict[bool, list[Clause]] = defaultdict(list)
    for rule in rules:
        for clause in _own_clauses(rule):
            if clause.test == "word":
                phrased[rule.case_sensitive].append(clause)
                continue
            regexes = clause.values
            if clause.test == "substring":
                regexes = tuple(map(pl.escape_regex, regexes))
            with blaming(f"Rule {rule.name!r}"):
                each = [own.regex(r) for own in finders(rule.case_sensitive) for r in regexes]
            found[clause] = tuple(np.hstack(each))
    for case_sensitive, clauses in phrased.items():
        wanted = [phrase for clause in clauses for phrase in clause.values]
        starts, stops, phrases = np.hstack([own.words(wanted) for own in finders(case_sensitive)])
        order = np.argsort(phrases)
        edges = np.searchsorted(phrases[order], np.cumsum([len(c.values) for c in clauses]))
        for clause, own_hits in zip(clauses, np.split(order, edges[:-1]), strict=True):
            found[clause] = starts[own_hits], stops[own_hits]
    return found


def _matched(rule: Pattern, rows: Rows, found: dict[Clause, Spans]) -> Spans:
    marking, *exceptions = _own_clauses(rule)
    starts, stops = found[marking]
    kept = np.ones(len(starts), dtype=bool)
    for clause in exceptions:
        first, last = map(np.sort, found[clause])
        # None overlaps a span if all that start before its end also stop before its start.
        kept &= np.searchsorted(first, stops) == np.searchsorted(last, starts, side="right")
    if rule.also:
        holding, _ = Matcher([_document_test(rule.also, rule.name)]).fire(rows)
        kept &= np.isin(rows.owners(starts), holding)
    return starts[kept], stops[kept]


def _returned(rule: FunctionRule, rows: Rows, type_of: Callable[[Label], int]) -> Entities:
    documents, numbered = [], []
    lengths = rows.frame["text"].str.len_chars()
    for row, result in rule.results(rows):
        if isinstance(result, int) and result == ABSTAIN:
            continue
        with blaming(f"Rule {rule.name!r}, on {rows_place(rows, [row])}"):
            spans = in_range(parsed_spans(result), lengths[row], "characters")
            numbered += [(span.start, span.stop, type_of(span.type)) for span in spans]
        documents += [row] * len(spans)
    starts, stops, types = as_entities(numbered)
    first, last = tokens_touched(rows, np.array(documents, dtype=np.int64), starts, stops)
    return Entities(first, last, types).take(first < last)


def _without_overlaps(entities: Entities) -> Entities:
    """Of spans that overlap, the one that starts first stays, and of those the longest."""
    ordered = entities.take(np.lexsort((-entities.stops, entities.starts)))
    kept, free = [], 0
    for index, (start, stop) in enumerate(np.column_stack(ordered[:2]).tolist()):
        if start >= free:
            kept.append(index)
            free = stop
    return ordered.take(np.array(kept, dtype=int))
