"""What a training method supplies to the loop, and the plain method."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch

from boxwrench.end_models.base import Examples
from boxwrench.end_models.neural.batches import Batches
from boxwrench.end_models.neural.network import Output
from boxwrench.end_models.neural.tokens import TokenInputs
from boxwrench.errors import BoxwrenchError
from boxwrench.metrics import top_classes
from boxwrench.votes import Floats, Ints

Predict = Callable[[TokenInputs], Floats]


class Objective(Protocol):
    inputs: TokenInputs
    state: dict[str, Any]  # arrays: all that it has learnt, which a checkpoint keeps

    def choose(self, step: int, predict: Predict) -> Ints:
        """The windows to train on at this step."""

    def loss(self, output: Output, targets: Ints) -> torch.Tensor:
        """The loss of the output for the targets at these indices."""


class CrossEntropy:
    """Soft cross-entropy on the labelled targets. `shift` is added to the logits."""

    def __init__(
        self, examples: Examples, batch_size: int, seed: int, shift: Floats | None = None
    ) -> None:
        self.inputs: TokenInputs = examples.inputs
        self.state: dict[str, Any] = {}
        self._targets = examples.targets
        self._shift = np.zeros(examples.targets.shape[1]) if shift is None else shift
        labelled = self.inputs.windows_with(examples.targets.any(axis=1))
        if not len(labelled):
            raise BoxwrenchError("There is nothing to train on: no row has a label or a vote.")
        self._batches = Batches(labelled, self.inputs.lengths, batch_size, [seed])

    def choose(self, step: int, predict: Predict) -> Ints:
        return self._batches[step]

    def loss(self, output: Output, targets: Ints) -> torch.Tensor:
        return soft_cross_entropy(output.logits, self._targets[targets], self._shift)


def soft_cross_entropy(logits: torch.Tensor, targets: Floats, shift: Floats) -> torch.Tensor:
    """The mean over the targets that are not all zeros."""
    log_probabilities = (logits + logits.new_tensor(shift)).log_softmax(dim=1)
    return -(logits.new_tensor(targets) * log_probabilities).sum() / int(targets.any(axis=1).sum())


def hardened(targets: Floats, seed: int) -> Floats:
    """One class for each labelled target: its most probable, or a random one of those that tie."""
    draws = np.random.default_rng(seed).random(targets.shape) * top_classes(targets)
    hard = np.zeros_like(targets)
    hard[np.arange(len(hard)), draws.argmax(axis=1)] = targets.any(axis=1)
    return hard
