"""A process for all that is slow or may crash, and the thread that hands it one job at a time."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import msgspec

from boxwrench import progress
from boxwrench.errors import BoxwrenchError, collecting_warnings

_NICENESS = 10  # the page comes first


class Step(msgspec.Struct):
    step: str
    done: int = 0
    total: int | None = None


class Job(NamedTuple):
    title: str
    run: Callable[[Any], Any]


class Outcome(msgspec.Struct, frozen=True):
    """How a job last ended. `number` counts the times."""

    number: int = 0
    value: Any = None
    problem: str | None = None
    warnings: tuple[str, ...] = ()


class Worker:
    """Each job is called with `subject`, which lives on in the process between jobs.

    A process that dies fails its job, and the next job gets a new one.
    """

    def __init__(self, subject: object, jobs: Mapping[str, Job]) -> None:
        self._subject, self._jobs = subject, jobs
        self.outcomes = dict.fromkeys(jobs, Outcome())
        self.step: Step | None = None
        self._waiting: dict[str, None] = {}
        self._running: str | None = None
        self._closed = False
        self._changed = threading.Condition()
        self._process: Any = None
        self._thread = threading.Thread(target=self._dispatch, daemon=True)
        self._thread.start()

    def ask(self, name: str) -> None:
        """A job that is running runs once more afterwards, however often it is asked for."""
        with self._changed:
            self._waiting[name] = None
            self._changed.notify()

    def is_busy(self, name: str) -> bool:
        with self._changed:
            return name == self._running or name in self._waiting

    def interrupt(self) -> None:
        """Stop the job that is running, if any, and queue it anew."""
        with self._changed:
            if self._running is not None:
                self._waiting[self._running] = None
                self._process.kill()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
            if self._process is not None:
                self._process.kill()
        self._thread.join()

    def _dispatch(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                if self._process is None or not self._process.is_alive():
                    self._start()
                name = self._running = next(iter(self._waiting))
                del self._waiting[name]
            outcome = self._run(name)
            with self._changed:
                if outcome is not None:
                    number = self.outcomes[name].number + 1
                    self.outcomes[name] = msgspec.structs.replace(outcome, number=number)
                self._running = self.step = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # Polars does not survive a fork
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._subject, self._jobs))
        self._process.start()
        theirs.close()

    def _run(self, name: str) -> Outcome | None:
        self.step = own = Step(self._jobs[name].title)
        try:
            self._pipe.send(name)
            while not isinstance(message := self._pipe.recv(), Outcome):
                self.step = message or own
        except (EOFError, OSError):
            self._process.kill()
            self._process.join()
            problem = (
                f"The process that fits models stopped with status {self._process.exitcode}. "
                "A Python rule may have crashed it, or memory ran out. Your labels are safe."
            )
            return None if name in self._waiting else Outcome(problem=problem)
        return message


class _Reporter:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    @contextmanager
    def step(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        step = Step(description, 0, total)

        def advance(count: int) -> None:
            step.done += count
            self._pipe.send(step)

        advance(0)
        yield advance
        self._pipe.send(None)

    def note(self, message: str) -> None:
        pass


def _serve(pipe: Connection, subject: object, jobs: Mapping[str, Job]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server ends this process
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with progress.listening(_Reporter(pipe)):
        while True:
            try:
                name = pipe.recv()
            except (EOFError, OSError):
                return
            pipe.send(_attempt(jobs[name], subject))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _attempt(job: Job, subject: object) -> Outcome:
    try:
        with collecting_warnings() as raised:
            value = job.run(subject)
    except (BoxwrenchError, OSError) as error:
        return Outcome(problem=str(error))
    except Exception as error:
        traceback.print_exc()
        return Outcome(problem=f"{type(error).__name__}: {error}")
    return Outcome(value=value, warnings=tuple(dict.fromkeys(map(str, raised))))
