"""Single changes to a project: a label, a skip, a class, and taking one back."""

from collections.abc import Collection, Iterable
from types import EllipsisType

from boxwrench.errors import BoxwrenchError, counted, did_you_mean, listed
from boxwrench.io.tables.label_lists import check_joinable
from boxwrench.kinds import supports
from boxwrench.project.adding import checked_names
from boxwrench.project.ledger import Entry, Ledger
from boxwrench.project.live import Live
from boxwrench.project.records import Row
from boxwrench.project.settings import Settings
from boxwrench.project.sheets import ids_of
from boxwrench.project.store import Store
from boxwrench.task import JOINER, NONE, Rows, class_key

Was = Iterable[str] | EllipsisType | None

_LONGEST_NAME = 200


class Outdated(BoxwrenchError):
    """Someone else has labelled the row since it was shown."""


def require_classes(settings: Settings) -> None:
    if not supports(settings.kind, "sheets"):
        raise BoxwrenchError(f"That is not there yet for {settings.kind} projects.")


def check_drawn(drawn: str) -> None:
    if drawn not in ("random", "chosen"):
        raise BoxwrenchError(f"Rows are drawn 'random' or 'chosen', not {drawn!r}.")


def label_entry(live: Live, row: Row, given: str | Iterable[str], known: Collection[str]) -> Entry:
    settings = live.settings
    require_classes(settings)
    if isinstance(given, str):
        given = given.split(JOINER) if settings.multi_label else [given]
    names = list(given)
    if not all(name.strip() for name in names):
        raise BoxwrenchError("A label cannot be blank.")
    if not settings.multi_label and len(names) != 1:
        raise BoxwrenchError(f"A row of this project has one class, not {len(names)}.")
    if settings.multi_label and NONE in map(class_key, names):
        if len(names) > 1:
            raise BoxwrenchError(f"{NONE} cannot stand beside a class.")
        names = []
    checked = checked_names(names, list(known), live.store.read(), settings)
    return _entry(live, row, "label")._replace(value=checked)


def append_unless_outdated(store: Store, entry: Entry, was: Was, by: str | None) -> int:
    def decide(ledger: Ledger) -> list[Entry]:
        now = ledger.labels.get(entry.id)
        if now and was is not ... and (was is None or now.names != ledger.as_now(was)):
            raise Outdated(f"Meanwhile {now.by} has labelled this row {now.cell!r}.")
        return [entry]

    return store.append(decide, by)


def skip(live: Live, row: Row, by: str | None) -> int:
    entry = _entry(live, row, "skip")
    return live.store.append(lambda _: [entry], by)


def _entry(live: Live, row: Row, action: str) -> Entry:
    """The id decides. The table is read only if the id stands for more than this text."""
    check_drawn(row.drawn)
    if ids_of(Rows.from_texts([row.text]))[0] == row.id:
        return Entry(action, (), row.id, row.text, None, row.drawn)
    if known := live.store.read().drawn.get(row.id):
        return Entry(action, (), row.id, known.text, known.fields, row.drawn)
    if not (found := live.texts().rows_of([row.id])):
        raise BoxwrenchError(f"The project has no row with the id {row.id[:80]!r}.")
    return Entry(action, (), row.id, *live.texts().content(found.values())[0], row.drawn)


def add_class(live: Live, name: str, description: str, by: str | None) -> int:
    name, description = _checked(name, live.settings), description.strip()

    def decide(ledger: Ledger) -> list[Entry]:
        known = ledger.classes.get(class_key(name))
        is_news = known is None or description not in ("", known[1])
        return [Entry("class", (name, description))] if is_news else []

    return live.store.append(decide, by)


def rename_class(live: Live, old: str, new: str, classes: Collection[str], by: str | None) -> int:
    require_classes(live.settings)
    spelled = {class_key(name): name for name in classes}
    if class_key(old) not in spelled:
        raise BoxwrenchError(
            f"{old!r} is not one of the project's classes.{did_you_mean(old, classes)} "
            f"They are {listed(classes)}."
        )
    entry = Entry("rename", (spelled[class_key(old)], _checked(new, live.settings)))
    return live.store.append(lambda _: [entry], by)


def _checked(name: str, settings: Settings) -> str:
    if not 0 < len(name := name.strip()) <= _LONGEST_NAME:
        raise BoxwrenchError(f"A class's name must have from 1 to {_LONGEST_NAME} characters.")
    if settings.multi_label:
        check_joinable([name])
    return name


def undo(store: Store, number: int | None, by: str | None) -> str:
    """The first change is what `init` brought in, and stays."""
    said = []

    def decide(ledger: Ledger) -> list[Entry]:
        live = [e for e in ledger.entries if e.action != "undo" and e.change not in ledger.undone]
        wanted = max((e.change for e in live), default=0) if number is None else number
        if wanted <= 1 or not (entries := [e for e in live if e.change == wanted]):
            raise BoxwrenchError(
                "There is nothing to undo."
                if number is None
                else f"There is no change {number} to undo."
            )
        said.append(_described(entries))
        return [Entry("undo", (wanted,))]

    store.append(decide, by)
    return said[0]


def _described(entries: list[Entry]) -> str:
    first, rows = entries[0], counted(len(entries), "row")
    if first.action == "rename":
        what = f"the renaming of {first.value[0]!r} to {first.value[1]!r}"
    elif first.action == "class":
        what = f"the class {first.value[0]!r}"
    else:
        doing = {"draw": "drawing", "skip": "skipping"}.get(first.action, "labelling")
        what = f"the {doing} of {rows}"
    return f"{what}, by {first.who} at {first.time}"
