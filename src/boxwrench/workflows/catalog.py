"""The `tasks` command: what the catalog holds."""

import polars as pl

from boxwrench.benchmark.entries import CATALOG


def tasks() -> pl.DataFrame:
    """List the catalog's tasks as a frame, without downloading any.

    `imbalance` is the size of the largest class over that of the smallest, or null if not known.
    """
    rows = []
    for name, entry in CATALOG.tasks.items():
        corpus = CATALOG.corpora[entry.corpus]
        rows.append(
            {
                "task": name,
                "about": entry.about,
                "classes": entry.classes,
                **dict(zip(("train", "valid", "test"), entry.sizes, strict=True)),
                "imbalance": entry.imbalance,
                "metric": entry.metric,
                "locales": list(corpus.locales),
                "licence": corpus.licence,
                "citation": corpus.citation,
                "source": corpus.url
                and corpus.url_of(corpus.archive.name if corpus.archive else ""),
            }
        )
    return pl.DataFrame(rows, schema_overrides={"locales": pl.List(pl.String)})
