"""The transformer end model: which stages each scenario runs."""

import copy
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import msgspec
import torch
from transformers import AutoModel

from boxwrench import metrics
from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.neural.checkpoints import Checkpoints
from boxwrench.end_models.neural.classifier import TransformerClassifier
from boxwrench.end_models.neural.duration import estimate_durations
from boxwrench.end_models.neural.hardware import running
from boxwrench.end_models.neural.loop import Loop, Stage
from boxwrench.end_models.neural.methods import first_stage, second_stage
from boxwrench.end_models.neural.network import Network, Weights
from boxwrench.end_models.neural.objectives import CrossEntropy
from boxwrench.end_models.neural.pretrained import load_pretrained
from boxwrench.end_models.neural.stopping import Judge
from boxwrench.end_models.neural.tokens import TokenFeaturizer, TokenInputs
from boxwrench.end_models.schedule import DEFAULT_ENCODERS, read_schedule
from boxwrench.io.cache import digest
from boxwrench.task import Form, Rows
from boxwrench.votes import Floats

_FEWEST_STEPS_TO_ESTIMATE = 50


class TransformerLearner:
    """Another kind of task overrides `featurizer_class` and `score`."""

    featurizer_class = TokenFeaturizer

    def __init__(self, settings: EndModelSettings, n_classes: int, form: Form = "text") -> None:
        self.settings, self.n_classes, self.form = settings, n_classes, form
        self.schedule = read_schedule(settings)
        self.encoder = settings.encoder or DEFAULT_ENCODERS[self.schedule.protocol]

    def fit_featurizer(self, rows: Rows) -> TokenFeaturizer:
        return self.featurizer_class(self.encoder, self.schedule.token_limit)

    def score(self, budget: Examples, probabilities: Floats) -> float:
        """What early stopping maximises."""
        return metrics.score(self.settings.metric, budget.targets.argmax(axis=1), probabilities)

    def fit_clean(
        self, clean: Examples, seed: int, start: TransformerClassifier | None = None
    ) -> TransformerClassifier:
        network = self._new_network(seed) if start is None else copy.deepcopy(start.network)
        objective = CrossEntropy(clean, self.schedule.batch_size, seed)
        stage = Stage("clean labels", objective, self.schedule.clean_steps)
        checkpoints = self._checkpoints(network, seed, [clean])
        judge = Judge([Examples(TokenInputs([]), clean.targets[:0])], self.score)
        [(step, weights)] = self._run(network, stage, seed, judge, [0], checkpoints)
        network.load_state_dict(weights)
        checkpoints.discard()
        return TransformerClassifier(network, self.schedule, (step,))

    def fit_weak(
        self, pool: Examples, budgets: Sequence[Examples], seed: int
    ) -> Iterator[TransformerClassifier]:
        stage = first_stage(pool, self.schedule, seed)
        network = self._new_network(seed)
        checkpoints = self._checkpoints(network, seed, [pool, *budgets])
        judge = Judge(budgets, self.score)
        first = self._run(network, stage, seed, judge, range(len(budgets)), checkpoints)
        chosen: list[tuple[tuple[int, ...], Weights]] = [
            ((step,), weights) for step, weights in first
        ]
        # Each budget goes on from its own choice, so only those that chose alike share a run.
        for after, weights in dict(first).items():
            if second := second_stage(pool, self.schedule, seed, after):
                alike = [budget for budget, (step, _) in enumerate(first) if step == after]
                network.load_state_dict(weights)
                refined = self._run(network, second, seed, judge, alike, checkpoints)
                for budget, (step, refined_weights) in zip(alike, refined, strict=True):
                    chosen[budget] = (after, step), refined_weights
        for steps, in_a_row in groupby(chosen, key=lambda choice: choice[0]):
            choices = list(in_a_row)
            classifier = TransformerClassifier(copy.deepcopy(network), self.schedule, steps)
            classifier.network.load_state_dict(choices[0][1])
            yield from [classifier] * len(choices)
        checkpoints.discard()

    def estimate_seconds(self, pool: Examples, budget: Examples) -> tuple[float, float] | None:
        stage = first_stage(pool, self.schedule, 0)
        if stage.steps < _FEWEST_STEPS_TO_ESTIMATE:
            return None
        with running(self.schedule) as hardware:
            loop = Loop(self._new_network(0), stage, self.schedule, hardware, 0)
            return estimate_durations(loop, pool, budget)

    def load(self, folder: Path) -> tuple[TokenFeaturizer, TransformerClassifier]:
        classifier = TransformerClassifier.load(folder, self.form, self.n_classes, self.schedule)
        limit = self.schedule.token_limit
        return self.featurizer_class(self.encoder, limit, folder / "encoder"), classifier

    def _new_network(self, seed: int) -> Network:
        with running(self.schedule):
            torch.manual_seed(seed)
            encoder = load_pretrained(AutoModel, self.encoder, dtype=torch.float32)
            return Network(encoder, self.form, self.n_classes, self.schedule)

    def _run(
        self,
        network: Network,
        stage: Stage,
        seed: int,
        judge: Judge,
        budgets: Sequence[int],
        checkpoints: Checkpoints,
    ) -> list[tuple[int, Weights]]:
        with running(self.schedule) as hardware:
            loop = Loop(network, stage, self.schedule, hardware, seed)
            chosen = loop.run(judge, budgets, checkpoints)
        network.cpu()
        return chosen

    def _checkpoints(self, start: Network, seed: int, data: Sequence[Examples]) -> Checkpoints:
        schedule = msgspec.structs.replace(self.schedule, checkpoint_seconds=0)
        weights = [weight.numpy() for weight in start.state_dict().values()]
        examples = [digest(part.inputs.digest(), part.targets) for part in data]
        if (votes := data[0].votes) is not None:
            examples.append(digest(votes.rows, votes.rules, votes.labels))
        return Checkpoints(digest(schedule, self.settings.metric, seed, examples, *weights))
