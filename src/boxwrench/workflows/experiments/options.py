"""The options of `reproduce`, and what they change in each study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from boxwrench.benchmark.experiment_file import StudySpec
from boxwrench.io.parallel import check_placement
from boxwrench.workflows.experiments.checks import check_choices

PROTOCOLS = ("fast", "paper")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `reproduce` that bear on every study."""

    protocol: str = "fast"
    tasks: Sequence[str] = ()
    seeds: int | None = None
    encoder: str | None = None
    max_steps: int | None = None
    translator: str | None = None
    llm: str | None = None
    device: str | None = None
    allow_cpu: bool = False
    download: bool = True
    jobs: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        check_placement(self.jobs, self.cluster)
        check_choices("protocol", [self.protocol], PROTOCOLS)


def under(options: Options, spec: StudySpec) -> StudySpec:
    """The study as the protocol and the command's own options change it."""
    # The default method, spelt out, would keep the study from sharing another's records.
    own = {k: v for k, v in spec.end_model_options.items() if (k, v) != ("method", "plain")}
    changes: dict[str, Any] = {"end_model": spec.end_model or "linear", "end_model_options": own}
    if options.protocol == "paper" and spec.end_model in (None, "transformer"):
        changes = {
            "end_model": spec.end_model or "transformer",
            "encoder": spec.paper_encoder or (None if spec.encoder == "none" else spec.encoder),
            "end_model_options": own | {"protocol": "paper"},
        }
    if options.device and changes["end_model"] == "transformer":
        changes["end_model_options"] |= {"device": options.device}
    given = {"seeds": options.seeds, "encoder": options.encoder, "max_steps": options.max_steps}
    if given["encoder"] == "none" and changes["end_model"] == "transformer":
        del given["encoder"]
    changes |= {name: value for name, value in given.items() if value is not None}
    return msgspec.structs.replace(spec, **changes)
