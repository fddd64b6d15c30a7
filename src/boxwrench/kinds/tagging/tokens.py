"""Splitting text into tokens, and passing between tokens and character offsets."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from boxwrench.task import Rows, Task
from boxwrench.text import WORD_CHARACTER
from boxwrench.votes import Ints

# In scripts written without spaces, each character is a token, as an entity may end at any.
_WORD = rf"{WORD_CHARACTER}+(?:[\u00ad\u200c\u200d]{WORD_CHARACTER}+)*"
_JOINERS = "-_./'’,:+&"
_FEWEST_JOINED = 0.02


def tokenize(rows: Rows, joiners: str = "") -> Rows:
    """Rows in the tokens form: words, and each other character that is not a space.

    Any of `joiners` between two words makes one token of them, as in "X-linked" or "3.5".
    """
    between = "".join(rf"\x{{{ord(joiner):x}}}" for joiner in joiners)
    word = rf"{_WORD}(?:[{between}]{_WORD})*" if joiners else _WORD
    # With the spaces before them, the pieces' lengths add up to their offsets.
    pieces = pl.col("text").str.extract_all(rf"\s*(?:{word}|\S\p{{M}}*)")
    token = pl.element().str.strip_chars_start()
    start = pl.element().str.len_chars().cast(pl.Int64).cum_sum() - token.str.len_chars()
    frame = rows.frame.with_columns(
        tokens=pieces.list.eval(token), token_starts=pieces.list.eval(start)
    )
    return Rows(frame, "tokens")


def in_pieces(texts: pl.Series) -> pl.Series:
    """One space between words and signs alike, so "Crohn's" matches however it was tokenized."""
    return texts.str.extract_all(rf"{_WORD}|\S\p{{M}}*").list.join(" ")


def joiners_of(task: Task) -> str:
    """The punctuation that a task keeps inside tokens, so that new text is split like its own."""
    tokens = pl.concat([flat_tokens(task.train.rows), flat_tokens(task.valid.rows)])

    def joins(sign: str) -> bool:
        inside, alone = tokens.str.contains(rf"\w[{sign}]\w"), tokens == sign
        return int(inside.sum()) > _FEWEST_JOINED * int(alone.sum())

    return "".join(filter(joins, _JOINERS))


def rows_of_tokens(documents: Sequence[Sequence[str]]) -> Rows:
    """Rows whose tokens are given. Their text has one space between each two."""
    encodable = [[t.encode(errors="replace").decode() for t in tokens] for tokens in documents]
    tokens = pl.Series("tokens", encodable, dtype=pl.List(pl.String))
    size = pl.element().str.len_chars().cast(pl.Int64) + 1
    starts = tokens.list.eval(size.cum_sum() - size)
    frame = {"text": tokens.list.join(" "), "tokens": tokens, "token_starts": starts}
    return Rows(pl.DataFrame(frame), "tokens")


def flat_tokens(rows: Rows) -> pl.Series:
    return rows.frame["tokens"].explode(empty_as_null=False)


def character_edges(rows: Rows) -> tuple[Ints, Ints]:
    """Where each token starts and stops in its row's text."""
    starts = rows.frame["token_starts"].explode(empty_as_null=False).to_numpy().astype(np.int64)
    return starts, starts + flat_tokens(rows).str.len_chars().to_numpy()


def tokens_touched(rows: Rows, documents: Ints, starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """For spans of characters, the first token that each overlaps, and the one after its last."""
    lengths = rows.frame["text"].str.len_chars().to_numpy().astype(np.int64) + 1
    origins = np.cumsum(lengths) - lengths
    token_starts, token_stops = np.repeat(origins, np.diff(rows.offsets)) + character_edges(rows)
    return (
        np.searchsorted(token_stops, origins[documents] + starts, side="right"),
        np.searchsorted(token_starts, origins[documents] + stops, side="left"),
    )


def nested(flat: pl.DataFrame, offsets: Ints) -> pl.DataFrame:
    """Each column as lists: row i has the values from `offsets[i]` up to `offsets[i + 1]`."""
    rows = np.arange(len(offsets) - 1)
    owners = pl.Series("_row", np.repeat(rows, np.diff(offsets)))
    lists = flat.group_by(owners, maintain_order=True).all()
    every = pl.DataFrame({"_row": rows}).join(lists, on="_row", how="left", maintain_order="left")
    return every.drop("_row").with_columns(pl.all().fill_null([]))
