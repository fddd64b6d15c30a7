"""From a study's records to its results."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np

from boxwrench.bootstrap import Resampled, Sampling, lead_over, resample
from boxwrench.kinds import predictor_named
from boxwrench.metrics import Outcomes, Predictions, f1_by_class
from boxwrench.study.budgets import seed_overlaps
from boxwrench.study.crossover import estimate_crossover, paired_leads
from boxwrench.study.plan import ACTIVE
from boxwrench.study.records import Manifest, Record, Run
from boxwrench.study.results import (
    AutoResults,
    Context,
    Crossover,
    Method,
    Point,
    Reference,
    Results,
    Variant,
    Worth,
)
from boxwrench.study.worth import estimate_gains

CurveKey = tuple[str, str | None]  # the scenario, and its label model if it has one

_FIRST_CURVES = ("supervised", "weak", "cft", "auto", "semi_supervised")
_REFERENCES = ("label_model", "class_names", "oracle")


class Scoreboard:
    """The outcome of every run on every test row, by curve, budget and seed."""

    def __init__(self, manifest: Manifest, records: Sequence[Record]) -> None:
        self.context = manifest.context
        self._kind = predictor_named(self.context.task.kind)
        self._gold, self._offsets = np.array(manifest.gold), np.array(manifest.offsets)
        self._runs: dict[CurveKey, dict[int, dict[int, list[Run]]]] = defaultdict(dict)
        runs = [run for record in records for run in record.runs]
        for run in sorted(runs, key=lambda run: (run.labels, run.seed, run.fold)):
            by_budget = self._runs[run.curve, run.label_model]
            by_budget.setdefault(run.labels, {}).setdefault(run.seed, []).append(run)

    @property
    def n_test(self) -> int:
        return len(self._offsets) - 1

    def keys_of(self, label_model: str) -> dict[str, CurveKey]:
        """The curves that are drawn with this label model, by name."""
        return {key[0]: key for key in self._runs if key[1] in (None, label_model)}

    def outcomes(self, key: CurveKey, budget: int) -> list[Outcomes]:
        return [self.judge(join_folds(folds)) for folds in self._runs[key][budget].values()]

    def judge(self, predictions: Predictions) -> Outcomes:
        n_classes = len(self.context.task.classes)
        return self._kind.outcomes(self._gold, predictions, self._offsets, n_classes)

    def budgets(self, key: CurveKey) -> list[int]:
        return list(self._runs[key])

    def sampling(self, curve: str, budgets: Sequence[int]) -> Sampling:
        context = self.context
        from_pool = curve in ACTIVE and context.chosen_from_pool
        source = "train" if from_pool else context.settings.budgets_from
        overlaps = seed_overlaps(budgets, context.task, source)
        besides = context.development_labels if curve in context.development_curves else 0
        return Sampling(budgets, overlaps, besides)

    def points(self, key: CurveKey) -> list[Point]:
        return [self._point(budget, self.outcomes(key, budget)) for budget in self._runs[key]]

    def reference(self, key: CurveKey) -> Reference:
        *smaller, top = self.points(key)
        learns = any(point.scores != top.scores for point in smaller)
        return Reference(score=top.mean, note=f"with {top.labels:,} clean labels" if learns else "")

    def class_support(self) -> dict[str, int]:
        counts = self.judge(Predictions(self._gold.tolist())).totals().gold
        names = self._kind.scored_classes(self.context.task.classes)
        return dict(zip(names, map(round, counts), strict=True))

    def _point(self, budget: int, seeds: list[Outcomes]) -> Point:
        names = self._kind.metrics(self.context.task.classes)
        by_metric = {name: [outcomes.score(name) for outcomes in seeds] for name in names}
        scores = by_metric[self.context.settings.metric]
        class_f1 = np.mean([f1_by_class(outcomes.totals()) for outcomes in seeds], axis=0)
        return Point(
            labels=budget,
            mean=float(np.mean(scores)),
            std=float(np.std(scores)),
            scores=scores,
            metrics=by_metric,
            class_f1=class_f1.round(4).tolist(),
        )


def join_folds(folds: list[Run]) -> Predictions:
    whole = Predictions([], {})
    for run in folds:
        whole.ties |= {len(whole.labels) + row: tied for row, tied in run.predictions.ties.items()}
        whole.labels += run.predictions.labels
    return whole


class _Comparisons:
    """The curves of one label model, resampled together."""

    def __init__(self, board: Scoreboard, label_model: str) -> None:
        self._board, self.keys = board, board.keys_of(label_model)
        self.names = sorted(set(self.keys) - set(_REFERENCES), key=_curve_order)
        self._budgets = board.budgets(self.keys["supervised"])
        self._curves = self._resample(self.names, board.context.settings.metric)

    def _resample(self, names: Sequence[str], metric: str) -> dict[str, Resampled]:
        curves = [
            [self._board.outcomes(self.keys[name], b) for b in self._budgets] for name in names
        ]
        samplings = [self._board.sampling(name, self._budgets) for name in names]
        return dict(zip(names, resample(curves, samplings, metric), strict=True))

    def worth(self, pair: tuple[str, str] | None) -> Worth | None:
        context = self._board.context
        if not pair:
            return None
        curve, opponent = pair
        worth = Worth(
            curve=curve,
            opponent=opponent,
            development_labels=context.development_labels,
            points=estimate_gains(
                self._budgets, self._curves[curve], self._curves[opponent], self._board.n_test
            ),
        )
        metrics = predictor_named(context.task.kind).metrics(context.task.classes)
        if "macro_f1" in metrics and context.settings.metric != "macro_f1":
            macro = self._resample(pair, "macro_f1")
            worth.macro_f1 = paired_leads(self._budgets, *lead_over(macro[opponent], macro[curve]))
        return worth

    def crossover(self, opponent: str, *rivals: str, margin: float | None = None) -> Crossover:
        lead = lead_over(self._curves[opponent], *(self._curves[name] for name in rivals))
        margin = self._board.context.settings.margin if margin is None else margin
        return estimate_crossover(
            self._budgets, lead.means, margin, lead.replicates, self._board.n_test
        )

    def methods(self, others: Sequence["_Comparisons"]) -> list[Method]:
        """Each curve under each label model, minus the best of our recipes under the first."""
        own = self._board.context.settings.further_recipes
        first = "auto" if "auto" in self.names else "cft"
        # Every `_Comparisons` resamples by the same draws, so their replicates are paired.
        every = {
            each.keys[name]: each._curves[name]
            for name in dict.fromkeys([first, *own, *self.names])
            for each in (self, *others)
        }
        return [
            Method(
                curve=curve,
                label_model=label_model,
                differences=paired_leads(self._budgets, *lead_over(self._curves[first], resampled)),
            )
            for (curve, label_model), resampled in every.items()
        ]

    def variant(self) -> Variant:
        return Variant(
            curves={name: self._board.points(self.keys[name]) for name in self.names},
            crossover=self.crossover("supervised", "weak", "cft"),
            label_model=self._board.reference(self.keys["label_model"]),
        )


def _fair_pair(context: Context, curves: Sequence[str]) -> tuple[str, str] | None:
    """The curves that are `train` with the rules and without them, if the study ran both."""
    for pair in (("auto", "semi_supervised"), ("cft_equal_cost", "supervised_equal_cost")):
        if set(pair) <= set(context.development_curves):
            return pair
    # Auto was asked for and has no curve, so it meant CFT, as it does for transformers.
    means_cft = context.settings.recipe == "auto" and "auto" not in curves
    if means_cft and not context.development_labels:
        return "cft", "supervised"
    return None


def crossover_of(manifest: Manifest, records: Sequence[Record], rivals: Sequence[str]) -> Crossover:
    """Where supervised learning catches up with the best of these curves."""
    first = manifest.context.settings.label_models[0]
    return _Comparisons(Scoreboard(manifest, records), first).crossover("supervised", *rivals)


def _curve_order(name: str) -> tuple[int, str]:
    return (*_FIRST_CURVES, name).index(name), name


def score_study(manifest: Manifest, records: Sequence[Record]) -> Results:
    board, context = Scoreboard(manifest, records), manifest.context
    first, *others = context.settings.label_models
    compared = _Comparisons(board, first)
    further = {name: _Comparisons(board, name) for name in others}
    main = compared.variant()
    references = {"label_model": main.label_model}
    trivial = predictor_named(context.task.kind).trivial_answers(np.array(manifest.gold))
    for name, answers in trivial.items():
        references[name] = Reference(score=board.judge(answers).score(context.settings.metric))
    for name in ("class_names", "oracle"):
        if name in compared.keys:
            references[name] = board.reference(compared.keys[name])
    shared = msgspec.structs.asdict(context)
    shared["references"] = references | context.references
    results = Results(
        **shared,
        metric=context.settings.metric,
        curves=main.curves,
        worth=compared.worth(_fair_pair(context, compared.names)),
        active_worth=compared.worth(ACTIVE if context.settings.active else None),
        crossover=main.crossover,
        weak_worth=compared.crossover("supervised", "weak", margin=0),
        variants={name: each.variant() for name, each in further.items()},
        methods=compared.methods(list(further.values())),
        class_support=board.class_support(),
        seconds=round(sum(record.seconds for record in records), 1),
    )
    if "supervised_equal_cost" in compared.keys:
        results.crossover_equal_cost = compared.crossover("supervised_equal_cost", "weak", "cft")
    if "auto" in compared.keys:
        results.auto = AutoResults(
            crossover=compared.crossover("supervised", "auto"),
            crossover_semi_supervised=compared.crossover("semi_supervised", "auto"),
            text_gains=compared.crossover("supervised", "semi_supervised").leads,
        )
    return results
