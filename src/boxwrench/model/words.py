"""The words that moved a prediction: those without which its class is less likely.

Each is deleted in turn and the whole model asked again, so the embedding has its say as well as
the n-grams.
"""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from boxwrench.task import Rows
from boxwrench.text import UNSPACED, WORD_CHARACTER
from boxwrench.votes import Floats, Mask

MOST_WORDS = 5
_MOST_TRIED = 20  # a text
_MOST_WEIGHED = 1_000  # a text
_LEAST_EFFECT = 0.1  # of the largest
_WORD = rf"{WORD_CHARACTER}+(?:['’]{WORD_CHARACTER}+)*|[{UNSPACED}]|\p{{Emoji_Presentation}}"

Model = Callable[[Rows], Floats]


def top_words(rows: Rows, given: Mask, model: Model, unruled: Model) -> list[list[str]]:
    """For each row, the words that most raise the odds of any class that it was `given`.

    `unruled` is the model without the rules that decide, so it needs no column besides the text.
    """
    pieces = rows.frame["text"].str.extract_all(rf"{_WORD}|(?s:.)")
    are_words = pieces.list.eval(pl.element().str.contains(_WORD))
    found: list[list[str]] = []
    alone = _Alone(rows, unruled)
    for row, (own, is_word) in enumerate(zip(pieces.to_list(), are_words.to_list(), strict=True)):
        spelled: dict[str, str] = {}
        for piece in (piece for piece, wanted in zip(own, is_word, strict=True) if wanted):
            spelled.setdefault(piece.casefold(), piece)
        if not spelled or not given[row].any():
            found.append([])
            continue
        words = list(spelled.values())
        if len(words) > _MOST_TRIED:
            words = alone.likeliest(words[:_MOST_WEIGHED], given[row])
        texts = ["".join(own), *_each_deleted(own, words, keep_places=rows.form == "relation")]
        copies = rows.take([row] * len(texts)).frame.with_columns(text=pl.Series(texts))
        odds = _log_odds(model(Rows(copies, rows.form)))[:, given[row]]
        effects = (odds[0] - odds[1:]).max(axis=1)
        best = np.argsort(-effects, kind="stable")[:MOST_WORDS]
        found.append([words[i] for i in best if effects[i] > _LEAST_EFFECT * max(effects.max(), 0)])
    return found


def _each_deleted(pieces: list[str], words: list[str], keep_places: bool) -> Iterator[str]:
    keys = [piece.casefold() for piece in pieces]
    for word in map(str.casefold, words):
        yield "".join(
            piece if key != word else " " * len(piece) if keep_places else ""
            for piece, key in zip(pieces, keys, strict=True)
        )


class _Alone:
    """A long text is slow to ask about. What each word says by itself tells which to try."""

    def __init__(self, rows: Rows, model: Model) -> None:
        self._form, self._model = rows.form, model
        self._odds: dict[str, Floats] = {}

    def likeliest(self, words: list[str], classes: Mask) -> list[str]:
        if new := [word for word in words if word not in self._odds]:
            frame = pl.DataFrame({"text": new})
            if self._form == "relation":  # as the one word between two entities
                after = pl.col("text").str.len_chars().cast(pl.Int64) + 3
                frame = frame.select(
                    text=pl.format("_ {} _", "text"),
                    span1=pl.lit([0, 1]),
                    span2=pl.concat_list(after, after + 1),
                    entity1=pl.lit("_"),
                    entity2=pl.lit("_"),
                )
            self._odds.update(
                zip(new, _log_odds(self._model(Rows(frame, self._form))), strict=True)
            )
        odds = np.array([self._odds[word][classes] for word in words])
        leads = (odds - np.median(odds, axis=0)).max(axis=1)
        return [words[i] for i in np.argsort(-leads, kind="stable")[:_MOST_TRIED]]


def _log_odds(probabilities: Floats) -> Floats:
    clipped = probabilities.astype(np.float64).clip(1e-15, 1 - 1e-15)
    return np.log(clipped) - np.log1p(-clipped)
