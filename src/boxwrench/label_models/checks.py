"""Checks on what goes into a label model and on what comes out."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from boxwrench.errors import BoxwrenchError, BoxwrenchWarning, listed
from boxwrench.label_models.patterns import Patterns
from boxwrench.metrics import top_classes
from boxwrench.votes import Floats, Ints, Votes


class ClassWithoutRuleWarning(BoxwrenchWarning):
    """No rule votes for some class. A caller that knows the classes' names can say it better."""


def require_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise BoxwrenchError(f"{name} must be a whole number, {least} or more; got {value!r}.")


def require_positive(name: str, value: object, *, or_zero: bool = False) -> None:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (np.isfinite(number) and (number > 0 or (or_zero and number == 0))):
        least = "0 or more" if or_zero else "above 0"
        raise BoxwrenchError(f"{name} must be a number, {least}; got {value!r}.")


def as_votes(votes: Votes | ArrayLike, n_classes: int) -> Votes:
    require_count("n_classes", n_classes, least=2)
    if not isinstance(votes, Votes):
        names = [str(name) for name in getattr(votes, "columns", ())]
        votes = Votes.from_dense(votes, names)
    if (beyond := np.flatnonzero(votes.labels >= n_classes)).size:
        first = beyond[0]
        raise BoxwrenchError(
            f"{votes.rule_names[votes.rules[first]]!r} votes {votes.labels[first]} on row "
            f"{votes.rows[first]}, but with n_classes={n_classes} the last is {n_classes - 1}."
        )
    return votes


def as_labels(y: ArrayLike | None, n_rows: int, n_classes: int) -> Ints:
    if y is None:
        return np.full(n_rows, -1)
    labels = np.asarray(y)
    expected = f"y must hold a class from 0 to {n_classes - 1}, or -1 for unknown, for each row"
    if labels.shape != (n_rows,) or labels.dtype.kind not in "biuf":
        raise BoxwrenchError(
            f"{expected}; got shape {labels.shape} and type {labels.dtype} for {n_rows:,} rows."
        )
    if (invalid := np.flatnonzero(~np.isin(labels, np.arange(-1, n_classes)))).size:
        raise BoxwrenchError(f"{expected}; row {invalid[0]} has {labels[invalid[0]]}.")
    return labels.astype(np.int64)


def as_balance(class_balance: ArrayLike | None, n_classes: int) -> Floats | None:
    if class_balance is None:
        return None
    shares = np.asarray(class_balance)
    if not (
        shares.shape == (n_classes,)
        and shares.dtype.kind in "iuf"
        and (shares > 0).all()
        and abs(shares.sum() - 1) <= 0.02
    ):
        raise BoxwrenchError(
            f"class_balance must be {n_classes} shares above 0 that sum to 1; "
            f"got {class_balance!r}."
        )
    return shares / shares.sum(dtype=np.float64)


def as_probabilities(returned: ArrayLike, shape: tuple[int, int], model: str) -> Floats:
    probabilities = np.asarray(returned)
    if probabilities.shape != shape or probabilities.dtype.kind not in "biuf":
        raise BoxwrenchError(
            f"{model}.predict_proba must return numbers of shape {shape}, rows × classes; "
            f"it returned shape {probabilities.shape} and type {probabilities.dtype}."
        )
    valid = (np.abs(probabilities.sum(axis=1) - 1) < 1e-3) & (probabilities.min(axis=1) >= 0)
    if not valid.all():
        row = int(valid.argmin())
        raise BoxwrenchError(
            f"{model}.predict_proba must return probabilities that sum to 1, even where no rule "
            f"votes; one row is {listed(probabilities[row].tolist())}."
        )
    return probabilities.astype(np.float64, copy=False)


def require_enough(votes: Votes, min_rules: int, model: str) -> None:
    if votes.n_rows == 0:
        raise BoxwrenchError(f"{model} cannot be fitted: there are no rows.")
    if votes.n_rules < min_rules:
        raise BoxwrenchError(
            f"{model} needs at least {min_rules} rules, as it learns accuracies from how they "
            f"agree in threes; got {votes.n_rules}. Use majority vote, Dawid-Skene or auto."
        )


def require_same_rules(votes: Votes, fitted: list[str]) -> None:
    if votes.n_rules != len(fitted):
        raise BoxwrenchError(
            f"The model was fitted to {len(fitted):,} rules, but these votes have "
            f"{votes.n_rules:,}."
        )
    known = set(fitted)
    for index, (name, expected) in enumerate(zip(votes.rule_names, fitted, strict=True)):
        if name != expected and name in known:
            raise BoxwrenchError(
                f"Rule {index} is {name!r} in these votes, but was {expected!r} when the model "
                "was fitted. Give the rules in the same order."
            )


def classes_without_rules(votes: Votes, n_classes: int) -> list[int]:
    return np.flatnonzero(np.bincount(votes.labels, minlength=n_classes) == 0).tolist()


def count_overturned(patterns: Patterns, probabilities: Floats) -> int:
    """The rows on which a lone or unanimous vote does not win."""
    votes = patterns.votes
    unanimous = votes.unanimous(probabilities.shape[1]) >= 0
    lost = ~top_classes(probabilities)[votes.rows, votes.labels]
    return int(patterns.counts[np.unique(votes.rows[unanimous[votes.rows] & lost])].sum())
