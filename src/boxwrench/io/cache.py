"""The cache folder, and content hashes that name what is in it."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import numpy as np
import platformdirs

from boxwrench.errors import BoxwrenchError

_KEYS_A_QUERY = 500  # under the oldest SQLite's limit on parameters


def cache_folder(name: str) -> Path:
    root = os.environ.get("BOXWRENCH_CACHE") or platformdirs.user_cache_dir("boxwrench")
    folder = Path(root).expanduser() / name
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
    """Many small cached values, such as vectors or replies. Safe across threads and processes."""

    def __init__(self, folder: str, name: str) -> None:
        self._path = cache_folder(folder) / f"{name}.sqlite"

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=120)) as connection, connection:
                connection.execute("CREATE TABLE IF NOT EXISTS t (key TEXT PRIMARY KEY, value)")
                yield connection
        except sqlite3.DatabaseError as error:
            raise BoxwrenchError(
                f"Cannot use the cache file {self._path}: {error}. It is safe to delete."
            ) from error

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        """The values of those keys that are stored."""
        found: dict[str, bytes] = {}
        with self._connect() as connection:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[start : start + _KEYS_A_QUERY]
                query = f"SELECT key, value FROM t WHERE key IN ({','.join('?' * len(some))})"
                found.update(connection.execute(query, some))
        return found

    def put(self, values: Mapping[str, bytes]) -> None:
        with self._connect() as connection:
            connection.executemany("INSERT OR REPLACE INTO t VALUES (?, ?)", values.items())
