"""The transformer tagger: overlapping windows for the one training loop, stopped by entity F1."""

import numpy as np

from boxwrench.end_models.base import Examples
from boxwrench.end_models.neural.learner import TransformerLearner
from boxwrench.end_models.neural.tokens import TokenFeaturizer, Window
from boxwrench.kinds.tagging.chain import valid_tags
from boxwrench.kinds.tagging.tags import entity_outcomes
from boxwrench.kinds.tagging.tokens import flat_tokens
from boxwrench.task import Rows
from boxwrench.votes import Floats

_CONTEXT_SHARE = 1 / 8  # of a window, on each side of the tokens that it tags
_TOKEN_SHARE = 1 / 4  # the most of a window that one token may fill


class WindowFeaturizer(TokenFeaturizer):
    """Each token is tagged by exactly one window, which also reads some text on either side."""

    def windows_of(self, rows: Rows) -> list[tuple[Window, ...]]:
        words = flat_tokens(rows).unique().to_list()
        # The space tells byte-level tokenizers that a word begins.
        encoded = self.encode([f" {word}" for word in words]) if words else []
        blank, most = [self.tokenizer.unk_token_id or 0], int(self.room * _TOKEN_SHARE)
        pieces = {word: ids[:most] or blank for word, ids in zip(words, encoded, strict=True)}
        documents = rows.frame["tokens"].to_list()
        return [self._windows([pieces[token] for token in tokens]) for tokens in documents]

    def _windows(self, tokens: list[list[int]]) -> tuple[Window, ...]:
        ids = [piece for token in tokens for piece in token]
        edges = np.cumsum([0, *map(len, tokens)])
        context = int(self.room * _CONTEXT_SHARE)
        windows, first = [], 0
        while first < len(tokens):
            start = max(0, min(edges[first] - context, len(ids) - self.room))
            stop = start + self.room
            last = len(tokens)
            if stop < len(ids):
                last = int(np.searchsorted(edges, stop - context, side="right")) - 1
            spans = np.stack([edges[first:last], edges[first + 1 : last + 1]], axis=1) - start
            windows.append(self.window(ids[start:stop], spans[:, None]))
            first = last
        return tuple(windows)


class TransformerTagger(TransformerLearner):
    featurizer_class = WindowFeaturizer

    def score(self, budget: Examples, probabilities: Floats) -> float:
        lengths = [sum(len(window.spans) for window in row) for row in budget.inputs.rows]
        offsets = np.cumsum([0, *lengths])
        gold, tags = budget.targets.argmax(axis=1), valid_tags(probabilities, offsets)
        return entity_outcomes(gold, tags, offsets, self.n_classes).score(self.settings.metric)
