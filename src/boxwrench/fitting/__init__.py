"""The one way to fit: `recipe.fit(workspace, labels, seed)` gives a `Fitted`.

To add a recipe, subclass `Recipe` in a file of its own, and name it in `registry.py`. Fits run on
threads. They share results through a `Memo`, by a hash of their inputs, and sum with one BLAS
thread. So a refit on any number of cores equals a fresh fit on one.
"""

from boxwrench.fitting.base import Fitted, Recipe
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.workspace import Workspace
from boxwrench.task import Origin

__all__ = ["Fitted", "Labels", "Origin", "Recipe", "Workspace"]
