"""Reading a finished study, and drawing it again."""

from pathlib import Path

import msgspec

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike, write_file
from boxwrench.io.stored import read_stored
from boxwrench.report.comparison import Comparison, write_comparison
from boxwrench.report.study import write_report
from boxwrench.study.records import RecordFolder
from boxwrench.study.results import FORMAT, Results
from boxwrench.study.scoring import score_study

RESULTS_FILE = "results.json"


def load_results(folder: PathLike) -> Results:
    """Open the study in `folder`: its results.json, or else what its records give."""
    path = Path(folder)
    if not path.exists():
        raise BoxwrenchError(f"{path} does not exist. Give the --out folder of a crossover study.")
    file = path if path.is_file() else path / RESULTS_FILE
    if file.is_file():
        return read_stored(file, Results, FORMAT)
    return score_study(*RecordFolder(path).read_all())


def write_results(results: Results, folder: Path) -> None:
    write_file(folder / RESULTS_FILE, msgspec.json.format(msgspec.json.encode(results)) + b"\n")


def redraw(folder: PathLike, out: PathLike | None = None) -> tuple[Results, Path]:
    results, own = load_results(folder), _folder_of(folder)
    if not (own / RESULTS_FILE).exists() and Path(folder).is_dir():
        write_results(results, own)
    write_report(results, Path(out or own))
    return results, Path(out or own) / "report.html"


def compare(*folders: PathLike, out: PathLike | None = None) -> Comparison:
    studies = {_folder_of(folder): load_results(folder) for folder in folders}
    if len({folder.resolve() for folder in studies}) < len(folders):
        raise BoxwrenchError("A study cannot be compared with itself: give different folders.")
    return write_comparison(studies, Path(out or _folder_of(folders[0])))


def draw_report(folder: PathLike, *others: PathLike, out: PathLike | None = None) -> Path:
    """Draw a study's report again, or overlay several, and return the page's path.

    Args:
        folder: The folder of a finished study.
        others: Further studies. Where the test rows are the same, each gets its paired differences
            from the first.
        out: The folder to write to. By default the first study's.
    """
    return compare(folder, *others, out=out).page if others else redraw(folder, out)[1]


def _folder_of(study: PathLike) -> Path:
    return Path(study).parent if Path(study).is_file() else Path(study)
