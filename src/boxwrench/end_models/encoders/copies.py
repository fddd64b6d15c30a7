"""The copy of an encoder that a saved model holds."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from boxwrench.end_models.encoders.base import SentenceEncoder
from boxwrench.end_models.encoders.loading import open_encoder
from boxwrench.end_models.encoders.settings import EncoderSettings
from boxwrench.end_models.encoders.with_onnx import weight_files
from boxwrench.end_models.encoders.with_torch import TorchEncoder
from boxwrench.errors import BoxwrenchError
from boxwrench.io.cache import storing_nothing
from boxwrench.io.hub import ModelFiles


def save_encoder(encoder: SentenceEncoder, folder: Path) -> str:
    """Write all that the encoder needs, and return the identity of that copy."""
    if hasattr(encoder, "save"):  # one that was fine-tuned here has no files yet
        return encoder.save(folder)
    settings = encoder.settings
    if isinstance(encoder, TorchEncoder):
        from boxwrench.end_models.neural.pretrained import quietly

        with quietly():  # As safetensors, whatever the source had.
            encoder._model.save(str(folder), create_model_card=False)
        return open_copy(encoder.name, settings, folder).identity
    files = ModelFiles(settings.source, settings.revision)
    words = files.get("tokenizer.json")
    for path in (words, *weight_files(files, str(settings.onnx_file))):
        copy = folder / path.relative_to(words.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    if open_copy(encoder.name, settings, folder).identity != encoder.identity:
        raise BoxwrenchError(f"The encoder {encoder.name} has changed since it was loaded.")
    return encoder.identity


def open_copy(name: str, settings: EncoderSettings, folder: Path) -> SentenceEncoder:
    if not folder.is_dir():
        raise FileNotFoundError(f"it has no folder {folder.name!r}.")
    here = replace(settings, source=str(folder.resolve()), revision=None)
    with storing_nothing():
        return open_encoder(name, here)


def without_path(name: str) -> str:
    """An encoder's name for a saved model, which must not tell where its author keeps files."""
    return f"./{Path(name).name}" if Path(name).is_absolute() else name
