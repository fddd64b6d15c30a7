"""Batches of windows of like length, so that little of a batch is padding."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from boxwrench.end_models.neural.tokens import Window
from boxwrench.votes import Ints

_BATCHES_SORTED_TOGETHER = 50
_LENGTH_JITTER = 0.1  # so that a few rows do not form the same batches in every epoch


class Batch(NamedTuple):
    ids: torch.Tensor
    mask: torch.Tensor
    owners: torch.Tensor  # each target's window
    spans: torch.Tensor


def collate(windows: Sequence[Window], pad_id: int, device: str, width: int = 0) -> Batch:
    lengths = np.array([len(window.ids) for window in windows])
    mask = np.arange(max(width, lengths.max())) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, dtype=np.int64)
    ids[mask] = np.concatenate([window.ids for window in windows])
    owners = np.repeat(np.arange(len(windows)), [len(window.spans) for window in windows])
    spans = np.concatenate([window.spans for window in windows]).astype(np.int64)
    return Batch(*(torch.from_numpy(part).to(device) for part in (ids, mask, owners, spans)))


class Batches:
    """Endless epochs over some windows. A step's batch follows from the seed, so runs resume."""

    def __init__(self, windows: Ints, lengths: Ints, size: int, seed: Sequence[int]) -> None:
        self._windows, self._lengths, self._size, self._seed = windows, lengths, size, seed
        self._an_epoch = -(-len(windows) // size)
        self._epoch = -1
        self._batches: list[Ints] = []

    def __getitem__(self, step: int) -> Ints:
        epoch, index = divmod(step, self._an_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._shuffle(epoch)
        return self._batches[index]

    def _shuffle(self, epoch: int) -> list[Ints]:
        random = np.random.default_rng([*self._seed, epoch])
        windows = random.permutation(self._windows)
        jitter = random.uniform(1 - _LENGTH_JITTER, 1 + _LENGTH_JITTER, len(windows))
        group = np.arange(len(windows)) // (self._size * _BATCHES_SORTED_TOGETHER)
        by_length = windows[np.lexsort((self._lengths[windows] * jitter, group))]
        batches = np.array_split(by_length, self._an_epoch)
        return [batches[index] for index in random.permutation(len(batches))]


def prediction_batches(lengths: Ints, most_tokens: int) -> Iterator[tuple[Ints, int]]:
    """Windows and their padded width, which follows from each one's own length alone."""
    widths = np.where(lengths <= 32, lengths, -(-lengths // 8) * 8)
    for width in np.unique(widths).tolist():
        windows = np.flatnonzero(widths == width)
        size = max(1, most_tokens // width)
        for start in range(0, len(windows), size):
            yield windows[start : start + size], width
