"""Rows as token ids, made once and read by every run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from transformers import AutoConfig, AutoTokenizer

from boxwrench.end_models.neural.pretrained import EncoderSource, load_pretrained
from boxwrench.errors import BoxwrenchError
from boxwrench.io.cache import digest
from boxwrench.task import Rows
from boxwrench.votes import Ints, Mask, ranges

ENTITY_MARKERS = ("$", "#")
_TEXTS_A_CALL = 2_000


class Window(NamedTuple):
    """One sequence for the encoder, and the places where the head reads each of its targets.

    `spans` is targets × spans × (start, end) in `ids`: 1 × 0 × 2 for a text, 1 × 2 × 2 for a
    relation, and n × 1 × 2 for n tokens to tag.
    """

    ids: Ints
    spans: Ints
    cut: bool = False


@dataclass(frozen=True, eq=False)
class TokenInputs:
    """Each row's windows. Taken in order, their targets are the row's targets."""

    rows: Sequence[tuple[Window, ...]]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Ints) -> "TokenInputs":
        return TokenInputs([self.rows[row] for row in rows])

    @cached_property
    def windows(self) -> list[Window]:
        return [window for row in self.rows for window in row]

    @cached_property
    def lengths(self) -> Ints:
        return np.array([len(window.ids) for window in self.windows], dtype=np.int64)

    @cached_property
    def offsets(self) -> Ints:
        """Window i owns the targets from `offsets[i]` up to `offsets[i + 1]`."""
        return np.cumsum([0, *(len(window.spans) for window in self.windows)])

    def targets_of(self, windows: Ints) -> Ints:
        return ranges(self.offsets[windows], self.offsets[windows + 1])

    def take_windows(self, windows: Ints) -> "TokenInputs":
        return TokenInputs([(self.windows[window],) for window in windows])

    def windows_with(self, targets: Mask) -> Ints:
        """The windows that own any of these targets."""
        n_before = np.concatenate([[0], np.cumsum(targets)])
        return np.flatnonzero(np.diff(n_before[self.offsets]))

    def digest(self) -> str:
        parts = [part.ravel() for window in self.windows for part in (window.ids, window.spans)]
        return digest(self.lengths, self.offsets, np.concatenate([[], *parts]))


class TokenFeaturizer:
    def __init__(self, encoder: str, token_limit: int, source: Path | None = None) -> None:
        self.encoder = encoder
        self._location = str(source or encoder)
        config = load_pretrained(AutoConfig, self._location)
        self.tokenizer = load_pretrained(AutoTokenizer, self._location)
        # Without its files, a tokenizer loads all the same, and reads every word as unknown.
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise BoxwrenchError(f"The encoder {self._location!r} has no tokenizer files.")
        if config.is_encoder_decoder:
            raise BoxwrenchError(f"{encoder!r} has a decoder too. Use a BERT-like encoder.")
        self.token_limit = min(token_limit, _most_tokens(config, self.tokenizer))
        framed = self.tokenizer("a", return_special_tokens_mask=True)
        content = np.flatnonzero(np.array(framed["special_tokens_mask"]) == 0)
        self.prefix = framed["input_ids"][: content[0]]
        self.suffix = framed["input_ids"][content[-1] + 1 :]
        self.room = self.token_limit - len(self.prefix) - len(self.suffix)

    def transform(self, rows: Rows) -> TokenInputs:
        windows: list[tuple[Window, ...]] = []
        for part in rows.frame.iter_slices(_TEXTS_A_CALL):
            windows += self.windows_of(Rows(part, rows.form))
        return TokenInputs(windows)

    def windows_of(self, rows: Rows) -> list[tuple[Window, ...]]:
        if rows.form == "relation":
            fields = rows.frame.select("text", "span1", "span2").iter_rows()
            return [(self._relation_window(text, spans),) for text, *spans in fields]
        no_spans = np.empty((1, 0, 2))
        return [
            (self.window(ids[: self.room], no_spans, cut=len(ids) > self.room),)
            for ids in self.encode(rows.texts)
        ]

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Ids without special tokens, even where a text spells one out."""
        encoded = self.tokenizer(
            list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return encoded["input_ids"]

    def window(self, ids: Sequence[int], spans: Any, cut: bool = False) -> Window:
        """Add the special tokens around at most `room` ids, and shift the spans to match."""
        framed = [*self.prefix, *ids, *self.suffix] or [0]
        shifted = np.asarray(spans, dtype=np.int32) + len(self.prefix)
        return Window(np.array(framed, dtype=np.int32), shifted, cut)

    def _relation_window(self, text: str, spans: list[list[int]]) -> Window:
        # At one place, an entity closes before the next opens.
        edges = sorted(
            (place, -side, entity)
            for entity, span in enumerate(spans)
            for side, place in enumerate(span)
        )
        places = [0, *(place for place, _, _ in edges), len(text)]
        between = [text[start:end].strip() for start, end in pairwise(places)]
        pieces = [between[0]]
        for (_, _, entity), following in zip(edges, between[1:], strict=True):
            pieces += [f" {ENTITY_MARKERS[entity]}", following and f" {following}"]
        encoded = self.encode(pieces)
        ends = np.cumsum([len(piece) for piece in encoded])
        entities = np.array([entity for _, _, entity in edges])
        markers = np.stack([ends[1::2][entities == entity] - 1 for entity in (0, 1)])
        ids = np.concatenate(encoded)
        kept = nearest_to_entities(len(ids), markers, self.room)
        marked = np.searchsorted(kept, markers) + np.array([0, 1])
        return self.window(ids[kept].tolist(), marked[None], cut=len(kept) < len(ids))

    def describe(self, inputs: TokenInputs) -> dict[str, Any]:
        n_cut = sum(any(window.cut for window in row) for row in inputs.rows)
        share = n_cut / max(1, len(inputs))
        return {
            "encoder": self.encoder,
            "encoder_hash": EncoderSource(self._location).version(),
            "token_limit": self.token_limit,
            "share_cut": share,
        }

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder / "encoder")


def _most_tokens(config: Any, tokenizer: Any) -> int:
    stated = tokenizer.model_max_length
    positions = getattr(config, "max_position_embeddings", stated)
    if stated < positions:
        return stated
    # RoBERTa and its kin pad with id 1 and number positions from 2. Some tokenizers do not say so.
    return positions - 2 if getattr(config, "pad_token_id", None) == 1 else positions


def nearest_to_entities(length: int, markers: Ints, room: int) -> Ints:
    """The places to keep: the markers first, then the entities, then their nearest context."""
    places = np.arange(length)[:, None]
    distance = np.abs(places - markers.ravel()).min(axis=1)
    inside = ((markers[:, 0] <= places) & (places <= markers[:, 1])).any(axis=1)
    return np.sort(np.lexsort((distance, ~inside))[:room])
