"""A study's results in plain words, and as a small table."""

from collections.abc import Iterable

import numpy as np
from scipy.special import stdtrit

from boxwrench.kinds import predictor_named
from boxwrench.metrics import METRIC_NAMES
from boxwrench.study.results import AutoResults, Crossover, Lead, Results

CURVE_NAMES = {
    "supervised": "Supervised",
    "weak": "Weak",
    "cft": "CFT",
    "supervised_equal_cost": "Supervised, equal cost",
    "cft_equal_cost": "CFT, equal cost",
    "auto": "Auto",
    "semi_supervised": "Semi-supervised",
}
REFERENCE_NAMES = {
    "label_model": "Label model alone",
    "class_names": "Class names alone",
    "largest_class": "Largest class",
    "oracle": "Oracle (all gold labels)",
}


def unit_of(results: Results) -> str:
    return f"{predictor_named(results.task.kind).unit}s"


def verdict(results: Results) -> list[str]:
    """The answer first, then what qualifies it."""
    sentences = [_headline(results), _explanation(results)]
    if up_to := results.crossover.significant_up_to:
        sentences.append(f"The rules' lead is significant up to a budget of {up_to:,}.")
    else:
        sentences.append("The rules' lead is significant at no budget.")
    sentences.append(f"The weak model alone is worth {_worth(results.weak_worth, results)}.")
    if equal_cost := results.crossover_equal_cost:
        sentences.append(
            f"Writing the rules took {results.development_labels:,} labels. If supervised learning "
            f"gets those too, the rules are worth {_worth(equal_cost, results)}."
        )
    if results.auto:
        sentences += _of_auto(results.auto, results)
    if shared := _budgets_without_luck(results):
        sentences.append(
            f"At {' and '.join(f'{budget:,}' for budget in shared)} all seeds share their rows, so "
            "the spread there is understated."
        )
    return sentences


def worth_of_auto(auto: AutoResults, results: Results) -> str:
    return f"The auto recipe is worth {_worth(auto.crossover, results)}."


def _of_auto(auto: AutoResults, results: Results) -> list[str]:
    gains = zip(
        auto.crossover.leads, auto.crossover_semi_supervised.leads, auto.text_gains, strict=True
    )
    splits = [
        f"At {whole.labels:,} labels it gains {whole.mean:+.3f} {METRIC_NAMES[results.metric]} "
        f"over supervised learning: {rules.mean:+.3f} is owed to the rules, and {text.mean:+.3f} "
        "to the unlabelled text and the class names."
        for whole, rules, text in gains
    ]
    return [
        worth_of_auto(auto, results),
        *splits[:1],
        *splits[1:][-1:],
        "Against the same recipe without them, the rules are worth "
        f"{_worth(auto.crossover_semi_supervised, results)}.",
    ]


def _budgets_without_luck(results: Results) -> list[int]:
    """The budgets that take every row on offer, or under cross-validation nearly every one."""
    settings, task = results.settings, results.task
    if settings.seeds == 1:
        return []
    shares = [budget for budget in settings.budgets or (1.0,) if isinstance(budget, float)]
    if task.folds and not settings.per_class and 1.0 in shares:
        return results.budgets[-1:]
    valid = 0 if settings.budgets_from == "train" else task.rows["valid"]
    return [b for b in results.budgets if b in (valid, valid + task.rows["train"])]


def _headline(results: Results) -> str:
    found, unit = results.crossover, unit_of(results)
    if found.status == "inconclusive" and found.high:
        return f"Inconclusive: the rules are worth {_worth(found, results)}."
    if found.status == "inconclusive":
        return f"Inconclusive: these data cannot tell how many {unit} the rules are worth."
    if found.status == "never_ahead":
        by = f" by more than {found.margin:g}" if found.significant_up_to else ""
        return f"The rules are never ahead{by}, even of {results.budgets[0]:,} {unit}."
    return f"The rules are worth {_worth(found, results)}."


def _explanation(results: Results) -> str:
    found = results.crossover
    metric = METRIC_NAMES[results.metric]
    within = f"within {found.margin:g} {metric} of" if found.margin else "level with"
    rival = "the better of weak and CFT"
    if found.status == "crossed":
        return f"From there on, supervised learning stays {within} {rival}."
    if found.status == "never_ahead":
        return f"At every budget, supervised learning is {within} {rival}, or above it."
    if found.status == "beyond":
        return (
            f"The crossover is beyond the largest budget: there, {rival} still leads supervised "
            f"learning by {found.leads[-1].mean:.3f} {metric}."
        )
    doubt = "is lost in the noise"
    if found.significant_up_to:
        doubt = f"is real, but may not pass the margin of {found.margin:g}"
    return f"The lead of {rival} over supervised learning {doubt}.{_advice(results)}"


def _advice(results: Results) -> str:
    if _seeds_are_the_noise(results):
        return " Most of the doubt is in which rows were labelled: run more --seeds."
    more = results.crossover.more_test_labels
    return f" About {more:,} more labelled rows to score on should settle it." if more else ""


def _seeds_are_the_noise(results: Results) -> bool:
    """Whether they make up most of the interval of the largest lead."""
    at, lead = max(enumerate(results.crossover.leads), key=lambda pair: pair[1].mean)
    rival = max((results.curves[name][at] for name in ("weak", "cft")), key=lambda one: one.mean)
    by_seed = np.subtract(rival.scores, results.curves["supervised"][at].scores)
    if len(by_seed) < 2 or lead.low is None or lead.high is None:
        return False
    width = 2 * stdtrit(len(by_seed) - 1, 0.975) * by_seed.std(ddof=1) / np.sqrt(len(by_seed))
    return bool(2 * width**2 > (lead.high - lead.low) ** 2)


def interval_of(found: Crossover, budgets: list[int]) -> str:
    low = f"{found.low:,}" if found.low else f"under {budgets[0]:,}"
    high = f"{found.high:,}" if found.high else f"beyond {budgets[-1]:,}"
    return f"{low} to {high}"


def _worth(found: Crossover, results: Results) -> str:
    first, last, unit = results.budgets[0], results.budgets[-1], unit_of(results)
    if found.status == "inconclusive":
        if found.high:
            return f"at most {found.high:,} {unit} (with 95% confidence), and perhaps none"
        return f"a number of {unit} that these data cannot tell"
    if found.status == "crossed":
        return (
            f"about {found.labels:,} {unit} (95% interval: {interval_of(found, results.budgets)})"
        )
    if found.status == "beyond":
        bound = (
            "" if found.low in (last, None) else f" (at least {found.low:,}, with 95% confidence)"
        )
        return f"more than {last:,} {unit}{bound}"
    bound = "" if found.high in (first, None) else f" (at most {found.high:,}, with 95% confidence)"
    return f"fewer than {first:,} {unit}{bound}"


def curve_table(results: Results) -> list[list[str]]:
    """A header, then a row for each budget: mean ± standard deviation over seeds."""
    units = list(next(iter(results.budget_units.values()), {}))
    names = [CURVE_NAMES.get(name, name) for name in results.curves]
    first = unit_of(results).split()[-1].capitalize()
    rows = [[first, *map(str.capitalize, units), *names, "Lead (95% interval)"]]
    for index, lead in enumerate(results.crossover.leads):
        points = [curve[index] for curve in results.curves.values()]
        rows.append(
            [
                f"{lead.labels:,}",
                *(f"{results.budget_units[lead.labels][unit]:,}" for unit in units),
                *(f"{point.mean:.3f} ± {point.std:.3f}" for point in points),
                _with_interval(lead),
            ]
        )
    return rows


def lead_rows(columns: Iterable[list[Lead]]) -> list[list[str]]:
    """A row for each budget: its size, then each column's lead there."""
    by_budget = zip(*columns, strict=True)
    return [[f"{leads[0].labels:,}", *map(_with_interval, leads)] for leads in by_budget]


def _with_interval(lead: Lead) -> str:
    return f"{lead.mean:+.3f} ({lead.low:+.3f}, {lead.high:+.3f})"


def label_model_table(results: Results) -> list[list[str]]:
    """The paper's Table 2: CFT under each label model, and supervised only, at each budget."""
    first = results.settings.label_models[0]
    models = {first: (results.curves, results.references["label_model"], results.crossover)}
    models |= {name: (v.curves, v.label_model, v.crossover) for name, v in results.variants.items()}
    rows = [["CFT with", *(f"{b:,}" for b in results.budgets), "Label model alone", "Crossover"]]
    for name, (curves, alone, found) in models.items():
        scores = [f"{point.mean:.3f} ± {point.std:.3f}" for point in curves["cft"]]
        crossover = f"{found.labels:,}" if found.labels else found.status.replace("_", " ")
        rows.append([name, *scores, f"{alone.score:.3f}", crossover])
    scores = [f"{point.mean:.3f} ± {point.std:.3f}" for point in results.curves["supervised"]]
    return [*rows, ["supervised only", *scores, "", ""]]


def reference_lines(results: Results) -> list[tuple[str, str, str]]:
    """Each reference's name, its score with any interval, and its note."""
    return [
        (
            REFERENCE_NAMES.get(name, name),
            f"{line.score:.3f}"
            + ("" if line.low is None else f" ({line.low:.3f}, {line.high:.3f})"),
            line.note,
        )
        for name, line in results.references.items()
    ]
