"""One door to rules of every kind."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from boxwrench.io.files import PathLike
from boxwrench.rules.ruleset import RuleSet
from boxwrench.rules.toml_file import parse_rule, read_toml_rules

RulesSource = PathLike | RuleSet | Iterable[Any]


def load_rules(source: RulesSource) -> RuleSet:
    if isinstance(source, RuleSet):
        return source
    if isinstance(source, str | os.PathLike):
        return read_toml_rules(Path(source))
    return RuleSet(tuple(parse_rule(item) if isinstance(item, dict) else item for item in source))
