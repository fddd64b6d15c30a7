"""Gathering what a saved model keeps of its training, for its card and its decisions."""

import platform
from importlib.metadata import version

import numpy as np

from boxwrench import __version__
from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.features import Features
from boxwrench.errors import BoxwrenchError
from boxwrench.fitting.base import Fitted, OutOfFold
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.workspace import Workspace
from boxwrench.io.cache import digest
from boxwrench.metrics import Outcomes
from boxwrench.model.evidence import Evidence, Example, directions
from boxwrench.model.precision import Judged
from boxwrench.model.saved import off_topic
from boxwrench.model.trial import judged_by
from boxwrench.task import label_texts
from boxwrench.votes import Ints, Mask

_MOST_VECTORS = 20_000  # of labelled rows
_MOST_VOTED = 10_000
_PACKAGES = ("numpy", "scipy", "polars", "onnxruntime", "tokenizers")


def check_keeps_texts(workspace: Workspace) -> None:
    if not isinstance(workspace.encoded.inputs, Features):
        raise BoxwrenchError("--keep-texts needs the linear end model, and classes for whole rows.")


def gather_evidence(fitted: Fitted, held: OutOfFold | None, keep_texts: bool) -> Evidence:
    workspace = fitted.workspace
    labels = workspace.arranged(fitted.labels)
    marks = np.unique(workspace.rows.take(labels.rows).hashes())
    judged = None if held is None else _judged(fitted, held)
    if not isinstance(workspace.encoded.inputs, Features):
        return Evidence(marks, judged, np.zeros((0, 0), np.int16), np.zeros(0, bool), [])
    some = labels.take(np.arange(min(len(labels), _MOST_VECTORS)))  # they are shuffled by content
    names = label_texts(some.values, workspace.classes)
    texts = workspace.texts(some.rows) if keep_texts else []
    examples = [Example(text, str(name)) for text, name in zip(texts, names, strict=False)]
    return Evidence(marks, judged, *_vectors(workspace, some), examples)


def _judged(fitted: Fitted, held: OutOfFold) -> Judged:
    """Sorted, so that nothing tells which row is which."""
    confidence = fitted.workspace.kind.row_confidence(held.probabilities, held.labels.offsets)
    judged = judged_by(fitted.outcomes(*held), confidence, off_topic(fitted.workspace.classes))
    order = np.lexsort((judged.right, judged.confidence))
    return Judged(judged.confidence[order], judged.right[order])


def _vectors(workspace: Workspace, labels: Labels) -> tuple[Ints, Mask]:
    """Of the labelled rows, the classes' names, and the mean of the rows that rules give each."""
    encoded = workspace.encoded
    is_topic = np.arange(workspace.n_classes) != off_topic(workspace.classes)
    parts = [(directions(encoded.take(labels.rows)), _gold(workspace, labels).gold @ is_topic > 0)]
    if encoded.names is not None:
        parts.append((directions(encoded.names), is_topic))
    if workspace.has_rules:
        rows = workspace.reading.rows[:_MOST_VOTED]
        votes = workspace.votes_on(rows).without_default().tally(workspace.n_classes)
        parts.append((directions(encoded.take(rows), votes.T.toarray()), is_topic))
    vectors, on_topic = zip(*parts, strict=True)
    return np.concatenate(vectors), np.concatenate(on_topic)


def _gold(workspace: Workspace, labels: Labels) -> Outcomes:
    """Outcomes of which only `gold` has a meaning."""
    kind, n_classes = workspace.kind, workspace.n_classes
    anything = kind.decode(np.eye(n_classes)[[0] * len(labels.values)], labels.offsets)
    return kind.outcomes(labels.values, anything, labels.offsets, n_classes)


def label_counts(workspace: Workspace, labels: Labels) -> dict[str, int]:
    counts = _gold(workspace, labels).totals().gold.astype(int).tolist()
    return dict(zip(workspace.kind.scored_classes(workspace.classes), counts, strict=True))


def data_hash(workspace: Workspace, labels: Labels) -> str:
    """Of the pool's texts, the votes on them and the labels, in whatever order they came."""
    labels = workspace.arranged(labels)
    texts, votes = workspace.encoded.groups, workspace.pool_votes
    cast = np.sort(votes.rows.astype(np.int64) * workspace.n_classes + votes.labels)
    return digest(workspace.classes, texts[workspace.pool], cast, texts[labels.rows], labels.values)


def package_versions(settings: EndModelSettings) -> dict[str, str]:
    neural = ("torch", "transformers") if settings.name == "transformer" else ()
    ours = {"boxwrench": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in (*_PACKAGES, *neural)}
