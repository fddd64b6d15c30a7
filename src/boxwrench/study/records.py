"""What a study keeps on disk so that it can resume, and be scored again.

Each finished job has a JSON file, named by a hash of its inputs, labels and settings, with its
predictions on the test rows and, for a transformer, the `steps` that it kept from each stage.
study.json is written last. If results.json is missing, `report` computes it again from these.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import write_file
from boxwrench.io.stored import Stored, read_stored
from boxwrench.metrics import Predictions
from boxwrench.study.results import FORMAT, Context


class Run(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One model's predictions on the test rows of one fold. A run never sees their labels."""

    curve: str
    label_model: str | None
    labels: int
    seed: int
    fold: int
    predictions: Predictions
    steps: tuple[int, ...] = ()  # of a transformer: the step that was kept from each stage


class Record(msgspec.Struct, kw_only=True):
    """The runs of one job. `key` is a hash of everything that determines them."""

    format: int = FORMAT
    key: str
    runs: list[Run]
    warnings: list[str]
    seconds: float


class Manifest(msgspec.Struct, kw_only=True):
    """With its records, all that is needed to compute a study's results.

    `gold` has the labels of the test rows, fold after fold, and `offsets` the rows' bounds in it.
    """

    format: int = FORMAT
    context: Context
    keys: list[str]
    gold: list[Any]
    offsets: list[int]
    test_hash: str


class RecordFolder:
    def __init__(self, study_folder: Path) -> None:
        self._folder = study_folder / "records"

    def find(self, key: str) -> Record | None:
        """A finished job's record. A damaged one counts as missing, so that the job runs again."""
        try:
            return self._read(key, Record)
        except BoxwrenchError:
            return None

    def add(self, record: Record) -> None:
        self._write(record.key, record)

    def finish(self, manifest: Manifest, from_elsewhere: Sequence[Record] = ()) -> None:
        for record in from_elsewhere:
            self.add(record)
        self._write("study", manifest)

    def read_all(self) -> tuple[Manifest, list[Record]]:
        manifest = self._read("study", Manifest)
        return manifest, [self._read(Path(key).name, Record) for key in manifest.keys]

    def _read(self, name: str, stored_type: type[Stored]) -> Stored:
        if not (path := self._folder / f"{name}.json").is_file():
            raise BoxwrenchError(
                f"{self._folder.parent} does not hold a finished study: {path} is missing. "
                "Running the same crossover command again resumes it."
            )
        return read_stored(path, stored_type, FORMAT)

    def _write(self, name: str, content: Any) -> None:
        write_file(self._folder / f"{name}.json", msgspec.json.encode(content))
