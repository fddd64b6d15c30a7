"""Encoders that sentence-transformers runs, with PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from boxwrench.end_models.encoders.base import Encoded, SentenceEncoder
from boxwrench.end_models.encoders.settings import EncoderSettings
from boxwrench.errors import require
from boxwrench.io.cache import Store, digest
from boxwrench.io.gpu import explaining_memory, require_torch
from boxwrench.io.hub import ModelFiles

_STATIC_TOKEN_LIMIT = 1_000_000  # a table of token vectors has none of its own
_NETWORK_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
_SETTINGS_FILES = ("sentence_bert_config.json", "config_sentence_transformers.json")


class TorchEncoder(SentenceEncoder):
    libraries = ("numpy", "sentence-transformers", "tokenizers", "torch", "transformers")

    def __init__(self, name: str, settings: EncoderSettings) -> None:
        files = ModelFiles(settings.source, settings.revision)
        self.name, self._model = name, _load(name, files)
        model = self._model
        self._is_static = not hasattr(model.tokenizer, "model_max_length")
        if self._is_static:
            self.token_limit = _STATIC_TOKEN_LIMIT
        else:
            self.token_limit = model.max_seq_length = settings.token_limit or model.max_seq_length
        prompt = settings.prompt
        if prompt is None:
            prompt = model.prompts.get(model.default_prompt_name, "")
        pooling = self._set_pooling(settings.pooling)
        self.settings = replace(
            settings, pooling=pooling, prompt=prompt, token_limit=self.token_limit
        )
        self.vocabulary_size = len(model.tokenizer.get_vocab())

        weights = [w.detach().flatten() for w in model.parameters()]
        sample = np.concatenate([w[:64].float().cpu().numpy() for w in weights])
        after_transformer = str(list(model.children())[1:])
        self.format_1_identity = digest(sample, after_transformer, self.token_limit)
        # How the libraries print, name and order their layers changes between versions.
        hashes = sorted(digest(w.float().cpu().numpy()) for w in weights)
        paths = filter(None, map(files.find, _NETWORK_FILES))
        described = [digest(path.read_bytes()) for path in paths]
        self.identity = digest(hashes, described, pooling, prompt, self.token_limit)

    def _set_pooling(self, pooling: str | None) -> str | None:
        """Returns the pooling in use, which is the model's own if none is given."""
        for module in self._model:
            if hasattr(module, "pooling_mode"):
                if pooling:
                    module.pooling_mode = tuple(pooling.split("+"))
                mode = module.pooling_mode
                return mode if isinstance(mode, str) else "+".join(mode)
        return None

    def _cache_key(self) -> str:
        return digest(super()._cache_key(), str(self._model), self._model.device.type)

    def compute(self, texts: Sequence[str]) -> Encoded:
        prompt, short = self.settings.prompt or "", [self._shortened(text) for text in texts]
        advice = "in encoding. Try a smaller --encoder, or choose a GPU with CUDA_VISIBLE_DEVICES."
        with explaining_memory(self._model.device, advice):
            vectors = self._model.encode(
                short, prompt=prompt, normalize_embeddings=True, show_progress_bar=False
            )
        if self._is_static:
            return Encoded(vectors, np.zeros(len(texts), dtype=bool))
        tokens = self._model.tokenizer([prompt + text for text in short], verbose=False)
        lengths = np.array([len(ids) for ids in tokens["input_ids"]])
        return Encoded(vectors, lengths > self.token_limit)

    def token_starts(self, text: str) -> list[int]:
        tokenizer = self._model.tokenizer
        if self._is_static:
            return [start for start, _ in tokenizer.encode(text, add_special_tokens=False).offsets]
        tokens = tokenizer(text, add_special_tokens=False, verbose=False)
        if tokens.encodings:
            return [start for start, _ in tokens.encodings[0].offsets]
        # A tokenizer written in Python tells only how many they are.
        count = len(tokens["input_ids"])
        return [len(text) * place // count for place in range(count)]


def _load(name: str, files: ModelFiles) -> Any:
    library = require("sentence_transformers", "torch")
    require_torch()
    from boxwrench.end_models.neural.pretrained import loading

    for file in _SETTINGS_FILES:
        files.find(file)
    for module in files.json("modules.json") or [{}]:
        files.prefetch(module.get("path", ""))
    # Unless told not to, the library asks the hub at every load, and offline waits a minute for it.
    loaded = Store("encoders", "loaded")
    is_whole = bool(loaded.get([_listing(files)]))
    with loading(name):
        model = library.SentenceTransformer(
            files.name, revision=files.revision, local_files_only=is_whole
        )
    loaded.put({_listing(files): b""})
    return model


def _listing(files: ModelFiles) -> str:
    """A hash of which of the model's files are on this machine."""
    folder = (files.find("modules.json") or files.get("config.json")).parent
    return digest(sorted(map(str, folder.rglob("*"))))
