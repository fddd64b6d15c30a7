"""`labels.sqlite`: a log that only grows. A change is on disk, whole, before it is acknowledged."""

import getpass
import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import as_input
from boxwrench.io.stored import check_format
from boxwrench.project.ledger import Entry, Ledger
from boxwrench.project.settings import FORMAT

_APPLICATION = int.from_bytes(b"boxw")
_SECONDS_TO_WAIT = 60
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE entries (
    action TEXT NOT NULL, value TEXT NOT NULL, id TEXT, text TEXT, fields TEXT, drawn TEXT,
    sheet TEXT, who TEXT NOT NULL, time TEXT NOT NULL, change INTEGER NOT NULL,
    number INTEGER PRIMARY KEY
);
CREATE TRIGGER no_update BEFORE UPDATE ON entries BEGIN SELECT RAISE(ABORT, 'only append'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON entries BEGIN SELECT RAISE(ABORT, 'only append'); END;
"""
_COLUMNS = ", ".join(Entry._fields)


class Store:
    """Safe across threads and processes. It reads only the entries that it has not yet seen."""

    def __init__(self, path: Path) -> None:
        self.path, self._ledger, self._lock = path, Ledger(), threading.RLock()

    def __reduce__(self) -> tuple[type["Store"], tuple[Path]]:
        return Store, (self.path,)

    @classmethod
    def create(cls, path: Path) -> "Store":
        with _explaining(path), closing(sqlite3.connect(path)) as connection:
            connection.executescript(_SCHEMA)
        return cls(path)

    def read(self) -> Ledger:
        """Where things stand. Later changes leave the answer as it is."""
        with self._lock, self._connect() as connection:
            return self._caught_up(connection)

    def append(self, decide: Callable[[Ledger], Iterable[Entry]], by: str | None = None) -> int:
        """Add what `decide` gives as one change, while no one else can write.

        Returns the number of the change, or 0 if there was nothing to add.
        """
        who, now = person(by), datetime.now(UTC).isoformat(timespec="seconds")
        with self._lock, self._connect() as connection:
            connection.execute("BEGIN IMMEDIATE")
            ledger = self._caught_up(connection)
            change = ledger.revision + 1
            rows = [
                entry._replace(value=_json(entry.value), who=who, time=now, change=change)
                for entry in decide(ledger)
            ]
            places = ", ".join("?" * len(Entry._fields))
            connection.executemany(f"INSERT INTO entries ({_COLUMNS}) VALUES ({places})", rows)
            connection.execute("COMMIT")
        return change if rows else 0

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        if not as_input(self.path).is_file():
            raise BoxwrenchError(f"{self.path} is missing. It holds the labels: put it back.")
        with (
            _explaining(self.path),
            closing(sqlite3.connect(self.path, _SECONDS_TO_WAIT, isolation_level=None)) as opened,
        ):
            [application], [number] = (
                opened.execute(f"PRAGMA {name}").fetchone()
                for name in ("application_id", "user_version")
            )
            if application != _APPLICATION:
                raise BoxwrenchError(f"{self.path} is damaged, or not from boxwrench.")
            check_format(number, FORMAT, self.path)
            opened.execute("PRAGMA synchronous = EXTRA")  # so a commit outlives a power cut
            yield opened

    def _caught_up(self, connection: sqlite3.Connection) -> Ledger:
        last = self._ledger.entries[-1:]
        query = f"SELECT {_COLUMNS} FROM entries WHERE number >= ? ORDER BY number"
        found = connection.execute(query, [last[0].number if last else 0]).fetchall()
        try:
            entries = [Entry(action, json.loads(value), *rest) for action, value, *rest in found]
            if entries[: len(last)] != last:  # the file was replaced, as by a backup
                self._ledger = Ledger()
                return self._caught_up(connection)
            self._ledger = self._ledger.after(entries[len(last) :])
        except (ValueError, TypeError, KeyError) as error:
            raise BoxwrenchError(f"{self.path} is damaged: {error}.") from error
        return self._ledger


def person(by: str | None) -> str:
    """Who is writing: the name given, or else the login."""
    try:
        return (by or "").strip() or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:  # full, locked or read-only
        raise BoxwrenchError(f"Cannot use {path}: {error}. Nothing was changed.") from error
    except sqlite3.DatabaseError as error:
        raise BoxwrenchError(f"{path} is damaged, or not from boxwrench: {error}.") from error
