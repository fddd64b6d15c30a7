"""The options of `--end-model transformer`, which several commands share."""

import ast
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from boxwrench.errors import BoxwrenchError

Protocol = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The transformer's schedule: short or paper. They fine-tune MiniLM for minutes, "
        "or RoBERTa as the paper does. [default: short]",
    ),
]
Method = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="How it learns from weak labels: plain, cosine or ars2. [default: plain]",
    ),
]
Device = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Where to fine-tune: cuda, cuda:N, mps or cpu. All --jobs share it, and a study "
        "resumes only with the same one. [default: the first found]",
    ),
]
Search = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A grid from which each seed draws its settings. It is TOML or JSON, with lines "
        "such as batch_size = [16, 32].",
    ),
]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="An end model's setting, such as batch_size=16. Repeat it for several. A "
        "transformer's main ones are learning_rate, batch_size, token_limit, "
        "weak_steps, clean_steps, patience, precision and deterministic; `python -m "
        "pydoc boxwrench.end_models.schedule` explains them all.",
    ),
]


def group(
    protocol: Protocol = None,
    method: Method = None,
    device: Device = None,
    search: Search = None,
    settings: Settings = None,
) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for setting in settings or []:
        name, _, value = (part.strip() for part in setting.partition("="))
        if not value:
            raise BoxwrenchError(f"--set takes NAME=VALUE, as in batch_size=16, not {setting!r}.")
        options[name.replace("-", "_")] = _value_of(value)
    if search is not None:
        from boxwrench.workflows.search import read_grid

        options["search"] = read_grid(search)
    named = {"protocol": protocol, "method": method, "device": device}
    options |= {name: value for name, value in named.items() if value is not None}
    return {"end_model_options": options}


def _value_of(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
