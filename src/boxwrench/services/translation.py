"""What a translator is, the translators by name, and translating each text only once."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol

from boxwrench import progress
from boxwrench.errors import BoxwrenchError, did_you_mean, listed, warn
from boxwrench.io.cache import Store, digest
from boxwrench.io.files import PathLike

# Each is built from what follows the colon in NAME:ARGUMENT, or from "".
_TRANSLATORS = {
    "chat": "chat_translator.ChatTranslator",
    "deepl": "translate_deepl.DeepLTranslator",
    "local": "translate_local.LocalTranslator",
}
# A stop after an initial or a number, or before one, seldom ends a sentence: "z. B.", "Nr. 5".
_FULL_STOP = r"\w{4}\.\s|(?<!\b\w)(?<!\s\d\d)(?<!\s\d{3})\.\s+(?=[^\d\s])"
SENTENCE_END = re.compile(rf"{_FULL_STOP}|[!?؟।]\s|[。！？](?=.)|\n\s*\n|\n(?=[A-Z])")
_BREAKS = (SENTENCE_END.pattern, r"\.\s|\n", r"[,;:]\s|[，、；]", r"\s", r".")  # best first


class Translator(Protocol):
    @property
    def identity(self) -> str:
        """Names the cache: it must change whenever the translations would."""

    def translate(
        self, texts: Sequence[str], source: str | None, target: str
    ) -> Iterator[dict[str, str]]:
        """Yield {text: translation} batch by batch, in any order, until all texts are done.

        Each batch is saved before the next is asked for, so an error loses nothing. Languages are
        tags such as "de" or "zh-CN"; `source` is None where it is not known. A text whose
        translation is empty stays as it is, and is asked for again in the next run.
        """


def load_translator(name: PathLike | Translator) -> Translator:
    """A translator from NAME, NAME:ARGUMENT, or the path of a table of ready translations."""
    if hasattr(name, "translate") and not isinstance(name, str):
        return name  # type: ignore[return-value]
    kind, _, argument = str(name).partition(":")
    if kind in _TRANSLATORS:
        module, _, constructor = _TRANSLATORS[kind].partition(".")
        return getattr(import_module(f"boxwrench.services.{module}"), constructor)(argument)
    if Path(str(name)).is_file():
        from boxwrench.services.translate_file import FileTranslator

        return FileTranslator(Path(str(name)))
    raise BoxwrenchError(
        f"{str(name)!r} is neither a file of translations nor a translator."
        f"{did_you_mean(kind, _TRANSLATORS)} The translators are {listed(_TRANSLATORS)}."
    )


def translate(
    translator: Translator, texts: Sequence[str], source: str | None, target: str
) -> list[str]:
    """The texts in the target language. Blank texts stay as they are."""
    # Older caches may hold simplified Chinese for a tag that means traditional.
    script = ["Hant"] if is_traditional_chinese(target) else []
    store = Store("translations", digest(translator.identity, source, target, *script))
    keys = {text: digest(text) for text in texts if text.strip()}
    stored = store.get(list(keys.values()))
    done = {text: stored[key].decode() for text, key in keys.items() if key in stored}
    if missing := [text for text in keys if text not in done]:
        with progress.step("Translating texts", len(missing)) as advance:
            for batch in translator.translate(missing, source, target):
                store.put({keys[text]: new.encode() for text, new in batch.items() if new})
                done |= batch
                advance(len(batch))
    if failed := [text for text in missing if not done[text]]:
        warn(
            f"There is no whole translation of {len(failed):,} of {len(keys):,} texts, such as "
            f"{failed[0][:60]!r}. They stay as they are, and the next run tries them again."
        )
    return [(done[text] or text) if text in keys else text for text in texts]


def split_to_fit(text: str, fits: Callable[[str], bool]) -> list[str]:
    """The text whole if it fits, or else halved at the best break until each piece does."""
    text = text.strip()
    if len(text) < 2 or fits(text):
        return [text]
    breaks = ([match.end() for match in re.finditer(kind, text[:-1])] for kind in _BREAKS)
    cut = min(next(filter(None, breaks)), key=lambda place: abs(place - len(text) / 2))
    return split_to_fit(text[:cut], fits) + split_to_fit(text[cut:], fits)


def join_pieces(pieces: Mapping[str, Sequence[str]], done: Mapping[str, str]) -> dict[str, str]:
    """Each text's translation from those of its pieces. It is empty if any of them is."""
    parts = {text: [done[piece] for piece in own] for text, own in pieces.items()}
    return {text: " ".join(own) if all(own) else "" for text, own in parts.items()}


def language_of(tag: str) -> str:
    """The language without its region or script: "zh" of "zh-CN"."""
    return subtags(tag)[0]


def subtags(tag: str) -> list[str]:
    return re.split("[-_]", tag.lower())


def is_traditional_chinese(tag: str) -> bool:
    """By its script, or else by the script of its region."""
    language, *rest = subtags(tag)
    traditional = not {"hant", "tw", "hk", "mo"}.isdisjoint(rest)
    return language == "zh" and traditional and "hans" not in rest
