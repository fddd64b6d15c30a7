"""What a study needs of this machine, and what cannot be known without using the network."""

import os
from collections.abc import Iterator
from importlib.util import find_spec

from boxwrench.benchmark.experiment_file import StudySpec
from boxwrench.end_models.encoders import MULTILINGUAL_ENCODER
from boxwrench.end_models.encoders.settings import DEFAULT, ONNX_FILES
from boxwrench.end_models.schedule import DEFAULT_ENCODERS
from boxwrench.errors import BoxwrenchError
from boxwrench.io.hub import WEIGHTS, has_any
from boxwrench.services.chat import ChatModel
from boxwrench.services.translation import load_translator

_MODULES = {
    "torch": ("torch", "transformers"),
    "dask": ("distributed",),
    "deepl": ("deepl",),
    "llm": ("openai",),
}
_EXTRA_OF_TRANSLATOR = {"local": "torch", "deepl": "deepl", "chat": "llm"}


def check_extra(extra: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise BoxwrenchError(f'Needs the [{extra}] extra: pip install ".[{extra}]".')


def check_translator(name: str) -> None:
    load_translator(name)
    kind = name.partition(":")[0]
    if kind == "deepl" and not os.environ.get("DEEPL_AUTH_KEY", "").strip():
        raise BoxwrenchError("Needs a key for the translator, in DEEPL_AUTH_KEY.")
    if kind in _EXTRA_OF_TRANSLATOR:
        check_extra(_EXTRA_OF_TRANSLATOR[kind])


def check_chat_model(name: str) -> None:
    ChatModel(name)
    check_extra("llm")


def check_device(name: str) -> None:
    from boxwrench.end_models.neural.hardware import choose_device

    choose_device(name)


def encoders_not_at_hand(spec: StudySpec) -> Iterator[str]:
    """Those of which this machine has no weights that it can run."""
    frozen = (*ONNX_FILES, *(WEIGHTS if find_spec("sentence_transformers") else ()))
    if spec.end_model == "transformer":
        protocol = spec.end_model_options.get("protocol", "short")
        wanted = {spec.encoder or DEFAULT_ENCODERS[protocol]: tuple(WEIGHTS)}
    else:
        wanted = {} if spec.encoder == "none" else {spec.encoder or DEFAULT.source: frozen}
    if spec.transfer == "encoder":
        wanted.setdefault(MULTILINGUAL_ENCODER, frozen)
    for name, files in wanted.items():
        if not has_any(name, files, DEFAULT.revision if name == DEFAULT.source else None):
            yield name
