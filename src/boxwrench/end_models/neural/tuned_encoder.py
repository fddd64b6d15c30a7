"""A sentence encoder that was fine-tuned here. It is saved as ONNX, to predict without PyTorch."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from boxwrench import progress
from boxwrench.end_models.encoders import Encoded, EncoderSettings, SentenceEncoder, open_copy
from boxwrench.end_models.neural.batches import prediction_batches
from boxwrench.end_models.neural.hardware import Hardware, running
from boxwrench.end_models.neural.network import Network
from boxwrench.end_models.neural.tokens import TokenFeaturizer
from boxwrench.end_models.schedule import Schedule
from boxwrench.errors import BoxwrenchError
from boxwrench.io.cache import digest
from boxwrench.task import Rows

_ONNX_FILE = "model.onnx"
_TOKENS_AT_ONCE = 2_048


class TunedEncoder(SentenceEncoder):
    """It serves one model, so its vectors are not cached."""

    def __init__(self, network: Network, tokens: TokenFeaturizer, schedule: Schedule) -> None:
        self._network, self._tokens, self._schedule = network, tokens, schedule
        self.name, self.token_limit = f"{tokens.encoder}, fine-tuned", tokens.token_limit
        self.settings = EncoderSettings(self.name, None, _ONNX_FILE, "mean", "", self.token_limit)
        self.vocabulary_size, self._in_bulk = len(tokens.tokenizer), False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._network, self._tokens, self._schedule)

    @cached_property
    def identity(self) -> str:  # type: ignore[override]
        return digest(*(weight.numpy() for weight in self._network.encoder.state_dict().values()))

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        """For rows to train on, bfloat16 will do. Others get the precision of the saved copy."""
        self._in_bulk = True
        try:
            yield
        finally:
            self._in_bulk = False

    def token_starts(self, text: str) -> list[int]:
        options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
        return [start for start, _ in self._tokens.tokenizer(text, **options)["offset_mapping"]]

    def _through_cache(self, texts: Sequence[str]) -> Encoded:
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        vectors, cut = self.compute(list(places))
        rows = [places[text] for text in texts]
        return Encoded(vectors[rows], cut[rows])

    def compute(self, texts: Sequence[str]) -> Encoded:
        inputs = self._tokens.transform(Rows.from_texts([self._shortened(text) for text in texts]))
        vectors = np.empty((len(texts), self._network.width), dtype=np.float32)
        with (
            running(self._schedule) as found,
            progress.step("Encoding texts", len(texts)) as advance,
            torch.no_grad(),
        ):
            hardware = Hardware(found.device, found.bfloat16 and self._in_bulk)
            network = self._network.to(found.device).eval()
            for rows, width in prediction_batches(inputs.lengths, _TOKENS_AT_ONCE):
                output = network([inputs.windows[row] for row in rows], hardware, width)
                vectors[rows] = torch.nn.functional.normalize(output.features).cpu()
                advance(len(rows))
            network.cpu()
        return Encoded(vectors, np.array([window.cut for window in inputs.windows]))

    def save(self, folder: Path) -> str:
        """Write the copy that a saved model holds, and return its identity."""
        folder.mkdir()
        self._tokens.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
        with progress.step("Exporting the encoder"):
            _export(self._network.encoder, folder / _ONNX_FILE)
        copy = open_copy(self.name, self.settings, folder)
        probes = ["Yes", "The copy must agree on a text of any length, as this one does."]
        if not np.allclose(copy.compute(probes).vectors, self.compute(probes).vectors, atol=1e-3):
            raise BoxwrenchError(f"{self.name} cannot be saved as ONNX. Try another --encoder.")
        return copy.identity


class _OneText(torch.nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        return self.encoder(input_ids=input_ids).last_hidden_state


def _export(encoder: Any, path: Path) -> None:
    """Not quantized: that turned mpnet's vectors by 25 degrees."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)  # it lists the optional packages that it does not find
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # PyTorch's own
            program = torch.onnx.export(
                _OneText(encoder).eval(),
                (torch.full((1, 8), 5),),
                input_names=["input_ids"],
                dynamic_shapes=({1: torch.export.Dim.AUTO},),
                dynamo=True,
                verbose=False,
            )
    finally:
        logger.setLevel(level)
    assert program is not None
    # Each node records the stack that traced it, with the paths of this machine.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.save(path, external_data=False)
