"""Using every core in one process, with results that do not depend on how many there are."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from boxwrench.context import setting

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # beyond these, they wait for Python's lock, and each one takes memory

_cores_are_taken: ContextVar[bool] = ContextVar("cores_are_taken", default=False)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _OneBlasThread:
    """A context in which sums come out the same on any number of cores.

    The limit holds for the whole process, so it is lifted only when the last thread leaves.
    """

    def __init__(self) -> None:
        self._lock, self._limit, self._inside = threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit.enter_context(threadpool_limits(1, "blas"))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.close()


one_blas_thread = _OneBlasThread()


def one_core() -> AbstractContextManager[None]:
    """A context in which `thread_map` starts no thread, because others have the other cores."""
    return setting(_cores_are_taken, True)


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[Result, None, None]:
    """`map` on every core. For NumPy's and SciPy's work, which lets go of Python's lock."""
    n_threads = min(len(items), usable_cores(), _MOST_THREADS)
    if n_threads < 2 or _cores_are_taken.get():
        yield from map(function, items)
        return
    with one_core():
        context = copy_context()
    with one_blas_thread, ThreadPoolExecutor(n_threads) as threads:
        yield from threads.map(lambda item: context.copy().run(function, item), items)


class Memo:
    """The latest results, by a key of all that determines them. Callers must not change one.

    A thread waits for a result that another is computing. A pickled copy is empty.
    """

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._results: OrderedDict[Hashable, Future[Any]] = OrderedDict()

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self._size,)

    def get(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        own: Future[Result] = Future()
        with self._lock:
            future = self._results.setdefault(key, own)
            self._results.move_to_end(key)
            if len(self._results) > self._size:
                self._results.popitem(last=False)
        if future is own:
            try:
                own.set_result(compute())
            except BaseException as error:
                with self._lock:
                    self._results.pop(key, None)
                own.set_exception(error)
        return future.result()
