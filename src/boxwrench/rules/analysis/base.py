"""What the analyses of every kind of task share. A share is None where nothing supports it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Literal, TypeVar

import msgspec

from boxwrench.rules.analysis.sections import Item, Section

FORMAT = 1
_MOST_ADVICE_OF_A_KIND = 8
_SUBJECTS_IN_A_MESSAGE = 5
_SEEN_AT_A_GLANCE = 100  # characters, among which a match needs no mark


class BaseRule(msgspec.Struct, kw_only=True):
    """`fires` and `coverage` describe the pool; `correct`, `incorrect` and `gain`, the labels."""

    name: str
    classes: list[str]
    fires: int
    coverage: float
    correct: int
    incorrect: int
    gain: float


RuleT = TypeVar("RuleT", bound=BaseRule)
ClassT = TypeVar("ClassT")


class Example(msgspec.Struct, kw_only=True):
    id: str
    text: str
    label: str | None
    rules: list[str] = []  # those that fire on the row
    matches: list[tuple[int, int]] = []  # where in `text` they do


class Advice(msgspec.Struct):
    kind: Literal["harmful", "inaccurate", "duplicate", "slip", "silent", "no_rule", "no_labels"]
    message: str
    subjects: list[str]


class RuleDetail(msgspec.Struct, Generic[RuleT], kw_only=True):
    """One rule, what it gets wrong among the labelled rows, and some of its matches in the pool."""

    rule: RuleT
    wrong: list[Example]
    matches: list[Example]


class BaseAnalysis(msgspec.Struct, Generic[RuleT, ClassT], kw_only=True):
    """Majority vote on `split`, each rule and each class. A kind adds its scores and tables."""

    unit: ClassVar[str]  # what a rule votes on, in the plural

    format: int = FORMAT
    split: str
    rows: int
    labelled: int
    coverage: float
    precision: float | None
    precision_with_ties: float | None
    pool_rows: int
    rules: list[RuleT]
    classes: list[ClassT]
    advice: list[Advice]
    uncovered: list[Example]
    detail: RuleDetail[RuleT] | None = None

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self))

    def terminal_sections(self) -> list[Section]:
        """What matters most comes last, where the eye lands."""
        if self.detail:
            return _filled(self._rule_table([self.detail.rule]), *self._details(self.detail))
        tables = self._rule_table(self.rules), self._class_table()
        return _filled(*tables, *self._mistakes(), self._brief_advice(), self.summary())

    def page_sections(self) -> list[Section]:
        """What matters most comes first, and nothing is left out."""
        advice = Section("What to do next", items=list(map(_with_subjects, self.advice)))
        details = self._details(self.detail) if self.detail else []
        tables = self._rule_table(self.rules), self._class_table()
        return _filled(self.summary(), advice, *details, *tables, *self._mistakes())

    def summary(self) -> Section:
        """The overall scores, which reveal no rule and no row."""
        raise NotImplementedError

    def _rule_table(self, rules: Sequence[RuleT]) -> Section:
        raise NotImplementedError

    def _class_table(self) -> Section:
        raise NotImplementedError

    def _mistakes(self) -> list[Section]:
        raise NotImplementedError

    def _numbered(self, rules: Sequence[RuleT]) -> list[list[str]]:
        """The first two cells of each rule's line. A name that the user chose gets its class."""
        numbers = {rule.name: number for number, rule in enumerate(self.rules, 1)}
        cells = []
        for rule in rules:
            unsaid = len(rule.classes) == 1 and not rule.name.startswith(rule.classes[0])
            title = f"{rule.classes[0]}: {rule.name}" if unsaid else rule.name
            cells.append([str(numbers[rule.name]), title])
        return cells

    def _details(self, detail: RuleDetail[RuleT]) -> list[Section]:
        rule = detail.rule
        judged = f"{rule.correct + rule.incorrect:,} labelled {self.split} {self.unit}"
        note = ""
        if not detail.wrong:
            note = "There is nothing to show."
        elif self.split in ("valid", "test"):
            note = (
                f"A rule fitted to these {self.unit} will flatter the {self.split} scores. "
                "`boxwrench sample` draws rows that are meant to be read."
            )
        wrong = examples(f"It is wrong on {rule.incorrect:,} of its {judged}", detail.wrong)
        matches = examples(f"Some {self.unit} that {rule.name!r} covers", detail.matches)
        if not rule.correct + rule.incorrect:
            note = f"Its accuracy is unknown, as it covers no labelled {self.split} {self.unit}."
            return [matches._replace(note=note)]
        return [matches, wrong._replace(note=note)]

    def _brief_advice(self) -> Section:
        items = []
        for kind, count in Counter(advice.kind for advice in self.advice).items():
            messages = [advice.message for advice in self.advice if advice.kind == kind]
            items += [Item("-", message) for message in messages[:_MOST_ADVICE_OF_A_KIND]]
            if (more := count - _MOST_ADVICE_OF_A_KIND) > 0:
                items.append(Item("-", f"{more:,} more like this; --json and --html list them."))
        errs = any(rule.incorrect for rule in self.rules)
        note = f"--rule NUMBER shows the {self.unit} that a rule gets wrong." if errs else ""
        return Section("What to do next", items=items, note=note)


def examples(title: str, some: Sequence[Example], with_rules: bool = False) -> Section:
    items = []
    for example in some:
        lead = example.id if example.label is None else f"{example.id} [{example.label}]"
        fired = f"fired: {'; '.join(example.rules)}" if with_rules else ""
        text = example.text
        for start, stop in reversed(example.matches) if len(text) > _SEEN_AT_A_GLANCE else ():
            text = f"{text[:start]}[[{text[start:stop]}]]{text[stop:]}"
        items.append(Item(lead, text, fired))
    return Section(title, items=items)


def _with_subjects(advice: Advice) -> Item:
    many = len(advice.subjects) > _SUBJECTS_IN_A_MESSAGE
    return Item("-", advice.message, ", ".join(advice.subjects) if many else "")


def _filled(*sections: Section) -> list[Section]:
    return [each for each in sections if each.table or each.figures or each.items or each.note]
