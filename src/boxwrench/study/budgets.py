"""Which clean labels each run may spend."""

import numbers
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.folds import ranks_within
from boxwrench.study.results import TaskFacts
from boxwrench.study.settings import StudySettings
from boxwrench.votes import Floats, Ints

DEFAULT_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)

BudgetsSource = str | int | float | Iterable[int | float | str] | None


def parse_budgets(given: BudgetsSource) -> tuple[int | float, ...]:
    """Counts (62) and shares (0.25, "1/4", "25%" or "all"), as a list or joined by commas."""
    if given is None:
        return ()
    items = given.split(",") if isinstance(given, str) else given
    return tuple(map(_parse_budget, items if isinstance(items, Iterable) else [items]))


def _parse_budget(item: int | float | str) -> int | float:
    text = str(item).strip().lower()
    if isinstance(item, numbers.Integral) or text.isdecimal():
        if text.isdecimal() and len(text) < 12 and int(text) > 0:
            return int(text)
    else:
        try:
            share = 1.0 if text == "all" else _share(text)
        except (ValueError, ZeroDivisionError):
            share = 0.0
        if 0 < share <= 1:
            return share
    raise BoxwrenchError(
        f"{item!r} is not a budget. Give counts, as in 62,125,1000 (with no comma inside a "
        "number), or shares of the clean labels, as in 1/4, 25% or all."
    )


def _share(text: str) -> float:
    if "/" in text:
        return float(Fraction(text))
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def budget_sizes(settings: StudySettings, n_valid: int, n_gold: int) -> list[int]:
    """The budgets as counts, given the validation rows and the gold training rows on offer."""
    available = {"valid": n_valid, "both": n_valid + n_gold, "train": n_gold}[settings.budgets_from]
    sizes = {
        # The small addition undoes rounding: 0.29 × 100 is just under 29.
        budget if isinstance(budget, int) else max(1, int(budget * n_valid + 1e-9))
        for budget in settings.budgets or DEFAULT_SHARES
    }
    if not settings.budgets:
        sizes = {min(size, available) for size in sizes}
        while settings.budgets_from == "both" and max(sizes) < available:
            sizes.add(min(2 * max(sizes), available))
    if max(sizes) > available:
        more = settings.budgets_from == "valid" and n_gold
        remedy = " --budgets-from both draws the rest from gold training rows." if more else ""
        raise BoxwrenchError(
            f"A budget of {max(sizes):,} is more than the {available:,} clean labels that a run "
            f"can draw from.{remedy}"
        )
    return sorted(sizes)


def draw_order(valid: Ints, gold: Ints, source: str, seed: int) -> Ints:
    """One shuffle for each seed. Budgets are its prefixes, so they are nested."""
    generator = np.random.default_rng(seed)
    groups = {"valid": [valid], "both": [valid, gold], "train": [gold]}[source]
    return np.concatenate([group[generator.permutation(len(group))] for group in groups])


def seed_overlaps(sizes: Sequence[int], task: TaskFacts, source: str) -> Floats:
    """The part of each budget's rows that two seeds of `draw_order` share, on average."""
    valid = task.rows["valid"] * (1 - 1 / task.folds if task.folds else 1)
    gold = float(task.rows["train"])
    groups = {"valid": [valid], "both": [valid, gold], "train": [gold]}
    left, shared = np.array(sizes, dtype=float), np.zeros(len(sizes))
    for available in groups[source]:
        taken = np.minimum(left, available)
        left, shared = left - taken, shared + taken**2 / available
    return shared / (sizes - left)


def first_of_each_class(order: Ints, labels: Ints, count: int) -> Ints:
    """The first `count` rows of each class in `order`. A rare class gives what it has."""
    return order[ranks_within(labels[order]) < count]
