"""The settings of fine-tuning, and the two protocols that give them values."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from boxwrench.end_models.base import EndModelSettings
from boxwrench.errors import BoxwrenchError, did_you_mean, listed

Count = Annotated[int, Meta(ge=1)]
Weight = Annotated[float, Meta(ge=0, le=1e6)]
Rate = Annotated[float, Meta(gt=0, le=1)]
Share = Annotated[float, Meta(ge=0, lt=1)]

METHODS = ("plain", "cosine", "ars2")


class Schedule(msgspec.Struct, frozen=True, kw_only=True):
    """The defaults are the `short` protocol. docs/transformers.md explains each setting."""

    protocol: str = "short"
    method: str = "plain"
    pooling: Literal["mean", "pooler"] = "mean"
    token_limit: Annotated[int, Meta(ge=16)] = 256
    dropout: Share = 0.1
    batch_size: Count = 32
    learning_rate: Rate | None = None  # None: by the encoder's width
    head_learning_rate: Rate | None = 2e-3  # None: the encoder's rate
    weight_decay: Weight = 1e-4
    max_gradient_norm: Annotated[float, Meta(gt=0)] = 1.0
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

    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_seconds: Weight = 300.0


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
    },
}
DEFAULT_ENCODERS = {
    "short": "sentence-transformers/all-MiniLM-L6-v2",
    "paper": "FacebookAI/roberta-base",
}


def read_schedule(settings: EndModelSettings) -> Schedule:
    """The protocol's values, overridden by the options, with every stage held to `max_steps`."""
    options = settings.options
    for name in options:
        _check_choice("setting", name, Schedule.__struct_fields__)
    protocol = options.get("protocol", "short")
    _check_choice("protocol", protocol, tuple(PROTOCOLS))
    _check_choice("method", options.get("method", "plain"), METHODS)
    try:
        schedule = msgspec.convert(PROTOCOLS[protocol] | options, Schedule)
    except msgspec.ValidationError as error:
        raise BoxwrenchError(f"A transformer setting is wrong: {error}.") from error
    if settings.max_steps is None:
        return schedule
    if settings.max_steps < 1:
        raise BoxwrenchError(f"The step limit must be at least 1, not {settings.max_steps}.")
    stages = ("weak_steps", "clean_steps", "refine_steps")
    limited = {stage: min(getattr(schedule, stage), settings.max_steps) for stage in stages}
    return msgspec.structs.replace(schedule, **limited)


def _check_choice(what: str, name: object, known: tuple[str, ...]) -> None:
    if name not in known:
        hint = did_you_mean(str(name), known) or f" It has {listed(known, len(known))}."
        raise BoxwrenchError(f"The transformer end model has no {what} {name!r}.{hint}")
