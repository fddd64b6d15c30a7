"""Tagging as a kind of task."""

from typing import Any

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.kinds.base import Kind
from boxwrench.kinds.tagging.analysis import EntityAnalysis, analyze_entities
from boxwrench.kinds.tagging.io.wrench import write_tagged
from boxwrench.kinds.tagging.label_models import TagModel
from boxwrench.kinds.tagging.labelling import make_span_labeller
from boxwrench.kinds.tagging.predictor import SpanPredictor
from boxwrench.kinds.tagging.reading import tagged_rows
from boxwrench.kinds.tagging.registry import make_tag_model
from boxwrench.kinds.tagging.rules import SpanRules
from boxwrench.kinds.tagging.tags import Entities
from boxwrench.kinds.tagging.tokens import joiners_of
from boxwrench.metrics import Predictions
from boxwrench.rules import RuleSet
from boxwrench.task import Task
from boxwrench.votes import Floats, Ints, Votes


class Tagging(SpanPredictor, Kind):
    analysis_type = EntityAnalysis
    read_table = staticmethod(tagged_rows)
    make_labeller = staticmethod(make_span_labeller)
    write_wrench = staticmethod(write_tagged)
    joiners = staticmethod(joiners_of)

    def rules_for(self, task: Task, rules: RuleSet) -> RuleSet:
        return SpanRules.of(rules)

    def make_label_model(self, choice: Any, n_classes: int, seed: int) -> TagModel:
        return make_tag_model(choice, n_classes, seed)

    def fit_label_model(self, model: TagModel, votes: Votes, offsets: Ints, labels: Ints) -> None:
        model.fit(votes, offsets, labels)

    def soft_labels(self, model: TagModel, votes: Votes, offsets: Ints) -> Floats:
        """No token is left out: where every rule is silent, the rules say O."""
        return model.predict_proba(votes, offsets).astype(np.float32)

    def vote(self, model: TagModel, votes: Votes, offsets: Ints) -> Predictions:
        return Predictions(model.predict(votes, offsets).tolist())

    def analyze(self, task: Task, split: str | None = None, **options: Any) -> EntityAnalysis:
        return analyze_entities(task, split, **options)

    def check_taught(self, task: Task, taught: Ints) -> None:
        if not taught.any():
            raise BoxwrenchError(f"No label and no rule marks an entity in {task.name}.")

    def units(self, labels: Ints, offsets: Ints) -> dict[str, int]:
        return {"tokens": len(labels), "entities": len(Entities.of_tags(labels, offsets).starts)}


KIND = Tagging()
