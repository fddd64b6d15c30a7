"""The contents of experiment.json: what came of each study of an experiment."""

from bisect import bisect_right
from typing import NamedTuple

import msgspec

from boxwrench.study.results import FORMAT, Crossover, Reference, Worth


class Curve(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A value for each budget. Ours has each seed's `scores`; another says who it is `by`."""

    name: str
    metric: str
    mean: list[float]
    std: list[float] = []
    scores: list[list[float]] = []
    by: str = ""


class Outcome(msgspec.Struct, kw_only=True, omit_defaults=True):
    """`not_run` is the reason, if there is one. `facts` are figures that have no budget."""

    panel: str
    name: str
    task: str
    rules: str = ""
    model: str = ""
    not_run: str = ""
    error: str = ""
    metric: str = ""
    budgets: list[int] = []
    unit: str = ""
    curves: list[Curve] = []
    crossover: Crossover | None = None
    worth: Worth | None = None
    references: dict[str, Reference] = {}
    verdict: str = ""
    facts: dict[str, float] = {}
    published_facts: dict[str, float] = {}
    published_with: str = ""
    report: str = ""
    warnings: list[str] = []
    seconds: float = 0.0

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.panel, self.name]))


class Standing(msgspec.Struct, kw_only=True):
    """A method's means over the tasks. Each is an estimate, then the ends of its 95% interval."""

    method: str
    score: list[float]
    difference: list[float]  # paired, from the best method
    saved: list[float]
    is_capped: bool  # on some task the opponent never catches up, so it saves at least that


class Ranking(msgspec.Struct, kw_only=True):
    """`standings` are by falling score. `unranked` methods did not run on all the `tasks`."""

    tasks: list[str]
    opponent: str
    standings: list[Standing]
    unranked: list[str]


class ExperimentResults(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    name: str
    title: str
    about: str
    protocol: str
    figure: bool
    challenger: str | None = None
    ranking: Ranking | None = None
    outcomes: list[Outcome]

    @property
    def finished(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.not_run]


class ScorePair(NamedTuple):
    """The better of the published weak and CFT scores, and ours from no more labels."""

    study: str
    labels: int
    ours: float
    published: float

    @property
    def is_ahead(self) -> bool:
        return self.ours > self.published


def against_published(outcomes: list[Outcome], challenger: str) -> list[ScorePair]:
    """Development rows count as labels, so a budget that they alone would exceed has no pair."""
    found = []
    for outcome in outcomes:
        extra = 0
        if outcome.worth and challenger in (outcome.worth.curve, outcome.worth.opponent):
            extra = outcome.worth.development_labels
        for ours in (c for c in outcome.curves if c.name == challenger and not c.by):
            rivals = [
                curve.mean
                for curve in outcome.curves
                if curve.by and curve.name in ("weak", "cft") and curve.metric == ours.metric
            ]
            best = map(max, zip(*rivals, strict=True))
            for labels, published in zip(outcome.budgets, best, strict=bool(rivals)):
                if affordable := bisect_right(outcome.budgets, labels - extra):
                    score = ours.mean[affordable - 1]
                    found.append(ScorePair(outcome.title, labels, score, published))
    return found
