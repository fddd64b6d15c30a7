"""Recipes by the names that users give them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxwrench.end_models.base import EndModelSettings
from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.fitting.auto import Auto
from boxwrench.fitting.auto_tagger import AutoTagger
from boxwrench.fitting.base import Fitted, PathRecipe, Recipe
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.one_vs_rest import OneVsRest
from boxwrench.fitting.paper import Cft
from boxwrench.fitting.tuned import Tuned, check_tunable
from boxwrench.fitting.workspace import Workspace
from boxwrench.own_code import by_name, is_plug_in
from boxwrench.task import Origin
from boxwrench.votes import Ints

RECIPES = ("paper", "auto", "tuned")  # in a study, each adds curves to those before it
_AUTO = {"classification": Auto(), "multi_label": OneVsRest(), "tagging": AutoTagger()}


def check_recipe(name: str) -> None:
    if name not in RECIPES:
        hint = did_you_mean(name, RECIPES)
        raise BoxwrenchError(
            f"There is no recipe {name!r}.{hint} Choose from {listed(RECIPES)}, or name your own "
            "as package.module:Class."
        )


def split_recipes(given: Any) -> tuple[str, dict[str, Any]]:
    """For a study: which of ours it runs, and the researcher's own by name."""
    named = by_name(given, "recipe")
    ours = [choice.strip() for choice in named.values() if not is_plug_in(choice)]
    for name in ours:
        check_recipe(name)
    own = {name: choice for name, choice in named.items() if is_plug_in(choice)}
    return max(ours, key=RECIPES.index, default="auto"), own


def resolve_recipe(name: str, kind: str, settings: EndModelSettings) -> str:
    """Transformers have no auto recipe, so for them it means the paper's."""
    check_recipe(name)
    if name == "tuned":
        check_tunable(kind, settings)
    return "paper" if name == "auto" and settings.name != "linear" else name


def make_recipe(name: str) -> Recipe:
    """What `train` fits under this resolved name."""
    recipe = WithPseudoLabels(Cft() if name == "paper" else AutoOfKind())
    return Tuned(recipe) if name == "tuned" else recipe


class AutoOfKind(PathRecipe):
    """The `auto` recipe of whichever kind the workspace has."""

    def fit_path(
        self, workspace: Workspace, budgets: Sequence[Labels], seed: int
    ) -> Iterator[Fitted]:
        return _AUTO[workspace.kind.name].fit_path(workspace, budgets, seed)


@dataclass(frozen=True)
class WithPseudoLabels(PathRecipe):
    """For a class that the labelling passed over, pool rows with the rules' label count as clean.

    Without them, the clean labels would teach that the class hardly occurs.
    """

    recipe: Recipe

    def fit_path(
        self, workspace: Workspace, budgets: Sequence[Labels], seed: int
    ) -> Iterator[Fitted]:
        path = self.recipe.fit_path(workspace, [_taught(workspace, each) for each in budgets], seed)
        for fitted, labels in zip(path, budgets, strict=True):
            yield replace(fitted, recipe=self, labels=labels)


def _taught(workspace: Workspace, labels: Labels) -> Labels:
    taught = labels
    for label, places in passed_over(workspace, labels).items():
        rows = workspace.pool[places[: len(labels) // len(np.unique(labels.values))]]
        taught += Labels.of_classes(rows, np.full(len(rows), label), Origin.SEEN)
    return taught


def passed_over(workspace: Workspace, labels: Labels) -> dict[int, Ints]:
    """Classes with no label, though a random sample would have met their rules.

    Each comes with the places in the pool where the rules vote for it alone.
    """
    if not len(labels):
        return {}
    votes = workspace.pool_votes, workspace.votes_on(labels.rows)
    return workspace.kind.passed_over(*votes, labels.values, workspace.n_classes)
