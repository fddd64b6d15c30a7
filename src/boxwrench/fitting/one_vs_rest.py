"""The `auto` recipe for several classes a row: names, then rules, then clean labels."""

from typing import cast

import numpy as np

from boxwrench.fitting.base import Fitted, Recipe
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.workspace import Workspace
from boxwrench.kinds.multi_label.learner import SigmoidLearner

_FEWEST_TO_STANDARDISE, _MOST_TO_STANDARDISE = 100, 2_000


class OneVsRest(Recipe):
    """For the linear end model. Any stage is left out that has nothing to learn from."""

    def fit(self, workspace: Workspace, labels: Labels, seed: int) -> Fitted:
        learner, names = cast(SigmoidLearner, workspace.learner), workspace.encoded.names
        label_model, classifier = None, None
        warnings: tuple[str, ...] = ()
        if names is not None:
            # The pool alone, if it will do, so that every budget and fold has the same start.
            rows = workspace.pool
            if len(rows) < _FEWEST_TO_STANDARDISE:
                rows = np.append(rows, workspace.arranged(labels).rows)
            sample = workspace.encoded.take(rows[:_MOST_TO_STANDARDISE]) if len(rows) else names
            classifier = learner.fit_names(names, sample)
        if workspace.pool_votes.as_cast.rows.size:  # votes against a class teach too
            label_model, pool, warnings = workspace.weakly_label(
                labels, seed, workspace.reading.rows
            )
            classifier = learner.fit_votes(pool, classifier)
        if len(labels):
            classifier = learner.fit_clean(workspace.examples(labels), seed, start=classifier)
        assert classifier is not None
        return Fitted(
            self, workspace, labels, seed, classifier, label_model=label_model, warnings=warnings
        )
