"""Translation on this machine, by a Hugging Face model of the M2M-100, Marian or T5 family."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from boxwrench.errors import BoxwrenchError, require, warn
from boxwrench.io.cache import digest
from boxwrench.services.translation import language_of

# One model for any direction among 100 languages, under the MIT licence.
DEFAULT_MODEL = "facebook/m2m100_418M"

_BATCH = 16
_TOKEN_LIMIT = 256
# These models learn from single sentences, and drop parts of anything longer.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_T5_LANGUAGES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian", "es": "Spanish"}


class LocalTranslator:
    def __init__(self, name: str = "") -> None:
        self._name = name or DEFAULT_MODEL
        files = sorted(Path(name).iterdir()) if name and Path(name).is_dir() else []
        self.identity = digest("local", self._name, [file.stat().st_mtime_ns for file in files])

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        torch, transformers = require("torch", "torch"), require("transformers", "torch")
        transformers.logging.disable_progress_bar()
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(self._name)
            model = transformers.AutoModelForSeq2SeqLM.from_pretrained(self._name)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise BoxwrenchError(f"Cannot load the translator {self._name!r}: {cause}") from error
        return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu")

    def translate(
        self, texts: Sequence[str], source: str | None, target: str
    ) -> Iterator[dict[str, str]]:
        prompt, settings = self._direction(source and language_of(source), language_of(target))
        for batch in _batched(sorted(texts, key=len)):
            parts = [[s.strip() for s in _SENTENCE_END.split(text) if s.strip()] for text in batch]
            prompts = [prompt + sentence for sentences in parts for sentence in sentences]
            results = (line for some in _batched(prompts) for line in self._run(some, settings))
            yield {
                text: " ".join(islice(results, len(sentences)))
                for text, sentences in zip(batch, parts, strict=True)
            }

    def _direction(self, source: str | None, target: str) -> tuple[str, dict[str, int]]:
        """What tells this model the languages: a prompt, and settings of its generation."""
        tokenizer, model = self._loaded
        if model.config.model_type == "marian":
            # It cannot be told a direction, and would garble text that goes the other way.
            reads, writes = tokenizer.source_lang or "", tokenizer.target_lang or ""
            if target == reads[:2] != writes[:2]:
                raise BoxwrenchError(
                    f"{self._name} translates from {reads!r} to {writes!r}, not into {target!r}. "
                    "--translator local goes both ways."
                )
            return "", {}
        if model.config.model_type == "t5":
            names = [self._known(code, _T5_LANGUAGES) for code in (source, target)]
            return "translate {} to {}: ".format(*names), {}
        if hasattr(tokenizer, "get_lang_id"):
            codes = {code: code for code in tokenizer.lang_code_to_token} | {"nb": "no"}
            tokenizer.src_lang = self._known(source, codes)
            return "", {"forced_bos_token_id": tokenizer.get_lang_id(self._known(target, codes))}
        raise BoxwrenchError(
            f"The translator {self._name!r} is not of the M2M-100, Marian or T5 family, "
            "so there is no way to tell it the languages."
        )

    def _known(self, language: str | None, names: dict[str, str]) -> str:
        if language is None:
            raise BoxwrenchError(f"Tell {self._name} the texts' language, as in --language de.")
        if language not in names:
            raise BoxwrenchError(
                f"{self._name} does not know the language {language!r}. It has {', '.join(names)}."
            )
        return names[language]

    def _run(self, prompts: Sequence[str], settings: dict[str, int]) -> list[str]:
        tokenizer, model = self._loaded
        inputs = tokenizer(
            prompts, return_tensors="pt", padding=True, truncation=True, max_length=_TOKEN_LIMIT
        ).to(model.device)
        length = inputs["input_ids"].shape[1]
        if length == _TOKEN_LIMIT:
            warn(f"Some sentences were cut at {_TOKEN_LIMIT} tokens before they were translated.")
        outputs = model.generate(**inputs, **settings, do_sample=False, max_length=2 * length + 16)
        return tokenizer.batch_decode(outputs, skip_special_tokens=True)


def _batched(items: Sequence[str]) -> Iterator[Sequence[str]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
