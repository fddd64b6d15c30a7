"""The paper's votes in place of our rules, from the user's copies under BOXWRENCH_DATA.

Under `--protocol paper`, a study that names no rules takes the first of these that is there.
Nothing is downloaded, and what the files hold is taken on trust.

Paths:
    published-votes/TASK/: The authors' data and votes as a WRENCH folder. It does not serve the
        task's other locales.
    published-lfs/massive18.json: The paper's 64 keyword rules, for `massive18` and the coarse tasks
        in every locale.
    published-lfs/banking77-inferred.json: 114 of its 209 keyword rules, model-inferred from their
        votes.

A JSON file lists rules with the keys of a TOML rule: [{"label": "alarm", "all": ["wake", "up"]}].
"""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from boxwrench.benchmark.catalog import is_catalog_name, look_up, original_of, own_rules
from boxwrench.benchmark.download import own_copy
from boxwrench.benchmark.experiment_file import StudySpec
from boxwrench.benchmark.published import published_curves
from boxwrench.errors import BoxwrenchError, blaming
from boxwrench.rules import load_rules
from boxwrench.rules.sources import read_text

_VOTES, _KEYWORDS = "published-votes", "published-lfs"
_Keywords = Annotated[list[dict[str, Any]], msgspec.Meta(min_length=1)]
_NOT_AT_HAND = "boxwrench's own, model-written, as BOXWRENCH_DATA has no published votes for it"


def with_published_votes(spec: StudySpec) -> StudySpec:
    """A study that would use boxwrench's own rules says in `rules_by` what it got."""
    if spec.rules or spec.llm == "rules" or not is_catalog_name(spec.task):
        return spec
    if own_rules(spec.task) is None:  # its corpus has them
        return spec
    entry, is_foreign = look_up(spec.task)[0], original_of(spec.task) is not None
    name = f"{_VOTES}/{spec.task.partition(':')[0]}"
    # Votes belong to their rows, so only keywords can reach another language.
    if not (is_foreign or spec.transfer) and (folder := own_copy(name)) and folder.is_dir():
        whose = f"the votes in {name}"
        compared = spec.compare_with or (spec.task if published_curves(spec.task) else None)
        return replace(spec, task=str(folder), compare_with=compared, rules_by=whose)
    keywords = (look_up(entry.coarse.task)[0] if entry.coarse else entry).published
    if keywords and (file := own_copy(f"{_KEYWORDS}/{keywords.file}")) and file.is_file():
        transfer = spec.transfer or ("oracle" if is_foreign else None)
        return replace(spec, rules=str(file), rules_by=keywords.about, transfer=transfer)
    return replace(spec, rules_by=_NOT_AT_HAND)


def rules_source(rules: str | None) -> Any:
    """A study's `rules`, as `load_rules` takes them. Published keywords are no rules file."""
    if rules is None or Path(rules).parent != own_copy(_KEYWORDS) or not rules.endswith(".json"):
        return rules
    try:
        keywords = msgspec.json.decode(read_text(Path(rules)), type=_Keywords)
    except msgspec.DecodeError as error:
        raise BoxwrenchError(f"{rules} is not a JSON list of rules: {error}.") from error
    with blaming(rules):
        load_rules(keywords)
    return keywords
