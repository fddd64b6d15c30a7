"""A hidden Markov model of the votes (Lison et al. 2020), with categorical emissions."""

import numpy as np

from boxwrench.kinds.tagging.chain import Chains, Posterior, log_of
from boxwrench.kinds.tagging.label_models import SpanBySpan, TagModel
from boxwrench.kinds.tagging.tags import OUTSIDE, allowed_steps, previous
from boxwrench.votes import Floats, Ints, Votes

_ROUNDS = 50
_LEAST_GAIN = 0.01


class HMM(TagModel):
    """The true tags are a Markov chain, and each rule emits a tag for each, or O when silent.

    It starts from majority vote, is fitted by Baum-Welch without clean labels, and decodes by
    Viterbi. A marked token gets one of the tags that rules give it, and never O. Were O allowed,
    rules that repeat each other would come to define the entities, and all that any other rule
    finds alone would be taken for noise.
    """

    uses_labels = False

    def fit(self, votes: Votes, offsets: Ints, y: Ints | None = None) -> "HMM":
        chains, start = Chains(offsets), SpanBySpan(self.n_tags).predict(votes, offsets)
        steps = np.zeros((self.n_tags, self.n_tags))
        np.add.at(steps, (previous(start, offsets, OUTSIDE), start), 1)
        posterior = Posterior(np.eye(self.n_tags)[start], steps, -np.inf)
        for _ in range(_ROUNDS):
            self._maximise(votes, posterior.states, posterior.steps)
            before, posterior = posterior.log_total, self._expect(votes, chains)
            if abs(posterior.log_total - before) < _LEAST_GAIN:
                break
        return self

    def predict_proba(self, votes: Votes, offsets: Ints) -> Floats:
        return self._expect(votes, Chains(offsets)).states

    def predict(self, votes: Votes, offsets: Ints) -> Ints:
        return Chains(offsets).best_path(self._log_likelihoods(votes), self.log_steps_)

    def _maximise(self, votes: Votes, states: Floats, steps: Floats) -> None:
        steps = (steps + 1) * allowed_steps(self.n_tags)
        self.log_steps_ = log_of(steps / steps.sum(axis=1, keepdims=True))
        counts = np.zeros((votes.n_rules, self.n_tags, self.n_tags))  # rule, emitted, true
        np.add.at(counts, (votes.rules, votes.labels), states[votes.rows])
        counts[:, OUTSIDE] = (states.sum(axis=0) - counts.sum(axis=1)).clip(0)
        counts += np.eye(self.n_tags) + 1e-3
        counts[:, :, OUTSIDE] += 0.1
        counts[:, OUTSIDE] += 0.3
        self.log_emissions_ = np.log(counts / counts.sum(axis=1, keepdims=True))

    def _log_likelihoods(self, votes: Votes) -> Floats:
        silent = self.log_emissions_[:, OUTSIDE]
        matrix, rules, tags = votes.columns(self.n_tags)
        scores = silent.sum(axis=0) + matrix @ (self.log_emissions_[rules, tags] - silent[rules])
        possible = np.zeros(scores.shape, dtype=bool)
        possible[votes.rows, votes.labels] = True
        possible[:, OUTSIDE] = ~votes.covered
        return np.where(possible, scores, -np.inf)

    def _expect(self, votes: Votes, chains: Chains) -> Posterior:
        return chains.posterior(self._log_likelihoods(votes), self.log_steps_)
