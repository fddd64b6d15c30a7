"""The rules that a TOML file holds, and the clauses that they come down to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta

from boxwrench.errors import BoxwrenchError
from boxwrench.rules.regexes import compile_regex
from boxwrench.rules.views import RELATION_VIEWS, View

MAX_KEYWORD_LENGTH = 500
DEFAULT_WITHIN = 3

Vote = str | int
"""The name of a class or of a group, or the index of a class."""

Label = Vote | tuple[Vote, ...]
Cell = str | bool | int | float
Phrases = str | tuple[str, ...] | None


@dataclass(frozen=True)
class Against:
    """A Python rule's vote that a row is not of the class `label`, or of any in a list of them."""

    label: Label

    def __post_init__(self) -> None:
        labels = as_tuple(self.label)
        if not all(isinstance(one, str | int) and not isinstance(one, bool) for one in labels):
            raise BoxwrenchError(f"Against takes a class's name or index, not {self.label!r:.80}.")
        object.__setattr__(self, "label", labels)


class Conditions(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Tests that must all hold. Their names are the keys of the rules file."""

    column: str = "text"
    contains: Phrases = None
    words: Phrases = None
    all: str | tuple[str | tuple[str, ...], ...] | None = None
    regex: Phrases = None
    equals: Cell | tuple[Cell, ...] | None = None
    at_least: float | None = None
    at_most: float | None = None
    between: Phrases = None
    near: Phrases = None
    within: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    entity: Literal[1, 2] | None = None
    max_gap: Annotated[int, Meta(ge=0)] | None = None
    unless: Phrases = None
    unless_words: Phrases = None
    unless_regex: Phrases = None
    case_sensitive: bool = False


class Pattern(Conditions, frozen=True, kw_only=True, omit_defaults=True):
    """A rule that votes for `label`, or `against` a class, where its conditions and `also` hold."""

    label: Label | None = None
    against: Label | None = None
    name: str = ""
    decides: bool = False  # a saved model is overruled where it fires
    also: tuple[Conditions, ...] = msgspec.field(default=(), name="and")

    def __post_init__(self) -> None:
        if self.label is None and self.against is None:
            raise BoxwrenchError("it has no `label`, and no `against`.")
        if self.label is not None and self.against is not None:
            raise BoxwrenchError("it has both `label` and `against`. Make two rules of it.")
        clauses = self.clauses()
        for clause in clauses:
            for regex in clause.values if clause.test == "regex" else ():
                compile_regex(regex, clause.view.case_sensitive)
        if all(clause.negated for clause in clauses):
            raise BoxwrenchError(
                "it needs a condition to fire on, such as `contains`, `words` or `regex`. "
                'For the rows that no rule covers, put default = "CLASS" at the top of the file.'
            )

    @property
    def choice(self) -> Label | Against:
        return Against(as_tuple(self.against)) if self.label is None else self.label

    @property
    def reads_only_the_text(self) -> bool:
        return all(part.column in ("text", *RELATION_VIEWS) for part in (self, *self.also))

    def clauses(self) -> list["Clause"]:
        return [clause for conditions in (self, *self.also) for clause in _clauses(conditions)]

    def automatic_name(self) -> str:
        """Its class and first keywords, which do not change when rules are reordered."""
        wanted = [clause for clause in self.clauses() if not clause.negated]
        keywords = " + ".join(str(clause.values[0]).strip()[:24] for clause in wanted[:3])
        sign, label = ("not ", self.against) if self.label is None else ("", self.label)
        return f"{sign}{'/'.join(map(str, as_tuple(label)[:3]))}: {keywords}"


Test = Literal["substring", "word", "regex", "equals", "at_least", "at_most", "max_gap"]


class Clause(NamedTuple):
    """Holds where the view passes the test with any of the values or, if negated, with none."""

    view: View
    test: Test
    values: tuple
    negated: bool = False


def as_tuple(value: object) -> tuple:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def _clauses(given: Conditions) -> Iterator[Clause]:
    if given.near is None and (given.within or given.entity):
        raise BoxwrenchError("`within` and `entity` only apply to `near`, which is missing.")
    view = View(given.column, given.case_sensitive)
    between = View("between", given.case_sensitive, entities=(1, 2))
    entities = (given.entity,) if given.entity else (1, 2)
    near = View("near", given.case_sensitive, given.within or DEFAULT_WITHIN, entities)
    meanings: dict[str, tuple[View, Test]] = {
        "contains": (view, "substring"),
        "words": (view, "word"),
        "all": (view, "substring"),
        "regex": (view, "regex"),
        "equals": (view, "equals"),
        "at_least": (view, "at_least"),
        "at_most": (view, "at_most"),
        "between": (between, "substring"),
        "near": (near, "substring"),
        "max_gap": (between, "max_gap"),
        "unless": (view, "substring"),
        "unless_words": (view, "word"),
        "unless_regex": (view, "regex"),
    }
    used = [key for key in meanings if getattr(given, key) is not None]
    if given.column != "text" and not any(meanings[key][0] is view for key in used):
        raise BoxwrenchError(f"it names the column {given.column!r}, but has no condition on it.")
    for key in used:
        values, negated = as_tuple(getattr(given, key)), key.startswith("unless")
        if negated and not values:
            continue
        for choices in map(as_tuple, values) if key == "all" and values else [values]:
            yield _checked(key, Clause(*meanings[key], choices, negated))


def _checked(key: str, clause: Clause) -> Clause:
    if not clause.values:
        raise BoxwrenchError(f"`{key}` is an empty list.")
    if clause.test not in ("substring", "word", "regex"):
        return clause
    if not all(value.strip() if clause.test == "word" else value for value in clause.values):
        raise BoxwrenchError(f"`{key}` holds an empty string, which every text would match.")
    if clause.test != "regex" and max(map(len, clause.values)) > MAX_KEYWORD_LENGTH:
        raise BoxwrenchError(f"a keyword in `{key}` has over {MAX_KEYWORD_LENGTH} characters.")
    return clause
