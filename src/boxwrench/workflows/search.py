"""Reading a grid of transformer settings."""

from pathlib import Path
from typing import Any

import msgspec

from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.schedule import read_schedule
from boxwrench.errors import BoxwrenchError, blaming
from boxwrench.rules.sources import read_text
from boxwrench.rules.toml_file import parse_toml


def read_grid(path: Path) -> dict[str, Any]:
    """Each setting's name, with its list of values."""
    text = read_text(path)
    with blaming(str(path)):
        try:
            grid = msgspec.json.decode(text) if path.suffix.lower() == ".json" else parse_toml(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise BoxwrenchError(f"{error}.") from error
        read_schedule(EndModelSettings(options={"search": grid}))
    return grid
