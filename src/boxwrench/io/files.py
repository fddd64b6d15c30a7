"""Writing that either finishes or leaves what was there."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from boxwrench.errors import BoxwrenchError

PathLike = str | os.PathLike[str]


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    # Beside the destination, because only a rename within one file system is atomic.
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
    """Yield a temporary path with the same name, which replaces `path` if the block succeeds."""
    destination = Path(path)
    if destination.is_dir():
        raise BoxwrenchError(f"Cannot write {destination}: it is a folder.")
    with _scratch_beside(destination) as scratch:
        yield scratch / destination.name
        (scratch / destination.name).replace(destination)


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` and all in it if the block succeeds."""
    destination = Path(path).resolve()
    with _scratch_beside(destination) as scratch:
        (scratch / "new").mkdir()
        yield scratch / "new"
        if destination.exists():
            destination.replace(scratch / "old")
        (scratch / "new").replace(destination)


def write_file(path: PathLike, content: str | bytes) -> None:
    with atomic_file(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def refuse_to_replace(output: PathLike, *inputs: object) -> None:
    """Stop if `output` is, or holds, one of the inputs. Inputs that are not paths are skipped."""
    target = Path(output)
    for source in inputs:
        if not (isinstance(source, str | os.PathLike) and Path(source).exists()):
            continue
        if target.exists() and (
            target.samefile(source) or target.resolve() in Path(source).resolve().parents
        ):
            raise BoxwrenchError(f"Writing {target} would replace the input {source}.")
