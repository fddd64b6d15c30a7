"""Hashed features of each token: its spelling, its neighbours, and what it abbreviates."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from boxwrench.hashing import Hashes, scramble
from boxwrench.kinds.tagging.tokens import flat_tokens
from boxwrench.task import Rows
from boxwrench.votes import Ints, ranges

N_FEATURES = 2**22
N_VOTE_FEATURES = 2**20  # they follow those of the text, in a tagger that reads votes
_LONGEST = 40  # characters of a token that are read
_NORM_OF_PIECES = 2.0


@dataclass(frozen=True, eq=False)
class TokenFeatures:
    """Tokens × features. Document i has the tokens from `offsets[i]` up to `offsets[i + 1]`."""

    matrix: sparse.csr_array
    offsets: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: Ints) -> "TokenFeatures":
        starts, stops = self.offsets[:-1][rows], self.offsets[1:][rows]
        offsets = np.concatenate([[0], np.cumsum(stops - starts)])
        return TokenFeatures(self.matrix[ranges(starts, stops)], offsets)


class TokenFeaturizer:
    """Learns nothing, so a saved tagger is valid only while these features stay as they are."""

    def transform(self, rows: Rows) -> TokenFeatures:
        distinct, codes = _vocabulary(rows)
        starts = np.repeat(rows.offsets[:-1], np.diff(rows.offsets))
        long_forms = _last_word_abbreviated(distinct, codes, starts)
        slots = _context(distinct, codes, rows.offsets, long_forms)
        columns = np.column_stack([_columns(scramble(slot) + i) for i, slot in enumerate(slots)])
        context = _matrix(columns.ravel(), np.full(len(codes), columns.shape[1]))
        # An abbreviation is read as itself and as what it stands for, with the same weights.
        short = np.flatnonzero(long_forms >= 0)
        cells = np.append(np.arange(len(codes)), short), np.append(codes, codes[long_forms[short]])
        ones = np.ones(len(cells[0]), dtype=np.float32)
        readings = sparse.csr_array(
            (ones, np.array(cells, dtype=np.int32)), shape=(len(codes), len(distinct))
        )
        return TokenFeatures(context + readings @ _spellings(distinct), rows.offsets)

    def describe(self, inputs: TokenFeatures) -> dict[str, Any]:
        return {"encoder": "none"}

    def save(self, folder: Path) -> None:
        pass


def word_hashes(rows: Rows) -> Hashes:
    """For each token, a hash of it in lower case."""
    distinct, codes = _vocabulary(rows)
    return hashed([word.casefold() for word in distinct])[codes]


def shifted(values: NDArray[Any], offsets: Ints, distance: int) -> NDArray[Any]:
    """For each token, the value `distance` tokens on, or 0 beyond its document."""
    lengths, there = np.diff(offsets), np.arange(len(values)) + distance
    within = (np.repeat(offsets[:-1], lengths) <= there) & (there < np.repeat(offsets[1:], lengths))
    return values.take(there, mode="clip") * within


def _vocabulary(rows: Rows) -> tuple[list[str], Ints]:
    """The distinct tokens, and each token's place among them."""
    tokens = _spelled(flat_tokens(rows).str.head(_LONGEST))
    distinct = tokens.unique(maintain_order=True).to_list()
    return distinct, tokens.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)


def _spelled(tokens: pl.Series) -> pl.Series:
    """Not the rules' normal form, which is free to improve: saved weights belong to this one."""
    visible = tokens.str.replace_all(r"\p{Default_Ignorable_Code_Point}", "")
    return visible.str.replace_all("[‘’]", "'").str.normalize("NFKC")


def hashed(strings: Sequence[str]) -> Hashes:
    return np.array([zlib.crc32(string.encode()) for string in strings], dtype=np.uint64)


def _columns(hashes: Hashes) -> Ints:
    return (scramble(hashes) % np.uint64(N_FEATURES)).astype(np.int32)


def _matrix(columns: Ints, counts: Ints, values: Any = 1.0) -> sparse.csr_array:
    data = np.broadcast_to(values, len(columns)).astype(np.float32)
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return sparse.csr_array((data, columns, starts), shape=(len(counts), N_FEATURES))


def _shape(word: str) -> str:
    """Such as "XxxddX" for "Abc12D"."""
    return "".join(
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )


def _short_shape(word: str) -> str:
    return "".join(kind for kind, _ in groupby(_shape(word)))


def _spellings(words: Sequence[str]) -> sparse.csr_array:
    """Words × features: the word in lower case, and its pieces of three to five characters."""
    folded = [word.casefold() for word in words]
    pieces = [
        sorted({edged[i : i + n] for n in (3, 4, 5) for i in range(len(edged) - n + 1)})
        for edged in (f"<{word}>" for word in folded)
    ]
    counts = np.array([len(own) for own in pieces], dtype=np.int64)
    columns = _columns(hashed([piece for own in pieces for piece in own]))
    weights = np.repeat(_NORM_OF_PIECES / np.sqrt(counts.clip(1)), counts)
    whole = _matrix(_columns(hashed([f" {word} " for word in folded])), np.ones_like(counts))
    return whole + _matrix(columns, counts, weights)


def _context(
    words: Sequence[str], codes: Ints, offsets: Ints, long_forms: Ints
) -> Iterator[Hashes]:
    """For each kind of feature, its value at every token."""

    def of_each(describe: Callable[[str], str]) -> Hashes:
        return hashed([describe(word) for word in words])[codes]

    def at(values: Hashes, distance: int) -> Hashes:
        return shifted(values, offsets, distance)

    word, shape = of_each(str.casefold), of_each(_short_shape)
    ending = of_each(lambda word: word.casefold()[-3:])
    yield np.zeros_like(word)
    yield of_each(str)
    yield of_each(lambda word: _shape(word)[:8])
    yield of_each(lambda word: word.casefold()[-2:])
    for distance in (-2, -1, 1, 2):
        yield at(word, distance)
    for distance in (-1, 0, 1):
        yield at(shape, distance)
        yield at(ending, distance)
    for distance in (-1, 1):
        yield scramble(word) + at(word, distance)
        yield scramble(shape) + at(word, distance)
    yield scramble(scramble(at(shape, -1)) + shape) + at(shape, 1)
    for values in (word, ending):
        yield values[long_forms] * (long_forms >= 0)


def _last_word_abbreviated(words: Sequence[str], codes: Ints, starts: Ints) -> Ints:
    """After "cystic fibrosis ( CF )", each CF of that document points to "fibrosis". Else −1."""

    def where(test: Callable[[str], bool]) -> Any:
        return np.array([test(word) for word in words], dtype=bool)[codes]

    short = where(lambda word: 2 <= len(word) <= 10 and word[1:] != word[1:].lower())
    opens, closes = where("(".__eq__), where(lambda word: word in (")", ";", ","))
    defined = np.flatnonzero(opens[1:-2] & short[2:-1] & closes[3:]) + 2
    defined = defined[starts[defined - 2] == starts[defined + 1]]
    if not len(defined):
        return np.full(len(codes), -1)
    keys = starts * len(words) + codes
    known, first = np.unique(keys[defined], return_index=True)
    nearest = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[nearest] == keys, defined[first][nearest] - 2, -1)
