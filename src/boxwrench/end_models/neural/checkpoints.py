"""Unfinished runs, kept in the cache under a hash of all that determines them."""

import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from boxwrench.end_models.neural.network import Weights
from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.cache import cache_folder
from boxwrench.io.files import atomic_file


class Checkpoints:
    """One file for each stage of a run: named groups of tensors, and some facts as JSON."""

    def __init__(self, key: str) -> None:
        self._folder = cache_folder("checkpoints") / key

    def _path(self, stage: str) -> Path:
        return self._folder / f"{stage}.safetensors"

    def write(self, stage: str, groups: dict[str, Weights], facts: dict[str, Any]) -> None:
        tensors = {
            f"{group}/{name}": tensor.contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        try:
            with atomic_file(self._path(stage)) as temporary:
                save_file(tensors, temporary, {"facts": msgspec.json.encode(facts).decode()})
        except (OSError, SafetensorError, BoxwrenchError) as error:
            warn(f"Training goes on, but cannot save a checkpoint in {self._folder}: {error}")

    def read(self, stage: str) -> tuple[dict[str, Weights], dict[str, Any]] | None:
        groups: dict[str, Weights] = defaultdict(dict)
        try:
            with safe_open(self._path(stage), "pt") as file:
                for key in file.keys():  # noqa: SIM118 (it is not a dict)
                    group, _, name = key.partition("/")
                    groups[group][name] = file.get_tensor(key).clone()
                return groups, msgspec.json.decode(file.metadata()["facts"])
        except (FileNotFoundError, SafetensorError):
            return None

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
