"""The scores that `train` prints, and the out-of-fold answers behind them."""

from collections.abc import Callable, Iterator
from dataclasses import astuple, replace

import msgspec
import numpy as np

from boxwrench import progress
from boxwrench.bootstrap import score_with_interval
from boxwrench.end_models.own import OwnLearner
from boxwrench.fitting.base import Fitted, OutOfFold, is_thread_safe
from boxwrench.fitting.evidence import package_versions
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.own import OwnRecipe
from boxwrench.fitting.tuned import Tuned
from boxwrench.io.cache import Store, digest
from boxwrench.metrics import Score, ratio
from boxwrench.model.saved import WITHOUT_RULES
from boxwrench.task import indicator
from boxwrench.votes import Floats, Ints, Mask

Overrule = Callable[[Ints, Floats], Floats]  # what the rules that decide make of some rows


def score_model(
    fitted: Fitted, test: Labels, remark: str, recipe: str, overrule: Overrule
) -> tuple[list[Score], OutOfFold | None]:
    """The model's own and then, on the same rows, those of the same recipe without the rules."""
    workspace, n_folds = fitted.workspace, len(fitted.folds())
    if not n_folds and not len(test):
        return [], None
    compares = fitted.uses_rules and len(np.unique(fitted.labels.values)) > 1
    # A user's recipe may well need rules, and tuning again would double the time.
    compares &= not isinstance(fitted.recipe, OwnRecipe | Tuned)
    lone, threads = workspace.lone_classes(fitted.labels), is_thread_safe(recipe, workspace)

    def overruled(some: OutOfFold | None) -> OutOfFold | None:
        return some and OutOfFold(some.labels, overrule(some.labels.rows, some.probabilities))

    def without_rules(advance: progress.Advance) -> list[Score]:
        unaided = replace(fitted, workspace=workspace.without_rules())
        if len(test):  # only the test rows need the fit to all of the labels
            unaided = fitted.recipe.fit(unaided.workspace, fitted.labels, fitted.seed)
        advance(1)
        answers = without_lone_classes(unaided.out_of_fold(advance, threads), lone)
        return list(_scores(unaided, answers, _tested(unaided, test), remark, WITHOUT_RULES))

    with progress.step("Scoring", 2 * n_folds + 1 if compares else n_folds) as advance:
        held = overruled(without_lone_classes(fitted.out_of_fold(advance, threads), lone))
        tested = overruled(_tested(fitted, test))
        scores = list(_scores(fitted, held, tested, remark, ""))
        if compares:
            # They are half of the work, and no edit of a rule changes them.
            store, key = Store("scores", "without-rules"), _key(fitted, recipe, test, lone, remark)
            if stored := store.get([key]).get(key):
                advance(n_folds + 1)
            else:
                stored = msgspec.json.encode(without_rules(advance))
                if not isinstance(workspace.learner, OwnLearner):  # its code may change
                    store.put({key: stored})
            scores += msgspec.json.decode(stored, type=list[Score])
    return scores, held


def _key(fitted: Fitted, recipe: str, test: Labels, lone: Mask, remark: str) -> str:
    """A hash of all that decides the scores without rules."""
    workspace, encoded = fitted.workspace, fitted.workspace.encoded
    assert fitted.featurizer is not None
    return digest(
        package_versions(workspace.settings),
        (workspace.kind.name, recipe, workspace.settings, int(fitted.seed)),
        fitted.featurizer.describe(encoded.inputs).get("encoder_hash"),
        (workspace.classes, encoded.name_rows and encoded.name_rows.texts, workspace.open_classes),
        [digest(part.write_ndjson().encode()) for part in workspace.rows.frame.iter_slices()],
        *(np.sort(workspace.pool), *astuple(fitted.labels), *astuple(test), lone, remark),
    )


def without_lone_classes(held: OutOfFold | None, lone: Mask) -> OutOfFold | None:
    """A fold knows a lone class by its name, which only the held-out label gave it."""
    if held is None or not lone.any():
        return held
    left = held.probabilities * ~(indicator(held.labels.values, len(lone)) & lone)
    return OutOfFold(held.labels, ratio(left, left.sum(axis=1, keepdims=True)))


def _tested(fitted: Fitted, test: Labels) -> OutOfFold | None:
    return OutOfFold(test, fitted.predict_proba(test.rows)) if len(test) else None


def _scores(
    fitted: Fitted, held: OutOfFold | None, tested: OutOfFold | None, remark: str, suffix: str
) -> Iterator[Score]:
    metric = fitted.workspace.settings.metric
    if held:
        method = "held out" if len(fitted.folds()) == 1 else "cross-validated"
        yield score_with_interval(fitted.outcomes(*held), metric, method + remark + suffix)
    if tested:
        yield score_with_interval(fitted.outcomes(*tested), metric, "test" + suffix)
