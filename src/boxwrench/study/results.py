"""The contents of results.json. docs/results-format.md describes each field."""

from typing import Any, Literal

import msgspec

from boxwrench.study.settings import StudySettings

FORMAT = 1

Status = Literal["crossed", "beyond", "never_ahead", "inconclusive"]


class Point(msgspec.Struct, kw_only=True):
    """One curve at one budget. `scores` has an entry for each seed, as has each of `metrics`."""

    labels: int
    mean: float
    std: float
    scores: list[float]
    metrics: dict[str, list[float]] = {}
    class_f1: list[float] = []

    @property
    def shown(self) -> str:
        return f"{self.mean:.3f} ± {self.std:.3f}"


class Lead(msgspec.Struct, kw_only=True):
    """A paired difference at one budget, with its 95% interval."""

    labels: int
    mean: float
    low: float | None = None
    high: float | None = None


class Crossover(msgspec.Struct, kw_only=True):
    """The budget from which a lead stays within `margin`, with its 95% interval."""

    status: Status
    labels: int | None
    low: int | None
    high: int | None
    margin: float = 0.0
    significant_up_to: int | None = None
    leads: list[Lead] = []
    more_test_labels: int | None = None


class Gain(msgspec.Struct, kw_only=True):
    """What the rules add at one budget, in score and in labels, each with its 95% interval."""

    labels: int
    gain: float
    gain_low: float
    gain_high: float
    saved: int | None
    low: int
    high: int | None


class Worth(msgspec.Struct, kw_only=True):
    """The model that `train` saves, `curve`, against the one that it saves without rules."""

    curve: str
    opponent: str
    development_labels: int
    points: list[Gain]
    macro_f1: list[Lead] = []  # the same gain, in the metric that shows rare classes


class Reference(msgspec.Struct, kw_only=True):
    """A score that does not depend on the budget, drawn as a level line."""

    score: float
    low: float | None = None
    high: float | None = None
    note: str = ""


class Variant(msgspec.Struct, kw_only=True):
    """The curves of a further label model, on the same budgets and seeds."""

    curves: dict[str, list[Point]]
    crossover: Crossover
    label_model: Reference


class Method(msgspec.Struct, kw_only=True):
    """A curve under one label model, and its paired differences from the study's first method."""

    curve: str
    label_model: str | None
    differences: list[Lead]


class AutoResults(msgspec.Struct, kw_only=True):
    """What the auto recipe gains over supervised learning, and to what it owes the gain."""

    crossover: Crossover  # of auto and supervised
    crossover_semi_supervised: Crossover  # of auto and semi_supervised: its leads are the rules'
    text_gains: list[Lead]  # semi_supervised over supervised


class TaskFacts(msgspec.Struct, kw_only=True):
    name: str
    kind: str
    classes: list[str]
    rows: dict[str, int]
    folds: int | None
    rules: int
    coverage: float


class Context(msgspec.Struct, kw_only=True):
    """What is known of a study before any run is scored."""

    format: int = FORMAT
    task: TaskFacts
    settings: StudySettings
    data_hash: str
    versions: dict[str, str]
    features: dict[str, Any]
    drawn_settings: list[dict[str, Any]] = []  # with --search, each seed's
    development_labels: int = 0
    development_curves: list[str] = []  # those that train on the development rows too
    chosen_from_pool: bool = False  # with --active: from gold training rows, and not validation
    budget_units: dict[int, dict[str, int]] = {}
    references: dict[str, Reference] = {}
    warnings: list[str] = []
    analysis: dict[str, Any] | None = None
    published: dict[str, Any] | None = None


class Results(Context, kw_only=True):
    """A finished study. `print(results)` gives the verdict."""

    metric: str
    curves: dict[str, list[Point]]
    worth: Worth | None = None
    active_worth: Worth | None = None  # the same, where labels are chosen
    crossover: Crossover
    weak_worth: Crossover
    crossover_equal_cost: Crossover | None = None
    auto: AutoResults | None = None
    variants: dict[str, Variant] = {}
    methods: list[Method] = []
    class_support: dict[str, int] = {}
    seconds: float = 0.0

    @property
    def budgets(self) -> list[int]:
        return [point.labels for point in self.curves["supervised"]]

    def to_dict(self) -> dict[str, Any]:
        """What results.json holds."""
        return msgspec.json.decode(msgspec.json.encode(self))

    def __str__(self) -> str:
        from boxwrench.study.verdict import summary

        return "\n".join(summary(self))

    def __repr__(self) -> str:
        found = self.crossover
        return f"Results({self.task.name!r}, status={found.status!r}, labels={found.labels})"
