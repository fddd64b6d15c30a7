"""The files of a pretrained model, from a folder or from one commit on the Hugging Face hub."""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from boxwrench.errors import BoxwrenchError
from boxwrench.io.cache import Store

WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "spiece.model")


class DownloadError(BoxwrenchError):
    """The hub gave neither a file nor word that there is none."""


class ModelFiles:
    """What was downloaded once is not asked for again, so later runs are quick and work offline."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name, self.revision = name, revision
        self.is_folder = Path(name).is_dir()
        if not self.is_folder and revision is None:
            _check_name(name)
            # The hub's cache keeps a file in a folder that is named after its commit.
            self.revision = (self.find("config.json") or self.get("modules.json")).parent.name

    def find(self, file: str) -> Path | None:
        """None if the model has no such file. A download that fails is an error."""
        if self.is_folder:
            return Path(self.name, file) if Path(self.name, file).is_file() else None
        import huggingface_hub as hub

        # The hub's own cache forgets a 404 that came from a mirror.
        absent, key = Store("encoders", "absent"), f"{self.name} {self.revision} {file}"
        known = hub.try_to_load_from_cache(self.name, file, revision=self.revision)
        if isinstance(known, str):
            return Path(known)
        # HF_HUB_OFFLINE is the user's word that the cache holds all there is.
        if known is not None or hub.constants.HF_HUB_OFFLINE or absent.get([key]):
            return None
        path = self._download(file)
        if path is None and self.revision:
            absent.put({key: b""})
        return path

    def get(self, file: str) -> Path:
        """A file that must be there, so an earlier 404, perhaps a proxy's, is not believed."""
        if self.is_folder:
            if path := self.find(file):
                return path
            raise BoxwrenchError(f"The folder {self.name} has no {file}.")
        # Given a commit, the client takes a file from its cache without a request.
        if path := self._download(file):
            return path
        raise DownloadError(f"{self.name!r} is no folder, and the hub has no {file} of that name.")

    def _download(self, file: str) -> Path | None:
        from huggingface_hub import hf_hub_download

        try:
            with discreetly():
                return Path(hf_hub_download(self.name, file, revision=self.revision))
        except Exception as error:  # its HTTP client's errors have no base in common with its own
            if _means_absent(error):
                return None
            message = f"Cannot download {file} of {self.name!r}: {root_cause(error)}."
            raise DownloadError(message) from error

    def first(self, files: Iterable[str]) -> str | None:
        return next(filter(self.find, files), None)

    def prefetch(self, folder: str = "") -> None:
        """Transformers would take a failed download of one of these for its absence."""
        for choices in (["config.json"], ["tokenizer_config.json"], _VOCABULARIES, WEIGHTS):
            self.first(str(PurePosixPath(folder, file)) for file in choices)

    def json(self, file: str) -> Any:
        """The file's content, or an empty dictionary if the model has no such file."""
        path = self.find(file)
        try:
            return json.loads(path.read_bytes()) if path else {}
        except ValueError as error:
            raise BoxwrenchError(f"{path} is not valid JSON: {error}") from error


def has_any(name: str, files: Iterable[str], revision: str | None = None) -> bool:
    """Whether one of the model's files is on this machine. Nothing is asked of the hub."""
    if Path(name).is_dir():
        return any(Path(name, file).is_file() for file in files)
    from huggingface_hub import try_to_load_from_cache

    _check_name(name)
    return any(isinstance(try_to_load_from_cache(name, f, revision=revision), str) for f in files)


@contextmanager
def discreetly() -> Iterator[None]:
    """Keep the hub's client from sending telemetry, and from logging each retry."""
    from huggingface_hub import constants

    os.environ.setdefault("HF_XET_TELEMETRY_ENABLED", "0")  # its downloader has a switch of its own
    # Transformers would ask a bot on the hub to open a pull request for a model with .bin weights.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    logger = logging.getLogger("huggingface_hub")
    was_disabled, level = constants.HF_HUB_DISABLE_TELEMETRY, logger.level
    constants.HF_HUB_DISABLE_TELEMETRY = True
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = was_disabled
        logger.setLevel(level)


def root_cause(error: BaseException) -> str:
    """What went wrong at the bottom of a chain of errors, in one line."""
    from huggingface_hub import errors

    if isinstance(error, errors.GatedRepoError):
        return "the model is gated. Accept its terms on the hub, and set HF_TOKEN"
    if isinstance(error, errors.RepositoryNotFoundError):
        return "that is no folder, and no public model on the hub"
    if isinstance(error, errors.RevisionNotFoundError):
        return "the hub no longer has that revision"
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if error.__cause__:
        return root_cause(error.__cause__)
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _check_name(name: str) -> None:
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(name)
    except ValueError as error:
        raise BoxwrenchError(f"There is no folder {name}, and no model has such a name.") from error


def _means_absent(error: Exception) -> bool:
    from huggingface_hub import errors

    if isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError):
        return False
    # A mirror's 404 lacks the hub's error code, and comes wrapped as a failure to connect.
    responses = (getattr(link, "response", None) for link in (error, error.__cause__))
    return any(response is not None and response.status_code == 404 for response in responses)
