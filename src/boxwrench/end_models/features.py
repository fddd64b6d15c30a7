"""The linear model's features: a sentence embedding, and n-grams of each view of a row."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from boxwrench.end_models.ngrams import FactoredMatrix
from boxwrench.io.cache import digest
from boxwrench.votes import Floats, Ints, Mask

_WORTH_A_THREAD = 10_000_000  # multiplications


@dataclass(frozen=True)
class Features:
    """A rows × features matrix, held as dense, sparse and factored blocks side by side.

    `emphasis` scales what the embedding, and the n-grams, add to a row's similarity to another,
    and so to the weights that are fitted. Those weights apply to the features as they are.
    """

    dense: Floats
    words: sparse.csr_array
    characters: FactoredMatrix
    cut: Mask
    emphasis: tuple[float, float] = (1.0, 1.0)

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        return self.dense.shape[1] + self.words.shape[1] + self.characters.right.shape[1]

    def take(self, rows: Ints) -> "Features":
        characters = self.characters.take(rows)
        return Features(
            self.dense[rows], self.words[rows], characters, self.cut[rows], self.emphasis
        )

    def emphasised(self, emphasis: tuple[float, float]) -> "Features":
        return self if emphasis == self.emphasis else replace(self, emphasis=emphasis)

    def followed_by(self, other: "Features") -> "Features":
        """These rows and then `other`, which the same featurizer made."""
        lefts, right = [self.characters.left, other.characters.left], self.characters.right
        if other.characters.right is right:
            characters = FactoredMatrix(sparse.vstack(lefts, "csr"), right)
        else:
            right = sparse.vstack([right, other.characters.right], "csr")
            characters = FactoredMatrix(sparse.block_diag(lefts, "csr"), right)
        return Features(
            np.vstack([self.dense, other.dense]),
            sparse.vstack([self.words, other.words], "csr"),
            characters,
            np.concatenate([self.cut, other.cut]),
            self.emphasis,
        )

    @cached_property
    def _words(self) -> sparse.sparray:
        # Stored by column, a large block gives the same products in half the time.
        return self.words.tocsc() if self.words.nnz > 1_000_000 else self.words

    @cached_property
    def by_column(self) -> "Features":
        """The same, in the form that repays its making after a few products."""
        left, right = self.characters.left.tocsc(), self.characters.right.tocsc()
        return replace(self, words=self._words.tocsc(), characters=FactoredMatrix(left, right))

    def times(self, weights: Floats) -> Floats:
        """X @ weights."""
        dense, words, characters = self._split(weights)
        left, right = self.characters.left, self.characters.right
        by_words = _begin_product(self._words, words)
        by_dense, by_characters = self.dense @ dense, left @ (right @ characters)
        return by_dense + by_words() + by_characters

    def transposed_times(self, values: Floats) -> Floats:
        """X.T @ values."""
        return np.vstack(self._transposed_parts(values))

    def add_transposed_times(self, values: Floats, weights: Floats) -> None:
        """weights += X.T @ values, without a copy of that size."""
        for part, change in zip(self._split(weights), self._transposed_parts(values), strict=True):
            part += change

    def _transposed_parts(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        left, right = self.characters.left, self.characters.right
        for_dense, for_ngrams = (np.ascontiguousarray(part * values) for part in self.emphasis)
        by_words = _begin_product(self._words.T, for_ngrams)
        by_dense, by_characters = self.dense.T @ for_dense, right.T @ (left.T @ for_ngrams)
        return by_dense, by_words(), by_characters

    def _split(self, weights: Floats) -> list[Floats]:
        return np.split(weights, np.cumsum([self.dense.shape[1], self.words.shape[1]]))

    def kernel(self, values: Floats) -> Floats:
        """X @ X.T @ values."""
        values, words = np.ascontiguousarray(values), self.by_column.words
        left, right = self.by_column.characters.left, self.by_column.characters.right
        # Block by block, so that the weights in between are never stacked.
        product = self.dense @ (self.emphasis[0] * (self.dense.T @ values))
        values = values if self.emphasis[1] == 1 else self.emphasis[1] * values
        product += words @ (words.T @ values)
        product += left @ (right @ (right.T @ (left.T @ values)))
        return product

    def matrix(self) -> sparse.csr_array:
        """X, multiplied out, with the 32-bit indices that scikit-learn needs."""
        blocks = [
            sparse.csr_array(self.dense),
            self.words,
            self.characters.left @ self.characters.right,
        ]
        whole = sparse.hstack(blocks, "csr", np.float32).sorted_indices()
        places = whole.indices.astype(np.int32), whole.indptr.astype(np.int32)
        return sparse.csr_array((whole.data, *places), whole.shape)

    def digest(self) -> str:
        blocks = (self.words, self.characters.left, self.characters.right)
        parts = [part for block in blocks for part in (block.data, block.indices, block.indptr)]
        return digest(self.dense, self.width, self.emphasis, *parts)

    def similarities(self) -> Floats:
        """X @ X.T."""
        by_embedding, by_ngrams = self.similarities_by_group()
        return self.emphasis[0] * by_embedding + self.emphasis[1] * by_ngrams

    def similarities_by_group(self) -> tuple[Floats, Floats]:
        terms = sparse.hstack([self.words, self.characters.left @ self.characters.right], "csr")
        # Multiplying the frequent terms' columns as dense ones is several times faster.
        is_frequent = np.bincount(terms.indices, minlength=terms.shape[1]) > len(self) / 25
        frequent, rare = terms[:, is_frequent].toarray(), terms[:, ~is_frequent]
        return self.dense @ self.dense.T, frequent @ frequent.T + (rare @ rare.T).toarray()


def _begin_product(block: sparse.sparray, values: Floats) -> Callable[[], Floats]:
    """A function that gives `block @ values`. A large one is computed meanwhile, on a thread."""
    if block.nnz * values.shape[1] < _WORTH_A_THREAD:
        return lambda: block @ values
    thread = ThreadPoolExecutor(1)
    product = thread.submit(block.__matmul__, values)
    thread.shutdown(wait=False)
    return product.result
