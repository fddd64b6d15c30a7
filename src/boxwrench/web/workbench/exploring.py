"""What the Explore screen asks for: texts, a rule's preview, the rules, and changes to them."""

import threading
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from boxwrench.errors import BoxwrenchError, collecting_warnings
from boxwrench.project.preview import summarise, try_rule
from boxwrench.project.search import Query, as_hits, find
from boxwrench.rules.editing import RulesFile
from boxwrench.web.workbench.bench import Bench
from boxwrench.web.workbench.labelling import Message

_writing = threading.Lock()


class Search(Message):
    """`rule` is previewed and, with `follows_rule`, also narrows the texts to its matches."""

    query: Query = Query()
    rule: dict[str, Any] | None = None
    replacing: str | None = None
    follows_rule: bool = False
    limit: Annotated[int, Meta(ge=1, le=500)] = 20


class Edit(Message):
    old: dict[str, Any] | None = None
    new: dict[str, Any] | None = None


def search(bench: Bench, asked: Search) -> dict[str, Any]:
    """A regex that is half typed is no failed request: its problem is part of the answer."""
    corpus, trial, query = bench.corpus(), None, asked.query
    answer: dict[str, Any] = {}
    with collecting_warnings():
        try:
            if asked.rule is not None:
                trial = try_rule(corpus, asked.rule, asked.replacing)
                answer["preview"] = trial.preview
        except BoxwrenchError as error:
            answer["rule_problem"] = _sentence(error)
        if query.by == "meaning" and query.text.strip() and bench.fit is None:
            return answer | {"problem": "Searching by meaning starts once the texts are encoded."}
        try:
            found = find(corpus, query, trial if asked.follows_rule else None)
        except BoxwrenchError as error:
            return answer | {"problem": _sentence(error)}
    return answer | {"total": len(found.rows), "rows": as_hits(corpus, found, asked.limit)}


def rules(bench: Bench) -> dict[str, Any]:
    """A rule has its `table` if the page can edit it."""
    corpus, path = bench.corpus(), bench.project.rules_path
    tables: dict[str, Any] = {}
    with suppress(BoxwrenchError):  # the page's banner reports a broken file
        tables = corpus.now.live.keep("tables", corpus.now.rules, RulesFile(path).tables)
    editable = {name: table for name, table in tables.items() if not _reads_elsewhere(table)}
    return {
        "editable": path.suffix.lower() == ".toml",
        "coverage": float(corpus.cast.votes.covered.mean()) if len(corpus.ids) else 0,
        "rules": [
            msgspec.structs.asdict(each) | {"table": editable.get(each.name)}
            for each in summarise(corpus, corpus.cast)
        ],
    }


def _reads_elsewhere(table: dict[str, Any]) -> bool:
    parts = table.get("and", [])
    parts = [table, *(parts if isinstance(parts, list) else [parts])]
    return any("dictionary" in part or "prompt" in part for part in parts)


def edit(bench: Bench, change: Edit) -> dict[str, Any]:
    """A bad rule is refused. What is amiss in the file, such as another's edit, is a `problem`."""
    file = RulesFile(bench.project.rules_path, bench.project.classes())
    if change.new is not None:
        try_rule(bench.corpus(), change.new)  # some mistakes show only on the rows
    try:
        with _writing:
            if change.old is not None and change.new is not None:
                file.replace(change.old, change.new)
            elif change.new is not None:
                file.add(change.new)
            elif change.old is not None:
                file.remove(change.old)
    except BoxwrenchError as error:
        return {"problem": str(error)}
    return {}


def _sentence(error: BoxwrenchError) -> str:
    return str(error)[:1].upper() + str(error)[1:]
