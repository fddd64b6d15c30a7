"""Running one function on many items: here, in local processes, or on a Dask cluster."""

import os
import pickle
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from boxwrench import __version__, progress
from boxwrench.errors import BoxwrenchError, BoxwrenchWarning, require
from boxwrench.io.cache import digest
from boxwrench.io.threads import one_core, thread_map

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "POLARS_MAX_THREADS",
)

_unpacked: dict[str, Callable[[Any], Any]] = {}  # in a worker: the latest function, by its hash


@dataclass(frozen=True)
class _Workers:
    executor: Executor
    payload: Any  # what stands for the packed function in a call to `submit`
    count: Callable[[], int]


def check_placement(jobs: int, cluster: str | None) -> None:
    if jobs < 1:
        raise BoxwrenchError(f"The number of jobs must be at least 1, not {jobs}.")
    if jobs > 1 and cluster is not None:
        raise BoxwrenchError("Give --jobs or --cluster, not both: a cluster has its own workers.")


@contextmanager
def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int = 1,
    cluster: str | None = None,
    ordered: bool = True,
    threads: bool = False,
) -> Iterator[Iterator[Result]]:
    """A context that gives the results of `map`, wherever it runs, warnings included.

    `function` must be pure, since a lost item runs again. It travels to each worker once, so it is
    the place for what the items share. When `ordered`, only a few items are read ahead; otherwise
    all are submitted, and results come as they finish. With `threads`, one job uses every core.
    """
    check_placement(jobs, cluster)
    if jobs == 1 and cluster is None:
        if not threads:
            yield map(function, items)
            return
        with closing(thread_map(function, list(items))) as results:
            yield results
        return
    packed = _pack(function, [] if cluster is None else _local_modules())
    key = digest(packed)
    opened = _processes(jobs, key, packed) if cluster is None else _cluster(cluster, packed)
    with opened as workers:
        futures = (
            workers.executor.submit(_call, __version__, key, workers.payload, item)
            for item in items
        )
        yield map(_received, _in_order(futures, workers) if ordered else as_completed(futures))


def _in_order(futures: Iterator[Future[Any]], workers: _Workers) -> Iterator[Future[Any]]:
    waiting: deque[Future[Any]] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > 2 * workers.count():
            yield waiting.popleft()
    yield from waiting


def _received(future: Future[Any]) -> Any:
    result, raised = future.result()
    for warning in raised:
        warnings.warn(warning, stacklevel=2)
    return result


def _call(version: str, key: str, packed: bytes, item: Any) -> tuple[Any, list[Any]]:
    if version != __version__:
        raise BoxwrenchError(f"A worker has boxwrench {__version__}, and this is {version}.")
    with warnings.catch_warnings(record=True) as caught, one_core():
        warnings.simplefilter("always", BoxwrenchWarning)
        result = (_unpacked.get(key) or _unpack(key, packed))(item)
    return result, [w.message for w in caught if issubclass(w.category, BoxwrenchWarning)]


def _local_modules() -> list[ModuleType]:
    """Those from the current folder. Another machine would lack them, or have an older copy."""
    return [
        module
        for name, module in list(sys.modules.items())
        if name != "boxwrench"
        and getattr(module, "__dict__", {}).get("__file__")
        in (str(Path.cwd() / f"{name}.py"), str(Path.cwd() / name / "__init__.py"))
    ]


def _pack(function: Callable[[Any], Any], by_value: list[ModuleType]) -> bytes:
    import cloudpickle

    for module in by_value:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(function)
    except (pickle.PicklingError, TypeError) as error:
        raise BoxwrenchError(
            f"A rule or model cannot be sent to another process: {error}. "
            "Run without --jobs and --cluster."
        ) from error
    finally:
        for module in by_value:
            cloudpickle.unregister_pickle_by_value(module)


def _unpack(key: str, packed: bytes) -> Callable[[Any], Any]:
    try:
        function = pickle.loads(packed)
    except ImportError as error:
        raise BoxwrenchError(f"A worker lacks what this run needs: {error}.") from error
    _unpacked.clear()
    _unpacked[key] = function
    return function


@contextmanager
def _processes(jobs: int, key: str, packed: bytes) -> Iterator[_Workers]:
    # Unlike multiprocessing's, these processes do not run the caller's script again.
    from joblib.externals import loky

    threads = str(max(1, loky.cpu_count() // jobs))
    limits = {name: threads for name in _THREAD_LIMITS if name not in os.environ}
    executor = loky.ProcessPoolExecutor(
        jobs, initializer=_unpack, initargs=(key, packed), env=limits
    )
    try:
        yield _Workers(executor, b"", lambda: jobs)
    except BrokenExecutor as error:
        raise BoxwrenchError(
            "A worker process died, which usually means that memory ran out. Try fewer --jobs."
        ) from error
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _cluster(address: str, packed: bytes) -> Iterator[_Workers]:
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise BoxwrenchError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. "
            "`dask scheduler` prints its address, such as tcp://10.0.0.5:8786."
        ) from error
    try:
        if not client.nthreads():
            progress.note(f"Waiting for a worker to join {address}.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # A task, not scattered data: the scheduler can then redo it if its holders die.
            payload = client.submit(bytes, packed, pure=False)
            yield _Workers(
                client.get_executor(pure=False), payload, lambda: sum(client.nthreads().values())
            )
    except distributed.KilledWorker as error:
        raise BoxwrenchError(
            "Several workers died on the same piece of work, which usually means that memory ran "
            "out. Give each worker more, with `dask worker --memory-limit`."
        ) from error
    except CancelledError as error:
        raise BoxwrenchError(f"The connection to the scheduler at {address} was lost.") from error
    finally:
        client.close()
