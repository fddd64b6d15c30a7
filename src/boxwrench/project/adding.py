"""From sheets, tables and single answers to entries of the label store."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from boxwrench.errors import BoxwrenchError, blaming, did_you_mean, listed, warn
from boxwrench.io.cache import digest
from boxwrench.io.tables import Columns, Table, TableSource, read_table
from boxwrench.io.tables.label_cells import Known, read_labels, warn_of_marks
from boxwrench.io.tables.labels import looks_misspelled, warn_of_near_matches
from boxwrench.kinds import supports
from boxwrench.project import tasks
from boxwrench.project.ledger import Entry, Ledger, Names
from boxwrench.project.live import Live
from boxwrench.project.records import Added, Drawn
from boxwrench.project.settings import Settings
from boxwrench.project.sheets import Answer, has_ids, read_answers, sheet_ids
from boxwrench.project.spans import check_spans, span_answers
from boxwrench.project.store import person
from boxwrench.project.texts import Texts
from boxwrench.task import NONE, class_key

Content = tuple[str, str | None]  # a row's text and entities

# Tables without ids count as one sheet, so one that has grown takes back no label that was mended.
_ANY_TABLE = "table"


class Filled(NamedTuple):
    """Labels and contents by id. `sheet` is a hash of all its ids, however many are filled in."""

    answers: dict[str, Answer]
    contents: dict[str, Content]
    sheet: str
    is_check: bool = False  # of suspects, where the same label again is an answer


def add(live: Live, source: TableSource, by: str | None, drawn: Drawn) -> Added:
    """All of a sheet as one change, or nothing."""
    settings, who = live.settings, person(by)
    classes = tasks.classes_of(live.store.read(), live.rules(), settings.multi_label)
    filled = _read(live, source, classes)
    action = "label" if supports(settings.kind, "sheets") else "spans"
    counts: Counter[str] = Counter()
    new_classes: dict[str, str] = {}

    def decide(ledger: Ledger) -> Iterable[Entry]:
        known = [*classes, *(name for name, _ in ledger.classes.values())]
        checked: dict[str, Names] = {}
        for own, answer in filled.answers.items():
            if action == "spans":
                checked[answer.label] = (answer.label,)
            elif answer.label not in checked:
                with blaming(answer.place):
                    given = tasks.names_in(answer.label, settings.multi_label)
                    checked[answer.label] = checked_names(given, known, ledger, settings)
                new_classes.update((n, n) for n in checked[answer.label] if n not in known)
            names, before = checked[answer.label], ledger.labels.get(own)
            is_repeat = _is_repeat(ledger, own, who, filled, names)
            is_same = is_repeat or (before is not None and before.names == names)
            counts["same" if is_same else "changed" if before else "new"] += 1
            if not is_repeat:
                yield Entry(action, names, own, *filled.contents[own], drawn, filled.sheet)

    live.store.append(decide, who)
    warn_of_near_matches(list(new_classes), ())
    return Added(counts["new"], counts["changed"], counts["same"], tuple(new_classes))


def _is_repeat(ledger: Ledger, row: str, who: str, filled: Filled, names: Names) -> bool:
    """An old sheet, added again, must not take back a label that was mended since."""
    if (earlier := ledger.from_sheets.get((row, who, filled.sheet))) is not None:
        return earlier == names
    is_asked = filled.is_check or row in ledger.waiting or row not in ledger.labels
    return not is_asked and ledger.opinions.get((row, who)) == ledger.labels[row].names == names


def checked_names(
    given: Sequence[str], known: Sequence[str], ledger: Ledger, settings: Settings
) -> Names:
    """The classes as the project spells them. Only some projects take new ones, and no slips."""
    spelled = {class_key(name): name for name in (NONE, *known)}
    names = set()
    for name in map(ledger.current, given):
        if (key := class_key(name)) not in spelled:
            if not settings.new_classes or any(looks_misspelled(name, each) for each in known):
                [nearest] = get_close_matches(key, spelled, n=1, cutoff=0)
                hint = did_you_mean(name, known) or f" The nearest is {spelled[nearest]!r}."
                raise BoxwrenchError(
                    f"{name[:80]!r} is not one of the project's classes.{hint} They are "
                    f"{listed(dict.fromkeys(known))}. `boxwrench classes --add` makes a new one."
                )
            spelled[key] = name.strip()
        names.add(spelled[key])
    return tuple(sorted(names))


def _read(live: Live, source: TableSource, classes: Mapping[str, str]) -> Filled:
    settings, ledger = live.settings, live.store.read()
    table = read_table(source, columns=Columns(label="label"))
    known = Known([*classes, *ledger.renamed])
    if not supports(settings.kind, "sheets"):
        answers = span_answers(table)
    elif has_ids(table):
        answers = read_answers(table, settings.multi_label, known)
    else:
        return _read_without_ids(table, settings, known)
    stored = {own: ledger.drawn[own] for own in answers if own in ledger.drawn}
    contents = {own: (entry.text, entry.fields) for own, entry in stored.items()}
    if others := answers.keys() - stored.keys():
        found = live.texts().rows_of(others)
        contents |= zip(found, live.texts().content(found.values()), strict=True)
    if unknown := [answer for own, answer in answers.items() if own not in contents]:
        raise BoxwrenchError(
            f"{unknown[0].place} has an id that is not in the project ({len(unknown):,} in all). "
            "Leave the id column as it came, and add a sheet to the project that it is from."
        )
    if not supports(settings.kind, "sheets"):
        texts = {own: text for own, (text, _) in contents.items()}
        check_spans(table, texts, settings.kind, None if settings.new_classes else tuple(classes))
    is_check = table.find("suggestion") is not None
    return Filled(answers, contents, digest(sorted(set(sheet_ids(table))), is_check), is_check)


def _read_without_ids(table: Table, settings: Settings, known: Known) -> Filled:
    """It may have the columns of the project's table, or plain `text` and `label`."""
    if not table.find(settings.text_column[0]):
        settings = replace(settings, text_column=("text",))
    for key in ("label_column", "split_column"):
        if not table.find(getattr(settings, key) or ""):
            settings = replace(settings, **{key: None})
    if not (table.find(settings.text_column[0]) and table.find(settings.label_column or "label")):
        raise BoxwrenchError(f"{table.name} needs the columns id and label that it came with.")
    filled = labels_in_table(Texts.of(table, settings), settings, known)
    if not filled.answers:
        raise BoxwrenchError(f"{table.name} has no labels yet. Fill in its label column.")
    return filled


def labels_in_table(texts: Texts, settings: Settings, known: Known) -> Filled:
    """The labels of a table's rows, but for those marked test. Of copies, the commonest."""
    names, _, marks = read_labels(texts.table, settings.columns, known)
    warn_of_marks(texts.table.name, marks)
    given = pl.DataFrame({"id": texts.ids, "label": names}).with_row_index("at").drop_nulls()
    votes = given.join(texts.distinct, on="id").group_by("id", "row", "label")
    ranked = votes.agg(pl.len(), pl.col("at").min()).sort("len", "label", descending=[True, False])
    if (disputed := ranked.filter(~pl.col("id").is_first_distinct())).height:
        warn(
            f"{texts.table.place(min(disputed['at']))}: copies of this text have different "
            f"labels ({disputed['id'].n_unique():,} such texts). The commonest is kept."
        )
    kept = ranked.unique("id", keep="first").sort("id")
    answers = {
        own: Answer(label, texts.table.place(at))
        for own, label, at in kept.select("id", "label", "at").iter_rows()
    }
    contents = dict(zip(answers, texts.content(kept["row"]), strict=True))
    return Filled(answers, contents, _ANY_TABLE)
