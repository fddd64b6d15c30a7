"""The transformer end model: which stages each scenario runs."""

import copy
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from transformers import AutoModel

from boxwrench import metrics
from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.neural.checkpoints import Checkpoints
from boxwrench.end_models.neural.classifier import TransformerClassifier
from boxwrench.end_models.neural.hardware import running
from boxwrench.end_models.neural.loop import Loop, Stage
from boxwrench.end_models.neural.network import Network, Weights
from boxwrench.end_models.neural.objectives import CrossEntropy
from boxwrench.end_models.neural.pretrained import load_pretrained
from boxwrench.end_models.neural.stopping import Judge
from boxwrench.end_models.neural.tokens import TokenFeaturizer, TokenInputs
from boxwrench.end_models.schedule import DEFAULT_ENCODERS, read_schedule
from boxwrench.io.cache import digest
from boxwrench.task import Form, Rows
from boxwrench.votes import Floats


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
        [(step, _)] = self._run(network, stage, seed, judge, [0], checkpoints)
        checkpoints.discard()
        return TransformerClassifier(network, self.schedule, (step,))

    def fit_weak(
        self, pool: Examples, budgets: Sequence[Examples], seed: int
    ) -> Iterator[TransformerClassifier]:
        network = self._new_network(seed)
        stage = Stage(
            "weak labels",
            CrossEntropy(pool, self.schedule.batch_size, seed),
            self.schedule.weak_steps,
        )
        checkpoints = self._checkpoints(network, seed, [pool, *budgets])
        judge = Judge(budgets, self.score)
        for step, weights in self._run(
            network, stage, seed, judge, range(len(budgets)), checkpoints
        ):
            chosen = copy.deepcopy(network)
            chosen.load_state_dict(weights)
            yield TransformerClassifier(chosen, self.schedule, (step,))
        checkpoints.discard()

    def estimate_seconds(self, pool: Examples, budget: Examples) -> tuple[float, float] | None:
        return None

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
        network.cpu().load_state_dict(chosen[0][1])
        return chosen

    def _checkpoints(self, start: Network, seed: int, data: Sequence[Examples]) -> Checkpoints:
        schedule = msgspec.structs.replace(self.schedule, checkpoint_seconds=0)
        weights = [weight.numpy() for weight in start.state_dict().values()]
        examples = [digest(part.inputs.digest(), part.targets) for part in data]
        return Checkpoints(digest(schedule, self.settings.metric, seed, examples, *weights))
