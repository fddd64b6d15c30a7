"""A study's results in plain words."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from boxwrench.errors import counted
from boxwrench.kinds import predictor_named
from boxwrench.metrics import METRIC_NAMES
from boxwrench.study.crossover import FEWEST_ROWS_TO_RULE_OUT
from boxwrench.study.results import Crossover, Gain, Results, Worth

PAPER_CURVES = ("supervised", "weak", "cft")
CURVE_NAMES = {
    "supervised": "Supervised",
    "weak": "Weak",
    "cft": "CFT",
    "supervised_equal_cost": "Supervised, equal cost",
    "cft_equal_cost": "CFT, equal cost",
    "auto": "Auto",
    "tuned": "Tuned",
    "semi_supervised": "Semi-supervised",
    "auto_active": "Auto, chosen labels",
    "semi_supervised_active": "Semi-supervised, chosen labels",
    "llm_labels": "Supervised by the chat model",
}
REFERENCE_NAMES = {
    "label_model": "Label model alone",
    "class_names": "Class names alone",
    "largest_class": "Largest class",
    "oracle": "Oracle (all gold labels)",
}
NO_FAIR_OPPONENT = (
    "This study lacks the fair opponent, the model that `train` saves without rules, so it does "
    "not say what the rules add: run it again with --recipe auto."
)

_LITTLE = 0.02  # a gain under this is called little
_WIDE = 0.1  # an interval wider than this, which allows a large gain and none, tells nothing
_HIDDEN = 0.03  # macro-F1 is mentioned when it gains this much more than the main metric
_CLASSES_NAMED = 3
_POOR_COVERAGE = 0.5

Finding = Literal["gain", "loss", "none", "unclear"]


def unit_of(results: Results) -> str:
    return f"{predictor_named(results.task.kind).unit}s"


def summary(results: Results) -> list[str]:
    """The verdict's sentences, the answer first, and a line for the paper's crossover."""
    paper = crossover_line(results.crossover, results)
    if results.worth is None:
        return [paper, NO_FAIR_OPPONENT]
    chosen = [_when_chosen(results, results.active_worth)] if results.active_worth else []
    return [*verdict(results, results.worth), *chosen, paper]


def _when_chosen(results: Results, worth: Worth) -> str:
    said = _at_budget(worth.points[-1], results, leads=False)
    return f"Where labels are chosen as in a project, {said[0].lower()}{said[1:]}".replace(
        " they ", " the rules ", 1
    )


def verdict(results: Results, worth: Worth) -> list[str]:
    """At most four sentences: all the labels, few labels, rare classes, then cost and advice."""
    *smaller, top = worth.points
    # The smallest budget stands for "few", unless that would pass over a gain at another.
    few = [point for point in smaller if point.gain_low > 0][:1] or smaller[:1]
    sentences = [_at_budget(point, results, leads=point is top) for point in (top, *few)]
    rare = _rare_classes(results, worth, top)
    if said := rare or "".join(_rare_classes(results, worth, point) for point in few):
        sentences.append(said)
    keep_for_rare = bool(rare) and (worth.macro_f1[-1].low or 0) > 0
    return [*sentences, f"{_cost(results)}; {_advice(results, worth, keep_for_rare)}."]


def _finding(point: Gain, results: Results) -> Finding:
    if point.gain_low > 0:
        return "gain"
    if point.gain_high < 0:
        return "loss"
    is_wide = point.gain_high - point.gain_low > _WIDE and point.gain_high > _WIDE / 2
    return "unclear" if is_wide or results.task.rows["test"] < FEWEST_ROWS_TO_RULE_OUT else "none"


def _at_budget(point: Gain, results: Results, leads: bool) -> str:
    metric, finding = METRIC_NAMES[results.metric], _finding(point, results)
    at = f"At {counted(point.labels, predictor_named(results.task.kind).unit)}"
    they, interval = "they", _range(point.gain_low, point.gain_high)
    if leads:
        they, interval = "the rules", f"95% interval: {interval}"
    if finding == "gain":
        little = "little, " if point.gain < _LITTLE else ""
        gain = f"{little}{100 * point.gain:.1f} points of {metric} ({interval})"
        return f"{at} {they} add {gain}{_in_labels(point, results)}."
    if finding == "loss":
        loss = f"{metric} changes by {100 * point.gain:+.1f} points ({interval})"
        harm = "a little harm" if point.gain > -_LITTLE else "harm"
        return f"{at} {they} add nothing, and do {harm}: {loss}."
    estimate = f"{100 * point.gain:+.1f}"
    if finding == "unclear":
        return (
            f"{at} these data cannot tell what {they} add: {estimate} points of {metric} "
            f"({interval})."
        )
    labels = f" or {point.high:,} {_short_unit(results)}" if point.high else ""
    return (
        f"{at} {they} add nothing to {metric} that these data can show, and at most "
        f"{100 * point.gain_high:.1f} points{labels} (estimate: {estimate}; {interval})."
    )


def _range(low: float, high: float) -> str:
    return f"{100 * low:+.1f} to {100 * high:+.1f}"


def _short_unit(results: Results) -> str:
    return unit_of(results).split()[-1]


def _in_labels(point: Gain, results: Results) -> str:
    """At the largest budget there is no curve further on to read this from."""
    unit, room = _short_unit(results), results.budgets[-1] - point.labels
    if point.saved is not None:
        bounds = f"{point.low:,} to {point.high:,}" if point.high else f"at least {point.low:,}"
        return f", which saves about {point.saved:,} {unit} ({bounds})"
    bound = f" (at least {point.low:,})" if point.low < room else ""
    return f", which saves more than {room:,} {unit}{bound}" if room else ""


def _rare_classes(results: Results, worth: Worth, point: Gain) -> str:
    """What the main metric hides at this budget, or nothing."""
    if not worth.macro_f1:
        return ""
    at = worth.points.index(point)
    macro = worth.macro_f1[at]
    assert macro.low is not None and macro.high is not None
    is_shown = macro.low > 0
    is_hidden = macro.mean - max(point.gain, 0) >= _HIDDEN or (
        is_shown and point.gain_low <= 0 and macro.mean >= _LITTLE
    )
    ours, theirs = (results.curves[name][at].class_f1 for name in (worth.curve, worth.opponent))
    average = np.mean([count for count in results.class_support.values() if count])
    helped = {
        name: gain
        for (name, count), gain in zip(
            results.class_support.items(), np.subtract(ours, theirs), strict=True
        )
        if 0 < count < average and gain > macro.mean
    }
    if not is_hidden or not helped:
        return ""
    names = sorted(helped, key=lambda name: -helped[name])[:_CLASSES_NAMED]
    return (
        f"They {'matter' if is_shown else 'may matter'} for rare classes, most for "
        f"{_joined([repr(name) for name in names])}: at {point.labels:,} {_short_unit(results)} "
        f"macro-F1 gains {100 * macro.mean:.1f} points ({_range(macro.low, macro.high)})."
    )


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _cost(results: Results) -> str:
    count, read = results.task.rules, results.development_labels
    cost = f"Their cost is writing {counted(count, 'rule')}"
    if read:
        cost += f" from {read:,} more {_short_unit(results)}, which both models also trained on"
    return cost


def _advice(results: Results, worth: Worth, keep_for_rare: bool) -> str:
    *smaller, top = (_finding(point, results) for point in worth.points)
    if top == "gain":
        return "keep them"
    if keep_for_rare:
        return "keep them if the rare classes matter to you"
    if top == "loss" or (smaller[:1] == ["loss"] and "gain" not in smaller):
        return "train without them, or use `analyze` to find the wrong ones"
    if top == "unclear":
        if _seeds_are_the_noise(results, worth):
            return "run more --seeds before you decide"
        more = _rows_to_tell(worth.points[-1], results.task.rows["test"])
        return f"label about {more:,} more rows to score on before you decide"
    if "gain" in smaller:
        return "they gave a head start, and now the time is better spent on labels"
    if results.task.coverage < _POOR_COVERAGE:
        covered = f"they cover only {results.task.coverage:.0%} of the pool"
        return f"spend the time on labels instead, unless you can widen them: {covered}"
    return "spend the time on labels instead"


def _rows_to_tell(point: Gain, scored: int) -> int:
    """Intervals shrink with the root of the scored rows. Aim well inside what counts as wide."""
    needed = scored * ((point.gain_high - point.gain_low) / (0.8 * _WIDE)) ** 2
    return int(float(f"{max(needed, FEWEST_ROWS_TO_RULE_OUT) - scored:.2g}"))


def _seeds_are_the_noise(results: Results, worth: Worth) -> bool:
    """Whether they make up most of the interval at the largest budget."""
    ours, theirs = (results.curves[name][-1].scores for name in (worth.curve, worth.opponent))
    by_seed = np.subtract(ours, theirs)
    if len(by_seed) < 2:
        return False
    width = 2 * stdtrit(len(by_seed) - 1, 0.975) * by_seed.std(ddof=1) / np.sqrt(len(by_seed))
    return bool(2 * width**2 > (worth.points[-1].gain_high - worth.points[-1].gain_low) ** 2)


def crossover_line(
    found: Crossover, results: Results, rivals: Sequence[str] = PAPER_CURVES[1:]
) -> str:
    names = _joined([CURVE_NAMES[name].replace("Weak", "weak") for name in rivals])
    is_weaker = results.worth and results.worth.opponent != "supervised"
    note = " (a weaker opponent)" if is_weaker else ""
    return (
        f"The paper's crossover, of {names} with plain supervised learning{note}: "
        f"{crossover_in_words(found, results)}."
    )


def crossover_in_words(found: Crossover, results: Results) -> str:
    first, last, unit = results.budgets[0], results.budgets[-1], unit_of(results)
    if found.status == "crossed":
        interval = interval_of(found, results.budgets)
        return f"about {found.labels:,} {unit} (95% interval: {interval})"
    if found.status == "beyond":
        bound = "" if found.low in (last, None) else f" (95% bound: at least {found.low:,})"
        return f"beyond {last:,} {unit}{bound}"
    if found.status == "inconclusive":
        return "inconclusive" + (f", and at most {found.high:,} {unit}" if found.high else "")
    bound = "" if found.high in (first, None) else f" (95% bound: at most {found.high:,})"
    return f"under {first:,} {unit}, the smallest budget{bound}"


def interval_of(found: Crossover, budgets: list[int]) -> str:
    low = f"{found.low:,}" if found.low else f"under {budgets[0]:,}"
    high = f"{found.high:,}" if found.high else f"beyond {budgets[-1]:,}"
    return f"{low} to {high}"
