"""What a study needs of this machine, and what cannot be known without using the network."""

import os
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec

from boxwrench.benchmark.catalog import is_catalog_name, look_up
from boxwrench.benchmark.download import is_at_hand
from boxwrench.benchmark.experiment_file import StudySpec
from boxwrench.end_models.encoders import MULTILINGUAL_ENCODER
from boxwrench.end_models.encoders.settings import DEFAULT, ONNX_FILES
from boxwrench.end_models.schedule import DEFAULT_ENCODERS
from boxwrench.errors import BoxwrenchError, require
from boxwrench.io.hub import WEIGHTS, has_any
from boxwrench.loading.transfer import TRANSLATING
from boxwrench.services.chat import ChatModel
from boxwrench.services.translation import load_translator
from boxwrench.workflows.experiments.options import Options

_MODULES = {
    "torch": ("torch", "transformers"),
    "dask": ("distributed",),
    "deepl": ("deepl",),
    "llm": ("openai",),
}
_EXTRA_OF_TRANSLATOR = {"local": "torch", "deepl": "deepl", "chat": "llm"}


def lacking(options: Options, spec: StudySpec, trains: bool) -> str:
    if needs_files(spec):
        if look_up(spec.task)[1].url is None:
            return "Needs your own copy of the data, under BOXWRENCH_DATA."
        if not options.download:
            return "Needs a download of the data."
    if spec.transfer in TRANSLATING and options.translator is None:
        return "Needs a translator: --translator deepl, with a key, or local."
    if spec.llm and not (options.llm and os.environ.get("OPENAI_BASE_URL")):
        return "Needs a chat model: --llm MODEL, with OPENAI_BASE_URL and its key."
    fine_tunes = trains and spec.end_model == "transformer"
    is_here = fine_tunes and not options.cluster
    names_device = "device" in spec.end_model_options
    if is_here and not (options.allow_cpu or names_device or _has_gpu()):
        return "Needs a GPU and the [torch] extra; or --allow-cpu, which is slow."
    try:
        if spec.transfer in TRANSLATING and options.translator:
            _check_translator(options.translator)
        if spec.llm and options.llm:
            _check_chat_model(options.llm)
        if trains and options.cluster:
            _check_extra("dask")
        if fine_tunes:
            _check_extra("torch")
        if is_here and names_device:
            _check_device(spec.end_model_options["device"])
    except BoxwrenchError as error:
        return str(error)
    return ""


def unchecked(options: Options, spec: StudySpec, trains: bool) -> Iterator[str]:
    if needs_files(spec):
        yield "the data's download"
    if trains or spec.llm == "rules" or spec.transfer == "encoder":
        yield from (f"the encoder {name}" for name in _encoders_not_at_hand(spec))
    if spec.transfer in TRANSLATING:
        yield "the translator"
    if spec.llm:
        yield "the chat model"
    if trains and options.cluster:
        yield "the cluster"


def needs_files(spec: StudySpec) -> bool:
    if not is_catalog_name(spec.task):
        return False
    _, corpus, locale = look_up(spec.task)
    return not is_at_hand(corpus.in_locale(locale) if locale else corpus)


@cache
def _has_gpu() -> bool:
    try:
        torch = require("torch", "torch")
    except BoxwrenchError:
        return False
    return bool(torch.cuda.is_available() or torch.backends.mps.is_available())


def _check_extra(extra: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise BoxwrenchError(f'Needs the [{extra}] extra: pip install ".[{extra}]".')


def _check_translator(name: str) -> None:
    load_translator(name)
    kind = name.partition(":")[0]
    if kind == "deepl" and not os.environ.get("DEEPL_AUTH_KEY", "").strip():
        raise BoxwrenchError("Needs a key for the translator, in DEEPL_AUTH_KEY.")
    if kind in _EXTRA_OF_TRANSLATOR:
        _check_extra(_EXTRA_OF_TRANSLATOR[kind])


def _check_chat_model(name: str) -> None:
    ChatModel(name)
    _check_extra("llm")


def _check_device(name: str) -> None:
    from boxwrench.end_models.neural.hardware import choose_device

    choose_device(name)


def _encoders_not_at_hand(spec: StudySpec) -> Iterator[str]:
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
