"""Sentence encoders. A text's vector depends on that text alone, and is computed once."""

import hashlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boxwrench import progress
from boxwrench.end_models.language import looks_english
from boxwrench.errors import BoxwrenchError, require, warn
from boxwrench.io.cache import Store, digest
from boxwrench.votes import Floats, Mask

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_TOKEN_LIMIT = 256

_ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx")
_TEXTS_A_SAVE = 512
# No token is this long on average, so tokenizing more than this many characters a token is waste.
_CHARACTERS_A_TOKEN = 100
_ENGLISH_BERT_VOCABULARIES = range(28_000, 31_000)


class Encoded(NamedTuple):
    vectors: Floats  # unit length
    cut: Mask  # the text was longer than the token limit


def warn_if_foreign(encoder: str, vocabulary_size: int, texts: Sequence[str]) -> None:
    if vocabulary_size in _ENGLISH_BERT_VOCABULARIES and not looks_english(texts):
        warn(
            f"The encoder {encoder} knows only English, and many of these texts seem not "
            f"to be English. Try --encoder {MULTILINGUAL_ENCODER}."
        )


class SentenceEncoder(ABC):
    name: str
    identity: str  # changes whenever the vectors would
    token_limit: int
    vocabulary_size: int

    @abstractmethod
    def compute(self, texts: Sequence[str]) -> Encoded:
        """Encode without the cache."""

    def encode(self, texts: Sequence[str]) -> Encoded:
        if not texts:
            return Encoded(self.compute([""]).vectors[:0], np.zeros(0, dtype=bool))
        warn_if_foreign(self.name, self.vocabulary_size, texts)
        store = Store("embeddings", self.identity)
        keys = [hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts]
        stored = store.get(keys)
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in stored}
        if missing:
            stored |= self._compute_into(store, missing)
        table = np.frombuffer(b"".join(stored[key] for key in keys), dtype="<f4")
        table = table.reshape(len(keys), -1)
        return Encoded(np.ascontiguousarray(table[:, :-1]), table[:, -1] > 0)

    def _compute_into(self, store: Store, texts: dict[str, str]) -> dict[str, bytes]:
        keys = list(texts)
        computed: dict[str, bytes] = {}
        with progress.step("Encoding texts", len(keys)) as advance:
            for start in range(0, len(keys), _TEXTS_A_SAVE):
                some = keys[start : start + _TEXTS_A_SAVE]
                table = np.column_stack(self.compute([texts[key] for key in some])).astype("<f4")
                values = {key: row.tobytes() for key, row in zip(some, table, strict=True)}
                store.put(values)
                computed |= values
                advance(len(some))
        return computed

    def _shortened(self, text: str) -> str:
        return text[: self.token_limit * _CHARACTERS_A_TOKEN]


class _OnnxEncoder(SentenceEncoder):
    def __init__(self, name: str, model: Path, tokenizer: Path, pooling: str, limit: int) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            model, options, providers=["CPUExecutionProvider"]
        )
        self._input_names = [node.name for node in self._session.get_inputs()]
        # The tokenizer file brings its own padding and limit.
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(limit)
        self._pooling = pooling
        self.name, self.token_limit = name, limit
        self.vocabulary_size = self._tokenizer.get_vocab_size()
        with model.open("rb") as weights:
            self.identity = digest(hashlib.file_digest(weights, "sha256").digest(), pooling, limit)

    def compute(self, texts: Sequence[str]) -> Encoded:
        # One text a call: a quantized model scales its activations by the whole batch.
        with ThreadPoolExecutor(_usable_cores()) as threads:
            vectors, cut = zip(*threads.map(self._compute_one, texts), strict=True)
        return Encoded(np.array(vectors), np.array(cut))

    def _compute_one(self, text: str) -> tuple[Floats, bool]:
        tokens = self._tokenizer.encode(self._shortened(text))
        ids = np.array([tokens.ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        states = self._session.run(None, {name: inputs[name] for name in self._input_names})[0][0]
        vector = states[0] if self._pooling == "cls" else states.mean(axis=0)
        return vector / np.linalg.norm(vector), bool(tokens.overflowing)


class _TorchEncoder(SentenceEncoder):
    def __init__(self, name: str) -> None:
        library = require("sentence_transformers", "torch")
        require("transformers", "torch").logging.disable_progress_bar()
        try:
            self._model = library.SentenceTransformer(name)
        except (OSError, ValueError) as error:
            raise BoxwrenchError(f"Cannot load the encoder {name!r}: {error}") from error
        self.name, self.token_limit = name, self._model.max_seq_length
        self.vocabulary_size = len(self._model.tokenizer)
        sample = [w.detach().flatten()[:64].float().cpu().numpy() for w in self._model.parameters()]
        after_transformer = str(list(self._model.children())[1:])
        self.identity = digest(np.concatenate(sample), after_transformer, self.token_limit)

    def compute(self, texts: Sequence[str]) -> Encoded:
        short = [self._shortened(text) for text in texts]
        vectors = self._model.encode(short, normalize_embeddings=True, show_progress_bar=False)
        lengths = [len(ids) for ids in self._model.tokenizer(short, verbose=False)["input_ids"]]
        return Encoded(vectors, np.array(lengths) > self.token_limit)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _model_file(name: str, file: str) -> Path | None:
    """A file of a model in a folder or on the Hugging Face hub, if it can be had."""
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    import huggingface_hub as hub

    try:
        # Asking the local copy first keeps later runs quick, and possible offline.
        known = hub.try_to_load_from_cache(name, file)
        if known is not None:
            return Path(known) if isinstance(known, str) else None
        return Path(hub.hf_hub_download(name, file))
    except (hub.errors.EntryNotFoundError, OSError, ValueError):
        return None


def _needed_file(name: str, file: str) -> Path:
    if path := _model_file(name, file):
        return path
    raise BoxwrenchError(
        f"Cannot get {file} of the encoder {name!r}, as a folder or from huggingface.co. Check "
        "the name and the connection, or work offline with --encoder none."
    )


def _model_json(name: str, file: str) -> Any:
    path = _model_file(name, file)
    return json.loads(path.read_bytes()) if path else {}


def _plain_pooling(name: str) -> str | None:
    """The pooling, "mean" or "cls", if that is all that the model does after its transformer."""
    steps = {module["type"].rpartition(".")[2] for module in _model_json(name, "modules.json")}
    if not steps <= {"Transformer", "Pooling", "Normalize"}:
        return None
    config = _model_json(name, "1_Pooling/config.json")
    modes = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    mode = config.get("pooling_mode") or "+".join(modes) or "mean"
    aliases = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
    return mode if mode in ("mean", "cls") else aliases.get(str(mode))


@cache
def load_encoder(name: str | None = None) -> SentenceEncoder:
    """The encoder of that name or folder: by ONNX Runtime if it can be, else by PyTorch."""
    if name is None or name == DEFAULT_ENCODER:
        weights = _needed_file(DEFAULT_ENCODER, _ONNX_FILES[0])
        words = _needed_file(DEFAULT_ENCODER, "tokenizer.json")
        return _OnnxEncoder(DEFAULT_ENCODER, weights, words, "mean", DEFAULT_TOKEN_LIMIT)
    if not Path(name).is_dir():
        _needed_file(name, "config.json")
    model = next(filter(None, (_model_file(name, file) for file in _ONNX_FILES)), None)
    if not (model and (tokenizer := _model_file(name, "tokenizer.json"))):
        return _TorchEncoder(name)
    if not (pooling := _plain_pooling(name)):
        return _TorchEncoder(name)
    limit = _model_json(name, "sentence_bert_config.json").get("max_seq_length")
    return _OnnxEncoder(name, model, tokenizer, pooling, limit or DEFAULT_TOKEN_LIMIT)
