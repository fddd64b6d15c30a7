"""The transformer end model: how each scenario is trained.

Where the label model uses no clean labels, one weak run for each seed serves every budget. Each
keeps its own best step and patience, so it gets the model that a run of its own would. That takes a
copy of the weights in main memory for each distinct best step: up to 0.5 GB for RoBERTa.
"""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from msgspec.structs import replace

from boxwrench import metrics
from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.encoders import warn_if_foreign
from boxwrench.end_models.neural.classifier import TransformerClassifier
from boxwrench.end_models.neural.hardware import running
from boxwrench.end_models.neural.loop import Stage
from boxwrench.end_models.neural.methods import first_stage
from boxwrench.end_models.neural.network import Network
from boxwrench.end_models.neural.objectives import CrossEntropy
from boxwrench.end_models.neural.pretrained import EncoderSource, load_encoder
from boxwrench.end_models.neural.runs import Run
from boxwrench.end_models.neural.stopping import Validator
from boxwrench.end_models.neural.tokens import TokenFeaturizer, TokenInputs
from boxwrench.end_models.schedule import DEFAULT_ENCODERS, Schedule, read_schedule
from boxwrench.task import Form, Rows
from boxwrench.votes import Floats


class TransformerLearner:
    """Another kind of task overrides `featurizer_class` and `score`."""

    featurizer_class = TokenFeaturizer

    def __init__(self, settings: EndModelSettings, n_classes: int, form: Form = "text") -> None:
        self.settings, self.n_classes, self.form = settings, n_classes, form
        self.schedule = read_schedule(settings)
        self.encoder = settings.encoder or DEFAULT_ENCODERS[self.schedule.protocol]
        self._source = EncoderSource(self.encoder)

    def fit_featurizer(self, rows: Rows) -> TokenFeaturizer:
        featurizer = self.featurizer_class(self.encoder, self.schedule.token_limit)
        if self.encoder == DEFAULT_ENCODERS["short"]:
            tokenizer = featurizer.tokenizer
            warn_if_foreign(self.encoder, len(tokenizer), rows.texts, tokenizer.tokenize)
        return featurizer

    def score(self, budget: Examples, probabilities: Floats) -> float:
        """What early stopping maximises."""
        return metrics.score(self.settings.metric, budget.targets.argmax(axis=1), probabilities)

    def fit_clean(
        self, clean: Examples, seed: int, start: TransformerClassifier | None = None
    ) -> TransformerClassifier:
        schedule = self._plain_schedule(seed)
        objective = CrossEntropy(clean, schedule.batch_size, seed)
        stage = Stage("clean labels", objective, schedule.clean_steps)
        no_labels = Examples(TokenInputs([]), clean.targets[:0])
        [classifier] = self._fit(stage, clean, [no_labels], schedule, seed, start)
        return classifier

    def fit_gold(self, gold: Examples, valid: Examples, seed: int) -> TransformerClassifier:
        schedule = self._plain_schedule(seed)
        objective = CrossEntropy(gold, schedule.batch_size, seed)
        stage = Stage("gold labels", objective, schedule.weak_steps)
        [classifier] = self._fit(stage, gold, [valid], schedule, seed)
        return classifier

    def fit_weak(
        self, pool: Examples, budgets: Sequence[Examples], seed: int
    ) -> Iterator[TransformerClassifier]:
        schedule = read_schedule(self.settings, seed)
        return self._fit(first_stage(pool, schedule, seed), pool, budgets, schedule, seed)

    def load(self, folder: Path) -> tuple[TokenFeaturizer, TransformerClassifier]:
        folder = folder.resolve()  # a missing relative folder would pass for a name on the hub
        schedule = replace(self.schedule, device="auto")  # this may be another machine
        classifier = TransformerClassifier.load(folder, self.form, self.n_classes, schedule)
        featurizer = self.featurizer_class(self.encoder, schedule.token_limit, folder / "encoder")
        return featurizer, classifier

    def _plain_schedule(self, seed: int) -> Schedule:
        """COSINE and ARS2 are remedies for noise, so true labels do without."""
        return replace(read_schedule(self.settings, seed), method="plain")

    def _fit(
        self,
        stage: Stage,
        examples: Examples,
        budgets: Sequence[Examples],
        schedule: Schedule,
        seed: int,
        start: TransformerClassifier | None = None,
    ) -> Iterator[TransformerClassifier]:
        network = copy.deepcopy(start.network) if start else self._new_network(schedule, seed)
        validator = Validator(budgets, self.score)
        run = Run(network, examples, validator, schedule, seed, self.settings.metric)
        return run.classifiers(stage)

    def _new_network(self, schedule: Schedule, seed: int) -> Network:
        with running(schedule):
            torch.manual_seed(seed)
            encoder = load_encoder(self._source.location, dtype=torch.float32)
            return Network(encoder, self.form, self.n_classes, schedule)
