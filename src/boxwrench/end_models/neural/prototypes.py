"""The objective that tunes a sentence encoder: each text is drawn towards its class's prototype."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize

from boxwrench.end_models.base import Examples
from boxwrench.end_models.neural.batches import Batches
from boxwrench.end_models.neural.network import Output
from boxwrench.end_models.neural.objectives import Predict, soft_cross_entropy
from boxwrench.end_models.neural.tokens import TokenInputs, Window
from boxwrench.votes import Ints

_SCALE = 16.0  # from cosine similarities to logits
_TOKENS_DROPPED = 0.1  # a student that sees less than its teacher cannot just copy it


class Prototypes:
    """Cross-entropy over cosine similarities, which leaves vectors that suit a neighbour graph."""

    def __init__(
        self, examples: Examples, prototypes: torch.Tensor, batch_size: int, seed: int
    ) -> None:
        self.inputs = TokenInputs([])  # the step's batch
        self.state: dict[str, Any] = {}
        self._examples, self._prototypes, self._seed = examples, prototypes, seed
        every = np.arange(len(examples.targets))
        self._batches = Batches(every, examples.inputs.lengths, batch_size, [seed])
        self._shift = 0.5 * np.log(examples.targets.sum(axis=0) + 1)
        self._targets = examples.targets[:0]

    def choose(self, step: int, predict: Predict) -> Ints:
        rows, random = self._batches[step], np.random.default_rng([self._seed, step])
        windows = self._examples.inputs.windows
        self.inputs = TokenInputs([(_thinned(windows[row], random),) for row in rows])
        self._targets = self._examples.targets[rows]
        return np.arange(len(rows))

    def loss(self, output: Output, targets: Ints) -> torch.Tensor:
        logits = _SCALE * normalize(output.features) @ normalize(self._prototypes).T
        return soft_cross_entropy(logits, self._targets[targets], self._shift)


def _thinned(window: Window, random: np.random.Generator) -> Window:
    kept = random.random(len(window.ids)) >= _TOKENS_DROPPED
    kept[[0, -1]] = True
    return window._replace(ids=window.ids[kept])
