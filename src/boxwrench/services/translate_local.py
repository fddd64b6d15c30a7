"""Translation on this machine, by a Hugging Face model of the M2M-100, Marian or T5 family."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from boxwrench.errors import BoxwrenchError, require
from boxwrench.io.cache import digest
from boxwrench.io.gpu import explaining_memory, require_torch
from boxwrench.io.hub import ModelFiles, discreetly, root_cause
from boxwrench.services.translate_directions import Direction, direction
from boxwrench.services.translation import SENTENCE_END, join_pieces, split_to_fit

# One model for any direction among 100 languages, under the MIT licence.
DEFAULT_MODEL = "facebook/m2m100_418M"

_BATCH, _TOKENS = 16, 256
_CACHE_FORMAT = 2  # the first held texts that came back untranslated
# These models learn from single sentences, and leave some out of a longer passage.
_PASSAGE_TOKENS = 32
_IF_MEMORY_LACKS = "in translating. Try a smaller model, or choose a GPU with CUDA_VISIBLE_DEVICES."


class LocalTranslator:
    def __init__(self, name: str = "") -> None:
        self._name = name or DEFAULT_MODEL
        files = sorted(Path(name).iterdir()) if name and Path(name).is_dir() else []
        changed = [file.stat().st_mtime_ns for file in files]
        self.identity = digest("local", _CACHE_FORMAT, self._name, changed)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        torch, transformers = require_torch(), require("transformers", "torch")
        transformers.logging.disable_progress_bar()
        files = ModelFiles(self._name)
        files.prefetch()
        found = {"revision": files.revision or "main", "trust_remote_code": False}
        try:
            with discreetly():
                tokenizer = transformers.AutoTokenizer.from_pretrained(self._name, **found)
                model = transformers.AutoModelForSeq2SeqLM.from_pretrained(self._name, **found)
        except Exception as error:  # the loaders let through the errors of a dozen libraries
            cause = root_cause(error)
            raise BoxwrenchError(f"Cannot load the translator {self._name!r}: {cause}.") from error
        device = "cuda" if torch.cuda.is_available() else "cpu"
        with explaining_memory(device, _IF_MEMORY_LACKS):
            return tokenizer, model.to(device)

    def translate(
        self, texts: Sequence[str], source: str | None, target: str
    ) -> Iterator[dict[str, str]]:
        tokenizer, model = self._loaded
        way = direction(self._name, tokenizer, model.config, source, target)
        for batch in _batched(sorted(texts, key=len)):
            pieces = {text: self._pieces(text) for text in batch}
            asked = sorted({piece: None for own in pieces.values() for piece in own}, key=len)
            results = [line for some in _batched(asked) for line in self._run(some, way)]
            done = join_pieces(pieces, dict(zip(asked, results, strict=True)))
            # A model that cannot read a text repeats it.
            yield {text: "" if new.split() == text.split() else new for text, new in done.items()}

    def _pieces(self, text: str) -> list[str]:
        def tokens(piece: str) -> int:
            return len(self._loaded[0].tokenize(piece, verbose=False))

        if tokens(text) <= _PASSAGE_TOKENS:
            return [text]
        return split_to_fit(text, lambda p: not SENTENCE_END.search(p) and tokens(p) <= _TOKENS)

    def _run(self, texts: Sequence[str], way: Direction) -> list[str]:
        tokenizer, model = self._loaded
        prompts = [way.prefix + text for text in texts]
        inputs = tokenizer(prompts, return_tensors="pt", padding=True).to(model.device)
        limit = min(2 * inputs["input_ids"].shape[1] + 16, 512)  # Marian has 512 positions
        with explaining_memory(model.device, _IF_MEMORY_LACKS):
            outputs = model.generate(**inputs, **way.generation, do_sample=False, max_length=limit)
        # One that reaches the limit is cut off, or goes round in a loop.
        ended = ((outputs[:, 1:] != tokenizer.pad_token_id).sum(dim=1) < limit - 1).tolist()
        lines = tokenizer.batch_decode(outputs, skip_special_tokens=True)
        return [line.strip() if whole else "" for line, whole in zip(lines, ended, strict=True)]


def _batched(items: Sequence[str]) -> Iterator[Sequence[str]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
