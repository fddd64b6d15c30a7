"""Early stopping for several budgets at once, each on its own labels alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from boxwrench.end_models.base import Examples
from boxwrench.end_models.neural.objectives import Predict
from boxwrench.end_models.neural.tokens import TokenInputs, Window
from boxwrench.votes import Floats

Score = Callable[[Examples, Floats], float]


class Validator:
    """Scores a model on each budget. A window that budgets share is predicted once."""

    def __init__(self, budgets: Sequence[Examples], score: Score) -> None:
        self.budgets, self._score = budgets, score
        places: dict[tuple[bytes, bytes], int] = {}
        distinct: list[tuple[Window, ...]] = []
        chosen = []
        for budget in budgets:
            keys = [(w.ids.tobytes(), w.spans.tobytes()) for w in budget.inputs.windows]
            for key, window in zip(keys, budget.inputs.windows, strict=True):
                if places.setdefault(key, len(distinct)) == len(distinct):
                    distinct.append((window,))
            chosen.append(np.array([places[key] for key in keys], dtype=np.int64))
        self._inputs = TokenInputs(distinct)
        self._targets = [self._inputs.targets_of(windows) for windows in chosen]

    def scores(self, predict: Predict, budgets: Sequence[int]) -> list[float]:
        # Always all the windows: which budgets have stopped must not change a rounding.
        probabilities = predict(self._inputs)
        return [self._score(self.budgets[b], probabilities[self._targets[b]]) for b in budgets]


@dataclass
class EarlyStopping:
    """One budget's best step so far. Without labels it never stops, and takes the last step."""

    budget: int
    has_labels: bool
    best_step: int = 0
    best_score: float | None = None
    scores_since_gain: int = 0

    def record(self, step: int, score: float) -> None:
        if self.best_score is None or score > self.best_score:
            self.best_step, self.best_score, self.scores_since_gain = step, score, 0
        else:
            self.scores_since_gain += 1
