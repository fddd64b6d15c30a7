"""COSINE's second stage: contrastive self-training on all rows (Yu et al. 2021).

The targets are a teacher's sharpened predictions. The three terms are means over the batch's
confident rows, and the contrastive term uses the student's features, so that it has a gradient.
"""

from typing import Any

import numpy as np
import torch
from scipy.special import entr

from boxwrench.end_models.neural.batches import Batches
from boxwrench.end_models.neural.network import Output
from boxwrench.end_models.neural.objectives import Predict
from boxwrench.end_models.neural.tokens import TokenInputs
from boxwrench.end_models.schedule import Schedule
from boxwrench.metrics import ratio
from boxwrench.votes import Floats, Ints


class SelfTraining:
    def __init__(self, inputs: TokenInputs, schedule: Schedule, seed: int) -> None:
        self.inputs = inputs
        self.state: dict[str, Any] = {}
        self._schedule, self._seed, self._step = schedule, seed, 0
        everything = np.flatnonzero(np.diff(inputs.offsets))
        self._batches = Batches(everything, inputs.lengths, schedule.batch_size, [seed, 1])

    def choose(self, step: int, predict: Predict) -> Ints:
        self._step = step
        if step % self._schedule.teacher_every == 0:
            # Predicting the coming batches now equals keeping a frozen copy, without its memory.
            until = min(step + self._schedule.teacher_every, self._schedule.refine_steps)
            coming = np.unique(np.concatenate([self._batches[s] for s in range(step, until)]))
            teacher = predict(self.inputs.take_windows(coming))
            self.state = {"targets": self.inputs.targets_of(coming), "teacher": teacher}
        return self._batches[step]

    def loss(self, output: Output, targets: Ints) -> torch.Tensor:
        teacher = self.state["teacher"][np.searchsorted(self.state["targets"], targets)]
        random = np.random.default_rng([self._seed, 2, self._step])
        return self_training_loss(output, teacher, self._schedule, random)


def sharpened(teacher: Floats) -> Floats:
    """Squared probabilities, each over its class's total in the batch, normalised by row."""
    weighted = ratio(teacher**2, teacher.sum(axis=0))
    return weighted / weighted.sum(axis=1, keepdims=True)


def confidence(teacher: Floats) -> Floats:
    """1 for a certain prediction, and 0 for a uniform one."""
    return 1 - entr(teacher).sum(axis=1) / np.log(teacher.shape[1])


def contrast(features: torch.Tensor, classes: Ints, partners: Ints, margin: float) -> torch.Tensor:
    """Pull each row towards a partner of its class, or push it `margin` away from another's."""
    squared = (features - features[partners]).square().mean(dim=1)
    distance = squared.clamp(min=1e-12).sqrt()  # the root has no gradient at zero
    alike = torch.from_numpy(classes == classes[partners]).to(features.device)
    return torch.where(alike, squared, (margin - distance).clamp(min=0).square()).mean() / 2


def self_training_loss(
    student: Output, teacher: Floats, schedule: Schedule, random: np.random.Generator
) -> torch.Tensor:
    weights = confidence(teacher)
    kept = random.permutation(np.flatnonzero(weights > schedule.confidence_threshold))
    if not len(kept):
        return student.logits.sum() * 0
    predicted = student.logits[kept].log_softmax(dim=1)

    def divergence_from(target: torch.Tensor) -> torch.Tensor:
        return (torch.xlogy(target, target) - target * predicted).sum(dim=1)

    targets = predicted.new_tensor(sharpened(teacher)[kept])
    fit = (predicted.new_tensor(weights[kept]) * divergence_from(targets)).mean()
    smoothing = divergence_from(torch.full_like(targets, 1 / targets.shape[1])).mean()
    next_in_random_order = np.roll(np.arange(len(kept)), 1)
    apart = contrast(
        student.features[kept],
        teacher[kept].argmax(axis=1),
        next_in_random_order,
        schedule.contrast_margin,
    )
    return fit + schedule.smoothing_weight * smoothing + schedule.contrast_weight * apart
