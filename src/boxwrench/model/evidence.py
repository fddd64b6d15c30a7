"""What a model keeps of the rows that it learned from. It has texts only if the user asked."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from scipy import sparse

from boxwrench.end_models.features import Features
from boxwrench.hashing import scramble
from boxwrench.metrics import ratio
from boxwrench.model.precision import Judged
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints, Mask

_ARRAYS, _TEXTS = "evidence.npz", "texts.json"
_SKETCH_WIDTH = 512
_STEPS = 2**11  # of a vector's entries, as whole numbers


class Example(msgspec.Struct):
    text: str
    label: str


@dataclass(frozen=True, eq=False)
class Evidence:
    """`vectors` stand for the classes. The first are those of any `examples`, in their order."""

    fingerprints: Ints  # of every row whose label it learned from
    out_of_fold: Judged | None  # None if it was not cross-validated
    vectors: Ints
    on_topic: Mask  # for each vector: it is not of the class (none)
    examples: list[Example]

    def learned_from(self, rows: Rows) -> Mask:
        return np.isin(rows.hashes(), self.fingerprints)

    @cached_property
    def _directions(self) -> Floats:
        return self.vectors.astype(np.float32).T

    def _similarities(self, features: Features) -> Floats:
        """Rows × vectors, as cosines. Sums of whole numbers are exact, however rows are batched."""
        return directions(features).astype(np.float32) @ self._directions / _STEPS**2

    def novelty(self, features: Features, likeliest: Floats) -> Floats:
        """Low where a row is near a labelled one and its likeliest class is likely.

        The exponent was chosen with classes left out of rows set aside from training data.
        """
        nearest = self._similarities(features).max(axis=1, where=self.on_topic, initial=0)
        return 1 - nearest.clip(max=1) * np.sqrt(likeliest)

    def nearest(self, features: Features, most: int) -> list[list[dict[str, str]]]:
        alike = self._similarities(features)[:, : len(self.examples)]
        best = np.argsort(-alike, axis=1, kind="stable")[:, :most].tolist()
        return [[msgspec.structs.asdict(self.examples[i]) for i in own] for own in best]

    def save(self, folder: Path, data_hash: str) -> None:
        arrays = {name: getattr(self, name) for name in ("fingerprints", "vectors", "on_topic")}
        judged = {} if self.out_of_fold is None else self.out_of_fold._asdict()
        np.savez(folder / _ARRAYS, data_hash=list(data_hash.encode()), **arrays, **judged)
        if self.examples:
            (folder / _TEXTS).write_bytes(msgspec.json.encode(self.examples))

    @classmethod
    def load(cls, folder: Path, files: list[str], data_hash: str) -> "Evidence | None":
        """None for an older model. `files` and `data_hash` are from its card."""
        if _ARRAYS not in files:
            return None
        texts = (folder / _TEXTS).read_bytes() if _TEXTS in files else b"[]"
        examples = msgspec.json.decode(texts, type=list[Example])
        with np.load(folder / _ARRAYS, allow_pickle=False) as arrays:
            if arrays["data_hash"].tolist() != list(data_hash.encode()):
                raise ValueError(f"{_ARRAYS} is from another model.")
            judged = Judged(arrays["confidence"], arrays["right"]) if "right" in arrays else None
            vectors, on_topic = arrays["vectors"], arrays["on_topic"]
            return cls(arrays["fingerprints"], judged, vectors, on_topic, examples)


def directions(features: Features, mixing: Floats | None = None) -> Ints:
    """Each row's embedding or, without one, a count sketch of its n-grams, at a fixed length.

    With `mixing`, they are the directions of those sums of the rows.
    """
    vectors = features.dense.astype(np.float64)
    if not vectors.shape[1]:
        terms = features.matrix()
        hashes = scramble(terms.indices)
        signed = np.where(hashes >> np.uint64(63), terms.data, -terms.data).astype(np.float64)
        places = (hashes % np.uint64(_SKETCH_WIDTH)).astype(np.int32), terms.indptr
        vectors = sparse.csr_array((signed, *places), (len(features), _SKETCH_WIDTH)).toarray()
    if mixing is not None:
        vectors = mixing @ vectors
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.round(_STEPS * ratio(vectors, lengths)).astype(np.int16)
