"""What the linear model reads of a row, and how much each view of it counts."""

from collections.abc import Callable
from functools import partial

import msgspec
import polars as pl

from boxwrench.task import Rows

_WORDS_OUTSIDE = 4
_WORDS_INSIDE = 5
_WORDS_BESIDE = 2
_WORDS_INSIDE_TO_EMBED = 8
_STEMS_OUTSIDE, _STEMS_INSIDE, _LETTERS_A_STEM = 3, 4, 5


class Layout(msgspec.Struct, frozen=True):
    """What each block adds to the similarity of two rows, before the parts are scaled to sum to 1.

    A saved model keeps its own.
    """

    embedding: float
    ngrams: dict[str, tuple[float, float]]  # by view: the words' part, and the characters'
    embedded_view: str = "text"
    most_pieces: int = 1  # that the encoder reads of a long text
    # Views with vectors of their own, and each one's share of the embedding's part.
    also_embedded: dict[str, float] = {}


# Chosen on rows set aside from training.
LAYOUTS = {
    "text": Layout(1.0, {"text": (0.3, 0.5)}, most_pieces=4),
    "relation": Layout(
        0.75,
        {
            "text": (0.2, 0.4),
            "around": (0.3, 1.0),
            "between": (0.4, 0.7),
            "entity1": (0.05, 0.1),
            "entity2": (0.1, 0.15),
            "beside1": (0.3, 0.4),
            "beside2": (0.15, 0.2),
            "stems": (1.2, 0.0),
        },
        embedded_view="phrase",
        also_embedded={"entity1": 0.2, "entity2": 0.25},
    ),
}
# Of saved models that state none.
FIRST_LAYOUTS = {
    "text": Layout(1.0, {"text": (0.3, 0.5)}),
    "relation": Layout(
        0.3,
        {
            "text": (0.5, 1.0),
            "around": (0.5, 1.0),
            "between": (0.3, 0.5),
            "entity1": (0.1, 0.15),
            "entity2": (0.1, 0.15),
        },
    ),
}


def view(rows: Rows, name: str) -> pl.Series:
    """A text for each row: one of its fields, or some words near its entities."""
    if name not in _NEAR_ENTITIES:
        return field.fill_null("") if (field := rows.frame[name]).has_nulls() else field
    relations = rows.frame.select("text", "span1", "span2").iter_rows()
    return pl.Series([_NEAR_ENTITIES[name](*row) for row in relations], dtype=pl.String)


def _marked(
    markers: tuple[str, str], inside: int, text: str, span1: list[int], span2: list[int]
) -> str:
    """The words near the entities, with markers in the entities' place."""
    (_, opening), (_, closing) = sorted(zip((span1, span2), markers, strict=True))
    before, between, after = _parts(text, span1, span2)
    before, after = before[-_WORDS_OUTSIDE:], after[:_WORDS_OUTSIDE]
    return " ".join([*before, opening, *_ends(between, inside), closing, *after])


def _stems(text: str, span1: list[int], span2: list[int]) -> str:
    """How the words near the entities begin, by where they stand, and how far apart those are."""
    before, between, after = _parts(text, span1, span2)
    near = before[-_STEMS_OUTSIDE:], _ends(between, _STEMS_INSIDE), after[:_STEMS_OUTSIDE]
    stems = [
        place + "".join(filter(str.isalnum, word))[:_LETTERS_A_STEM]
        for place, words in zip("lmr", near, strict=True)
        for word in words
    ]
    return " ".join([*stems, f"n{(len(between) + 1).bit_length()}"])


def _parts(text: str, span1: list[int], span2: list[int]) -> list[list[str]]:
    """The words before, between and after the entities."""
    first, second = sorted((span1, span2))
    parts = text[: first[0]], text[first[1] : second[0]], text[second[1] :]
    return [part.split() for part in parts]


def _ends(words: list[str], most: int) -> list[str]:
    return words[:most] + words[most:][-most:]


def _between(text: str, span1: list[int], span2: list[int]) -> str:
    (_, opening), (_, closing) = sorted([(span1, "ent1"), (span2, "ent2")])
    _, between, _ = _parts(text, span1, span2)
    return " ".join([opening, *between, closing])


def _beside(text: str, span: list[int]) -> str:
    before, after = text[: span[0]].split(), text[span[1] :].split()
    return " ".join([*before[-_WORDS_BESIDE:], "ent", *after[:_WORDS_BESIDE]])


_NEAR_ENTITIES: dict[str, Callable[[str, list[int], list[int]], str]] = {
    "around": partial(_marked, ("ent1", "ent2"), _WORDS_INSIDE),
    # An encoder reads these markers as names, and the phrase as what is said of them.
    "phrase": partial(_marked, ("X", "Y"), _WORDS_INSIDE_TO_EMBED),
    "between": _between,
    "stems": _stems,
    "beside1": lambda text, span, _: _beside(text, span),
    "beside2": lambda text, _, span: _beside(text, span),
}
