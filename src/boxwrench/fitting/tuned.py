"""The `tuned` recipe: `auto` teaches the encoder, and then runs again on its vectors.

1. A fifth of the random labels are held out, and `auto` learns from the rest.
2. The encoder learns from those labels, and from each class's surest pool rows. Each text is drawn
   towards its class's prototype. The encoder pools by the mean, with no prompt.
3. `auto` runs again, on the new vectors and all labels. Only the held-out ones calibrate it.
4. If it is worse than the first `auto` on the held-out labels, that one is kept instead.

The constants were tried on rows set aside from training data.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from msgspec import structs

from boxwrench import progress
from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.encoders.settings import DEFAULT
from boxwrench.end_models.featurizer import NO_ENCODER, TextFeaturizer
from boxwrench.end_models.views import view
from boxwrench.errors import BoxwrenchError, require
from boxwrench.fitting.base import Fitted, OutOfFold, Recipe, is_thread_safe
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.workspace import Workspace
from boxwrench.io.gpu import require_torch
from boxwrench.kinds import supports
from boxwrench.metrics import METRICS
from boxwrench.task import Origin, indicator
from boxwrench.votes import Floats, Ints, Mask

ENGLISH_ENCODER = "sentence-transformers/all-mpnet-base-v2"
_DEFAULT_FOR_TORCH = "sentence-transformers/all-MiniLM-L6-v2"

_STEPS_A_LABEL, _FEWEST_STEPS, _MOST_STEPS = 0.5, 200, 1_000
_SHARE_CONFIDENT = 0.8  # of the pool rows that are predicted to be of a class
_SHARE_CLEAN = 0.25  # at least, of what the encoder is shown
_EMBEDDING_SHARE = 0.6  # of the similarity of two texts
_ROWS_TO_CENTRE = 300


def check_tunable(kind: str, settings: EndModelSettings) -> None:
    if not supports(kind, "tuned recipe"):
        raise BoxwrenchError(f"--recipe tuned cannot do {kind}. Try --end-model transformer.")
    if settings.name != "linear" or settings.encoder == NO_ENCODER:
        raise BoxwrenchError(
            "--recipe tuned fine-tunes the encoder of the linear end model, so it takes neither "
            "another --end-model nor --encoder none."
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class TunedFit(Fitted):
    """Fitting it again for each fold would take too long, so it keeps what it held out."""

    held_out: OutOfFold | None

    def folds(self) -> list[Ints]:
        held = self.held_out
        return [np.flatnonzero(np.isin(self.labels.rows, held.labels.rows))] if held else []

    def out_of_fold(
        self, advance: Callable[[int], object] = int, threads: bool = False
    ) -> OutOfFold | None:
        advance(1)
        return self.held_out


@dataclass(frozen=True)
class Tuned(Recipe):
    """A fifth of the random labels never reach the encoder. They calibrate, and judge it."""

    auto: Recipe

    def __post_init__(self) -> None:
        require_torch()
        for module in ("transformers", "onnxscript"):
            require(module, "torch")

    def fit(self, workspace: Workspace, labels: Labels, seed: int) -> Fitted:
        plain = self.auto.fit(workspace, labels, seed)
        is_held = _held_out(plain)
        keeps_origin = is_held | (labels.origins == Origin.CHOSEN)
        marked = replace(labels, origins=np.where(keeps_origin, labels.origins, Origin.LEARNED))
        # The teacher must not pass the held-out labels on.
        teacher = self.auto.fit(workspace, labels.take(np.flatnonzero(~is_held)), seed)
        tuned = _tuned(teacher, labels.rows)
        fitted = self.auto.fit(tuned, marked, seed)
        threads = is_thread_safe("auto", workspace)
        warnings, held_out = fitted.warnings, fitted.out_of_fold(threads=threads)
        if held_out and (untuned := replace(plain, labels=marked).out_of_fold(threads=threads)):
            metric = workspace.settings.metric
            before, after = (plain.outcomes(*each).score(metric) for each in (untuned, held_out))
            scores = (
                f"On {len(held_out.labels):,} held-out labels, {metric} is {after:.3f} with the "
                f"tuned encoder and {before:.3f} without"
            )
            if _is_worse(plain, held_out, untuned):
                return replace(plain, warnings=(*plain.warnings, f"{scores}, so auto is used."))
            progress.note(f"{scores}.")
        else:
            warnings += ("Too few labels are random to tell whether tuning the encoder helped.",)
        return TunedFit(
            *(self, tuned, labels, seed, fitted.classifier),
            label_model=fitted.label_model,
            warnings=warnings,
            held_out=held_out,
        )


def _to_tune(workspace: Workspace) -> str:
    encoder = cast(TextFeaturizer, workspace.featurizer).encoder
    if encoder is None:
        raise BoxwrenchError("--recipe tuned needs an encoder for these texts. Give --encoder.")
    if encoder.name != DEFAULT.source:
        return encoder.name
    # A larger student gains more. If the default was asked for by name, its trainable form is used.
    return _DEFAULT_FOR_TORCH if workspace.settings.encoder else ENGLISH_ENCODER


def _held_out(fitted: Fitted) -> Mask:
    """The labels of the first fold, and of any copies of their texts."""
    groups, folds = fitted.workspace.encoded.groups[fitted.labels.rows], fitted.folds()
    return np.isin(groups, groups[folds[0]] if folds else [])


def _tuned(teacher: Fitted, labelled: Ints) -> Workspace:
    """The teacher's workspace, with an encoder that it has taught."""
    from boxwrench.end_models.neural import tuning

    workspace = teacher.workspace
    featurizer, name = cast(TextFeaturizer, workspace.featurizer), _to_tune(workspace)
    layout = featurizer.layout
    # The encoder learns its labels by heart. In relations the n-grams know more than it does, and
    # a larger share would silence them.
    if workspace.rows.form == "text":
        ngrams = sum(map(sum, layout.ngrams.values()))
        layout = structs.replace(
            layout, embedding=ngrams * _EMBEDDING_SHARE / (1 - _EMBEDDING_SHARE)
        )
    rows, targets = _training_set(teacher, labelled)
    texts = view(workspace.rows.take(rows), layout.embedded_view).to_list()
    steps = int(np.clip(_STEPS_A_LABEL * len(teacher.labels), _FEWEST_STEPS, _MOST_STEPS))
    steps = min(steps, workspace.settings.max_steps or steps)
    encoder = tuning.tune(name, texts, targets, steps, teacher.seed)
    in_order = labelled[np.argsort(workspace.encoded.ranks[labelled], kind="stable")]
    read = np.append(workspace.reading.rows, in_order)
    with encoder.in_bulk():
        centred_on = workspace.rows.take(read[:_ROWS_TO_CENTRE])
        featurizer = featurizer.with_encoder(encoder, layout, centred_on)
        encoded = workspace.encoded.anew(featurizer, workspace.rows, read)
    return replace(workspace, featurizer=featurizer, encoded=encoded)


def _training_set(teacher: Fitted, labelled: Ints) -> tuple[Ints, Floats]:
    """Rows and their soft labels: confident pseudo-labels, and the clean ones, repeated."""
    workspace, groups = teacher.workspace, teacher.workspace.encoded.groups
    clean, pool = workspace.arranged(teacher.labels), workspace.reading.rows
    pool, guessed = _confident(teacher, pool[~np.isin(groups[pool], groups[labelled])])
    repeats = max(1, round(_SHARE_CLEAN / (1 - _SHARE_CLEAN) * len(pool) / max(len(clean), 1)))
    rows = np.append(pool, np.tile(clean.rows, repeats))
    known = indicator(clean.values, workspace.n_classes)
    targets = np.vstack([guessed, np.tile(known, (repeats, 1))]).astype(np.float32)
    if not (has_class := targets.any(axis=1)).any():
        raise BoxwrenchError("--recipe tuned has no text with a class to teach the encoder.")
    return rows[has_class], targets[has_class] / targets[has_class].sum(axis=1, keepdims=True)


def _confident(teacher: Fitted, pool: Ints) -> tuple[Ints, Floats]:
    """The surest rows of each class, so that hard classes are taught too, and their targets."""
    if not len(pool):
        return pool, np.zeros((0, teacher.workspace.n_classes))
    kind, probabilities = teacher.workspace.kind, teacher.predict_proba(pool)
    order = np.argsort(-kind.confidence(probabilities), kind="stable")
    likeliest, kept = probabilities.argmax(axis=1)[order], np.zeros(len(pool), dtype=bool)
    for label in np.unique(likeliest):
        places = order[likeliest == label]
        kept[places[: int(np.ceil(_SHARE_CONFIDENT * len(places)))]] = True
    kept &= kind.chosen(probabilities).any(axis=1)
    return pool[kept], probabilities[kept]


def _is_worse(fitted: Fitted, tuned: OutOfFold, untuned: OutOfFold) -> bool:
    """Whether nine in ten resamples of the held-out rows say so. Less is mostly chance."""
    n_rows, metric = len(tuned.labels), METRICS[fitted.workspace.settings.metric]
    weights = np.random.default_rng(0).multinomial(n_rows, np.full(n_rows, 1 / n_rows), 200) * 1.0
    after, before = (metric(fitted.outcomes(*each).totals(weights)) for each in (tuned, untuned))
    return bool(np.mean(after < before) >= 0.9)
