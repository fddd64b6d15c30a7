"""One document's entities as files hold them: a tag for each token, or a list of spans."""

import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.io.conll import TAG
from boxwrench.kinds.tagging.tags import MAX_TYPES, OUTSIDE, Entities
from boxwrench.task import UNKNOWN, class_key
from boxwrench.votes import Ints

UNTYPED = "entity"

_KEYS = (
    ("start", "start_offset", "begin"),
    ("end", "end_offset"),
    ("label", "labels", "type", "entity"),
)


class Span(NamedTuple):
    start: int
    stop: int
    type: str
    text: str | None = None  # what the file says that it covers

    def __str__(self) -> str:
        return f"[{self.start}, {self.stop}, {self.type!r:.40}]"


def holds_tags(cells: Any) -> bool:
    return isinstance(cells, list) and bool(cells) and not isinstance(cells[0], list | tuple | dict)


def spans_of_tags(tags: Any, n_tokens: int) -> list[Span]:
    """Reads IOB2, IOB1 (where I may begin an entity), BIOES, BMES and BILOU."""
    if not isinstance(tags, list | tuple):
        raise BoxwrenchError(f"expected a list of tags, but found {_shown(tags)}.")
    if len(tags) != n_tokens:
        raise BoxwrenchError(f"{len(tags):,} tags for {n_tokens:,} tokens. Each token needs one.")
    spans: list[Span] = []
    open_at = None
    for index, tag in enumerate(tags):
        if tag == "O":
            continue
        if not (isinstance(tag, str) and (match := TAG.fullmatch(tag.strip()))):
            raise BoxwrenchError(
                f"token {index + 1} has the tag {tag!r:.40}. Tags are names: O, B-TYPE or I-TYPE."
            )
        if not match[1]:
            continue
        prefix, name = match[1].upper(), match[2] or UNTYPED
        if prefix in "IMEL" and open_at == (index, class_key(name)):
            spans[-1] = spans[-1]._replace(stop=index + 1)
        else:
            spans.append(Span(index, index + 1, name))
        open_at = (index + 1, class_key(name)) if prefix in "BIM" else None
    return spans


def parsed_spans(given: Any) -> list[Span]:
    """Spans from `[start, end, type]` lists, or objects with `start`, `end` and `label`."""
    if not isinstance(given, list | tuple | set):
        raise BoxwrenchError(
            f'expected a list of spans, such as [[0, 5, "TYPE"]], but found {_shown(given)}.'
        )
    distinct = {span[:3]: span for span in map(_span, given)}
    return [distinct[key] for key in sorted(distinct)]


def in_range(spans: list[Span], length: int, unit: str) -> list[Span]:
    for span in spans:
        if not 0 <= span.start < span.stop <= length:
            raise BoxwrenchError(
                f"the span {span} is empty or out of range: there are {length:,} {unit}, counted "
                "from 0, and a span's end is excluded."
            )
    return spans


def checked_spans(spans: list[Span], length: int, unit: str) -> list[Span]:
    """Like `in_range`, for spans that must not overlap."""
    for first, second in pairwise(in_range(spans, length, unit)):
        if second.start < first.stop:
            raise BoxwrenchError(
                f"the spans {first} and {second} overlap, but a token has only one tag. Keep one."
            )
    return spans


def _span(given: Any) -> Span:
    parts, text = given, None
    if isinstance(given, dict):
        own = given["value"] if isinstance(given.get("value"), dict) else given  # Label Studio
        parts = [next((own[k] for k in keys if own.get(k) is not None), None) for keys in _KEYS]
        text = own["text"] if isinstance(own.get("text"), str) and own["text"] else None
    match parts:
        case [_, _, [_, _, *_]]:
            raise BoxwrenchError(
                f"{_shown(parts)} has several types, but a token has only one tag."
            )
        case [start, stop, str(name) | [str(name)]] if (
            _is_whole(start) and _is_whole(stop) and name.strip()
        ):
            return Span(int(start), int(stop), name.strip(), text)
    raise BoxwrenchError(
        f'{_shown(given)} is not a span. Write [0, 5, "TYPE"] or '
        '{"start": 0, "end": 5, "label": "TYPE"}.'
    )


def _is_whole(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0


def _shown(value: Any) -> str:
    return f"{json.dumps(value, ensure_ascii=False, default=str):.60}"


class TypeIndex:
    """Numbers entity types: those that are declared or, with none declared, all that are met."""

    def __init__(self, declared: Sequence[str] | None = None) -> None:
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._closed = False
        for name in declared or ():
            self.number(name)
        self._closed = declared is not None

    def number(self, name: str) -> int:
        key = class_key(name)
        if key not in self._numbers:
            if self._closed:
                raise BoxwrenchError(
                    f"{name!r:.40} is not an entity type.{did_you_mean(name, self.names)} "
                    f"The types are {listed(self.names, 20)}."
                )
            if len(self.names) == MAX_TYPES:
                raise BoxwrenchError(f"there are over {MAX_TYPES} entity types, the limit.")
            self._numbers[key] = len(self.names)
            self.names.append(name.strip())
        return self._numbers[key]

    def renumbered(self, tags: Ints, their_types: Sequence[str]) -> Ints:
        """Tags that were numbered by another list of types. `UNKNOWN` stays."""
        pairs = [2 * self.number(name) + prefix for name in their_types for prefix in (1, 2)]
        return np.array([OUTSIDE, *pairs, UNKNOWN])[tags]

    def numbered(self, spans: Iterable[Span], origin: int = 0) -> list[tuple[int, int, int]]:
        return [(origin + s.start, origin + s.stop, self.number(s.type)) for s in spans]


def as_entities(numbered: Sequence[tuple[int, int, int]]) -> Entities:
    return Entities(*np.array(numbered, dtype=np.int64).reshape(-1, 3).T)
