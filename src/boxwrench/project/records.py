"""What a project hands out. Every record can be pickled, and written as JSON."""

from typing import Literal

import msgspec

from boxwrench.task import JOINER, NONE

Drawn = Literal["random", "chosen"]
Action = Literal["label", "rules", "check", "stop"]


class Row(msgspec.Struct, frozen=True):
    """A row to label. A random one has no `likeliest` classes, which would sway the score."""

    id: str
    text: str
    drawn: Drawn = "chosen"
    likeliest: tuple[tuple[str, float], ...] = ()


class Label(msgspec.Struct, frozen=True):
    """A row's latest label. `fields` is JSON: a relation's entities and their spans."""

    id: str
    text: str
    names: tuple[str, ...]
    drawn: Drawn
    by: str
    time: str
    fields: str | None = None

    @property
    def cell(self) -> str:
        """The label as a table holds it."""
        return JOINER.join(self.names) or NONE


class Added(msgspec.Struct, frozen=True):
    """What a sheet did: rows labelled for the first time, labels changed, and those that agree."""

    new: int
    changed: int
    same: int
    new_classes: tuple[str, ...] = ()


class Estimate(msgspec.Struct, frozen=True):
    """A share or a score with its 95% interval, and the number of rows that it rests on."""

    value: float
    low: float
    high: float
    rows: int


class Gain(msgspec.Struct, frozen=True):
    """A difference in score, with its 95% interval."""

    value: float
    low: float
    high: float


class Point(msgspec.Struct, frozen=True):
    """The score of a model that learned from the project's first `labels`."""

    labels: int
    value: float
    low: float
    high: float


class Forecast(msgspec.Struct, frozen=True):
    """The likely score after `more` labels, and how much of it is gain."""

    more: int
    value: float
    low: float
    high: float
    gain: float
    gain_low: float
    gain_high: float


class ClassStatus(msgspec.Struct, frozen=True):
    """`scored` counts the class's random rows. A share of nothing is None."""

    name: str
    labels: int
    scored: int = 0
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None


class Confusion(msgspec.Struct, frozen=True):
    """Rows with one label that a model which had not seen them gave another. None is random."""

    label: str
    prediction: str
    ids: list[str]


class Status(msgspec.Struct, kw_only=True):
    """Where a project stands. `rows` counts distinct texts, and `waiting` those out on sheets."""

    labels: int
    random_labels: int
    waiting: int
    skipped: int
    rows: int
    metric: str
    score: Estimate | None = None
    history: list[Point] = []
    forecast: list[Forecast] = []
    rules: Gain | None = None
    classes: list[ClassStatus] = []
    confused: list[Confusion] = []
    suspects: int = 0
    agreement: Estimate | None = None
    action: Action = "label"
    advice: str = ""
