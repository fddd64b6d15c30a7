"""Loading from the Hugging Face hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from safetensors import SafetensorError
from transformers.utils import logging

from boxwrench.errors import BoxwrenchError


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


def load_pretrained(auto_class: Any, name: str, **options: Any) -> Any:
    try:
        with quietly():
            return auto_class.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise BoxwrenchError(f"Cannot load the encoder {name!r}: {reason}") from error
