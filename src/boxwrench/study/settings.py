"""Everything that determines a study, besides its task."""

import msgspec

from boxwrench.end_models.base import EndModelSettings
from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.fitting.registry import check_recipe

MAX_SEEDS = 1_000
BUDGET_SOURCES = ("valid", "both", "train")
DEFAULT_MARGIN = 0.01


class StudySettings(msgspec.Struct, frozen=True, kw_only=True):
    """`budgets` holds counts as integers, and shares of the available rows as floats."""

    end_model: EndModelSettings
    label_models: tuple[str, ...] = ("majority",)
    budgets: tuple[int | float, ...] = ()
    per_class: tuple[int, ...] = ()
    budgets_from: str = "valid"
    seeds: int = 5
    margin: float = DEFAULT_MARGIN
    oracle: bool = False
    active: bool = False
    llm_labels: bool = False
    recipe: str = "paper"  # what stored settings without one mean
    own_recipes: tuple[str, ...] = ()  # each is the name of its curve

    def __post_init__(self) -> None:
        if not 1 <= self.seeds <= MAX_SEEDS:
            raise BoxwrenchError(f"Seeds must number from 1 to {MAX_SEEDS:,}, not {self.seeds}.")
        if not 0 <= self.margin < 1:
            raise BoxwrenchError(f"The margin must be at least 0 and below 1, not {self.margin}.")
        if self.budgets and self.per_class:
            raise BoxwrenchError("Give --budgets or --per-class, not both.")
        if self.budgets_from not in BUDGET_SOURCES:
            raise BoxwrenchError(
                f"Budgets cannot come from {self.budgets_from!r}."
                f"{did_you_mean(self.budgets_from, BUDGET_SOURCES)} Use {listed(BUDGET_SOURCES)}."
            )
        check_recipe(self.recipe)

    @property
    def further_recipes(self) -> tuple[str, ...]:
        """The curves that are compared with `auto`."""
        return ("tuned", *self.own_recipes) if self.recipe == "tuned" else self.own_recipes

    @property
    def metric(self) -> str:
        return self.end_model.metric
