"""`reproduce`: experiments from their files to their pages."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import polars as pl

from boxwrench import progress
from boxwrench.benchmark.experiment_file import (
    Experiment,
    ExperimentSource,
    bundled,
    read_experiment,
    with_entrants,
    with_tasks,
)
from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.files import PathLike, check_own_files, write_file
from boxwrench.io.stored import read_stored
from boxwrench.own_code import by_name
from boxwrench.report.experiment import FILES, INDEX, write_experiment, write_index
from boxwrench.report.experiment_tables import long_table
from boxwrench.study.experiment import ExperimentResults
from boxwrench.study.ranking import rank
from boxwrench.study.results import FORMAT
from boxwrench.workflows.experiments.measure import STUDIES, Bench
from boxwrench.workflows.experiments.options import Options
from boxwrench.workflows.experiments.plan import LEFT_OUT, Planned, plan_experiments

EXPERIMENT_FILE = "experiment.json"


def reproduce(
    *experiments: ExperimentSource,
    out: PathLike | None = None,
    protocol: str = "fast",
    dry_run: bool = False,
    tasks: str | Sequence[str] = (),
    label_model: str | None = None,
    recipe: str | None = None,
    end_model: str | None = None,
    seeds: int | None = None,
    encoder: str | None = None,
    max_steps: int | None = None,
    translator: str | None = None,
    llm: str | None = None,
    device: str | None = None,
    allow_cpu: bool = False,
    download: bool = True,
    jobs: int = 1,
    cluster: str | None = None,
) -> pl.DataFrame:
    """Run experiments, and return our values beside the published ones, one to a row.

    A study that lacks its data, a key or a GPU has one row, with the reason under `not_run`.

    Args:
        experiments: Names such as "figure-4", TOML files, or dicts with the keys of such a file.
            Without any, all that come with boxwrench.
        out: A folder for the pages, tables and figures, and the records that studies resume from.
        protocol: "fast" for the linear end model, or "paper" for the paper's fine-tuning and,
            where they are at hand, its votes.
        dry_run: Run nothing, and return a row for each study, with its cost.
        tasks: Run only the studies of these tasks. A ranking also takes any other catalog task.
        label_model: Your own, as "module:Class", to enter in a ranking such as "leaderboard". Join
            several with commas.
        recipe: A recipe to enter in the same way.
        end_model: A classifier to enter in the same way.
        seeds: Replaces every study's number of seeds.
        encoder: Replaces every study's encoder.
        max_steps: Replaces every study's limit on training steps.
        translator: For the studies that translate. See `Transfer`.
        llm: The chat model, for the studies that ask one.
        device: Where transformers are fine-tuned, such as "cuda:1".
        allow_cpu: Fine-tune transformers even where there is no GPU.
        download: Whether to fetch datasets that are not on this machine.
        jobs: Local processes to run in.
        cluster: The address of a Dask scheduler to run on.
    """
    options = Options(
        protocol=protocol,
        tasks=[tasks] if isinstance(tasks, str) else tasks,
        seeds=seeds,
        encoder=encoder,
        max_steps=max_steps,
        translator=translator,
        llm=llm,
        device=device,
        allow_cpu=allow_cpu,
        download=download,
        jobs=jobs,
        cluster=cluster,
    )
    entrants = {"label_model": label_model, "recipe": recipe, "end_model": end_model}
    suite = Suite(experiments, options, entrants)
    if dry_run:
        return suite.costs()
    with tempfile.TemporaryDirectory(prefix="boxwrench-") as scratch:
        return pl.concat(map(long_table, suite.run(Path(out or scratch))))


class Suite:
    """Making one reads and checks every study. Nothing slow runs yet."""

    def __init__(
        self,
        sources: Sequence[ExperimentSource],
        options: Options,
        entrants: Mapping[str, str | None],
    ) -> None:
        read = [read_experiment(source) for source in sources or bundled()]
        named = {key: _entrants(given) for key, given in entrants.items() if given is not None}
        if named and not any(each.rank for each in read):
            raise BoxwrenchError(
                "A method of your own enters a ranking, and none of these experiments is one. "
                "Run `leaderboard`, or name the method in a grid."
            )
        if all(each.rank for each in read):
            read = [with_tasks(each, options.tasks) for each in read]
        self.experiments = [with_entrants(each, named) if each.rank else each for each in read]
        _check_names(self.experiments)
        self._options = options
        self._plans = plan_experiments(self.experiments, options)

    def costs(self) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "experiment": experiment.name,
                "study": _title(planned),
                "fits": planned.fits,
                "shared_fits": planned.shared,
                "steps": planned.steps,
                "also": planned.extras,
                "not_run": planned.lacks,
                "unchecked": planned.unchecked,
                "rules": planned.spec.rules_by,
            }
            for experiment, plan in zip(self.experiments, self._plans, strict=True)
            for planned in plan
        )

    def run(self, out: Path) -> Iterator[ExperimentResults]:
        """Each experiment's files, and the index, are written as soon as it ends."""
        self._check_folder(out)
        bench = Bench(out, self._options)
        for experiment, plan in zip(self.experiments, self._plans, strict=True):
            outcomes = []
            for planned in plan:
                if not planned.lacks:
                    progress.note(f"{experiment.name}: {_title(planned)}")
                outcomes.append(bench.measure(experiment, planned))
            results = ExperimentResults(
                name=experiment.name,
                title=experiment.title,
                about=experiment.about,
                protocol=self._options.protocol,
                figure=experiment.figure,
                challenger=experiment.challenger,
                ranking=rank(outcomes, out) if experiment.rank else None,
                outcomes=outcomes,
            )
            file = out / results.name / EXPERIMENT_FILE
            if not (file.exists() and all(planned.lacks == LEFT_OUT for planned in plan)):
                write_file(file, msgspec.json.encode(results))
                write_experiment(results, file.parent)
                _update_index(out)
            yield results

    def _check_folder(self, out: Path) -> None:
        check_own_files(out, INDEX)
        for experiment in self.experiments:
            check_own_files(out / experiment.name, EXPERIMENT_FILE, *FILES)


def _entrants(given: object) -> list[str]:
    if not isinstance(given, str):
        raise BoxwrenchError(f'Name a method as "package.module:Class"; got {given!r:.80}.')
    return list(by_name(given, "method"))


def _title(planned: Planned) -> str:
    spec = planned.spec
    return ", ".join(filter(None, [spec.panel, spec.name, spec.metric]))


def _check_names(experiments: Sequence[Experiment]) -> None:
    """Each becomes a folder, perhaps on a file system that ignores case."""
    for name, count in Counter(each.name.casefold() for each in experiments).items():
        if count > 1:
            raise BoxwrenchError(f"Two experiments are called {name!r}, so one would be lost.")
        if name in ("", "..", STUDIES, "records", INDEX) or name != Path(name).name:
            raise BoxwrenchError(f"An experiment cannot be called {name!r}. Rename it.")


def _update_index(out: Path) -> None:
    found = {}
    for path in sorted(out.glob(f"*/{EXPERIMENT_FILE}")):
        try:
            found[path.parent.name] = read_stored(path, ExperimentResults, FORMAT)
        except BoxwrenchError as error:
            warn(f"The index leaves out an experiment: {error}")
    titles = {name: read_experiment(name).title for name in bundled()}
    # Someone who runs only their own grids does not need the paper's listed.
    write_index(found, titles if found.keys() & titles.keys() else {}, out)
