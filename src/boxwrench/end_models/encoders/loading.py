"""Opening an encoder: by its name for a new model, and as it was for a trained one."""

from collections.abc import Sequence

from msgspec.structs import replace

from boxwrench import progress
from boxwrench.end_models.encoders.base import MULTILINGUAL_ENCODER, SentenceEncoder
from boxwrench.end_models.encoders.settings import (
    DEFAULT,
    EncoderSettings,
    plain_onnx_file,
    read_settings,
    source,
    stated_pooling,
)
from boxwrench.end_models.encoders.with_onnx import OnnxEncoder
from boxwrench.end_models.encoders.with_torch import TorchEncoder
from boxwrench.end_models.language import in_another_script, looks_english
from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.hub import DownloadError, ModelFiles


def load_encoder(name: str | None = None) -> SentenceEncoder:
    """The encoder of that name or folder. Loading takes time, so keep the result."""
    name = name or DEFAULT.source
    try:
        return open_encoder(name, DEFAULT if name == DEFAULT.source else read_settings(name))
    except DownloadError as error:
        raise DownloadError(f"{error} Training with --encoder none needs no download.") from error


def choose_encoder(texts: Sequence[str]) -> SentenceEncoder | None:
    """The default for these texts. In another language, n-grams alone beat the English encoder."""
    if not in_another_script(texts):
        english = load_encoder()
        if looks_english(texts, english.token_starts):
            return english
    try:
        encoder = open_encoder(MULTILINGUAL_ENCODER, read_settings(MULTILINGUAL_ENCODER))
    except BoxwrenchError as error:
        warn(
            "The texts seem not to be English, so the model reads n-grams alone, as with --encoder "
            f"none. {MULTILINGUAL_ENCODER} may do better, but cannot be run. {error}"
        )
        return None
    progress.note(f"The texts seem not to be English, so the encoder is {MULTILINGUAL_ENCODER}.")
    return encoder


def restore_encoder(name: str, identity: str, token_limit: int) -> SentenceEncoder:
    """The encoder of a model of format 1, which holds neither a copy of it nor its settings."""
    encoder = _of_format_1(name, identity, token_limit)
    if encoder.format_1_identity != identity:
        if isinstance(encoder, OnnxEncoder):
            raise BoxwrenchError(
                f"The encoder {name} has changed since this model was trained, so its answers "
                "would be wrong. Put the old encoder back, or train again."
            )
        # That hash also follows how PyTorch prints a layer.
        warn(f"The encoder {name} may have changed since this model was trained.")
    return encoder


def _of_format_1(name: str, identity: str, token_limit: int) -> SentenceEncoder:
    if name == DEFAULT.source:
        return open_encoder(name, DEFAULT)
    files = ModelFiles(name)
    settings = EncoderSettings(source(files), files.revision, plain_onnx_file(files))
    if settings.onnx_file is None:
        return open_encoder(name, settings)
    # These had no prompt. Only their identity tells which pooling they were trained with.
    settings = replace(settings, prompt="", token_limit=token_limit)
    for pooling in ("mean", "cls"):
        encoder = open_encoder(name, replace(settings, pooling=pooling))
        if encoder.format_1_identity == identity:
            return encoder
    return open_encoder(name, replace(settings, pooling=stated_pooling(files) or "mean"))


def open_encoder(name: str, settings: EncoderSettings) -> SentenceEncoder:
    return (OnnxEncoder if settings.onnx_file else TorchEncoder)(name, settings)
