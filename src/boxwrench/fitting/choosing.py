"""Which rows to label next: a share at random, and the rest where they would teach most.

The constants were chosen on rows set aside from training data.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import islice
from math import ceil, floor

import numpy as np

from boxwrench.fitting.base import Fitted
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.registry import make_recipe, resolve_recipe
from boxwrench.fitting.workspace import Workspace
from boxwrench.metrics import ratio
from boxwrench.task import indicator
from boxwrench.votes import Floats, Ints, Mask

RANDOM_SHARE = 0.2

_MOST_CANDIDATES = 20_000
_SHORTLIST = 2_500
_MOST_KNOWN = 5_000
_LEAST_UNCERTAINTY = 0.05
_SHARE_FOR_UNSEEN = 0.2
_LABELS_TO_MEET_A_CLASS = 2  # times the number of classes; until then, unseen does not mean rare


def fit_if_taught(workspace: Workspace, labels: Labels, seed: int) -> Fitted | None:
    """What `train` fits, unless there is nothing to tell apart yet."""
    recipe = resolve_recipe("auto", workspace.kind.name, workspace.settings)
    has_names = recipe == "auto" and workspace.encoded.names is not None
    if workspace.n_classes < 2 or not (len(labels) or workspace.has_rules or has_names):
        return None
    return make_recipe(recipe).fit(workspace, labels, seed)


def how_many_random(share: float, drawn: int, size: int) -> int:
    """Of `size` rows that follow `drawn` others. Even single rows then keep to the share."""
    return floor(share * (drawn + size) + 0.5) - floor(share * drawn + 0.5)


def draw(
    order: Ints, is_free: Mask, size: int, n_random: int, choose: Callable[[Ints, int], Ints]
) -> tuple[Ints, Ints]:
    """Random rows from the front of a random order, and what `choose` takes of the rest.

    The first fifth is kept for random rows. Were the hard rows chosen out of it, the easy ones
    would be left to give the score.
    """
    places = np.flatnonzero(is_free[order])
    random, others = places[:n_random], places[n_random:]
    behind = others[others >= RANDOM_SHARE * len(order)]
    if len(behind) <= (wanted := size - len(random)):
        return order[places[: size - len(behind)][: len(places) - len(behind)]], order[behind]
    return order[random], choose(order[behind], wanted) if wanted else order[:0]


def choose_rows(
    workspace: Workspace, fitted: Fitted | None, taken: Ints, free: Ints, size: int
) -> Ints:
    """`size` of the `free` rows, which come in random order. `taken` are labelled, or will be."""
    if workspace.encoded.pool_sample is None:  # a handful of rows
        return free[:size]
    # Of a large table only a sample is encoded, and choosing must not encode the rest.
    is_ready = workspace.encoded.places[free] >= 0
    n_ready = min(int(is_ready.sum()), _MOST_CANDIDATES)
    rows = free[np.argsort(~is_ready, kind="stable")[: max(n_ready, 2 * size)]]
    if fitted is not None and not len(fitted.labels) and workspace.has_rules:
        # Unchecked rules would steer the first sheet away from their own mistakes.
        fitted = fit_if_taught(workspace.without_rules(), fitted.labels, fitted.seed)
    probabilities = None if fitted is None else fitted.predict_proba(rows)
    picked = rows[:0]
    if fitted is not None and probabilities is not None:
        picked = rows[_of_unseen_classes(fitted, probabilities)[: ceil(_SHARE_FOR_UNSEEN * size)]]
    while (lacking := size - len(picked)) > 0:
        left = ~np.isin(rows, picked)
        own = None if probabilities is None else probabilities[left]
        known = np.append(taken, picked)
        more = _representative_rows(workspace, fitted, known, rows[left], own)
        picked = np.append(picked, list(islice(more, min(lacking, _SHORTLIST // 4))))
    return picked


def _of_unseen_classes(fitted: Fitted, probabilities: Floats) -> Ints:
    """For each class with no label, the surest row that its name or its rules lead to."""
    if len(fitted.labels) < _LABELS_TO_MEET_A_CLASS * probabilities.shape[1]:
        return np.empty(0, dtype=np.int64)
    unseen = ~indicator(fitted.labels.values, probabilities.shape[1]).any(axis=0)
    found = (probabilities * fitted.workspace.kind.chosen(probabilities))[:, unseen]
    surest = found.max(axis=0)
    best = found.argmax(axis=0)[np.argsort(-surest, kind="stable")][: np.count_nonzero(surest)]
    return np.array(list(dict.fromkeys(best)), dtype=np.int64)


def _representative_rows(
    workspace: Workspace,
    fitted: Fitted | None,
    known: Ints,
    rows: Ints,
    probabilities: Floats | None,
) -> Iterator[int]:
    """Rows that are like many uncertain rows, which no known row is like.

    Two rows are alike if both their texts and their likely classes are. So a row that is near a
    labelled one, but seems to be of another class, still wants a label. With no model every row
    is as uncertain as the next, and the rows spread out.
    """
    encoded, weights = workspace.encoded, np.ones(len(rows), dtype=np.float32)
    assert encoded.pool_sample is not None
    if probabilities is not None:
        weights = np.maximum(1 - workspace.kind.margin(probabilities), _LEAST_UNCERTAINTY).astype(
            np.float32
        )
    # The first rows are random ones, among which a class may hide that no one has thought of.
    priority = np.where(np.arange(len(rows)) < _SHORTLIST // 5, np.inf, weights)
    places = np.argsort(-priority, kind="stable")[:_SHORTLIST]
    known = known[np.argsort(encoded.ranks[known], kind="stable")][:_MOST_KNOWN]
    own, others = (
        encoded.pool_sample.graph.place(encoded.take(each)) for each in (rows[places], known)
    )
    alike = own @ np.vstack([own, others]).T
    np.square(np.maximum(alike, 0, out=alike), out=alike)
    if fitted is not None and probabilities is not None:
        classes = np.vstack([probabilities[places], _given_or_predicted(fitted, known)])
        roots = np.sqrt(ratio(classes, classes.sum(axis=1, keepdims=True))).astype(np.float32)
        alike *= roots[: len(own)] @ roots.T  # the Bhattacharyya coefficient
    nearest = alike[:, len(own) :].max(axis=1, initial=0)
    for place in _facility_location(alike[:, : len(own)], weights[places], nearest):
        yield rows[places[place]]


def _given_or_predicted(fitted: Fitted, rows: Ints) -> Floats:
    probabilities, labels = fitted.predict_proba(rows), fitted.labels
    _, at, of_labels = np.intersect1d(rows, labels.rows, return_indices=True)
    given = indicator(labels.values[of_labels], probabilities.shape[1])
    has_class = given.any(axis=1)
    probabilities[at[has_class]] = given[has_class]
    return probabilities


def _facility_location(alike: Floats, weights: Floats, nearest: Floats) -> Iterator[int]:
    """Each point in turn that most raises the weighted likeness of all to their nearest pick.

    A gain can only fall, so few need working out again (Minoux 1978).
    """
    gains = np.maximum(alike - nearest, 0) @ weights
    heap = sorted(zip((-gains).tolist(), range(len(gains)), strict=True))
    while heap:
        _, place = heapq.heappop(heap)
        gain = float(np.maximum(alike[place] - nearest, 0) @ weights)
        if heap and gain < -heap[0][0]:
            heapq.heappush(heap, (-gain, place))
        else:
            nearest = np.maximum(nearest, alike[place])
            yield place
