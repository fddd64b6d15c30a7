"""Labels that are likely wrong (Northcutt et al. 2021), and classes that get confused.

Random rows are left out: mending only their errors would flatter the score.
"""

from collections import defaultdict

import numpy as np
import polars as pl

from boxwrench.project.live import Snapshot
from boxwrench.project.records import Confusion
from boxwrench.task import label_sets, label_texts

_SURE = 0.9
_COLUMNS = {
    **dict.fromkeys(("id", "text", "label", "suggestion"), pl.String),
    **dict.fromkeys(("likelihood", "confidence"), pl.Float64),
}


def held_out(now: Snapshot) -> pl.DataFrame:
    """Each label that is not random, with the answer of a model that had not learned from it."""
    if (held := now.model.on_others) is None:
        return pl.DataFrame(schema=_COLUMNS)
    kind, labels = now.workspace.kind, [now.labels[row] for row in held.labels.rows.tolist()]
    parts = (
        [each.id for each in labels],
        [each.text for each in labels],
        label_texts(held.labels.values, now.task.classes),
        label_texts(label_sets(kind.chosen(held.probabilities)), now.task.classes),
        kind.likelihood(held.probabilities, held.labels.values).astype(np.float64),
        kind.confidence(held.probabilities).astype(np.float64),
    )
    return pl.DataFrame(dict(zip(_COLUMNS, parts, strict=True)), schema=_COLUMNS)


def suspects(now: Snapshot) -> pl.DataFrame:
    """The likeliest mistake first. A label that was given again is trusted."""
    trusted = pl.Series(list(now.ledger.checked), dtype=pl.String).implode()
    return held_out(now).filter(~pl.col("id").is_in(trusted)).sort("likelihood", "id")


def confusions(now: Snapshot) -> list[Confusion]:
    """The commonest first."""
    pairs = defaultdict(list)
    wrong = held_out(now).filter(pl.col("label") != pl.col("suggestion")).sort("likelihood", "id")
    for own, label, suggestion in wrong.select("id", "label", "suggestion").iter_rows():
        pairs[label, suggestion].append(own)
    ranked = sorted(pairs.items(), key=lambda pair: (-len(pair[1]), pair[0]))
    return [Confusion(*pair, ids) for pair, ids in ranked]


def count(now: Snapshot) -> int:
    """How many labels the model is sure are wrong."""
    differs = pl.col("label") != pl.col("suggestion")
    return suspects(now).filter(differs & (pl.col("confidence") > _SURE)).height
