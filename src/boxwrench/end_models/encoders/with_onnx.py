"""Encoders that ONNX Runtime runs, without PyTorch."""

import hashlib
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import numpy as np
from msgspec.structs import replace

from boxwrench.end_models.encoders.base import Encoded, SentenceEncoder
from boxwrench.end_models.encoders.settings import USUAL_TOKEN_LIMIT, EncoderSettings
from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.cache import digest
from boxwrench.io.hub import ModelFiles
from boxwrench.io.threads import usable_cores
from boxwrench.votes import Floats, Ints

_INPUTS = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}
_POOLED = "sentence_embedding"  # the output of a graph that does its own pooling
# In the graph's protocol buffer, a weight that lies in another file has the key "location",
# then a tag, a length and that file's name.
_EXTERNAL_FILE = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


class OnnxEncoder(SentenceEncoder):
    libraries = ("numpy", "onnxruntime", "tokenizers")

    def __init__(self, name: str, settings: EncoderSettings) -> None:
        # ONNX Runtime starts its telemetry as it is imported, so no call to it is early enough.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        files = ModelFiles(settings.source, settings.revision)
        graph, *external = weight_files(files, str(settings.onnx_file))
        words = files.get("tokenizer.json")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(str(words))
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # both libraries raise nothing narrower
            raise BoxwrenchError(f"Cannot load the encoder {name!r}: {error}") from error
        self.name, self.token_limit = name, settings.token_limit or USUAL_TOKEN_LIMIT
        self.vocabulary_size = self._tokenizer.get_vocab_size()
        # The tokenizer file brings its own padding and limit.
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._room = self.token_limit - self._tokenizer.num_special_tokens_to_add(is_pair=False)
        self._input_types = self._read_inputs()
        pooling = settings.pooling or self._choose_pooling()
        self.settings = replace(settings, pooling=pooling)
        self._output = _POOLED if pooling == _POOLED else self._session.get_outputs()[0].name
        self.format_1_identity = digest(_hash(graph), pooling, self.token_limit)
        others = [_hash(path) for path in (words, *external)]
        self.identity = digest(self.format_1_identity, others, settings.prompt, settings.lower_case)

    def _read_inputs(self) -> dict[str, type]:
        inputs = self._session.get_inputs()
        if unknown := [node.name for node in inputs if node.name not in _INPUTS]:
            raise BoxwrenchError(
                f"{self.name!r} is not a sentence encoder that boxwrench can run: its ONNX "
                f"file asks for {listed(unknown, 2)}."
            )
        return {node.name: np.int32 if "int32" in node.type else np.int64 for node in inputs}

    def _choose_pooling(self) -> str:
        outputs = [node.name for node in self._session.get_outputs()]
        if _POOLED in outputs:
            return _POOLED
        if outputs[0].endswith("logits"):
            raise BoxwrenchError(
                f"{self.name!r} is not a sentence encoder: its ONNX file gives {outputs[0]}."
            )
        return "mean"

    def compute(self, texts: Sequence[str]) -> Encoded:
        # One text a call: a quantized model scales its activations by the whole batch.
        if len(texts) == 1:
            results = [self._compute_one(texts[0])]
        else:
            with ThreadPoolExecutor(usable_cores()) as threads:
                results = list(threads.map(self._compute_one, texts))
        vectors, cut = zip(*results, strict=True)
        return Encoded(np.array(vectors), np.array(cut))

    def token_starts(self, text: str) -> list[int]:
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        return [start for start, _ in tokens.offsets]

    def _compute_one(self, text: str) -> tuple[Floats, bool]:
        text = (self.settings.prompt or "") + self._shortened(text)
        tokens = self._tokenizer.encode(
            text.lower() if self.settings.lower_case else text, add_special_tokens=False
        )
        is_cut = len(tokens) > self._room
        tokens.truncate(self._room)
        ids = np.array([self._tokenizer.post_process(tokens).ids])
        known: dict[str, Ints] = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size)[None],
        }
        inputs: dict[str, Ints] = {
            name: known[name].astype(kind) for name, kind in self._input_types.items()
        }
        vector = self._session.run([self._output], inputs)[0][0].astype(np.float32)
        if vector.ndim == 2:  # tokens × dimensions
            vector = vector[0] if self.settings.pooling == "cls" else vector.mean(axis=0)
        return vector / np.linalg.norm(vector), is_cut


def weight_files(files: ModelFiles, file: str) -> list[Path]:
    """The graph, and then each file of weights that it names."""
    graph = files.get(file)
    content = graph.read_bytes()
    names = {content[m.end() : m.end() + ord(m[1])] for m in _EXTERNAL_FILE.finditer(content)}
    folder = PurePosixPath(file).parent
    return [graph, *(files.get(str(folder / name.decode())) for name in sorted(names))]


def _hash(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
