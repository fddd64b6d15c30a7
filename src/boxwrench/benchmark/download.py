"""Finding a corpus's files: among the user's own copies, in the cache, or by downloading."""

import os
import shutil
import tarfile
from contextlib import ExitStack
from pathlib import Path

from boxwrench import progress
from boxwrench.benchmark.entries import FOLDER, Archive, Corpus
from boxwrench.errors import BoxwrenchError
from boxwrench.io.cache import cache_folder, digest
from boxwrench.io.files import atomic_file

_CHUNK_BYTES = 1 << 16


def locate(corpus: Corpus) -> Path:
    """The folder that holds all of the corpus's files, or the user's one table in their place."""
    if corpus.packaged:
        return FOLDER / corpus.folder
    if (own := own_copy(corpus.folder)) and _holds(own, corpus):
        return own
    if table := _own_table(corpus):
        return table
    if corpus.url is None:
        why = "is no longer public" if corpus.licence == "withdrawn" else "needs a licence"
        raise BoxwrenchError(f"This dataset {why}. {_where_to_put(corpus)}")
    folder = _cached_folder(corpus)
    for name, sha256 in corpus.files.items():
        if corpus.archive is None:
            _download(corpus, name, sha256, folder)
        elif not (folder / name).exists():
            _download(corpus, corpus.archive.name, corpus.archive.sha256, folder)
            _extract(corpus.archive, name, folder)
    return folder


def is_at_hand(corpus: Corpus) -> bool:
    """Whether `locate` would find the files without a download."""
    folders = filter(None, [own_copy(corpus.folder), _cached_folder(corpus)])
    is_held = any(_holds(folder, corpus) for folder in folders)
    return corpus.packaged or is_held or _own_table(corpus) is not None


def _own_table(corpus: Corpus) -> Path | None:
    table = own_copy(corpus.table) if corpus.table else None
    return table if table and table.is_file() else None


def _holds(folder: Path, corpus: Corpus) -> bool:
    return all((folder / name).is_file() for name in corpus.files)


def _cached_folder(corpus: Corpus) -> Path:
    return cache_folder("data") / digest(corpus.url_of(""), corpus.revision)[:12]


def own_copy(name: str) -> Path | None:
    """Where the user's copy would be, if BOXWRENCH_DATA is set."""
    root = os.environ.get("BOXWRENCH_DATA")
    return Path(root).expanduser() / name if root else None


def _where_to_put(corpus: Corpus) -> str:
    own = own_copy(corpus.folder)
    folder = own or Path("DIR", corpus.folder)
    lines = [f"  {folder / name}{_origin(corpus, name)}" for name in corpus.files]
    setting = "" if own else "set BOXWRENCH_DATA to a folder DIR and "
    return f"To use a copy of your own, {setting}put these files in place:\n" + "\n".join(lines)


def _origin(corpus: Corpus, name: str) -> str:
    if archive := corpus.archive:
        return f", which is {archive.folder}/{name} in {corpus.url_of(archive.name)}"
    return f", from {corpus.url_of(name)}" if corpus.url else ""


class _Progress:
    """The progress bar that Pooch expects. It shows only if there is something to download."""

    total = 0

    def __init__(self, name: str, stack: ExitStack) -> None:
        self._name, self._stack = name, stack
        self._advance: progress.Advance | None = None

    def update(self, n_bytes: int) -> None:
        if self._advance is None:
            step = progress.step(f"Downloading {self._name} (KiB)", self.total // 1024 or None)
            self._advance = self._stack.enter_context(step)
        self._advance(n_bytes // 1024)

    def reset(self) -> None:
        self._advance = lambda count: None  # Pooch counts the whole file again before it closes.

    def close(self) -> None:
        pass


def _download(corpus: Corpus, name: str, sha256: str, folder: Path) -> None:
    import pooch

    url, path, logger = corpus.url_of(name), folder / name, pooch.get_logger()
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel("WARNING")
        downloader = pooch.HTTPDownloader(_Progress(name, stack), chunk_size=_CHUNK_BYTES)
        try:
            pooch.retrieve(url, sha256 or None, path.name, path.parent, downloader=downloader)
        except OSError as error:
            raise BoxwrenchError(
                f"Cannot download {url}: {_cause(error)}. {_where_to_put(corpus)}"
            ) from error
        except ValueError as error:
            raise BoxwrenchError(
                f"The download of {url} does not have the SHA-256 checksum {sha256}, "
                f"and was discarded. {_where_to_put(corpus)}"
            ) from error


def _cause(error: OSError) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code} {response.reason}"
    return error.strerror or "the connection failed or was cut"


def _extract(archive: Archive, name: str, folder: Path) -> None:
    # The destination is ours: no path or link in the archive decides where anything is written.
    wanted = f"{archive.folder}/{name}"
    with tarfile.open(folder / archive.name) as tar:
        member = next((m for m in tar if m.isfile() and Path(m.name) == Path(wanted)), None)
        content = tar.extractfile(member) if member else None
        if content is None:
            raise BoxwrenchError(f"The archive {folder / archive.name} has no file {wanted}.")
        with atomic_file(folder / name) as path, path.open("wb") as file:
            shutil.copyfileobj(content, file)
