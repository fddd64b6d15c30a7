"""The paper's recipes: supervised, weak, continuous fine-tuning (CFT), and the oracle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from boxwrench.end_models.base import StopsEarly
from boxwrench.fitting.base import Fitted, PathRecipe, Recipe
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.workspace import Workspace


class Supervised(Recipe):
    """Learns from the clean labels alone."""

    def fit(self, workspace: Workspace, labels: Labels, seed: int) -> Fitted:
        clean = workspace.without_rules().examples(labels)
        return Fitted(self, workspace, labels, seed, workspace.learner.fit_clean(clean, seed))


class Weak(PathRecipe):
    """Learns from the rules' labels. The clean ones only stop or select."""

    def fit_path(
        self, workspace: Workspace, budgets: Sequence[Labels], seed: int
    ) -> Iterator[Fitted]:
        # Soft labels that depend on one budget cannot serve another.
        for sharing in [[each] for each in budgets] if workspace.uses_labels else [budgets]:
            yield from self._fit_once(workspace, sharing, seed)

    def _fit_once(
        self, workspace: Workspace, budgets: Sequence[Labels], seed: int
    ) -> Iterator[Fitted]:
        model, pool, warnings = workspace.weakly_label(budgets[0], seed)
        validation = [workspace.examples(labels.random) for labels in budgets]
        classifiers = workspace.learner.fit_weak(pool, validation, seed)
        for classifier, labels in zip(classifiers, budgets, strict=True):
            yield Fitted(
                self, workspace, labels, seed, classifier, label_model=model, warnings=warnings
            )


class Cft(PathRecipe):
    """Trains the weak model further on the clean labels. Without rules, it is `Supervised`."""

    def fit_path(
        self, workspace: Workspace, budgets: Sequence[Labels], seed: int
    ) -> Iterator[Fitted]:
        if not workspace.has_rules:
            yield from Supervised().fit_path(workspace, budgets, seed)
            return
        for weak in Weak().fit_path(workspace, budgets, seed):
            classifier = weak.classifier
            if len(weak.labels):
                clean = workspace.examples(weak.labels)
                classifier = workspace.learner.fit_clean(clean, seed, start=classifier)
            yield replace(weak, recipe=self, classifier=classifier, start=weak)


@dataclass(frozen=True)
class Oracle(Recipe):
    """Learns from gold training labels. A learner that stops early does so on `valid`."""

    valid: Labels

    def fit(self, workspace: Workspace, labels: Labels, seed: int) -> Fitted:
        if not isinstance(workspace.learner, StopsEarly):
            return Supervised().fit(workspace, labels, seed)
        gold, valid = workspace.examples(labels), workspace.examples(self.valid)
        return Fitted(self, workspace, labels, seed, workspace.learner.fit_gold(gold, valid, seed))
