import sqlite3
from contextlib import closing

import pytest

from boxwrench import BoxwrenchWarning
from boxwrench.io.cache import Store


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path))
    Store("f", "s").put({"a": b"1234", "b": b"5678"})
    return tmp_path / "f" / "s.sqlite"


@pytest.mark.parametrize("damage", [b"1235", b"12", "text", None, 7])
def test_a_damaged_value_is_missing_until_it_is_stored_again(file, damage):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE t SET value = ? WHERE key = 'a'", [damage])
    assert Store("f", "s").get(["a", "b"]) == {"b": b"5678"}
    Store("f", "s").put({"a": b"1234"})
    assert Store("f", "s").get(["a"]) == {"a": b"1234"}


def test_a_damaged_file_starts_anew(file):
    file.write_bytes(b"x" * 5000)
    with pytest.warns(BoxwrenchWarning, match="starts anew"):
        assert Store("f", "s").get(["a"]) == {}
    Store("f", "s").put({"a": b"1"})
    assert Store("f", "s").get(["a"]) == {"a": b"1"}


def test_a_full_cache_stops_nothing(file, monkeypatch):
    connect = sqlite3.connect

    def full(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(sqlite3, "connect", full)
    with pytest.warns(BoxwrenchWarning, match="is full"):
        Store("f", "s").put({"c": bytes(100_000)})
    assert Store("f", "s").get(["a", "c"]) == {"a": b"1234"}
