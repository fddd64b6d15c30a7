"""The one way to fit: `recipe.fit(workspace, labels, seed)` gives a `Fitted`."""

from boxwrench.fitting.base import Fitted, Recipe
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.workspace import Workspace
from boxwrench.task import Origin

__all__ = ["Fitted", "Labels", "Origin", "Recipe", "Workspace"]
