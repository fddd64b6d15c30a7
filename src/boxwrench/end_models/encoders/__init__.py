"""Sentence encoders, run by ONNX Runtime where they can be, and otherwise by PyTorch."""

from boxwrench.end_models.encoders.base import (
    MULTILINGUAL_ENCODER,
    Encoded,
    SentenceEncoder,
    warn_if_foreign,
)
from boxwrench.end_models.encoders.copies import open_copy, save_encoder, without_path
from boxwrench.end_models.encoders.loading import choose_encoder, load_encoder, restore_encoder
from boxwrench.end_models.encoders.settings import EncoderSettings

__all__ = [
    "MULTILINGUAL_ENCODER",
    "Encoded",
    "EncoderSettings",
    "SentenceEncoder",
    "choose_encoder",
    "load_encoder",
    "open_copy",
    "restore_encoder",
    "save_encoder",
    "warn_if_foreign",
    "without_path",
]
