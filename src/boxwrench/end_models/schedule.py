"""The settings of fine-tuning, which `--set NAME=VALUE` changes, and the two protocols.

The defaults of `Schedule` are the `short` protocol, and `PROTOCOLS` has what `paper` changes. The
paper records neither its limit on weak steps, where 10,000 is what its code advises, nor its ARS2
settings. Under both protocols a batch holds rows of like length, where the paper's batches are
random, and an epoch is split evenly: 62 rows make two batches of 31.
"""

import zlib
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from boxwrench.end_models.base import EndModelSettings
from boxwrench.errors import BoxwrenchError, did_you_mean, listed

Count = Annotated[int, Meta(ge=1)]
Weight = Annotated[float, Meta(ge=0, le=1e6)]
Rate = Annotated[float, Meta(gt=0, le=1)]
Share = Annotated[float, Meta(ge=0, lt=1)]

METHODS = ("plain", "cosine", "ars2")
_SAME_FOR_ALL_SEEDS = ("protocol", "method", "pooling", "token_limit", "device")


class Schedule(msgspec.Struct, frozen=True, kw_only=True):
    """How a transformer is fine-tuned.

    Attributes:
        pooling: The text's vector: the mean over tokens, or the encoder's pooled output (the first
            token where it has none).
        token_limit: Never above the encoder's own. A longer text keeps its beginning, and a
            relation its entities and the tokens nearest to them.
        dropout: In the head.
        learning_rate: Of AdamW; it falls linearly to zero. None is 5e-5 × 768 / the encoder's
            width.
        head_learning_rate: None is the encoder's rate.
        warmup_share: The share of the steps over which the rates rise.
        weak_steps: The most steps on weak labels, or for the oracle. It keeps the step that scores
            best on the budget's labels, or for the oracle on the validation split.
        clean_steps: The steps on clean labels. CFT starts them with a new optimiser.
        score_every: Steps between scores for early stopping.
        patience: Scores without a gain before it stops.
        refine_steps: The most steps in the second stage of COSINE or ARS2.
        refine_rate_share: The second stage's rates, as a share of the first's.
        teacher_every: COSINE's T: steps between refreshes of the teacher.
        confidence_threshold: COSINE's ξ. The paper draws from 0.2, 0.4, 0.6 and 0.8.
        smoothing_weight: COSINE's λ. The paper draws from 0.01, 0.05 and 0.1.
        contrast_weight: COSINE's η.
        contrast_margin: COSINE's γ.
        rank_every: Steps between ARS2's rankings.
        margin_threshold: ARS2's ρ: the least margin for selection by class.
        max_ratio: ARS2's r, which scales the quotas, grows from 1 to this.
        device: `auto` takes CUDA, MPS or the CPU, whichever it finds first.
        deterministic: On CUDA, use only algorithms that repeat exactly. They can be slower, and a
            run stops if an operation has none. It sets CUBLAS_WORKSPACE_CONFIG=:4096:8 unless you
            have; a program that uses the GPU earlier must set that itself. On MPS, runs may differ.
        precision: `auto` is bfloat16 where the GPU or CPU has it natively, and else float32.
        checkpoint_seconds: Time between checkpoints, which go to `checkpoints/` in the cache. A
            finished run removes its own, and those of abandoned runs are safe to delete.
    """

    protocol: str = "short"
    method: str = "plain"
    pooling: Literal["mean", "pooler"] = "mean"
    token_limit: Annotated[int, Meta(ge=16)] = 256
    dropout: Share = 0.1
    batch_size: Count = 32
    learning_rate: Rate | None = None
    head_learning_rate: Rate | None = 2e-3
    weight_decay: Weight = 1e-4
    max_gradient_norm: Annotated[float, Meta(gt=0, le=1e6)] = 1.0
    warmup_share: Share = 0.06
    weak_steps: Count = 1_000
    clean_steps: Count = 300
    score_every: Count = 50
    patience: Count = 6

    refine_steps: Count = 300
    refine_rate_share: Rate = 0.25
    teacher_every: Count = 100
    confidence_threshold: Share = 0.7
    smoothing_weight: Weight = 0.1
    contrast_weight: Weight = 1.0
    contrast_margin: Weight = 1.0
    rank_every: Annotated[int, Meta(ge=10)] = 100
    margin_threshold: Annotated[float, Meta(ge=-1, le=1)] = 0.0
    max_ratio: Annotated[float, Meta(ge=1, le=1e6)] = 10.0

    device: Annotated[str, Meta(pattern=r"^(auto|cpu|mps|cuda|cuda:\d+)$")] = "auto"
    deterministic: bool = True
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_seconds: Weight = 60.0


PROTOCOLS: dict[str, dict[str, Any]] = {
    "short": {},
    "paper": {
        "pooling": "pooler",
        "token_limit": 512,
        "learning_rate": 2e-5,
        "head_learning_rate": None,
        "warmup_share": 0.0,
        "weak_steps": 10_000,
        "clean_steps": 6_000,
        "score_every": 10,
        "patience": 100,
        "refine_steps": 10_000,
        "refine_rate_share": 1.0,
        "teacher_every": 400,
        "max_ratio": 1.0,
        "checkpoint_seconds": 300.0,
    },
}
DEFAULT_ENCODERS = {
    "short": "sentence-transformers/all-MiniLM-L6-v2",
    "paper": "FacebookAI/roberta-base",
}


def read_schedule(settings: EndModelSettings, seed: int = 0) -> Schedule:
    """The protocol's values, under the options and this seed's draw, held to `max_steps`."""
    options = {name: value for name, value in settings.options.items() if name != "search"}
    schedule = _with_protocol(options | drawn_settings(settings, seed))
    if settings.max_steps is None:
        return schedule
    if settings.max_steps < 1:
        raise BoxwrenchError(f"The step limit must be at least 1, not {settings.max_steps}.")
    stages = ("weak_steps", "clean_steps", "refine_steps")
    limited = {stage: min(getattr(schedule, stage), settings.max_steps) for stage in stages}
    return msgspec.structs.replace(schedule, **limited)


def drawn_settings(settings: EndModelSettings, seed: int) -> dict[str, Any]:
    """One value for each name in the `search` grid. No label has a say in it."""
    if (grid := settings.options.get("search")) is None:
        return {}
    if not isinstance(grid, dict) or not grid:
        raise BoxwrenchError("A grid lists values by name, as in learning_rate = [2e-5, 5e-5].")
    drawn = {}
    for name, given in grid.items():
        values = given if isinstance(given, list | tuple) else [given]
        if not values:
            raise BoxwrenchError(f"The grid has no value for {name!r}.")
        if name in _SAME_FOR_ALL_SEEDS or name in settings.options:
            why = "is also set" if name in settings.options else "is the same for all seeds"
            raise BoxwrenchError(f"{name!r} {why}, so it cannot be in the grid.")
        for value in values:
            _with_protocol({name: value})
        # A generator for each name, so that the grid's order and other names change nothing.
        random = np.random.default_rng([seed, zlib.crc32(name.encode())])
        drawn[name] = values[random.integers(len(values))]
    return drawn


def _with_protocol(options: dict[str, Any]) -> Schedule:
    for name in options:
        _check_choice("setting", name, Schedule.__struct_fields__)
    protocol = options.get("protocol", "short")
    _check_choice("protocol", protocol, tuple(PROTOCOLS))
    _check_choice("method", options.get("method", "plain"), METHODS)
    try:
        return msgspec.convert(PROTOCOLS[protocol] | options, Schedule)
    except msgspec.ValidationError as error:
        expected, _, place = str(error).partition(" - at `$.")
        name = place.rstrip("`")
        raise BoxwrenchError(f"{name} cannot be {options[name]!r:.80}. {expected}.") from error


def _check_choice(what: str, name: object, known: tuple[str, ...]) -> None:
    if name not in known:
        hint = did_you_mean(str(name), known) or f" It has {listed(known, len(known))}."
        raise BoxwrenchError(f"The transformer end model has no {what} {name!r}.{hint}")
