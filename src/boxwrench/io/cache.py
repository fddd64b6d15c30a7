"""The cache folder, and content hashes that name what is in it."""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import msgspec
import numpy as np
import platformdirs

from boxwrench.context import setting
from boxwrench.errors import BoxwrenchError, warn

_KEYS_A_QUERY = 500  # under the oldest SQLite's limit on parameters
_SELECT = "SELECT key, CAST(value AS BLOB), crc FROM t LEFT JOIN sums USING (key)"

_only_reading: ContextVar[bool] = ContextVar("only_reading", default=False)


def storing_nothing() -> AbstractContextManager[None]:
    """Within the block, a `Store` gives what it holds, if it can be read, and writes nothing."""
    return setting(_only_reading, True)


def is_storing() -> bool:
    return not _only_reading.get()


def _cache_root() -> Path:
    root = os.environ.get("BOXWRENCH_CACHE") or platformdirs.user_cache_dir("boxwrench")
    return Path(root).expanduser()


def cache_folder(name: str) -> Path:
    folder = _cache_root() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BoxwrenchError(
            f"Cannot use the cache folder {folder}: {error.strerror}. "
            "Set BOXWRENCH_CACHE to a folder that you can write."
        ) from error
    return folder


def digest(*parts: object) -> str:
    """A hash of arrays, bytes and anything that msgspec can write as JSON."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            whole.update(f"{part.dtype}{part.shape}".encode())
            whole.update(hashlib.sha256(np.ascontiguousarray(part).data).digest())
        else:
            content = part if isinstance(part, bytes) else msgspec.json.encode(part, order="sorted")
            whole.update(hashlib.sha256(content).digest())
    return whole.hexdigest()[:32]


class Store:
    """Many small cached values, such as vectors or replies. Safe across threads and processes.

    A cache only saves work: a damaged value counts as missing, and a full disk stops nothing.
    """

    def __init__(self, folder: str, name: str) -> None:
        self._path = _cache_root() / folder / f"{name}.sqlite"

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        if _only_reading.get():
            address = f"{self._path.absolute().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True, timeout=0.1)) as connection:
                yield connection
            return
        with suppress(OSError):  # Connecting then fails, and says so.
            self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=120)) as connection, connection:
            connection.execute("CREATE TABLE IF NOT EXISTS t (key TEXT PRIMARY KEY, value)")
            connection.execute("CREATE TABLE IF NOT EXISTS sums (key TEXT PRIMARY KEY, crc)")
            yield connection

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        """The values of those keys that are stored whole."""
        found: dict[str, bytes] = {}
        try:
            with self._connect() as connection:
                for start in range(0, len(keys), _KEYS_A_QUERY):
                    some = keys[start : start + _KEYS_A_QUERY]
                    query = f"{_SELECT} WHERE key IN ({','.join('?' * len(some))})"
                    for key, value, crc in connection.execute(query, some):
                        if value is not None and crc in (None, zlib.crc32(value)):
                            found[key] = value
        except sqlite3.DatabaseError as error:
            if not _only_reading.get():
                self._failed(error)
        return found

    def put(self, values: Mapping[str, bytes]) -> None:
        if _only_reading.get():
            return
        sums = [(key, zlib.crc32(value)) for key, value in values.items()]
        try:
            with self._connect() as connection:
                connection.executemany("INSERT OR REPLACE INTO t VALUES (?, ?)", values.items())
                connection.executemany("INSERT OR REPLACE INTO sums VALUES (?, ?)", sums)
        except sqlite3.DatabaseError as error:
            self._failed(error)

    def _failed(self, error: sqlite3.DatabaseError) -> None:
        if isinstance(error, sqlite3.OperationalError):  # full, locked or read-only
            warn(f"Cannot use the cache in {self._path.parent} ({error}), so work is not saved.")
        else:
            warn(f"The cache file {self._path} was damaged, and starts anew.")
            with suppress(OSError):
                self._path.unlink()
