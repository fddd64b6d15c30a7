"""Made-up messages in three classes, with rules that cover about half of them."""

import numpy as np
import polars as pl

_WORDS = {
    "billing": ["invoice", "charge", "fee", "receipt", "refund", "payment"],
    "delivery": ["parcel", "courier", "late", "tracking", "shipped", "address"],
    "login": ["password", "locked", "username", "reset", "account", "code"],
}
CLASSES = list(_WORDS)
RULES = [{"label": name, "words": words[0]} for name, words in _WORDS.items()]


def messages(rows, labelled=None, seed=0):
    """A table in which the first `labelled` rows, by default all, have their label."""
    random = np.random.default_rng(seed)
    labels = [CLASSES[row % len(CLASSES)] for row in range(rows)]
    texts = [
        f"{' '.join(random.choice(_WORDS[label], 3, replace=False))} order {random.integers(10**4)}"
        for label in labels
    ]
    known = labels[:labelled]
    known += [None] * (rows - len(known))
    return pl.DataFrame({"text": texts, "label": pl.Series(known, dtype=pl.String)})
