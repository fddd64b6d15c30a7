"""Labelling as a project does it, with gold labels in the place of a person."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from boxwrench.fitting import Fitted, Labels, Workspace
from boxwrench.fitting.choosing import (
    RANDOM_SHARE,
    choose_rows,
    draw,
    fit_if_taught,
    how_many_random,
)
from boxwrench.task import Origin

_FIRST_SHEET = 25
_GROWTH = 0.5  # later sheets add this share of the labels so far, as a fit for each 25 is slow


def label_actively(
    workspace: Workspace, answers: Labels, start: Labels, sizes: Sequence[int], seed: int
) -> Iterator[Fitted]:
    """The model at each of `sizes`. `answers` come in random order, and are read when drawn."""
    place_of = np.zeros(len(workspace.rows), dtype=np.int64)
    place_of[answers.rows] = np.arange(len(answers))
    is_free, labels = np.ones(len(place_of), dtype=bool), start
    fitted = fit_if_taught(workspace, labels, seed)
    for size in sizes:
        while (spent := len(labels) - len(start)) < min(size, len(answers)):
            wanted = min(max(_FIRST_SHEET, int(_GROWTH * spent)), size - spent)
            choose = partial(choose_rows, workspace, fitted, labels.rows)
            n_random = how_many_random(RANDOM_SHARE, spent, wanted)
            random, chosen = draw(answers.rows, is_free, wanted, n_random, choose)
            labels += answers.take(place_of[random])
            labels += answers.take(place_of[chosen]).marked(Origin.CHOSEN)
            is_free[labels.rows] = False
            fitted = fit_if_taught(workspace, labels, seed)
        assert fitted is not None
        yield fitted
