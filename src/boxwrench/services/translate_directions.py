"""How each family of local models is told the languages, and which directions a model has."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from boxwrench.errors import BoxwrenchError, listed, require, warn
from boxwrench.services.translation import language_of

_T5_LANGUAGES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian", "es": "Spanish"}
_SAME_LANGUAGE = 10  # CLDR's distance between regions is less, and between scripts more
_REMEDY = "--translator local has any direction among 100 languages."


class Direction(NamedTuple):
    prefix: str = ""  # of each text
    generation: Mapping[str, int] = {}


def direction(name: str, tokenizer: Any, config: Any, source: str | None, target: str) -> Direction:
    """Given a direction that it lacks, a model would garble or repeat the text, so that is refused.

    A model reads either script of a language, but the script that it writes matters.
    """
    source = source and language_of(source)
    if config.model_type == "marian":
        return _marian(name, tokenizer, source, target)
    if config.model_type != "t5" and not hasattr(tokenizer, "get_lang_id"):
        raise BoxwrenchError(
            f"The translator {name!r} is not of the M2M-100, Marian or T5 family, "
            "so there is no way to tell it the languages."
        )
    if source is None:
        raise BoxwrenchError(f"Tell {name} the texts' language, as in --language de.")
    if config.model_type == "t5":
        return _t5(name, config, source, target)
    tokenizer.src_lang = _known(name, source, tokenizer.lang_code_to_token)
    code = _known(name, target, tokenizer.lang_code_to_token)
    return Direction(generation={"forced_bos_token_id": tokenizer.get_lang_id(code)})


def _t5(name: str, config: Any, source: str, target: str) -> Direction:
    reads, writes = (_known(name, tag, _T5_LANGUAGES) for tag in (source, target))
    tasks = getattr(config, "task_specific_params", None) or {}
    pairs = [task.removeprefix("translation_") for task in tasks if task.startswith("translation_")]
    # FLAN-T5, which is gated, inherits the first T5's list, but has learnt more directions.
    if pairs and not config.is_gated_act and f"{reads}_to_{writes}" not in pairs:
        raise BoxwrenchError(
            f"{name} does not translate from {reads!r} to {writes!r}, only "
            f"{', '.join(pairs).replace('_', ' ')}. {_REMEDY}"
        )
    return Direction(f"translate {_T5_LANGUAGES[reads]} to {_T5_LANGUAGES[writes]}: ")


def _marian(name: str, tokenizer: Any, source: str | None, target: str) -> Direction:
    if source:
        _check_side(name, "reads", source, tokenizer.source_lang)
    codes = [token.strip("<>") for token in tokenizer.supported_language_codes]
    if len(codes) > 1 or _closest(target, codes):
        return Direction(f">>{_known(name, target, codes)}<< ")
    _check_side(name, "writes", target, tokenizer.target_lang)
    return Direction()


def _check_side(name: str, verb: str, tag: str, declared: str | None) -> None:
    """A Marian model declares "de", "deu", "fr+es", a family such as "roa", or nothing."""
    codes = (declared or "").split("+")
    if _closest(tag, codes):
        return
    registry = require("langcodes.registry_parser", "torch").parse_registry()
    languages = {
        entry["Subtag"]
        for entry in registry
        if entry["Type"] == "language" and entry.get("Scope") not in ("collection", "special")
    }
    if len(codes) > 1 or language_of(_standard(codes[0]) or "") in languages:
        raise BoxwrenchError(f"{name} {verb} {listed(codes)}, not {tag!r}. {_REMEDY}")
    warn(f"{name} does not list the languages that it {verb}. Check that {tag!r} is among them.")


def _known(name: str, tag: str, codes: Collection[str]) -> str:
    if (code := _closest(tag, codes)) is None:
        raise BoxwrenchError(f"{name} does not know the language {tag!r}. It has {listed(codes)}.")
    return code


def _closest(tag: str, codes: Iterable[str]) -> str | None:
    """The model's own code for a language: "fra" for "fr-CA", or "cmn_Hant" for "zh-TW"."""
    distance = require("langcodes", "torch").tag_distance
    near = [(distance(tag, code), code) for code in codes if _standard(tag) and _standard(code)]
    least, code = min(near, default=(_SAME_LANGUAGE, None))
    return code if least < _SAME_LANGUAGE else None


def _standard(tag: str) -> str | None:
    try:
        return require("langcodes", "torch").standardize_tag(tag, macro=True)
    except ValueError:
        return None
