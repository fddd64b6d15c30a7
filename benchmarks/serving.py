"""How fast a saved model answers one short text: from Python, and from `boxwrench serve`.

    python benchmarks/serving.py DATA [SECONDS]

The model has Banking77's 77 classes and 1,000 labels. Every text is new, so no cache helps. The 16
clients run on the same machine, each on one connection, for 60 seconds unless told otherwise.
"""

import http.client
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import boxwrench

CLIENTS = 16
DATA, SECONDS = Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 60
TEXTS = pl.read_csv(DATA / "banking77/test.csv")["text"].shuffle(seed=0).to_list()
NUMBERS = count()


def new_text() -> str:
    number = next(NUMBERS)
    return f"{TEXTS[number % len(TEXTS)]} {number}"


def from_python(folder: str) -> None:
    model, times = boxwrench.load_model(folder), []
    for _ in range(200):
        start = time.perf_counter(), time.process_time()
        model.predict([new_text()])
        times.append([time.perf_counter() - start[0], time.process_time() - start[1]])
    wall, cpu = 1000 * np.median(times, axis=0)
    print(f"From Python: median {wall:.2f} ms a text ({cpu:.2f} ms of CPU)")


def client(address: str, until: float) -> list[tuple[float, bool]]:
    connection, replies = http.client.HTTPConnection(address), []
    while (start := time.perf_counter()) < until:
        connection.request("POST", "/predict", json.dumps({"texts": [new_text()]}).encode())
        reply = connection.getresponse()
        answered = b'"confidence"' in reply.read() and reply.status == 200
        replies.append((time.perf_counter() - start, answered))
    return replies


def from_server(folder: str) -> None:
    command = [sys.executable, "-m", "boxwrench", "serve", folder, "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split("//")[-1].strip()
            client(address, time.perf_counter() + 1)
            cpu, start, memory = sum(server.cpu_times()[:2]), time.perf_counter(), []
            with ThreadPoolExecutor(CLIENTS) as threads:
                running = [threads.submit(client, address, start + SECONDS) for _ in range(CLIENTS)]
                for _ in range(6):
                    time.sleep(SECONDS / 6)
                    memory.append(f"{server.memory_info().rss / 1e6:.0f}")
            seconds, cpu = time.perf_counter() - start, sum(server.cpu_times()[:2]) - cpu
        finally:
            server.terminate()
    times, answered = np.array([reply for each in running for reply in each.result()]).T
    median, slow = 1000 * np.quantile(times, [0.5, 0.99])
    print(
        f"serve: {len(times) / seconds:.0f} requests a second, {int(np.sum(1 - answered))} errors; "
        f"median {median:.0f} ms, 99th percentile {slow:.0f} ms; {1000 * cpu / len(times):.2f} ms "
        f"of CPU a request; MB of memory over time: {', '.join(memory)}"
    )


def main() -> None:
    rows = pl.read_csv(DATA / "banking77/train.csv").sample(4_000, shuffle=True, seed=0)
    labels = rows["category"].to_list()[:1_000] + [None] * 3_000
    with tempfile.TemporaryDirectory() as folder:
        boxwrench.WeakClassifier().fit(rows["text"], labels).save(folder)
        from_python(folder)
        from_server(folder)


if __name__ == "__main__":
    main()
