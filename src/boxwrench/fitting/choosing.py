"""Which rows to label next: a share at random, and the rest where they would teach most."""

import heapq
from collections.abc import Callable
from math import floor

import numpy as np

from boxwrench.fitting.base import Fitted
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.registry import make_recipe, resolve_recipe
from boxwrench.fitting.workspace import Workspace
from boxwrench.votes import Floats, Ints, Mask

RANDOM_SHARE = 0.2

_MOST_CANDIDATES = 20_000
_SHORTLIST = 10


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
    encoded = workspace.encoded
    if (sample := encoded.pool_sample) is None:
        return free[:size]
    # Of a large table only a sample is encoded, and choosing must not encode the rest.
    is_ready = encoded.places[free] >= 0
    n_ready = min(int(is_ready.sum()), _MOST_CANDIDATES)
    rows = free[np.argsort(~is_ready, kind="stable")[: max(n_ready, 2 * size)]]
    weights: Floats = np.ones(len(rows))
    shortlist = np.arange(min(len(rows), max(2000, 2 * size)))
    if fitted is not None and len(fitted.labels):
        margins = workspace.kind.margin(fitted.predict_proba(rows))
        shortlist = np.argsort(margins, kind="stable")[: _SHORTLIST * size]
        weights = 1 - margins
    points, known = (sample.graph.place(encoded.take(each)) for each in (rows[shortlist], taken))
    return rows[shortlist[_covering(points, weights[shortlist], known, size)]]


def _covering(points: Floats, weights: Floats, known: Floats, size: int) -> Ints:
    """Greedily, the points that bring the most weight nearer to a labelled one."""
    similar = points @ points.T
    nearest = (points @ known.T).max(axis=1, initial=0)
    heap = [(-np.inf, place) for place in range(len(points))]
    picked: list[int] = []
    while len(picked) < size:
        _, place = heapq.heappop(heap)
        gain = float(weights @ np.maximum(similar[place] - nearest, 0))
        if heap and gain < -heap[0][0]:
            heapq.heappush(heap, (-gain, place))
        else:
            picked.append(place)
            nearest = np.maximum(nearest, similar[place])
    return np.array(picked)
