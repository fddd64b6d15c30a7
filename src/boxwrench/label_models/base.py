"""What every label model shares: its settings, the checks on its input, and its warnings."""

import inspect
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from boxwrench.errors import BoxwrenchError, BoxwrenchWarning, listed, warn
from boxwrench.io.files import PathLike
from boxwrench.label_models import checks
from boxwrench.label_models.patterns import Patterns
from boxwrench.label_models.storage import write_model
from boxwrench.metrics import top_classes
from boxwrench.own_code import check_setting_names, is_own, running, setting_names
from boxwrench.votes import ABSTAIN, Floats, Ints, Votes


class RuleSummary(NamedTuple):
    """A rule's share of the fitted rows, and how often the model believes that it is right."""

    name: str
    coverage: float
    accuracy: float | None  # None if the rule never voted


class LabelModel:
    """Turns the votes of rules into a probability for each class.

    A subclass implements `_fit` and `_predict_proba`, which receive checked, sparse votes. Its
    constructor only stores settings. What it learns are arrays whose names end in an underscore.

    It follows scikit-learn's estimator protocol without `BaseEstimator`, whose import would
    double the time that `boxwrench label` and `boxwrench analyze` take to start.

    Args:
        n_classes: The number of classes in the task, whether or not a rule votes for each.
        class_balance: The share of each class, if it is known.
    """

    uses_labels = True  # whether `y` can change the fit
    needs_fitting = True
    _min_rules = 0
    _warns_when_overturning = True

    def __init__(self, n_classes: int, *, class_balance: ArrayLike | None = None) -> None:
        self.n_classes = n_classes
        self.class_balance = class_balance

    def fit(self, votes: Votes | ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from votes (rows × rules, −1 for abstain) and any clean labels (−1 for unknown)."""
        cast = checks.as_votes(votes, self.n_classes)
        labels = checks.as_labels(y, cast.n_rows, self.n_classes)
        checks.require_enough(cast, self._min_rules, type(self).__name__)
        for name in self._learned():
            delattr(self, name)
        with self._running("_fit"):
            self._fit(cast, labels)
        self.rule_names_ = np.array(cast.rule_names, dtype=str)
        self.coverage_ = np.bincount(cast.rules, cast.shares, cast.n_rules) / cast.n_rows
        patterns = Patterns.of(cast)
        probabilities = self._checked_proba(patterns.votes)
        if "accuracies_" not in vars(self):  # unless `_fit` learned its own
            self.accuracies_ = patterns.accuracies(probabilities)
        for warning in self._warnings(patterns, probabilities):
            warn(str(warning), type(warning))
        return self

    def predict_proba(self, votes: Votes | ArrayLike) -> Floats:
        """Rows × classes, for the rows that were fitted or for new ones."""
        cast = checks.as_votes(votes, self.n_classes)
        if self.needs_fitting:
            self._require_fitted()
            checks.require_same_rules(cast, self.rule_names_.tolist())
        return self._checked_proba(cast)

    @property
    def labels_uncovered(self) -> bool:
        """Whether its answer where no rule votes is a label. Ours give only a prior there."""
        return is_own(self._predict_proba)

    def predict(self, votes: Votes | ArrayLike) -> Ints:
        """Each row's most probable class, or −1 where classes tie or it has no answer."""
        cast = checks.as_votes(votes, self.n_classes)
        top = top_classes(self.predict_proba(cast))
        answered = cast.covered | self.labels_uncovered
        return np.where(answered & (top.sum(axis=1) == 1), top.argmax(axis=1), ABSTAIN)

    def rule_summary(self) -> list[RuleSummary]:
        """What the model learned of each rule. `pandas.DataFrame` and Polars can tabulate it."""
        self._require_fitted()
        return [
            RuleSummary(str(name), float(coverage), float(accuracy) if coverage else None)
            for name, coverage, accuracy in zip(
                self.rule_names_, self.coverage_, self.accuracies_, strict=True
            )
        ]

    def save(self, path: PathLike) -> None:
        """Write the settings and what was learned to one file, for `load_label_model`."""
        if self.needs_fitting:
            self._require_fitted()
        write_model(path, type(self).__name__, self.get_params(), self._learned())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in setting_names(type(self))}

    def set_params(self, **settings: Any) -> Self:
        check_setting_names(type(self), settings)
        vars(self).update(settings)
        return self

    @property
    def classes_(self) -> Ints:
        return np.arange(self.n_classes)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=False),
            classifier_tags=ClassifierTags(),
            requires_fit=self.needs_fitting,
        )

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _fit(self, votes: Votes, y: Ints) -> None:
        raise NotImplementedError

    def _predict_proba(self, votes: Votes) -> Floats:
        raise NotImplementedError

    def _checked_proba(self, votes: Votes) -> Floats:
        shape = (votes.n_rows, self.n_classes)
        with self._running("_predict_proba"):
            returned = self._predict_proba(votes)
        return checks.as_probabilities(returned, shape, type(self).__name__)

    def _running(self, method: str) -> AbstractContextManager[None]:
        is_theirs = is_own(getattr(self, method))
        return running(f"{type(self).__name__}.{method} failed") if is_theirs else nullcontext()

    def _given_prior(self) -> Floats | None:
        return checks.as_balance(self.class_balance, self.n_classes)

    def _prior(self, y: Ints) -> Floats:
        """The class balance if one was given, else the labels' shares with one added to each."""
        if (given := self._given_prior()) is not None:
            return given
        counts = np.bincount(y[y >= 0], minlength=self.n_classes) + 1
        return counts / counts.sum()

    def _warnings(self, patterns: Patterns, probabilities: Floats) -> Iterator[BoxwrenchWarning]:
        """What would surprise the user about a fit that gives these probabilities."""
        if missing := checks.classes_without_rules(patterns.votes, self.n_classes):
            yield checks.ClassWithoutRuleWarning(
                f"No rule votes for class {listed(missing)}, which the votes alone cannot predict. "
                "Add a rule, or a default class for the rows that no rule covers: `default` in a "
                "rules file, or Votes.with_default(label)."
            )
        count = checks.count_overturned(patterns, probabilities)
        if count and self._warns_when_overturning:
            yield BoxwrenchWarning(
                f"{type(self).__name__} overturns a lone or unanimous vote on {count:,} of "
                f"{patterns.counts.sum():,} rows. Compare it with majority vote or auto."
            )

    def _learned(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name.endswith("_") and not name.startswith("_")
        }

    def _require_fitted(self) -> None:
        if "rule_names_" not in vars(self):
            raise BoxwrenchError(f"This {type(self).__name__} is not fitted: call fit(votes).")
