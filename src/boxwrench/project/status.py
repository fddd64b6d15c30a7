"""Where a project stands. Every score comes from the random rows alone."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from boxwrench import progress
from boxwrench.bootstrap import gain_with_interval, score_with_interval
from boxwrench.fitting.choosing import RANDOM_SHARE
from boxwrench.kinds import kind_named, supports
from boxwrench.metrics import Outcomes, Predictions, share_of, wilson_interval
from boxwrench.project import suspects
from boxwrench.project.advice import advise
from boxwrench.project.forecast import Earlier, forecast, look_back
from boxwrench.project.ledger import Ledger
from boxwrench.project.live import Snapshot
from boxwrench.project.model import Model
from boxwrench.project.records import ClassStatus, Estimate, Forecast, Gain, Point, Status
from boxwrench.task import Role
from boxwrench.votes import Ints

_ROWS_TO_COMPARE = 2_000


def status(now: Snapshot) -> Status:
    task, ledger = now.task, now.ledger
    n_labels = int(task.has(Role.VALID | Role.DEVELOPMENT).sum())
    found = Status(
        labels=n_labels,
        random_labels=int(task.has(Role.VALID).sum()),
        waiting=len(ledger.waiting),
        skipped=len(ledger.skipped),
        rows=now.texts.distinct.height,
        metric=task.metric,
        agreement=agreement(ledger),
    )
    outcomes = None
    if n_labels:
        with progress.step("Scoring"):
            outcomes = _add_scores(found, now)
            if supports(task.kind, "sheets"):
                found.confused, found.suspects = suspects.confusions(now), suspects.count(now)
    found.classes = _by_class(now, outcomes)
    found.action, found.advice = advise(found, rows_left(now), _without_votes(now))
    return found


def rows_left(now: Snapshot) -> int:
    done = now.texts.rows_of({*now.ledger.labels, *now.ledger.skipped})
    return now.texts.distinct.height - len(done)


class Outlook(NamedTuple):
    """`earlier` fits its further models only when they are asked for."""

    score: Estimate
    forecast: list[Forecast]
    earlier: Iterator[Earlier]


def outlook(now: Snapshot) -> Outlook | None:
    """The score and the forecast, unless the random rows are too few."""
    model = now.model
    if (fitted := model.fitted) is None or (held := model.on_random) is None:
        return None
    scored = score_with_interval(fitted.outcomes(*held), now.task.metric, "")
    score, ahead = Estimate(scored.value, scored.low, scored.high, scored.rows), []
    earlier = look_back(fitted, model.labels.take(_in_order(now, model)))
    halved, rows = list(islice(earlier, 1)), _unlabelled(now)
    if halved and rows.size and supports(now.task.kind, "sheets"):
        ahead = forecast(score, halved[0].changed(fitted, rows), len(model.labels), rows_left(now))
    return Outlook(score, ahead, chain(halved, earlier))


def _add_scores(found: Status, now: Snapshot) -> Outcomes | None:
    fitted, held = now.model.fitted, now.model.on_random
    if fitted is None or held is None or (seen := outlook(now)) is None:
        return None
    found.score, found.forecast, outcomes = seen.score, seen.forecast, fitted.outcomes(*held)
    if fitted.workspace.has_rules and (unaided := now.model.on_random_without_rules):
        found.rules = Gain(*gain_with_interval(outcomes, fitted.outcomes(*unaided), found.metric))
    latest = Point(found.labels, seen.score.value, seen.score.low, seen.score.high)
    found.history = [latest, *(each.point() for each in seen.earlier)][::-1]
    return outcomes


def _in_order(now: Snapshot, model: Model) -> Ints:
    """The places of the model's labels, the earliest first."""
    turns = {row: turn for turn, row in enumerate(now.labels)}
    ranks = now.workspace.encoded.ranks[model.labels.rows]
    return np.lexsort((ranks, np.array([turns.get(row, -1) for row in model.labels.rows.tolist()])))


def _unlabelled(now: Snapshot) -> Ints:
    """Rows that are as hard as any: from those that are kept for random draws, if they will do."""
    order = now.texts.order
    is_free = ~now.task.has(Role.VALID | Role.DEVELOPMENT)[order]
    n_kept = is_free[: int(RANDOM_SHARE * len(order))].sum()
    return order[is_free][: np.clip(n_kept, _ROWS_TO_COMPARE // 10, _ROWS_TO_COMPARE)]


def _by_class(now: Snapshot, outcomes: Outcomes | None) -> list[ClassStatus]:
    task, kind = now.task, kind_named(now.task.kind)
    given = task.whole.take(task.rows_with(Role.VALID | Role.DEVELOPMENT))
    names = kind.scored_classes(task.classes)
    counts = np.zeros(len(names), dtype=int)
    if len(given):
        as_given = Predictions(given.labels.tolist())
        offsets = given.rows.offsets
        counts = kind.outcomes(given.labels, as_given, offsets, len(task.classes)).totals().gold
    if outcomes is None:
        return [ClassStatus(name, int(count)) for name, count in zip(names, counts, strict=True)]
    return [
        ClassStatus(
            name,
            int(count),
            scored=int(gold),
            precision=share_of(hits, predicted),
            recall=share_of(hits, gold),
            f1=share_of(2 * hits, predicted + gold),
        )
        for name, count, hits, predicted, gold in zip(
            names, counts, *outcomes.totals(), strict=True
        )
    ]


def _without_votes(now: Snapshot) -> set[str]:
    voted = set(np.unique(now.task.whole.votes.labels).tolist())
    return {name for label, name in enumerate(now.task.classes) if label not in voted}


def agreement(ledger: Ledger) -> Estimate | None:
    """Of the rows that two people or more labelled, the share on which they all agree."""
    by_row = defaultdict(list)
    for (row, _), names in ledger.opinions.items():
        by_row[row].append(names)
    shared = [len(set(given)) == 1 for given in by_row.values() if len(given) > 1]
    interval = wilson_interval(sum(shared), len(shared))
    return interval and Estimate(sum(shared) / len(shared), *interval, len(shared))
