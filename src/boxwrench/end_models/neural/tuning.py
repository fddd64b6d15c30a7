"""Fine-tuning a sentence encoder, for the linear end model to read its vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from boxwrench.end_models.base import Examples
from boxwrench.end_models.neural.hardware import running
from boxwrench.end_models.neural.loop import Stage
from boxwrench.end_models.neural.network import Network
from boxwrench.end_models.neural.pretrained import load_encoder
from boxwrench.end_models.neural.prototypes import Prototypes
from boxwrench.end_models.neural.runs import Run
from boxwrench.end_models.neural.stopping import Validator
from boxwrench.end_models.neural.tokens import TokenFeaturizer, TokenInputs
from boxwrench.end_models.neural.tuned_encoder import TunedEncoder
from boxwrench.end_models.schedule import Schedule
from boxwrench.task import Rows
from boxwrench.votes import Floats

_SCHEDULE = Schedule(learning_rate=1e-4, checkpoint_seconds=300)
_MOST_PASSES = 10  # over the texts, or a few would be learned by heart
_MOST_TOKENS = 500_000  # so that long texts take no longer than short ones
_MOST_WEIGHTS = 22_000_000  # to train: all of MiniLM's layers, or three of mpnet's
_TEXTS_FOR_PROTOTYPES = 500


def tune(name: str, texts: Sequence[str], targets: Floats, steps: int, seed: int) -> TunedEncoder:
    """The encoder of that name, after at most `steps` steps towards these soft labels."""
    tokens = TokenFeaturizer(name, _SCHEDULE.token_limit)
    with running(_SCHEDULE):
        torch.manual_seed(seed)
        encoder = load_encoder(name, dtype=torch.float32)
        network = Network(encoder, "text", targets.shape[1], _SCHEDULE)
    _freeze_all_but_top(encoder)
    prototypes = network.head.classify.weight
    # Random prototypes would first tear apart what the encoder knows.
    means = _class_means(TunedEncoder(network, tokens, _SCHEDULE), texts, targets, seed)
    prototypes.data = torch.nn.functional.normalize(means + 1e-3 * prototypes.data)

    examples = Examples(tokens.transform(Rows.from_texts(texts)), targets)
    rows = min(_MOST_PASSES * len(texts), _MOST_TOKENS / examples.inputs.lengths.mean())
    steps = min(steps, int(np.ceil(rows / _SCHEDULE.batch_size)))
    stage = Stage("encoder", Prototypes(examples, prototypes, _SCHEDULE.batch_size, seed), steps)
    # No label stops it early: those that are held out are to judge the result.
    validator = Validator([Examples(TokenInputs([]), targets[:0])], lambda *_: 0.0)
    run = Run(network, examples, validator, _SCHEDULE, seed, f"{steps} steps")
    [tuned] = run.classifiers(stage)
    return TunedEncoder(tuned.network, tokens, _SCHEDULE)


def _class_means(
    encoder: TunedEncoder, texts: Sequence[str], targets: Floats, seed: int
) -> torch.Tensor:
    """Their directions from the centre, on a sample. A class that it lacks gets zeros."""
    some = np.random.default_rng(seed).permutation(len(texts))[:_TEXTS_FOR_PROTOTYPES]
    with encoder.in_bulk():
        vectors = encoder.compute([texts[row] for row in some]).vectors
    return torch.from_numpy(targets[some].T @ (vectors - vectors.mean(axis=0))).float()


def _freeze_all_but_top(encoder: Any) -> None:
    """The words' own vectors stay too, so those that training never meets keep their place."""
    stacks = [part for part in encoder.modules() if isinstance(part, torch.nn.ModuleList)]
    layers = max(stacks, key=len)
    a_layer = sum(weight.numel() for weight in layers[0].parameters())
    encoder.requires_grad_(False)
    layers[-max(1, _MOST_WEIGHTS // a_layer) :].requires_grad_(True)
