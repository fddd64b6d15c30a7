"""Running the rules that a model holds: to say which fire, and to let some overrule it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from boxwrench.kinds import Predictor
from boxwrench.rules.kept import KeptRules
from boxwrench.rules.matching import Matcher
from boxwrench.rules.patterns import Label, Pattern, as_tuple
from boxwrench.task import Rows
from boxwrench.votes import Floats


@dataclass(frozen=True, eq=False)
class ModelRules:
    kept: KeptRules

    @cached_property
    def deciding(self) -> list[Pattern]:
        return [rule for rule in self.kept.rules if rule.decides]

    @cached_property
    def _of_all(self) -> Matcher:
        return Matcher(self.kept.rules)

    @cached_property
    def _of_deciding(self) -> tuple[Matcher, sparse.csr_array, sparse.csr_array]:
        """With two rules × classes matrices: what each decides for, and against."""
        in_favour = self._by_class([rule.label for rule in self.deciding])
        opposed = self._by_class([rule.against for rule in self.deciding])
        return Matcher(self.deciding), in_favour, opposed

    def _by_class(self, labels: Sequence[Label | None]) -> sparse.csr_array:
        named = (as_tuple(label or ()) for label in labels)
        return sparse.csr_array([np.isin(self.kept.classes, names) for names in named], dtype=int)

    def fired(self, rows: Rows) -> list[list[str]]:
        """The names of the rules that fire on each row."""
        names: list[list[str]] = [[] for _ in range(len(rows))]
        for row, rule in zip(*self._of_all.fire(rows), strict=True):
            names[row].append(self.kept.rules[rule].name)
        return [sorted(own) for own in names]

    def overrule(self, rows: Rows, probabilities: Floats, predictor: Predictor) -> Floats:
        if not self.deciding:
            return probabilities
        matcher, in_favour, opposed = self._of_deciding
        places = matcher.fire(rows)
        fired = sparse.csr_array((np.ones(len(places[0])), places), (len(rows), len(self.deciding)))
        ruled_in, ruled_out = ((fired @ classes).toarray() > 0 for classes in (in_favour, opposed))
        return predictor.overruled(probabilities, ruled_in, ruled_out)
