"""The learning curves that the BoxWRENCH paper reports, to draw beside a study's own."""

import msgspec

from boxwrench.benchmark.entries import FOLDER


class _Scores(msgspec.Struct, forbid_unknown_fields=True):
    mean: list[float]
    std: list[float]


class _Experiment(msgspec.Struct, forbid_unknown_fields=True):
    tasks: list[str]
    metric: str
    rules: str
    labels: list[int]
    curves: dict[str, _Scores]


class _File(msgspec.Struct, forbid_unknown_fields=True):
    credit: str
    end_model: str
    experiment: list[_Experiment]


class PublishedPoint(msgspec.Struct, frozen=True):
    labels: int
    mean: float
    std: float


class PublishedCurves(msgspec.Struct, frozen=True):
    """`rules` says which rules the paper used: they are not always the task's own."""

    credit: str
    end_model: str
    rules: str
    metric: str
    curves: dict[str, list[PublishedPoint]]  # by scenario: supervised, weak, cft


def published_curves(name: str, metric: str | None = None) -> PublishedCurves | None:
    """The paper's curves for a catalog task, in this metric or else the task's own, if any."""
    file = msgspec.toml.decode((FOLDER / "published.toml").read_bytes(), type=_File)
    for found in file.experiment:
        if name in found.tasks and metric in (None, found.metric):
            curves = {
                scenario: list(map(PublishedPoint, found.labels, scores.mean, scores.std))
                for scenario, scores in found.curves.items()
            }
            return PublishedCurves(file.credit, file.end_model, found.rules, found.metric, curves)
    return None
