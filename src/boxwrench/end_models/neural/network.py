"""An encoder with a classification head."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from boxwrench.end_models.neural.batches import Batch, collate, prediction_batches
from boxwrench.end_models.neural.hardware import Hardware
from boxwrench.end_models.neural.tokens import TokenInputs, Window
from boxwrench.end_models.schedule import Schedule
from boxwrench.task import Form
from boxwrench.votes import Floats

Weights = dict[str, torch.Tensor]

_TOKENS_A_PREDICTION = 2_048


class Output(NamedTuple):
    """One row for each target."""

    logits: torch.Tensor
    features: torch.Tensor


class Head(nn.Module):
    """A linear layer on the text's vector, on a token's, or on a text's and its two entities'."""

    def __init__(self, form: Form, width: int, n_classes: int, dropout: float) -> None:
        super().__init__()
        self.form = form
        # Relations follow Wu and He (2019), with a layer of its own for each of the three parts.
        self.parts = nn.ModuleList(
            nn.Sequential(nn.Dropout(dropout), nn.Linear(width, width), nn.Tanh())
            for _ in range(3 if form == "relation" else 0)
        )
        self.dropout = nn.Dropout(dropout)
        self.classify = nn.Linear(width * max(1, len(self.parts)), n_classes)

    def forward(self, hidden: torch.Tensor, pooled: torch.Tensor, batch: Batch) -> Output:
        if self.form == "text":
            features = pooled
        elif self.form == "tokens":
            features = span_means(hidden, batch)[:, 0]
        else:
            vectors = [pooled, *span_means(hidden, batch).unbind(1)]
            features = torch.cat([f(x) for f, x in zip(self.parts, vectors, strict=True)], dim=1)
        return Output(self.classify(self.dropout(features)), features)


def span_means(hidden: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Targets × spans × width: the mean hidden state over each span."""
    sums = nn.functional.pad(hidden.cumsum(dim=1), (0, 0, 1, 0))
    starts, ends = batch.spans.unbind(-1)
    owners = batch.owners[:, None]
    return (sums[owners, ends] - sums[owners, starts]) / (ends - starts)[..., None]


class Network(nn.Module):
    def __init__(self, encoder: Any, form: Form, n_classes: int, schedule: Schedule) -> None:
        super().__init__()
        self.encoder = encoder
        self.width = encoder.config.hidden_size
        self.n_classes = n_classes
        self.pooling = schedule.pooling
        self.head = Head(form, self.width, n_classes, schedule.dropout)

    def forward(self, windows: Sequence[Window], hardware: Hardware, width: int = 0) -> Output:
        config = self.encoder.config
        width = min(width, getattr(config, "max_position_embeddings", width))
        batch = collate(windows, config.pad_token_id or 0, hardware.device, width)
        with hardware.autocast():
            encoded = self.encoder(input_ids=batch.ids, attention_mask=batch.mask)
        hidden = encoded.last_hidden_state.float()
        if self.pooling == "mean":
            pooled = (hidden * batch.mask[..., None]).sum(1) / batch.mask.sum(1, keepdim=True)
        elif getattr(encoded, "pooler_output", None) is None:
            pooled = hidden[:, 0]
        else:
            pooled = encoded.pooler_output.float()
        return self.head(hidden, pooled, batch)

    def predict(self, inputs: TokenInputs, hardware: Hardware) -> Floats:
        """Targets × classes."""
        self.eval()
        probabilities = np.empty((inputs.offsets[-1], self.n_classes))
        # The outer autocast keeps the converted weights from one batch to the next.
        with torch.no_grad(), torch.autocast(hardware.device, enabled=False):
            for windows, width in prediction_batches(inputs.lengths, _TOKENS_A_PREDICTION):
                logits = self([inputs.windows[i] for i in windows], hardware, width).logits
                probabilities[inputs.targets_of(windows)] = logits.cpu().double().softmax(1)
        return probabilities

    def weights(self) -> Weights:
        """A copy in main memory."""
        return {name: value.to("cpu", copy=True) for name, value in self.state_dict().items()}
