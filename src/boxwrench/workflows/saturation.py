"""The saturation study, from a task to its results."""

import tempfile
from pathlib import Path
from typing import Unpack

import msgspec

from boxwrench.end_models.base import make_settings
from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.files import PathLike, check_own_files, write_file
from boxwrench.io.parallel import check_placement
from boxwrench.loading.source import TaskSource
from boxwrench.study.runner import Study
from boxwrench.study.saturation import TESTS, Saturation, find_saturation
from boxwrench.study.settings import DEFAULT_MARGIN, StudySettings
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.options import FitOptions, read_options
from boxwrench.workflows.tasks import load

SATURATION_FILE = "saturation.json"


@checking_keywords
def saturation(
    task: TaskSource,
    *,
    out: PathLike | None = None,
    test: str = "margin",
    margin: float = DEFAULT_MARGIN,
    seeds: int = 5,
    jobs: int = 1,
    cluster: str | None = None,
    **options: Unpack[FitOptions],
) -> Saturation:
    """Find how many gold training labels do as well as all of them.

    It bisects five times, so the answer is the smallest share that matched, in steps of 1/32, or
    None if none did. The one-sided Welch test counts only the spread over seeds, so on a small test
    split the answer is rough.

    Args:
        task: A project's folder, a table, a frame, a catalog name, or a WRENCH folder or zip.
        out: A folder for saturation.json, and the records from which the study resumes. The file
            has `labels`, `oracle` and `trials`, each with its `labels`, `scores`, `p_value` and
            `matches`.
        test: "margin" asks for 95% confidence that a share scores within `margin` of the oracle, so
            noisy runs fail. "welch", as in the paper, asks only that it is not significantly worse,
            so noisy runs pass.
        margin: The gap that counts as close.
        seeds: How many times the gold labels are drawn.
        jobs: The number of local processes to run in.
        cluster: The address of a Dask scheduler to run on.
    """
    check_placement(jobs, cluster)
    if test not in TESTS:
        raise BoxwrenchError(f"There is no test {test!r}. Choose from {listed(TESTS)}.")
    if seeds < 2:
        raise BoxwrenchError("Saturation compares the spread over seeds, so it needs two or more.")
    source, model = read_options(task, None, options)
    if out is not None:
        check_own_files(out, SATURATION_FILE)
    loaded = load(source, for_study=True)
    model = model.for_task(loaded)
    settings = make_settings(
        StudySettings, end_model=model, label_models=(), seeds=seeds, margin=margin, recipe="paper"
    )
    with tempfile.TemporaryDirectory(prefix="boxwrench-") as scratch:
        study = Study(loaded, settings, {}, end_model=options.get("end_model"))
        found = find_saturation(study, test, Path(out or scratch), jobs, cluster)
    if out is not None:
        write_file(Path(out, SATURATION_FILE), msgspec.json.format(msgspec.json.encode(found)))
    return found
