"""A project's next rows."""

from collections.abc import Collection

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.fitting.choosing import choose_rows, draw, how_many_random
from boxwrench.kinds import supports
from boxwrench.project.live import Snapshot
from boxwrench.project.records import Drawn, Row
from boxwrench.project.sheets import ID_PREFIX, random_order
from boxwrench.task import Role, label_sets, label_texts
from boxwrench.votes import Ints

MOST_ROWS = 10_000
_CLASSES_SUGGESTED = 9


def next_rows(
    now: Snapshot, size: int, random_share: float, exclude: Collection[str] = ()
) -> dict[int, Drawn]:
    """Rows of the table, with how each was drawn. They are mixed, so that no one can tell."""
    if not 1 <= size <= MOST_ROWS:
        raise BoxwrenchError(f"The size must be from 1 to {MOST_ROWS:,}; got {size}.")
    if not 0 <= random_share <= 1:
        raise BoxwrenchError(f"The random share must be from 0 to 1; got {random_share}.")
    texts, out = now.texts, {*now.ledger.drawn, *exclude}
    taken = np.fromiter(sorted(texts.rows_of(out).values()), dtype=np.int64)
    read = texts.rows_of(ID_PREFIX + mark for mark in now.rules.development)
    is_free = np.ones(len(texts.ids), dtype=bool)
    is_free[[*taken, *read.values()]] = False
    if not supports(now.settings.kind, "sheets"):
        random_share = 1
        is_free &= ~now.task.has(Role.VALID | Role.DEVELOPMENT)[: len(is_free)]

    def choose(free: Ints, wanted: int) -> Ints:
        if random_share == 1:
            return free[:wanted]
        return choose_rows(now.workspace, now.model.fitted, taken, free, wanted)

    n_random = how_many_random(random_share, len(out), size)
    random, chosen = draw(texts.order, is_free, size, n_random, choose)
    how: dict[int, Drawn] = dict.fromkeys(random.tolist(), "random")
    how |= dict.fromkeys(chosen.tolist(), "chosen")
    rows = np.fromiter(how, dtype=np.int64)
    mixed = rows[random_order(texts.ids[rows], now.settings.seed + 1)]
    return {row: how[row] for row in mixed.tolist()}


def with_suggestions(now: Snapshot, drawn: dict[int, Drawn]) -> list[Row]:
    likeliest = {}
    chosen = np.array([row for row, how in drawn.items() if how == "chosen"], dtype=np.int64)
    if chosen.size and (fitted := now.model.fitted) is not None:
        for row, own in zip(chosen.tolist(), fitted.predict_proba(chosen), strict=True):
            best = np.argsort(-own, kind="stable")[:_CLASSES_SUGGESTED]
            likeliest[row] = tuple((now.task.classes[each], float(own[each])) for each in best)
    ids, texts = now.texts.ids, now.texts.rows.frame["text"]
    return [Row(ids[row], texts[row], how, likeliest.get(row, ())) for row, how in drawn.items()]


def predictions(now: Snapshot) -> pl.DataFrame:
    schema = {"id": pl.String, "prediction": pl.String, "confidence": pl.Float64}
    if (fitted := now.model.fitted) is None:
        return pl.DataFrame(schema=schema)
    encoded, kind = now.workspace.encoded, now.workspace.kind
    rows = np.intersect1d(now.texts.order, encoded.pool[: encoded.n_first])
    probabilities = fitted.predict_proba(rows)
    names = label_texts(label_sets(kind.chosen(probabilities)), now.task.classes)
    parts = now.ids[rows], names, kind.confidence(probabilities)
    return pl.DataFrame(dict(zip(schema, parts, strict=True)), schema=schema)
