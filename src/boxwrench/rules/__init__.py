"""Rules: their kinds, their files, and the votes that they cast."""

from boxwrench.rules.functions import rule
from boxwrench.rules.loading import RulesSource, load_rules
from boxwrench.rules.patterns import Against, Pattern
from boxwrench.rules.ruleset import RowRule, RuleSet
from boxwrench.rules.toml_file import parse_rules
from boxwrench.rules.writing import write_rules

__all__ = [
    "Against",
    "Pattern",
    "RowRule",
    "RuleSet",
    "RulesSource",
    "load_rules",
    "parse_rules",
    "rule",
    "write_rules",
]
