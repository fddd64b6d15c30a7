"""What a translator is, the translators by name, and translating each text only once."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol

from boxwrench import progress
from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.io.cache import Store, digest
from boxwrench.io.files import PathLike

# Each is built from what follows the colon in NAME:ARGUMENT, or from "".
_TRANSLATORS = {
    "chat": "chat_translator.ChatTranslator",
    "deepl": "translate_deepl.DeepLTranslator",
    "local": "translate_local.LocalTranslator",
}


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
    store = Store("translations", digest(translator.identity, source, target))
    keys = {text: digest(text) for text in texts if text.strip()}
    stored = store.get(list(keys.values()))
    done = {text: stored[key].decode() for text, key in keys.items() if key in stored}
    if missing := [text for text in keys if text not in done]:
        with progress.step("Translating texts", len(missing)) as advance:
            for batch in translator.translate(missing, source, target):
                store.put({keys[text]: new.encode() for text, new in batch.items() if new})
                done |= batch
                advance(len(batch))
    return [(done[text] or text) if text in keys else text for text in texts]


def language_of(tag: str) -> str:
    """The language without its region or script: "zh" of "zh-CN"."""
    return tag.replace("_", "-").partition("-")[0].lower()
