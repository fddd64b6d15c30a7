"""Labels that were taken from only some classes, and would teach that the others hardly occur."""

import numpy as np
from scipy.special import bdtr, comb

from boxwrench.end_models.base import Examples
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.workspace import Workspace
from boxwrench.task import Origin

_FALSE_ALARMS = 0.02


def chosen_if_partial(workspace: Workspace, labels: Labels, pool: Examples | None) -> Labels:
    """Such labels become chosen ones, which train a model but set no prior and no weight.

    Votes and names guess each row's class. However poor the guesses are, a random sample would
    have had its share of the rows that are guessed to be of the classes without a label.
    """
    sample, n_classes = workspace.encoded.pool_sample, workspace.n_classes
    missing = np.setdiff1d(np.arange(n_classes), labels.values)
    rows = labels.rows[labels.origins != Origin.CHOSEN]
    if sample is None or not missing.size or not rows.size:
        return labels
    shape = len(sample.inputs), n_classes
    soft = np.zeros(shape, dtype=np.float32) if pool is None else pool.targets[: shape[0]]
    reached = sample.reached_by_votes(soft)
    even = reached / (reached.sum(axis=0) + 1e-3)
    of_sample, of_labelled = (
        np.isin((links @ even).argmax(axis=1), missing)
        for links in (sample.graph.edges, sample.links(rows, workspace.encoded.take(rows)))
    )
    # Any other set of as many classes might have been the missing one.
    least = _FALSE_ALARMS / comb(n_classes, len(missing))
    chance = bdtr(of_labelled.sum(), len(rows), of_sample.mean())
    if chance < least and of_labelled.mean() < of_sample.mean() / 2:
        return labels.marked(Origin.CHOSEN)
    return labels
