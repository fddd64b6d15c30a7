"""Forward-backward and Viterbi over many sequences at once, for the HMM and the CRF alike."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from boxwrench.kinds.tagging.tags import OUTSIDE, allowed_steps
from boxwrench.votes import Floats, Ints, ranges

# A token's scores span no more than this, so that some valid path always keeps a weight.
_WIDEST = 200.0
_STEPS_AT_ONCE = 2**22


class Posterior(NamedTuple):
    states: Floats  # tokens × states
    steps: Floats  # previous × next state: expected counts, over all sequences
    log_total: float  # of the weights of all paths


class Chains:
    """Sequences of tokens, arranged so that one array operation advances all of them a step.

    A path's log weight is the sum of `scores[token, state]` and `step_scores[previous, next]`.
    Every sequence begins as if after state 0, which for tags is O.
    """

    def __init__(self, offsets: Ints) -> None:
        lengths = np.diff(offsets)
        longest_first = np.argsort(-lengths, kind="stable")
        starts, lengths = offsets[longest_first], lengths[longest_first]
        tokens = ranges(starts, starts + lengths)
        positions = tokens - np.repeat(starts, lengths)
        # All first tokens, then all second ones, and so on. The sequences that go on come first.
        self._order = tokens[np.argsort(positions, kind="stable")]
        self._inverse = np.argsort(self._order)
        widths = np.bincount(positions)
        edges = np.concatenate([[0], np.cumsum(widths)]).tolist()
        self._first = slice(0, edges[1] if len(widths) else 0)
        self._moves = [
            (slice(before, before + stop - start), slice(start, stop))
            for (before, start), stop in zip(pairwise(edges), edges[2:], strict=False)
        ]
        self._earlier = np.arange(self._first.stop, len(tokens)) - np.repeat(
            widths[:-1], widths[1:]
        )

    def posterior(self, scores: Floats, step_scores: Floats) -> Posterior:
        ahead = scores[self._order].astype(np.float64, copy=False)
        highest = ahead.max(axis=1, keepdims=True)
        ahead, steps = np.exp((ahead - highest).clip(-_WIDEST)), np.exp(step_scores)
        first, ones = self._first, np.ones((len(steps), 1))
        forward, scale = np.empty_like(ahead), np.empty((len(ahead), 1))
        forward[first] = ahead[first] * steps[OUTSIDE]
        scale[first] = forward[first] @ ones
        forward[first] /= scale[first]
        for before, now in self._moves:
            reached = (forward[before] @ steps) * ahead[now]
            scale[now] = total = reached @ ones
            np.divide(reached, total, out=forward[now])
        # From here, `ahead` gathers the weight of a token's state and of all that follows it.
        ahead /= scale
        backward, reverse = np.ones_like(ahead), steps.T.copy()
        for before, now in reversed(self._moves):
            backward[before] = (ahead[now] * backward[now]) @ reverse
        ahead *= backward
        counts = forward[self._earlier].T @ ahead[first.stop :]
        counts[OUTSIDE] += ahead[first].sum(axis=0)
        states = (forward * backward)[self._inverse]
        return Posterior(states, counts * steps, float(np.log(scale).sum() + highest.sum()))

    def best_path(self, scores: Floats, step_scores: Floats) -> Ints:
        """Each token's state on the path of the highest weight."""
        best = scores[self._order].astype(np.float64, copy=False)
        best[self._first] += step_scores[OUTSIDE]
        most = max(_STEPS_AT_ONCE // step_scores.size, 1)
        for before, now in self._moves:
            earlier, later = best[before], best[now]
            for start in range(0, len(later), most):
                some = slice(start, start + most)
                later[some] += (earlier[some, :, None] + step_scores).max(axis=1)
        path = best.argmax(axis=1)
        for before, now in reversed(self._moves):
            path[before] = (best[before] + step_scores.T[path[now]]).argmax(axis=1)
        return path[self._inverse]


def log_of(weights: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(weights)


def validity(n_tags: int) -> Floats:
    """Step scores that only forbid what is not a valid sequence of tags."""
    return np.where(allowed_steps(n_tags), 0.0, -np.inf)


def valid_tags(probabilities: Floats, offsets: Ints) -> Ints:
    """The most probable valid sequence of tags, given each token's probabilities."""
    scores = log_of(probabilities).clip(-_WIDEST)
    return Chains(offsets).best_path(scores, validity(probabilities.shape[1]))
