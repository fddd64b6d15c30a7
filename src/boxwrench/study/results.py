"""The contents of results.json, which `load_results` gives as a `Results`.

Scores run from 0 to 1, and intervals are 95% ones. Budgets count rows or, in tagging, documents,
and never include development labels. Later versions may add fields. A later `format` is refused.
"""

from typing import Any, Literal

import msgspec

from boxwrench.study.settings import StudySettings

FORMAT = 1

Status = Literal["crossed", "beyond", "never_ahead", "inconclusive"]


class Point(msgspec.Struct, kw_only=True):
    """One curve at one budget.

    Attributes:
        labels: The budget.
        mean: The mean of `scores`.
        std: Their deviation, which divides by the number of seeds, as the paper's does.
        scores: The test score of each seed, from seed 1.
        metrics: Each seed's score in every metric of the task.
        class_f1: Each class's F1 as a mean over seeds, in the order of `class_support`.
    """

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
    """A paired difference at the budget `labels`: its `mean`, and its interval, `low` to `high`."""

    labels: int
    mean: float
    low: float | None = None
    high: float | None = None


class Crossover(msgspec.Struct, kw_only=True):
    """The budget from which a lead stays within `margin`.

    Attributes:
        status: `inconclusive` means that the interval allows both a lead and none, or that the lead
            is significant at no budget. Under 30 scored rows, a lead is never ruled out.
        labels: The estimate, interpolated on a log scale; null unless `crossed`.
        low: The interval's lower end. It is null if it is under the smallest budget or no lead is
            significant. One past the largest budget is given as that budget.
        high: Its upper end, or null if that is past the largest budget. One under the smallest is
            given as that budget.
        significant_up_to: The largest budget at which the lead's interval is above 0, or null.
        leads: The lead at each budget.
        more_test_labels: If `inconclusive`, roughly how many more test rows should settle it.
    """

    status: Status
    labels: int | None
    low: int | None
    high: int | None
    margin: float = 0.0
    significant_up_to: int | None = None
    leads: list[Lead] = []
    more_test_labels: int | None = None


class Gain(msgspec.Struct, kw_only=True):
    """What the rules add at the budget `labels`.

    Attributes:
        gain: The mean score with rules minus that without.
        gain_low: The lower end of its interval.
        gain_high: The upper end.
        saved: The budget that the opponent needs to reach the score with rules, minus this one. It
            has the sign of `gain`, and is null if it cannot be read from the curves.
        low: The lower end of its interval. One past the largest budget is given as the distance to
            it.
        high: The upper end, or null if that is past the largest budget.
    """

    labels: int
    gain: float
    gain_low: float
    gain_high: float
    saved: int | None
    low: int
    high: int | None


class Worth(msgspec.Struct, kw_only=True):
    """The model that `train` saves, `curve`, against the one that it saves without rules,
    `opponent`.

    Attributes:
        development_labels: The rows that both train on besides the budget.
        points: One for each budget.
        macro_f1: The same gains in the metric that shows rare classes. Empty if that is the study's
            metric, or the task lacks it.
    """

    curve: str
    opponent: str
    development_labels: int
    points: list[Gain]
    macro_f1: list[Lead] = []


class Reference(msgspec.Struct, kw_only=True):
    """A `score` that no budget changes, with a `note` and any interval, `low` to `high`."""

    score: float
    low: float | None = None
    high: float | None = None
    note: str = ""


class Variant(msgspec.Struct, kw_only=True):
    """A further label model's `curves` and `crossover`, and its score alone as `label_model`."""

    curves: dict[str, list[Point]]
    crossover: Crossover
    label_model: Reference


class Method(msgspec.Struct, kw_only=True):
    """A `curve` under a `label_model`, with its paired `differences` from the first method."""

    curve: str
    label_model: str | None
    differences: list[Lead]


class AutoResults(msgspec.Struct, kw_only=True):
    """What the auto recipe gains over supervised learning, and to what it owes the gain.

    Attributes:
        crossover: Of `auto` with `supervised`. Its leads are the whole gain.
        crossover_semi_supervised: Of `auto` with `semi_supervised`. Its leads are the part owed to
            the rules.
        text_gains: The rest, which is owed to the unlabelled text, the class names and any
            development rows.
    """

    crossover: Crossover
    crossover_semi_supervised: Crossover
    text_gains: list[Lead]


class TaskFacts(msgspec.Struct, kw_only=True):
    """The task's `name`, `kind`, `classes`, `rows` in each split, and number of `folds` or null.

    `rules` is the number of rules, and `coverage` the share of the pool that they vote on.
    """

    name: str
    kind: str
    classes: list[str]
    rows: dict[str, int]
    folds: int | None
    rules: int
    coverage: float


class Context(msgspec.Struct, kw_only=True):
    """What is known of a study before any run is scored.

    Attributes:
        format: 1.
        task: Its name and sizes.
        settings: The options as given: `end_model`, `label_models`, `budgets` (integers are counts,
            floats are shares, and none means the default), `per_class`, `budgets_from`, `seeds`,
            `margin`, `oracle`, `active`, `llm_labels`, `recipe` (`paper` if it is missing) and
            `own_recipes`, the names of your recipes' curves.
        data_hash: A hash of the texts, votes, labels and splits.
        versions: Of boxwrench, Python and the numerical packages.
        features: The `encoder` and, if there is one, its `encoder_hash`, its `token_limit`, and the
            `share_cut` of texts that are longer.
        drawn_settings: With --search, the transformer's settings for each seed.
        development_labels: How many labelled rows were read to write the rules.
        development_curves: The curves that train on those rows too.
        chosen_from_pool: With --active, whether rows were chosen among gold training rows, and not
            validation rows.
        budget_units: In tagging, each budget's mean cost in `tokens` and `entities`.
        references: Scores that need no budget: `label_model` alone, in which an uncovered row
            counts as a guess; always predicting the test split's `largest_class`; the model from
            the `class_names` alone; and if asked for, the `oracle` and a chat model.
        warnings: What weakens the answer, in words.
        analysis: The rules' analysis, as `analyze --json` prints it.
        published: The paper's curves for a task of this name, or null.
    """

    format: int = FORMAT
    task: TaskFacts
    settings: StudySettings
    data_hash: str
    versions: dict[str, str]
    features: dict[str, Any]
    drawn_settings: list[dict[str, Any]] = []
    development_labels: int = 0
    development_curves: list[str] = []
    chosen_from_pool: bool = False
    budget_units: dict[int, dict[str, int]] = {}
    references: dict[str, Reference] = {}
    warnings: list[str] = []
    analysis: dict[str, Any] | None = None
    published: dict[str, Any] | None = None


class Results(Context, kw_only=True):
    """A finished study. `print(results)` gives the verdict. `Context` describes the other fields.

    Attributes:
        metric: The metric of every score, unless another is named.
        curves: Each curve's points, under the first label model.
        worth: What the rules add, which the verdict reports. Null under `--recipe paper`, and
            missing from the files of 0.1.0.
        active_worth: The same for `auto_active` and `semi_supervised_active`, or null.
        crossover: The paper's: of the better of weak and CFT with supervised.
        weak_worth: The crossover of weak alone with supervised, with a margin of 0.
        crossover_equal_cost: The paper's against `supervised_equal_cost`, or null.
        auto: The auto recipe's gains, or null.
        variants: The label models after the first.
        methods: Every curve under every label model. The first is `auto`, or else CFT.
        class_support: Each class's number of test rows or, in tagging, of entities.
        seconds: The runs' summed duration, without reading and encoding.
    """

    metric: str
    curves: dict[str, list[Point]]
    worth: Worth | None = None
    active_worth: Worth | None = None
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
