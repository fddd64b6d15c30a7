import os
import socket
import threading
from functools import partial

import polars as pl
import pytest

from boxwrench.errors import BoxwrenchError, BoxwrenchWarning, warn
from boxwrench.io import parallel
from boxwrench.io.parallel import parallel_map


@pytest.fixture(params=["jobs", "cluster"])
def place(request):
    if request.param == "jobs":
        return {"jobs": 2}
    return {"cluster": request.getfixturevalue("cluster").address}


def test_results_warnings_and_errors_come_back_in_order_with_little_read_ahead(place):
    read = []

    def items():
        for item in range(100):
            read.append(item)
            yield item

    def work(item):
        if item == 1:
            warn("careful")
        if item == 3:
            raise BoxwrenchError("row 3 is wrong")
        return item, os.getpid()

    with parallel_map(work, items(), **place) as results:
        with pytest.warns(BoxwrenchWarning, match="careful"):
            items_done, processes = zip(*(next(results) for _ in range(3)), strict=True)
        with pytest.raises(BoxwrenchError, match="row 3"):
            next(results)
    assert items_done == (0, 1, 2) and os.getpid() not in processes
    assert len(read) < 10


def test_a_dead_local_process_gets_advice():
    with (
        pytest.raises(BoxwrenchError, match="fewer --jobs"),
        parallel_map(os._exit, [1], jobs=2) as ends,
    ):
        next(ends)


def test_what_cannot_travel_is_refused():
    refused = pytest.raises(BoxwrenchError, match="cannot be sent")
    with refused, parallel_map(partial(print, threading.Lock()), [], jobs=2):
        pass


def test_an_address_without_a_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(BoxwrenchError, match=address), parallel_map(abs, [], cluster=address):
            pass


def test_label_spreads_shards_with_python_rules_that_workers_cannot_read(
    cli, cluster, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shards").mkdir()
    for shard in range(6):
        texts = [f"{word} {shard}" for word in ("rain", "alarm", "rain alarm", "nothing")]
        pl.DataFrame({"text": texts}).write_parquet(f"shards/{shard}.parquet")
    (tmp_path / "shard_helpers.py").write_text("def has(row, word):\n    return word in row.text\n")
    (tmp_path / "rules.py").write_text(
        "from shard_helpers import has\n"
        "def rain(row):\n    return 'weather' if has(row, 'rain') else None\n"
        "def alarm(row):\n    return 'alarm' if has(row, 'alarm') else None\n"
        "rules = [rain, alarm]\n"
    )
    command = ("label", "shards", "--rules", "rules.py", "--out", "out.csv")
    serial = cli(*command)
    assert serial.status == 0, serial.err
    expected = pl.read_csv("out.csv")
    assert expected["weak_label"].to_list() == ["weather", "alarm", None, None] * 6
    assert cli(*command, "--cluster", cluster.address) == serial
    assert pl.read_csv("out.csv").equals(expected)
    assert "not both" in cli(*command, "--cluster", cluster.address, "--jobs", 2).err
