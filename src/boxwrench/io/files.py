"""Writing that either finishes or leaves what was there, and the guard of every output."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path

from boxwrench.context import setting
from boxwrench.errors import BoxwrenchError, listed

PathLike = str | os.PathLike[str]

_outputs: ContextVar[tuple[Path, ...]] = ContextVar("outputs", default=())


def guarding(*outputs: PathLike | None) -> AbstractContextManager[None]:
    """Within the block, reading a file that one of the outputs would replace is an error.

    Every reader calls `as_input`, so a command need not know what its rules or its task will read.
    """
    existing = [Path(out) for out in outputs if out is not None and Path(out).exists()]
    return setting(_outputs, (*_outputs.get(), *existing))


def as_input(source: PathLike) -> Path:
    path = Path(source)
    for output in filter(Path.exists, _outputs.get()):
        if path.exists() and any(map(output.samefile, [path, *path.resolve().parents])):
            raise BoxwrenchError(f"Writing {output} would replace the input {path}.")
    return path


def check_own_folder(folder: PathLike, own: Callable[[Path], Collection[str]]) -> None:
    """Before a folder is replaced whole. `own` names those of its files that this program wrote."""
    path = _as_folder(folder)
    if path.exists() and (others := set(os.listdir(path)) - {".DS_Store", *own(path)}):  # noqa: PTH208
        raise BoxwrenchError(
            f"{path} holds {listed(sorted(others), 3)}, which this command did not write and "
            "would remove. Choose a new or empty folder."
        )


def check_own_files(folder: PathLike, *names: str) -> None:
    """Before results, pages and figures go into a folder, under names that the user did not choose.

    A record or a page shows who wrote it. Any other file is known by standing beside those.
    """
    found = [path for name in names if (path := _as_folder(folder) / name).exists()]
    signed = [path for path in found if path.suffix in (".json", ".html")]
    if others := [path for path in signed if not _is_signed(path)] if signed else found:
        raise BoxwrenchError(
            f"{others[0]} is not from boxwrench, and would be replaced. Choose another folder."
        )


def check_page(page: PathLike) -> None:
    path = Path(page)
    if path.is_file() and path.suffix.lower() not in (".html", ".htm") and not _is_signed(path):
        raise BoxwrenchError(f"A page would replace {path}. Choose a name that ends in .html.")


def _is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        head = b"".join(file.read(1 << 20).split())
    is_record = head.startswith(b'{"format":') and b'"end_model":{"name":' in head
    is_experiment = head.startswith(b'{"format":') and b',"outcomes":[' in head
    return is_record or is_experiment or "·boxwrench</title>".encode() in head


def _as_folder(folder: PathLike) -> Path:
    if (path := Path(folder)).exists() and not path.is_dir():
        raise BoxwrenchError(f"Cannot write the folder {path}: it is a file.")
    return path


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    # Beside the destination, because only a rename within one file system is atomic.
    if path.exists() and not os.access(path, os.W_OK):
        raise BoxwrenchError(f"Cannot write {path}: it is read-only.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".boxwrench-", dir=path.parent))
    except OSError as error:
        raise BoxwrenchError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same name, which replaces `path` if the block succeeds.

    A file that is replaced keeps its permissions, and a link stays a link.
    """
    destination = Path(os.path.realpath(path))
    if destination.exists() and not destination.is_file():
        raise BoxwrenchError(f"Cannot write {path}: it is a folder, a pipe or a device.")
    with _scratch_beside(destination) as scratch:
        new = scratch / Path(path).name
        yield new
        if destination.exists():
            shutil.copymode(destination, new)
        new.replace(destination)


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` and all in it if the block succeeds."""
    destination = Path(path).resolve()
    with _scratch_beside(destination) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        for part in [*new.iterdir(), new]:
            if (before := destination / part.relative_to(new)).exists():
                shutil.copymode(before, part)
        try:
            if destination.exists():
                destination.replace(old)
            new.replace(destination)
        finally:
            if old.exists() and not destination.exists():  # stopped between the two renames
                old.replace(destination)


def write_file(path: PathLike, content: str | bytes) -> None:
    with atomic_file(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
