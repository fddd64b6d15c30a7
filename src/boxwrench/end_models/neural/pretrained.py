"""Loading from the Hugging Face hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache
from transformers import AutoModel
from transformers.utils import logging

from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.cache import cache_folder, digest
from boxwrench.io.files import write_file
from boxwrench.io.hub import ModelFiles, discreetly, root_cause

_MODEL_FILES = (".json", ".safetensors", ".bin")


class EncoderSource:
    """A name on the hub, or a folder. A folder's files go with it to another process."""

    def __init__(self, location: str) -> None:
        self.location = location

    def files(self) -> dict[str, bytes]:
        folder = Path(self.location)
        paths = sorted(folder.iterdir()) if folder.is_dir() else []
        return {path.name: path.read_bytes() for path in paths if path.suffix in _MODEL_FILES}

    def version(self) -> str | None:
        """A hash of the folder, or the hub's commit that was downloaded."""
        if files := self.files():
            return digest(*files.values())
        config = try_to_load_from_cache(self.location, "config.json")
        return Path(config).parent.name if isinstance(config, str) else None

    def __getstate__(self) -> tuple[str, dict[str, bytes]]:
        return self.location, self.files()

    def __setstate__(self, state: tuple[str, dict[str, bytes]]) -> None:
        self.location, files = state
        if files and files != self.files():
            folder = cache_folder("encoders") / digest(list(files), *files.values())
            for name, content in files.items():
                write_file(folder / name, content)
            self.location = str(folder)


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' bars, and its report that the pretraining head goes unused."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Whatever goes wrong in a download or in a model's files becomes one message."""
    try:
        with quietly(), discreetly():
            yield
    except Exception as error:  # the loaders let through the errors of a dozen libraries
        raise BoxwrenchError(f"Cannot load the encoder {name!r}: {root_cause(error)}.") from error


def load_pretrained(auto_class: Any, name: str, **options: Any) -> Any:
    files = ModelFiles(name)
    files.prefetch()
    with loading(name):
        return auto_class.from_pretrained(
            name, revision=files.revision or "main", trust_remote_code=False, **options
        )


def load_encoder(name: str, **options: Any) -> Any:
    """Transformers would fill in weights that the files lack at random. Only a pooler may be."""
    encoder, report = load_pretrained(
        AutoModel, name, output_loading_info=True, ignore_mismatched_sizes=True, **options
    )
    unfit = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    if lacking := sorted(key for key in unfit if not key.startswith("pooler.")):
        raise BoxwrenchError(
            f"Cannot load the encoder {name!r}: its weights do not fit its config.json, "
            f"as in {listed(lacking, 2)}."
        )
    return encoder
