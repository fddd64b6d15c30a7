"""Which jobs a study has. It takes only counts, so a dry run needs no data."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec

from boxwrench.errors import BoxwrenchError
from boxwrench.fitting.registry import resolve_recipe
from boxwrench.kinds import supports
from boxwrench.study.settings import StudySettings

# With rules and without, where labels are chosen as in a project.
ACTIVE = ("auto_active", "semi_supervised_active")
# These train on the development rows too, as `train` does. The paper's curves get the budget alone.
WITH_DEVELOPMENT = (
    "auto",
    "tuned",
    "semi_supervised",
    "cft_equal_cost",
    "supervised_equal_cost",
    *ACTIVE,
)
_OUR_CURVES = (
    *WITH_DEVELOPMENT,
    "supervised",
    "weak",
    "cft",
    "label_model",
    "class_names",
    "oracle",
    "llm_labels",
)


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """The fits of one seed and fold that share their work, for each budget in `sizes`.

    A "weak" job draws the curves label_model, weak and cft, and with `equal_cost` also
    cft_equal_cost. Any other draws the one that it names.
    """

    curve: str
    label_model: str | None = None
    seed: int
    fold: int
    sizes: tuple[int, ...]
    equal_cost: bool = False

    @property
    def uses_development(self) -> bool:
        return self.equal_cost or self.curve in WITH_DEVELOPMENT


class Outline(NamedTuple):
    """All that planning needs to know of a task. `sizes` are its budgets."""

    kind: str
    sizes: list[int]
    n_folds: int
    n_gold: int
    has_development: bool
    has_names: bool


def plan_jobs(
    outline: Outline, settings: StudySettings, uses_labels: Mapping[str, bool]
) -> list[Job]:
    """`uses_labels` says, for each label model, whether clean labels can change its soft labels."""
    names = [*_OUR_CURVES, *settings.own_recipes]
    if taken := [name for name in settings.own_recipes if names.count(name) > 1]:
        raise BoxwrenchError(f"Another curve is called {taken[0]!r}. Give yours another name.")
    return [
        job
        for seed in range(1, settings.seeds + 1)
        for fold in range(outline.n_folds)
        for job in _jobs_of_draw(outline, settings, uses_labels, seed, fold)
    ]


def require_gold(settings: StudySettings, n_gold: int) -> None:
    if (settings.oracle or settings.budgets_from != "valid") and not n_gold:
        asked = "--oracle" if settings.oracle else f"--budgets-from {settings.budgets_from}"
        raise BoxwrenchError(f"{asked} needs gold training labels, and this task has none.")


def _jobs_of_draw(
    outline: Outline, settings: StudySettings, uses_labels: Mapping[str, bool], seed: int, fold: int
) -> Iterator[Job]:
    def job(curve: str, sizes: list[int], model: str | None = None, equal: bool = False) -> Job:
        return Job(
            curve=curve,
            label_model=model,
            seed=seed,
            fold=fold,
            sizes=tuple(sizes),
            equal_cost=equal,
        )

    has_auto = resolve_recipe(settings.recipe, outline.kind, settings.end_model) != "paper"
    # Where auto means CFT, the model that `train` saves is CFT with the development rows.
    equal_cost = settings.recipe == "auto" and not has_auto and outline.has_development
    for size in outline.sizes:
        yield job("supervised", [size])
        if settings.llm_labels:
            yield job("llm_labels", [size])
        if outline.has_development:
            yield job("supervised_equal_cost", [size])
        if has_auto:
            yield job("semi_supervised", [size])
    if settings.active:
        if not (has_auto and supports(outline.kind, "sheets")) or settings.per_class:
            raise BoxwrenchError(
                "--active needs the auto recipe, the linear end model, classes for whole rows, "
                "and no --per-class."
            )
        yield job("semi_supervised_active", outline.sizes)
        yield from (job("auto_active", outline.sizes, model) for model in uses_labels)
    for model, apart in uses_labels.items():
        for sizes in [[size] for size in outline.sizes] if apart else [outline.sizes]:
            yield job("weak", sizes, model, equal_cost)
            if has_auto:
                yield job("auto", sizes, model)
        for recipe in settings.further_recipes:
            yield from (job(recipe, [size], model) for size in outline.sizes)
    if has_auto and outline.has_names and seed == 1:  # without labels, all seeds are alike
        yield job("class_names", [0])
    if settings.oracle:
        yield job("oracle", [outline.n_gold])
