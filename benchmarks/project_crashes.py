"""Whether a project's store keeps every acknowledged label through kills, races and a full disk.

    python benchmarks/project_crashes.py [--kills 200] [--small-disk FOLDER]

Writers are forked, add sheets of 20 rows one after another, and report each `add` that returns. So
a kill at a random moment falls inside one. A full disk is a limit on file size or, with
--small-disk, a small file system that is really filled.
"""

import argparse
import os
import random
import resource
import signal
import sqlite3
import tempfile
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path

ROWS = 20


def write(folder: Path, numbers: Iterable[int], said: Connection, most_bytes: int | None) -> None:
    """Runs in a process of its own, forked from one that has imported all but has run nothing."""
    import polars as pl

    import boxwrench

    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    project = boxwrench.Project(folder)
    project.revision()
    said.send("ready")
    try:
        for number in numbers:
            texts = [f"{number} {row} {'x' * 200}" for row in range(ROWS)]
            project.add(pl.DataFrame({"text": texts, "label": "a"}))
            said.send(number)
    except boxwrench.BoxwrenchError as error:
        said.send(str(error))


class Trial:
    def __init__(self, folder: Path) -> None:
        import boxwrench

        self.context = get_context("forkserver")
        self.context.set_forkserver_preload(["boxwrench.workflows.project"])
        (folder / "texts.csv").write_text("text\nhello\n")
        boxwrench.init(folder / "texts.csv", out=folder, classes="a,b")
        self.folder, self.store = folder, folder / "labels.sqlite"
        self.acknowledged: set[int] = set()
        self.errors: list[str] = []
        self.started = 0

    def start(self, sheets: int, most_bytes: int | None = None) -> tuple:
        hears, says = self.context.Pipe(duplex=False)
        numbers = range(self.started, self.started + sheets)
        self.started += sheets
        writer = self.context.Process(target=write, args=(self.folder, numbers, says, most_bytes))
        writer.start()
        says.close()
        hears.recv()
        return writer, hears

    def finish(self, writer, hears: Connection) -> None:  # noqa: ANN001
        with suppress(EOFError):
            while True:
                said = hears.recv()
                self.errors.append(said) if isinstance(said, str) else self.acknowledged.add(said)
        writer.join()

    def report(self, title: str) -> None:
        import boxwrench

        stored = boxwrench.Project(self.folder).labels()["text"].str.extract(r"(\d+)").cast(int)
        counts = dict(stored.value_counts().iter_rows())
        with closing(sqlite3.connect(self.store)) as store:
            [check] = store.execute("PRAGMA integrity_check").fetchone()
        lost = sum(counts.get(number) != ROWS for number in self.acknowledged)
        halves = sum(count != ROWS for count in counts.values())
        print(
            f"{title}: {len(self.acknowledged):,} sheets acknowledged, {lost} lost, {halves} half "
            f"added; integrity {check}. {' '.join(self.errors)}",
            flush=True,
        )


def kills(folder: Path, count: int) -> None:
    trial, in_commit = Trial(folder), 0
    journal = trial.store.with_name(f"{trial.store.name}-journal")
    for turn in range(count):
        writer, hears = trial.start(1_000)
        trial.acknowledged.add(hears.recv())
        # The write is a small part of `add`, so every other kill waits for one to begin.
        while turn % 2 and not journal.exists():
            time.sleep(0.0001)
        time.sleep(random.uniform(0, 0.001 if turn % 2 else 0.02))
        os.kill(writer.pid, signal.SIGKILL)
        trial.finish(writer, hears)
        in_commit += journal.exists()
    trial.report(f"{count} kills, {in_commit} of them in the middle of writing")


def race(folder: Path) -> None:
    trial = Trial(folder)
    for started in [trial.start(100), trial.start(100)]:
        trial.finish(*started)
    trial.report("Two writers of 100 sheets")


def full_disk(folder: Path, is_small: bool) -> None:
    trial = Trial(folder)
    trial.finish(*trial.start(100_000, None if is_small else 300_000))
    trial.report("A full disk" if is_small else "A limit on file size")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--small-disk", type=Path, help="a folder on a file system of about 1 MB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        kills(Path(one), options.kills)
        race(Path(other))
    with tempfile.TemporaryDirectory(dir=options.small_disk) as scratch:
        full_disk(Path(scratch), options.small_disk is not None)


if __name__ == "__main__":
    main()
