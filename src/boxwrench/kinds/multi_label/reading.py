"""Labels of several classes, from the text of their cells."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse

from boxwrench.task import JOINER, NONE, UNKNOWN, class_key, label_sets
from boxwrench.votes import Ints


def set_indices(cells: pl.Series, classes: Sequence[str]) -> Ints:
    """Labels as a `Split` has them, from names joined by |, with null for no label."""
    index = {class_key(name): position for position, name in enumerate(classes)}
    texts = cells.fill_null(NONE)
    distinct = texts.unique().to_list()
    has = sparse.lil_array((len(distinct), max(len(classes), 1)), dtype=bool)
    for place, text in enumerate(distinct):
        if text != NONE:
            has[place, [index[class_key(name)] for name in text.split(JOINER)]] = True
    places = texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return np.where(cells.is_null().to_numpy()[:, None], UNKNOWN, label_sets(has)[places])
