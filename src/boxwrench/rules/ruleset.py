"""A set of rules, and how its votes are cast."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, Self, runtime_checkable

import msgspec
import numpy as np

from boxwrench.errors import BoxwrenchError, blaming
from boxwrench.rules.against import settled
from boxwrench.rules.classes import ClassIndex, warn_of_new_classes
from boxwrench.rules.development import set_development_aside
from boxwrench.rules.matching import MatchCache, Matcher
from boxwrench.rules.patterns import Against, Label, Pattern, Vote, as_tuple
from boxwrench.rules.views import shortened
from boxwrench.task import NONE, KindName, Rows, Task, class_key
from boxwrench.votes import Ints, Votes, ranges

GroupVote = Literal["spread", "random"]


@runtime_checkable
class RowRule(Protocol):
    """Any rule but a `Pattern`, such as a Python function or a prompted model."""

    @property
    def name(self) -> str: ...

    @property
    def labels(self) -> Sequence[Vote]:
        """What it is known to vote for before it runs, which may be nothing."""

    def vote(self, rows: Rows, classes: Sequence[str]) -> Mapping[Any, Sequence[int]]:
        """For each `Vote` or `Against` that it casts, the indices of the rows that get it."""


Rule = Pattern | RowRule


class _Choice(NamedTuple):
    """A rule's position, with the classes that share one of its votes."""

    rule: int
    labels: list[int]


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules with the settings of their file. `load_rules` makes one.

    A vote for a name in `groups` is spread over that group's classes or, with
    `group_vote="random"`, goes to one of them, drawn from the seed, the rule's name and the row's
    content. `development` holds the fingerprints of the rows that were read to write the rules.
    """

    rules: tuple[Rule, ...]
    declared_classes: tuple[str, ...] | None = None
    default: Vote | None = None
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    group_vote: GroupVote = "spread"
    seed: int = 0
    development: tuple[str, ...] = ()
    constants: Mapping[str, int] = field(default_factory=dict, repr=False)
    kind: KindName | None = None  # None: whichever the task is

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", _with_distinct_names(self.rules))
        declared = self.declared_classes or ()
        for key, count in Counter(map(class_key, declared)).items():
            if count > 1 or not key:
                raise BoxwrenchError(
                    f"`classes` has {f'{key!r} twice' if key else 'a blank name'}."
                )
        self.class_names  # noqa: B018 (checks every vote that is known before the rules run)

    def __len__(self) -> int:
        return len(self.rules)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(rule.name for rule in self.rules)

    @cached_property
    def class_names(self) -> tuple[str, ...]:
        """Every class that the file names. A Python function may vote for more when it runs."""
        index = self._class_index(self.declared_classes or ())
        for place, label in self._known_labels():
            with blaming(place):
                if self.declared_classes is None and (n := _number(label)) is not None and n >= 0:
                    continue
                # With several classes a row, (none) is a vote without being one of the classes.
                if self.declared_classes is None or label != NONE:
                    index.resolve(label, may_add=True)
        return tuple(index.names)

    @classmethod
    def copy_of(cls, rules: "RuleSet", /, **changes: Any) -> Self:
        """For a subclass that reads the same rules in its own way."""
        return cls(**{each.name: getattr(rules, each.name) for each in fields(RuleSet)} | changes)

    def refined(
        self, groups: Mapping[str, Sequence[str]], group_vote: GroupVote = "spread", seed: int = 0
    ) -> "RuleSet":
        """These rules for finer classes: a vote for a name in `groups` goes to its members."""
        members = {name: tuple(classes) for name, classes in groups.items()}
        return replace(
            self, declared_classes=None, groups=members, group_vote=group_vote, seed=seed
        )

    def apply(self, rows: Rows, classes: Sequence[str]) -> Votes:
        """The votes on these rows, as indices into `classes`. Any other class is an error."""
        return self._cast(rows, self._class_index(classes), may_add=False)

    def apply_open(self, rows: Rows, classes: Sequence[str]) -> tuple[Votes, tuple[str, ...]]:
        """Like `apply`, but the classes that rules reveal only as they run are appended."""
        index = self._class_index(classes)
        votes = self._cast(rows, index, may_add=True)
        warn_of_new_classes(classes, index.names)
        return votes, tuple(index.names)

    def apply_cached(
        self, cache: MatchCache, classes: Sequence[str]
    ) -> tuple[Votes, tuple[str, ...]]:
        """Like `apply_open` on the cache's rows, for rules that change one at a time."""
        index = self._class_index(classes)
        matched = cache.fire([rule for rule in self.rules if isinstance(rule, Pattern)])
        return self._cast(cache.rows, index, True, matched), tuple(index.names)

    def apply_to(self, task: Task, *, fixed_classes: bool = False) -> Task:
        """The task with these rules' votes, and their development rows set aside.

        With `fixed_classes`, as for a benchmark, the task's classes count as declared.
        """
        rules = self
        if fixed_classes and self.declared_classes is None:
            rules = replace(self, declared_classes=task.classes)
        votes, classes = rules.apply_open(task.whole.rows, task.classes)
        whole = replace(task.whole, votes=votes)
        task = replace(task, classes=classes, whole=whole, kept_rules=rules.kept(classes))
        return set_development_aside(task, self.development)

    def kept(self, classes: Sequence[str]) -> tuple[Pattern, ...]:
        """For a saved model: the patterns that decide or read only the text, voting by name."""
        index, kept = self._class_index(classes), []
        for rule in self.rules:
            if isinstance(rule, Pattern) and (rule.decides or rule.reads_only_the_text):
                votes = index.resolve(rule.choice, False)
                # With several classes a row, a vote against them all has an index beyond them.
                numbers = [max(vote, ~vote) for vote in votes]
                names = tuple(classes[n] for n in numbers if n < len(classes)) or tuple(classes)
                label, against = (names, None) if votes[0] >= 0 else (None, names)
                kept.append(msgspec.structs.replace(rule, label=label, against=against))
        return tuple(kept)

    def _class_index(self, classes: Sequence[str]) -> ClassIndex:
        return ClassIndex(classes, self.declared_classes, self.groups, self.constants)

    def _known_labels(self) -> list[tuple[str, Label | Against]]:
        known: list[tuple[str, Label | Against]] = [
            (f"Rule {rule.name!r}", label)
            for rule in self.rules
            for label in ([rule.choice] if isinstance(rule, Pattern) else rule.labels)
        ]
        known += [(f"Group {name!r}", name) for name in self.groups]
        return known if self.default is None else [*known, ("The default class", self.default)]

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher([rule for rule in self.rules if isinstance(rule, Pattern)])

    def _cast(
        self, rows: Rows, index: ClassIndex, may_add: bool, matched: tuple[Ints, Ints] | None = None
    ) -> Votes:
        choices = []
        for position, rule in enumerate(self.rules):
            if isinstance(rule, Pattern):
                with blaming(f"Rule {rule.name!r}"):
                    numbered = may_add and _number(rule.choice) is not None
                    choices.append(_Choice(position, index.resolve(rule.choice, numbered)))
        fired, cast = ([part] for part in matched or self._matcher.fire(rows))

        def add(position: int, vote: Vote | Against, where: Sequence[int] | Ints) -> None:
            fired.append(np.asarray(where, dtype=np.int32))
            cast.append(np.full(len(where), len(choices)))
            choices.append(_Choice(position, index.resolve(vote, may_add)))

        for position, rule in enumerate(self.rules):
            if not isinstance(rule, Pattern):
                for vote, where in rule.vote(rows, tuple(index.names)).items():
                    with blaming(f"Rule {rule.name!r}, on {rows_place(rows, where)}"):
                        add(position, vote, where)

        def count(names: tuple[str, ...]) -> Votes:
            votes = self._count(rows, np.concatenate(fired), np.concatenate(cast), choices, names)
            return self._settle(votes, len(index.names))

        if self.default is None:
            return count(self.names)
        with blaming("The default class"):
            index.resolve(self.default, may_add)  # it may be the class that votes against leave
            covered = np.bincount(np.concatenate(fired), minlength=len(rows)) > 0
            if any(label < 0 for choice in choices for label in choice.labels):
                covered = count(self.names).covered
            add(len(self), self.default, np.flatnonzero(~covered))
        return count((*self.names, "default"))

    def _settle(self, signed: Votes, n_classes: int) -> Votes:
        return settled(signed, n_classes)

    def _count(
        self,
        rows: Rows,
        fired: Ints,
        cast: Ints,
        choices: list[_Choice],
        names: tuple[str, ...],
    ) -> Votes:
        """The entries that result when each row in `fired` gets its choice in `cast`."""
        rules = np.array([rule for rule, _ in choices], dtype=np.int32)[cast]
        # The pairs come in a few sorted runs, which a stable sort merges in linear time.
        order = np.argsort(fired.astype(np.int64) * len(names) + rules, kind="stable")
        fired, rules, cast = fired[order], rules[order], cast[order]
        draws = self.group_vote == "random"
        groups = [labels if draws and labels[0] >= 0 else sorted(labels) for _, labels in choices]
        members = np.array([label for group in groups for label in group], dtype=np.int32)
        lengths = np.array([len(group) for group in groups], dtype=np.int64)
        places: Ints = (np.cumsum(lengths) - lengths)[cast]
        if len(members) > len(choices):
            sizes = lengths[cast]
            if draws:
                is_for = members[places] >= 0
                places += _draws(rows, fired, rules, names, self.seed) % sizes * is_for
                sizes[is_for] = 1
            places = ranges(places, places + sizes)
            fired, rules = fired.repeat(sizes), rules.repeat(sizes)
        return Votes(fired, rules, members[places], len(rows), names, len(names) > len(self))


def _number(label: Label | Against) -> int | None:
    first, *others = as_tuple(label.label if isinstance(label, Against) else label) or (None,)
    return first if isinstance(first, int) and not others else None


def rows_place(rows: Rows, where: Sequence[int]) -> str:
    """The first of these rows, for a message. Its text finds it in any batch or split."""
    text = rows.frame["text"][int(where[0])] if len(where) else ""
    return f"the row {shortened(text, 80)!r}"


def _draws(rows: Rows, fired: Ints, rules: Ints, names: Sequence[str], seed: int) -> Ints:
    """A random number for each vote that does not depend on the order of rows or of rules."""
    by_row = rows.hashes().astype(np.uint64)
    by_rule = np.array([zlib.crc32(f"{seed} {name}".encode()) for name in names], dtype=np.uint64)
    mixed = by_row[fired] ^ (by_rule[rules] << np.uint64(32))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return (mixed >> np.uint64(33)).astype(np.int64)


def _with_distinct_names(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    taken = Counter(rule.name for rule in rules if rule.name)
    for name, count in taken.items():
        if count > 1:
            raise BoxwrenchError(f"{count} rules are named {name!r}. Each needs its own name.")
    named = []
    for rule in rules:
        if isinstance(rule, Pattern) and not rule.name:
            name = stem = rule.automatic_name()
            while name in taken:
                taken[stem] += 1
                name = f"{stem} ({taken[stem]})"
            taken[name] = 1
            rule = msgspec.structs.replace(rule, name=name)
        named.append(rule)
    return tuple(named)
