"""Rules that a chat model proposes, as data, over rounds that each answer the last one's faults.

A round makes one request a class, which shows the classes, and that one's description and some of
its labelled rows. The reply is JSON, which is validated and never run. A rule is dropped if it
matches no row that the given rules miss, or is imprecise on the labelled rows. The next round shows
the dropped rules, the mistakes and the uncovered labelled rows.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from boxwrench import progress
from boxwrench.errors import BoxwrenchError, warn
from boxwrench.folds import ranks_within
from boxwrench.rules.analysis import analyze_votes
from boxwrench.rules.analysis.records import RuleStatistics
from boxwrench.rules.matching import Matcher
from boxwrench.rules.patterns import Pattern, as_tuple
from boxwrench.rules.ruleset import RuleSet
from boxwrench.rules.toml_file import convert
from boxwrench.services.chat import CapReachedError, ChatModel, as_data
from boxwrench.services.chat_classifier import describe_rows, row_records
from boxwrench.services.chat_endpoint import Prompt
from boxwrench.task import Split, class_key
from boxwrench.votes import Ints, Mask

_ROWS_SHOWN, _CHARACTERS_SHOWN = 12, 500
_REPLY_TOKENS, _REPLY_CHARACTERS, _RULES_A_REPLY = 600, 20_000, 50
# A proposal may use these keys alone, so it can name no file, column or model.
_KEYS = {"text": {"words", "contains", "all", "unless"}}
_KEYS["relation"] = _KEYS["text"] | {"between", "near"}

_INSTRUCTION = """\
You are a domain expert in classifying {domain} and in writing labeling functions.
The classes are {classes}.
{about_rows}
For the class that you are given, write up to ten keyword rules. Each should match many texts of \
that class, unseen ones too, and few of any other. You may be shown its examples, its rules so \
far, rules that were dropped, texts of other classes that its rules match by mistake, and its \
texts that no rule covers. Write only new rules.
Answer with one JSON object on each line, and nothing else. All keys of a rule must hold:
"words": any of these whole words or phrases
"contains": any of these substrings
"all": every one of these substrings
"unless": none of these substrings"""
_RELATION_KEYS = """
"between": any of these substrings, between the two entities
"near": any of these substrings, within three words of an entity"""
_DEMONSTRATION = (
    as_data({"class": "baking", "examples": [{"text": "Why does my dough not rise in the oven?"}]}),
    '{"words": ["dough", "yeast"]}\n{"all": ["oven", "rise"], "unless": ["price"]}',
)


@dataclass
class Writer:
    """Asks for each class's rules. `split` has the rows, their labels, and the votes to add to.

    With `min_precision=None`, every valid proposal is kept.
    """

    model: ChatModel
    split: Split
    classes: Sequence[str]
    min_precision: float | None
    domain: str = "texts"
    descriptions: Mapping[str, str] = field(default_factory=dict)  # by `class_key`
    kept: list[Pattern] = field(default_factory=list, init=False)
    _dropped: dict[Pattern, str] = field(default_factory=dict, init=False)

    def write(self, rounds: int, max_rules: int) -> list[Pattern]:
        most = rounds * len(self.classes)
        progress.note(f"At most {most:,} requests: one for each class in each round.")
        for number in range(1, rounds + 1):
            try:
                proposed, faults = self._ask(list(self._requests(is_first=number == 1)))
            except CapReachedError:
                if number == 1:
                    raise
                warn(f"Round {number} would pass the cap on requests, so it was not run.")
                break
            before = len(self.kept)
            self._judge(proposed)
            progress.note(
                f"Round {number}: {len(proposed):,} new rules, {len(self.kept) - before:,} kept."
            )
            if faults:
                counts = ", ".join(f"{count:,} {why}" for why, count in sorted(faults.items()))
                warn(f"In round {number}, {self.model.name} gave {counts}.")
            if not proposed:
                break
        return _first_of_each_class(self.kept, max_rules)

    def _requests(self, is_first: bool) -> Iterator[dict[str, Any]]:
        """What to say about each class. After the first round, only of those with a fault."""
        known = self.split.take(self.split.labelled_rows)
        votes = RuleSet(tuple(self.kept)).apply(known.rows, self.classes)
        covered = votes.covered | known.votes.without_default().covered
        records = row_records(known.rows, _CHARACTERS_SHOWN)

        def shown(rows: Ints | Mask, with_class: bool = False) -> list[dict[str, str]]:
            return [
                records[row] | ({"class": self.classes[known.labels[row]]} if with_class else {})
                for row in np.arange(len(known))[rows][:_ROWS_SHOWN]
            ]

        for label, name in enumerate(self.classes):
            own, voted = known.labels == label, votes.rows[votes.labels == label]
            about = {"class": name}
            if description := self.descriptions.get(class_key(name)):
                about["description"] = description
            if is_first:
                uncovered_first = np.flatnonzero(own)[np.argsort(covered[own], kind="stable")]
                yield about | {"examples": shown(uncovered_first)}
                continue
            faults = {
                "dropped": [
                    {"rule": _conditions(rule), "why": why}
                    for rule, why in self._dropped.items()
                    if rule.label == name
                ],
                "mistakes": shown(np.unique(voted[~own[voted]]), with_class=True),
                "uncovered": shown(own & ~covered),
            }
            if any(faults.values()):
                rules = [_conditions(rule) for rule in self.kept if rule.label == name]
                yield about | {"rules": rules} | faults

    def _ask(self, requests: list[dict[str, Any]]) -> tuple[list[Pattern], Counter[str]]:
        rows = self.split.rows
        instruction = _INSTRUCTION.format(
            domain=self.domain, classes=as_data(self.classes), about_rows=describe_rows(rows)
        )
        if rows.form == "relation":
            instruction += _RELATION_KEYS
        replies = self.model.ask(
            [Prompt(instruction, [*_DEMONSTRATION, as_data(r)], _REPLY_TOKENS) for r in requests],
            suffices=lambda start: any(_objects(start[:_REPLY_CHARACTERS])),
        )
        proposed: list[Pattern] = []
        faults: Counter[str] = Counter()
        for request, reply in zip(requests, replies, strict=True):
            tables = list(_objects(reply.text[:_REPLY_CHARACTERS]))
            if reply.status != "complete":
                faults[f"replies that were {reply.status}"] += 1
            elif not tables:
                faults["replies without a rule"] += 1
            parsed = [self._patterns(table, request["class"]) for table in tables]
            faults.update("invalid rules" for patterns in parsed if not patterns)
            proposed += [rule for patterns in parsed for rule in patterns][:_RULES_A_REPLY]
        seen = {*self.kept, *self._dropped}
        return [rule for rule in dict.fromkeys(proposed) if rule not in seen], faults

    def _patterns(self, table: dict[str, Any], asked: str) -> list[Pattern]:
        """The proposal as rules, or none if it is invalid."""
        named = class_key(str(table.pop("label", table.pop("class", asked))))
        label = next((name for name in self.classes if class_key(name) == named), None)
        if label is None or not table.keys() <= _KEYS[self.split.rows.form]:
            return []
        try:
            rule = convert({k: v for k, v in table.items() if v != []} | {"label": label}, Pattern)
            Matcher([rule])
        except (BoxwrenchError, UnicodeEncodeError):
            return []
        keys = _conditions(rule).keys() - {"unless"}
        if len(keys) > 1 or (key := keys.pop()) == "all":
            return [rule]
        # A rule for each keyword, so that a bad one does not take the good ones with it.
        values = [v.strip() if key == "words" else v for v in as_tuple(getattr(rule, key))]
        return [msgspec.structs.replace(rule, **{key: (value,)}) for value in values]

    def _judge(self, proposed: list[Pattern]) -> None:
        if self.min_precision is None or not proposed:
            self.kept += proposed
            return
        votes = RuleSet(tuple(proposed)).apply(self.split.rows, self.classes)
        analysis = analyze_votes(replace(self.split, votes=votes), self.classes, examples=0)
        is_new = ~self.split.votes.without_default().covered
        new_rows = np.bincount(votes.rules[is_new[votes.rows]], minlength=len(proposed))
        for rule, record, new in zip(proposed, analysis.rules, new_rows, strict=True):
            if fault := _fault(record, new, self.min_precision):
                self._dropped[rule] = fault
            else:
                self.kept.append(rule)


def _first_of_each_class(rules: list[Pattern], most: int) -> list[Pattern]:
    """The classes take turns, as cutting the list short would leave the last ones with no rule."""
    if len(rules) > most:
        warn(f"Only {most:,} of the {len(rules):,} rules are written. Raise --max-rules for more.")
    turns = ranks_within(np.unique([str(rule.label) for rule in rules], return_inverse=True)[1])
    return [rules[index] for index in np.sort(np.argsort(turns, kind="stable")[:most])]


def _fault(record: RuleStatistics, new_rows: int, min_precision: float) -> str:
    if not record.fires:
        return "it matches no text"
    if record.accuracy is not None and record.accuracy < min_precision:
        return f"it is wrong on {record.incorrect} labelled texts, and right on {record.correct}"
    return "" if new_rows else "the user's rules already cover its texts"


def _conditions(rule: Pattern) -> dict[str, Any]:
    return {key: value for key, value in msgspec.to_builtins(rule).items() if key != "label"}


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """The whole JSON objects in a reply, whatever prose, fence or cut-off list is around them."""
    decoder, start = json.JSONDecoder(), text.find("{")
    while start >= 0:
        try:
            table, stop = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            table, stop = None, start + 1
        if table is not None and "rules" in table:
            stop = start + 1
        elif table is not None:
            yield table
        start = text.find("{", stop)
