"""Translation by DeepL, through its official client, which retries when the service is busy."""

import json
import os
from collections.abc import Iterator, Sequence

from boxwrench import progress
from boxwrench.errors import BoxwrenchError, require
from boxwrench.services.translation import is_traditional_chinese, language_of, subtags

_TEXTS_A_REQUEST = 50
_BYTES_A_REQUEST = 127 * 1024  # of DeepL's 128 KiB; the rest is for the other parameters

# DeepL names a source by its language alone, and these targets by a variety.
_TARGETS = {"en": "EN-US", "pt": "PT-PT", "zh": "ZH-HANS"}
_REGIONS = {("en", "gb"): "EN-GB", ("es", "419"): "ES-419", ("pt", "br"): "PT-BR"}


class DeepLTranslator:
    def __init__(self, argument: str = "") -> None:
        if argument:
            raise BoxwrenchError("Write just 'deepl', and put the key in DEEPL_AUTH_KEY.")
        self._server = os.environ.get("DEEPL_SERVER_URL") or None
        self.identity = f"deepl {self._server}"

    def translate(
        self, texts: Sequence[str], source: str | None, target: str
    ) -> Iterator[dict[str, str]]:
        deepl = require("deepl", "deepl")
        client = deepl.DeepLClient(_key(), server_url=self._server, send_platform_info=False)
        languages = {"source_lang": source and _code(source), "target_lang": _target_code(target)}
        batches, left = _batches(texts), len(texts)
        progress.note(f"Sending {sum(map(len, texts)):,} characters to DeepL.")
        for batch in batches:
            try:
                results = client.translate_text(batch, **languages)
            except deepl.QuotaExceededException as error:
                raise _stopped("The DeepL quota is used up", left) from error
            except deepl.AuthorizationException as error:
                raise _stopped("DeepL refused the key in DEEPL_AUTH_KEY", left) from error
            except deepl.DeepLException as error:
                raise _stopped(f"DeepL failed ({error!s:.300})", left) from error
            if len(results) != len(batch):
                raise _stopped(f"DeepL answered {len(results)} of {len(batch)} texts", left)
            yield {text: result.text for text, result in zip(batch, results, strict=True)}
            left -= len(batch)


def _key() -> str:
    key = os.environ.get("DEEPL_AUTH_KEY", "").strip()
    # A key that is not fit for a header would come back inside the client's error message.
    if not (key and key.isascii() and key.isprintable()):
        raise BoxwrenchError("To translate with DeepL, set DEEPL_AUTH_KEY to your API key.")
    return key


def _code(tag: str) -> str:
    return "NB" if language_of(tag) == "no" else language_of(tag).upper()


def _target_code(tag: str) -> str:
    if is_traditional_chinese(tag):
        return "ZH-HANT"
    language, *rest = subtags(tag)
    regional = [_REGIONS[language, part] for part in rest if (language, part) in _REGIONS]
    return regional[0] if regional else _TARGETS.get(language, _code(tag))


def _batches(texts: Sequence[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for text in texts:
        size = len(json.dumps(text)) + len(", ")  # as sent: 深 takes six bytes
        if size > _BYTES_A_REQUEST:
            raise BoxwrenchError(
                f"The text that begins {text[:40]!r} takes {size // 1024:,} KiB, and DeepL "
                "accepts 128 KiB a request. Shorten it."
            )
        if size > room or len(batches[-1]) == _TEXTS_A_REQUEST:
            batches.append([])
            room = _BYTES_A_REQUEST
        batches[-1].append(text)
        room -= size
    return batches


def _stopped(cause: str, left: int) -> BoxwrenchError:
    return BoxwrenchError(
        f"{cause}, with {left:,} texts to go. All that was translated is in the cache, "
        "so the same command goes on from here."
    )
