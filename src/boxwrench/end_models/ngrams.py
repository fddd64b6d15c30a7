"""TF-IDF over words, word pairs and the character n-grams inside words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from boxwrench.io.threads import thread_map
from boxwrench.metrics import ratio
from boxwrench.votes import Floats, Ints

MAX_TERMS = 60_000  # of each kind
_MAX_FIT_CHARACTERS = 30_000_000
_ROWS_THAT_MAKE_ONCE_RARE = 2_000
_ROWS_A_BATCH = 2_000
_CHARACTERS_A_BATCH = 4_000_000
_FEW_BYTES = 4_000
_NGRAM_LENGTHS = (2, 3, 4, 5)

# In scripts written without spaces, each character is a token, so word pairs are character pairs.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = rf"[\w--[{_UNSPACED}]]{{1,30}}|[^\s\p{{Cf}}]"
_ASCII_TOKEN = re.compile(r"\w{1,30}|\S", re.ASCII)


@dataclass(frozen=True)
class FactoredMatrix:
    """The product `left @ right`, left unmultiplied.

    A text has ten times more character n-grams than words. As (texts × words) @ (words ×
    n-grams), the matrix takes a tenth of the memory and of the time to multiply.
    """

    left: sparse.csr_array
    right: sparse.csr_array

    def take(self, rows: Ints) -> "FactoredMatrix":
        """A few rows keep only their own words, or each product would pass over everyone's."""
        left = self.left[rows].tocsr()
        used = np.flatnonzero(np.bincount(left.indices, minlength=1))
        if 2 * len(used) > left.shape[1]:
            return FactoredMatrix(left, self.right)
        return FactoredMatrix(left[:, used], self.right[used])


@dataclass(frozen=True)
class Vocabulary:
    """Frames of `term` and `idf`. A term's row number is its feature's column."""

    words: pl.DataFrame
    ngrams: pl.DataFrame

    @classmethod
    def fit(cls, texts: pl.Series) -> "Vocabulary":
        size = int(texts.str.len_chars().cast(pl.Int64).sum())
        texts = texts.gather_every(1 + size // _MAX_FIT_CHARACTERS)
        counts = pl.concat(
            _terms(_tokens(texts[rows])).group_by("term").agg(rows=pl.n_unique("row"))
            for rows in _batches(texts)
        )
        terms = counts.group_by("term").agg(pl.sum("rows"))
        words = terms.filter(~pl.col("term").str.contains(" ", literal=True))
        # Summing over words counts a text twice if two of its words share an n-gram: near enough.
        ngrams = _ngrams(words["term"]).unique()
        ngrams = ngrams.with_columns(rows=words["rows"].gather(ngrams["row"]))
        ngrams = ngrams.group_by("term").agg(pl.sum("rows"))
        return cls(_most_frequent(terms, len(texts)), _most_frequent(ngrams, len(texts)))

    def transform(self, texts: pl.Series) -> tuple[sparse.csr_array, FactoredMatrix]:
        """The word and the character features. A row of either has length 1, or is empty."""
        if 0 < len(texts) < _FEW_BYTES and texts.estimated_size() < _FEW_BYTES:
            return self._transform_few(_split_few(texts))

        def count(rows: slice) -> tuple[sparse.csr_array, pl.DataFrame]:
            tokens = _tokens(texts[rows])
            terms = _tf_idf(_terms(tokens), self.words, rows.stop - rows.start)
            counts = tokens.group_by("row", "term").len().with_columns(pl.col("row") + rows.start)
            return _scaled(terms, _lengths(terms)), counts

        batches = _batches(texts)
        by_term, by_word = zip(*thread_map(count, batches), strict=True)
        counts = pl.concat(by_word)
        words = counts.select(pl.col("term").unique().sort()).with_columns(idf=1.0)
        left = _tf_idf(counts, words, len(texts))
        right = _tf_idf(_ngrams(words["term"]), self.ngrams, len(words))
        lengths = list(thread_map(lambda rows: _lengths(left[rows] @ right), batches))
        return (
            sparse.vstack(by_term, format="csr"),
            FactoredMatrix(_scaled(left, np.concatenate(lengths)), right),
        )

    def _transform_few(self, tokens: list[list[str]]) -> tuple[sparse.csr_array, FactoredMatrix]:
        """The same by dictionaries: setting up Polars' joins takes longer than a few texts do."""
        of_terms, of_ngrams = self._lookups
        words = sorted({word for own in tokens for word in own})
        pairs = ([*own, *map(" ".join, pairwise(own))] for own in tokens)
        terms = _looked_up(pairs, *of_terms)
        left = _looked_up(tokens, {word: i for i, word in enumerate(words)}, np.ones(len(words)))
        ngrams = (
            [padded[at : at + n] for n in _NGRAM_LENGTHS for at in range(len(padded) + 1 - n)]
            for padded in (f" {word} " for word in words)
        )
        right = _looked_up(ngrams, *of_ngrams)
        left = _scaled(left, _lengths(left @ right))
        return _scaled(terms, _lengths(terms)), FactoredMatrix(left, right)

    @cached_property
    def _lookups(self) -> list[tuple[dict[str, int], Floats]]:
        """For words and for n-grams: each term's column, and the columns' idf."""
        return [
            ({term: i for i, term in enumerate(frame["term"].to_list())}, frame["idf"].to_numpy())
            for frame in (self.words, self.ngrams)
        ]


def _batches(texts: pl.Series) -> list[slice]:
    """Runs of a bounded number of rows and of characters."""
    ends = texts.str.len_chars().cast(pl.Int64).cum_sum()
    full = (ends // _CHARACTERS_A_BATCH).diff().gt(0).arg_true().to_list()
    starts = sorted({0, *range(0, len(texts), _ROWS_A_BATCH), *full})
    return [slice(start, stop) for start, stop in pairwise([*starts, len(texts)])]


def _split(texts: pl.Series) -> pl.Series:
    folded = pl.first().str.normalize("NFKC").str.to_lowercase()
    return texts.to_frame().select(folded.str.extract_all(_TOKEN)).to_series()


def _split_few(texts: pl.Series) -> list[list[str]]:
    """Starting a Polars query takes longer than a few texts do, and ASCII needs none."""
    plain = texts.to_list()
    if all(text is not None and text.isascii() for text in plain):
        return [_ASCII_TOKEN.findall(text.lower()) for text in plain]
    return _split(texts).to_list()


def _tokens(texts: pl.Series) -> pl.DataFrame:
    tokens = pl.DataFrame({"term": _split(texts)}).with_row_index("row")
    return tokens.explode("term").drop_nulls()


def _terms(tokens: pl.DataFrame) -> pl.DataFrame:
    pairs = tokens.with_columns(term=pl.col("term") + " " + pl.col("term").shift(-1))
    return pl.concat([tokens, pairs.filter(pl.col("row") == pl.col("row").shift(-1))])


def _ngrams(words: pl.Series) -> pl.DataFrame:
    """Each word's n-grams, with a space marking its edges. `row` is the word's index."""
    padded = pl.DataFrame({"word": " " + words + " "}).with_row_index("row")
    starts = padded.with_columns(start=pl.int_ranges(pl.col("word").str.len_chars()))
    starts = starts.explode("start")
    return pl.concat(
        starts.filter(pl.col("start") + length <= pl.col("word").str.len_chars()).select(
            "row", term=pl.col("word").str.slice(pl.col("start"), length)
        )
        for length in _NGRAM_LENGTHS
    )


def _most_frequent(counts: pl.DataFrame, n_texts: int) -> pl.DataFrame:
    kept = counts.filter(pl.col("rows") >= (2 if n_texts >= _ROWS_THAT_MAKE_ONCE_RARE else 1))
    kept = kept.sort("rows", "term", descending=[True, False]).head(MAX_TERMS)
    idf = 1 + ((1 + n_texts) / (1 + pl.col("rows").clip(0, n_texts))).log()
    return kept.select("term", idf=idf.cast(pl.Float32))


def _tf_idf(occurrences: pl.DataFrame, terms: pl.DataFrame, n_rows: int) -> sparse.csr_array:
    """From a `row` and a `term` for each occurrence, or for `len` of them."""
    known = occurrences.join(terms.select("term").with_row_index("column"), on="term")
    places = tuple(known[name].cast(pl.Int32).to_numpy() for name in ("row", "column"))
    counts = known["len"].to_numpy() if "len" in known else np.ones(len(known))
    # SciPy adds up repeats several times faster than grouping the strings would.
    matrix = sparse.csc_array((counts, places), (n_rows, len(terms)), np.float64).tocsr()
    return _weighted(matrix, terms["idf"].to_numpy())


def _looked_up(
    rows: Iterable[list[str]], columns: Mapping[str, int], idf: Floats
) -> sparse.csr_array:
    found, starts = [], [0]
    for terms in rows:
        found += sorted(Counter([columns[term] for term in terms if term in columns]).items())
        starts.append(len(found))
    places, counts = np.array(found, dtype=np.int32).reshape(-1, 2).T
    parts = counts.astype(np.float64), places.copy(), np.array(starts, dtype=np.int32)
    return _weighted(sparse.csr_array(parts, (len(starts) - 1, len(idf))), idf)


def _weighted(counts: sparse.csr_array, idf: Floats) -> sparse.csr_array:
    counts.data = ((1 + np.log(counts.data)) * idf[counts.indices]).astype(np.float32)
    return counts


def _lengths(matrix: sparse.csr_array) -> Floats:
    # Not `power`, which would first sort each row.
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return np.sqrt(np.bincount(rows, np.square(matrix.data, dtype=np.float64), matrix.shape[0]))


def _scaled(matrix: sparse.csr_array, lengths: Floats) -> sparse.csr_array:
    factors = ratio(np.ones(len(lengths)), lengths).astype(np.float32)
    matrix.data *= np.repeat(factors, np.diff(matrix.indptr))
    return matrix
