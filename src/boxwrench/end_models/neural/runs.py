"""One network taken through the stages of its training."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import msgspec

from boxwrench.end_models.base import Examples
from boxwrench.end_models.neural.checkpoints import Checkpoints
from boxwrench.end_models.neural.classifier import TransformerClassifier
from boxwrench.end_models.neural.hardware import running
from boxwrench.end_models.neural.loop import Loop, Stage
from boxwrench.end_models.neural.methods import second_stage
from boxwrench.end_models.neural.network import Network, Weights
from boxwrench.end_models.neural.stopping import Validator
from boxwrench.end_models.schedule import Schedule
from boxwrench.io.cache import digest


class Choice(NamedTuple):
    """What a budget selects: a step from each stage so far, and the weights at the last."""

    steps: tuple[int, ...]
    weights: Weights


@dataclass(frozen=True, eq=False)
class Run:
    network: Network
    examples: Examples
    validator: Validator
    schedule: Schedule
    seed: int
    metric: str

    def classifiers(self, first: Stage) -> Iterator[TransformerClassifier]:
        """One for each budget. The checkpoints stay until the caller is done with the last."""
        choices = self._train(first, range(len(self.validator.budgets)))
        for start in {choice.steps: choice for choice in choices}.values():
            self._refine(start, choices)
        for steps, alike in groupby(choices, key=lambda choice: choice.steps):
            [choice, *others] = alike
            network = copy.deepcopy(self.network)
            network.load_state_dict(choice.weights)
            yield from [TransformerClassifier(network, self.schedule, steps)] * (1 + len(others))
        self._checkpoints.discard()

    def _refine(self, start: Choice, choices: list[Choice]) -> None:
        """Each budget goes on from its own choice, so only those that chose alike share a stage."""
        if stage := second_stage(self.examples, self.schedule, self.seed, after=start.steps[0]):
            budgets = [b for b, choice in enumerate(choices) if choice.steps == start.steps]
            self.network.load_state_dict(start.weights)
            for budget, refined in zip(budgets, self._train(stage, budgets), strict=True):
                choices[budget] = Choice(start.steps + refined.steps, refined.weights)

    def _train(self, stage: Stage, budgets: Sequence[int]) -> list[Choice]:
        checkpoints = self._checkpoints  # named by the weights before any training
        with running(self.schedule) as hardware:
            loop = Loop(self.network, stage, self.schedule, hardware, self.seed)
            chosen = loop.run(self.validator, budgets, checkpoints)
        self.network.cpu()
        return [Choice((step,), weights) for step, weights in chosen]

    @cached_property
    def _checkpoints(self) -> Checkpoints:
        schedule = msgspec.structs.replace(self.schedule, checkpoint_seconds=0)
        data = [
            digest(e.inputs.digest(), e.targets) for e in (self.examples, *self.validator.budgets)
        ]
        if (votes := self.examples.votes) is not None:
            data.append(digest(votes.rows, votes.rules, votes.labels))
        weights = [weight.numpy() for weight in self.network.state_dict().values()]
        return Checkpoints(digest(schedule, self.metric, self.seed, data, *weights))
