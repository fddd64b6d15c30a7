"""How well a saved model answers labelled rows that it has not learned from."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from scipy.special import bdtr

from boxwrench.bootstrap import gain_with_interval, score_with_interval
from boxwrench.metrics import Score, wilson_interval
from boxwrench.model.trial import Trial
from boxwrench.task import NONE
from boxwrench.votes import Mask

_BINS = 10
_MOST_PAIRS = 10
_SHARES = np.arange(1, 21) / 20


class Estimate(msgspec.Struct, frozen=True):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of_share(cls, part: float, whole: float) -> "Estimate | None":
        interval = wilson_interval(int(part), int(whole))
        return interval and cls(float(part / whole), *interval)


class ClassScores(msgspec.Struct):
    name: str
    labelled: int
    predicted: int
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate


class Confusion(msgspec.Struct):
    label: str
    prediction: str
    count: int


class Level(msgspec.Struct, frozen=True):
    """Some rows, by confidence, and the share of them whose whole answer is right."""

    confidence: float  # their mean in `reliability`, and their least in `acceptance`
    rows: int
    right: Estimate

    @classmethod
    def of(cls, confidence: float, right: Mask) -> "Level":
        share = Estimate.of_share(right.sum(), len(right))
        assert share is not None
        return cls(float(confidence), len(right), share)


class Mistake(msgspec.Struct):
    row: int
    text: str
    label: str
    prediction: str
    confidence: float


class Comparison(msgspec.Struct):
    """This model minus the other, on the same rows. `p_value` is of McNemar's exact test."""

    model: str
    other: Score
    difference: Estimate
    only_this_right: int
    only_other_right: int
    p_value: float


class Evaluation(msgspec.Struct, kw_only=True):
    """What `boxwrench.evaluate` found, and what `--json` prints.

    Attributes:
        rows: How many were scored. `trained_on` and `unlabelled` count those left out.
        unknown_classes: Labels that the model lacks. Their rows count as errors.
        confused: The commonest pairs of a label and a wrong prediction.
        reliability: In bins of confidence, the share that is right.
        calibration_error: The mean gap between confidence and that share.
        acceptance: The precision of the rows from each confidence up.
        errors: The most confident mistakes.
        against: The paired difference from another model, on rows that neither trained on.
    """

    model: str
    table: str
    rows: int
    trained_on: int | None  # rows left out; None if a model is too old to tell
    unlabelled: int
    scores: list[Score]
    unknown_classes: list[str]
    classes: list[ClassScores]
    confused: list[Confusion]
    calibration_error: float
    calibration_noise: float  # what a calibrated model would show on as many rows
    reliability: list[Level]
    acceptance: list[Level]
    errors: list[Mistake]
    against: Comparison | None

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)


def evaluation(trials: Sequence[Trial], names: Sequence[str], examples: int) -> Evaluation:
    """Of the first trial. A second one is of the model to compare with."""
    trial, card = trials[0], trials[0].model.card
    metric = card.end_model.metric
    available = trial.model.predictor.metrics(trial.classes)
    # A kind's first metric counts every item alike, and macro-F1 every class.
    metrics = dict.fromkeys([metric, available[0], "macro_f1"])
    scores = [score_with_interval(trial.outcomes, each, "all rows") for each in metrics]
    if trial.unknown_classes and (known := trial.on_known_classes()):
        scores.append(score_with_interval(known, metric, "rows of the model's classes"))
    numbers = np.minimum(trial.confidence * _BINS, _BINS - 1).astype(int)
    bins = [(trial.confidence[numbers == n], trial.right[numbers == n]) for n in np.unique(numbers)]
    gaps = [abs(confidence.sum() - right.sum()) for confidence, right in bins]
    # The mean size of a normal error with the variance that chance gives each bin.
    noise = [np.sqrt(2 / np.pi * confidence @ (1 - confidence)) for confidence, _ in bins]
    return Evaluation(
        model=names[0],
        table=trial.sample.table.name,
        rows=len(trial.right),
        trained_on=trial.sample.trained_on,
        unlabelled=trial.sample.unlabelled,
        scores=scores,
        unknown_classes=trial.unknown_classes,
        classes=_by_class(trial),
        confused=_confused(trial),
        calibration_error=float(sum(gaps) / len(trial.right)),
        calibration_noise=float(sum(noise) / len(trial.right)),
        reliability=[Level.of(confidence.mean(), right) for confidence, right in bins],
        acceptance=_acceptance(trial),
        errors=_worst_errors(trial, examples),
        against=_compared(trial, trials[1], names[1], metric) if trials[1:] else None,
    )


def _by_class(trial: Trial) -> list[ClassScores]:
    found = []
    for name, hits, predicted, gold in zip(trial.classes, *trial.outcomes.totals(), strict=True):
        # F1 is 2J / (1 + J) of the Jaccard index J, which is a share and so has an interval.
        if jaccard := Estimate.of_share(hits, predicted + gold - hits):
            f1 = Estimate(*(2 * j / (1 + j) for j in msgspec.structs.astuple(jaccard)))
            precision, recall = Estimate.of_share(hits, predicted), Estimate.of_share(hits, gold)
            found.append(ClassScores(name, int(gold), int(predicted), precision, recall, f1))
    return sorted(found, key=lambda scores: (scores.f1.value, -scores.labelled))


def _confused(trial: Trial) -> list[Confusion]:
    """A missed class is paired with each wrong one in its place, or else with (none)."""
    place, item = ["row", "place"], ["row", "place", "class"]
    missed = trial.gold.join(trial.predicted, item, "anti")
    wrong = trial.predicted.join(trial.gold, item, "anti")
    pairs = missed.join(wrong, place, "full").group_by("class", "class_right").len()
    names = dict(enumerate(trial.classes))
    named = [Confusion(names.get(a, NONE), names.get(b, NONE), n) for a, b, n in pairs.rows()]
    return sorted(named, key=lambda pair: (-pair.count, pair.label, pair.prediction))[:_MOST_PAIRS]


def _acceptance(trial: Trial) -> list[Level]:
    confidence, right = trial.judged()
    if not len(right):
        return []
    cuts = np.quantile(confidence, 1 - _SHARES, method="lower")
    return [Level.of(cut, right[confidence >= cut]) for cut in np.unique(cuts)[::-1]]


def _worst_errors(trial: Trial, most: int) -> list[Mistake]:
    wrong = np.flatnonzero(~trial.right)
    worst = wrong[np.argsort(-trial.confidence[wrong], kind="stable")[:most]]
    table, shown = trial.sample.table, trial.model.predictor.shown
    columns = (
        table.row_numbers[worst].tolist(),
        trial.rows.take(worst).texts,
        shown(trial.labels[worst]),
        shown(trial.answers["prediction"][worst]),
        trial.confidence[worst].tolist(),
    )
    return [Mistake(*fields) for fields in zip(*columns, strict=True)]


def _compared(trial: Trial, other: Trial, name: str, metric: str) -> Comparison:
    wins, losses = int((trial.right & ~other.right).sum()), int((other.right & ~trial.right).sum())
    return Comparison(
        model=name,
        other=score_with_interval(other.outcomes, metric, "all rows"),
        difference=Estimate(*gain_with_interval(trial.outcomes, other.outcomes, metric)),
        only_this_right=wins,
        only_other_right=losses,
        p_value=min(2 * float(bdtr(min(wins, losses), wins + losses, 0.5)), 1.0),
    )
