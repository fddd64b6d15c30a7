"""The default tagger as an end model: how each scenario fits it, and what labels choose."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.errors import BoxwrenchError
from boxwrench.io.cache import digest
from boxwrench.io.threads import Memo
from boxwrench.kinds.tagging.chain import Chains, valid_tags
from boxwrench.kinds.tagging.crf import Crf, fit_crf
from boxwrench.kinds.tagging.features import N_FEATURES, TokenFeaturizer
from boxwrench.kinds.tagging.tags import METRIC, OUTSIDE, entity_outcomes
from boxwrench.metrics import METRICS, Totals
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints, ranges

# Few labels lower recall, and loose rules precision. Each list has its default first.
_EAGERNESS = np.array([0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.0, -2.0])
_SHRINKAGES = (0.0, 0.5)
_FOLDS = 3
# Past this many tokens, cross-validation only confirms the defaults.
_MOST_TOKENS_TO_VALIDATE = 20_000
# Leaving a default must gain about this many right entities for each unit of eagerness.
_PENALTY = 1.0


class LinearTagger:
    """A CRF on hashed features. Clean labels also choose how eager it is to mark entities."""

    def __init__(self, settings: EndModelSettings, n_classes: int) -> None:
        if settings.encoder not in (None, "none"):
            raise BoxwrenchError(
                f"The linear tagger has no encoder. To use {settings.encoder}, add "
                "--end-model transformer."
            )
        self.n_tags, self._pool_fits = n_classes, Memo(2)

    def fit_featurizer(self, rows: Rows) -> TokenFeaturizer:
        return TokenFeaturizer()

    def fit_clean(self, clean: Examples, seed: int, start: Crf | None = None) -> Crf:
        origin = start or Crf.blank(self.n_tags)
        shrinkages = _SHRINKAGES if start else _SHRINKAGES[:1]
        shrinkage, eagerness = 0.0, 0.0
        can_validate = clean.random.any() and clean.folds(_FOLDS).any()
        if can_validate and len(clean.targets) <= _MOST_TOKENS_TO_VALIDATE:
            choice, eagerness = _best(_cross_validated(clean, seed, origin, shrinkages))
            shrinkage = shrinkages[choice]
        fitted = fit_crf(clean.inputs, clean.targets, seed, origin)
        return replace(fitted.towards(origin, shrinkage), eagerness=eagerness)

    def fit_pool(self, pool: Examples, seed: int) -> Crf:
        """Folds, budgets and recipes share one fit, where their soft labels are the same."""
        inputs, blank = pool.inputs, Crf.blank(self.n_tags)
        key = digest(inputs.matrix.indices, inputs.offsets, pool.targets, int(seed))
        return self._pool_fits.get(key, lambda: fit_crf(inputs, pool.targets, seed, blank))

    def fit_weak(self, pool: Examples, budgets: Sequence[Examples], seed: int) -> Iterator[Crf]:
        fitted = self.fit_pool(pool, seed)
        for budget in budgets:
            enough = np.flatnonzero(budget.inputs.offsets[:-1] < _MOST_TOKENS_TO_VALIDATE)
            yield replace(fitted, eagerness=_best(_counts(fitted, _take(budget, enough))[None])[1])

    def load(self, folder: Path) -> tuple[TokenFeaturizer, Crf]:
        tagger = Crf.load(folder, self.n_tags)
        if not (tagger.features >= N_FEATURES).any():
            return TokenFeaturizer(), tagger
        from boxwrench.kinds.tagging.kept_rules import RuleFeaturizer

        return RuleFeaturizer.load(folder), tagger


def _take(examples: Examples, rows: Ints) -> Examples:
    offsets = examples.inputs.offsets
    targets = examples.targets[ranges(offsets[rows], offsets[rows + 1])]
    return Examples(examples.inputs.take(rows), targets)


def _counts(model: Crf, held_out: Examples) -> Floats:
    """Eagerness × (right, predicted, gold) entities."""
    offsets, gold = held_out.inputs.offsets, held_out.targets.argmax(axis=1)
    # One copy of the documents for each eagerness, so that all advance together.
    copies = len(_EAGERNESS)
    all_offsets = np.concatenate([[0], np.cumsum(np.tile(np.diff(offsets), copies))])
    scores = np.tile(model.scores(held_out.inputs), (copies, 1))
    scores[:, OUTSIDE] -= np.repeat(_EAGERNESS, len(gold))
    tags = valid_tags(model.marginals(scores, Chains(all_offsets)), all_offsets)
    outcomes = entity_outcomes(np.tile(gold, copies), tags, all_offsets, len(model.steps))
    by_copy = np.repeat(np.eye(copies), len(held_out.inputs), axis=1)
    return np.stack(outcomes.totals(by_copy), axis=1).sum(axis=2)


def _cross_validated(
    clean: Examples, seed: int, origin: Crf, shrinkages: Sequence[float]
) -> Floats:
    """Shrinkages × eagerness × counts. Folds hold whole documents, as words repeat within one."""
    folds = clean.folds(_FOLDS)
    counts = np.zeros((len(shrinkages), len(_EAGERNESS), 3))
    for fold in np.unique(folds[clean.random]):
        seen = _take(clean, np.flatnonzero(folds != fold))
        unseen = _take(clean, np.flatnonzero((folds == fold) & clean.random))
        fitted = fit_crf(seen.inputs, seen.targets, seed, origin)
        counts += [_counts(fitted.towards(origin, shrinkage), unseen) for shrinkage in shrinkages]
    return counts


def _best(counts: Floats) -> tuple[int, float]:
    """The index of the shrinkage, and the eagerness, with the best F1."""
    hits, predicted, gold = np.moveaxis(counts, -1, 0)
    penalised = (hits - _PENALTY * np.abs(_EAGERNESS))[..., None]
    scores = METRICS[METRIC](Totals(penalised, predicted[..., None], gold[..., None]))
    shrinkage, eagerness = np.unravel_index(scores.argmax(), scores.shape)
    return int(shrinkage), float(_EAGERNESS[eagerness])
