"""The pattern rules that a tagger keeps, as data, to cast their votes on new text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boxwrench.kinds.tagging.features import TokenFeatures, TokenFeaturizer, word_hashes
from boxwrench.kinds.tagging.rules import SpanRules
from boxwrench.kinds.tagging.tags import tag_names
from boxwrench.kinds.tagging.vote_features import with_votes
from boxwrench.rules import RuleSet
from boxwrench.rules.kept import KeptRules
from boxwrench.task import Rows


@dataclass(frozen=True)
class RuleFeaturizer(TokenFeaturizer):
    """The features of the text, and of what these rules mark in it. Classes are entity types."""

    kept: KeptRules

    def transform(self, rows: Rows) -> TokenFeatures:
        votes = SpanRules.of(RuleSet(self.kept.rules)).apply(rows, tag_names(self.kept.classes))
        return with_votes(super().transform(rows), word_hashes(rows), votes)

    def describe(self, inputs: TokenFeatures) -> dict[str, Any]:
        return super().describe(inputs) | {"rules_read": len(self.kept.rules)}

    def save(self, folder: Path) -> None:
        self.kept.save(folder)

    @classmethod
    def load(cls, folder: Path) -> "RuleFeaturizer":
        return cls(KeptRules.load(folder))
