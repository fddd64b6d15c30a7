"""Projects in which gold labels play the person: what choosing saves, and whether `status` holds.

    python benchmarks/projects.py DATA curves
    python benchmarks/projects.py DATA status

Every project is made by `init` with its defaults, from a training split without its labels and from
the classes' names, and is scored on the test split. NLU++ trains on folds 0 to 15. `curves` gives
sheets of 50, 50 and then 100 rows, flips 5% of the chosen labels and asks for the suspects.
`status` takes up to 2,000 rows of each split. Rows go to benchmarks/results/.
"""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import asdict

import boxwrench
from boxwrench.fitting import Fitted, Labels
from boxwrench.metrics import Outcomes
from boxwrench.project.status import outlook
from boxwrench.task import Role

RESULTS = Path(__file__).with_name("results")
SIZES = (50, 100, 200, 300, 600, 1200)
LARGEST_PROJECT = 600
FLIPPED = 0.05
SETS = ("banking77", "massive60", "cfpb", "nlupp")
SMALL_POOL = 2_000


def read_set(data: Path, name: str) -> pl.DataFrame:
    """`text`, `label` and `split`."""
    if name == "banking77":
        parts = [
            pl.read_csv(data / "banking77" / f"{split}.csv").with_columns(split=pl.lit(split))
            for split in ("train", "test")
        ]
        return pl.concat(parts).rename({"category": "label"})
    if name == "massive60":
        rows = pl.read_ndjson(data / "massive" / "en-US.jsonl").filter(pl.col("partition") != "dev")
        return rows.select(text="utt", label="intent", split="partition")
    if name == "nlupp":
        rows = pl.read_csv(data / "multilabel" / "nlupp-banking.csv")
        split = pl.when(pl.col("fold") < 16).then(pl.lit("train")).otherwise(pl.lit("test"))
        return rows.select("text", "label", split=split)
    return pl.read_csv(data / "long" / f"{name}.csv")


class Player:
    """One project, which starts again for each run, so that its texts are encoded once."""

    def __init__(self, rows: pl.DataFrame, folder: Path, multi_label: bool = False) -> None:
        self.gold = dict(rows.select("text", "label").iter_rows())
        hidden = rows.with_columns(label=pl.when(pl.col("split") == "test").then("label"))
        names = {name for cell in rows["label"] for name in cell.split("|")} - {"(none)"}
        boxwrench.init(hidden, out=folder, classes=names, multi_label=multi_label)
        self.project = boxwrench.Project(folder)
        self._empty = self.project.live.store.path.read_bytes()

    def restart(self, seed: int) -> None:
        self.project.live.store.path.write_bytes(self._empty)
        path = self.project.folder / "boxwrench.toml"
        path.write_text(f"{path.read_text().split('seed =')[0]}seed = {seed}\n")

    def label_up_to(self, size: int, random_share: float, sheet: int) -> None:
        while (lacking := size - len(self.project.labelled())) > 0:
            rows = self.project.next(min(lacking, sheet), random_share)
            texts = {row: each.text for row, each in self.project.live.store.read().drawn.items()}
            answers = pl.Series([self.gold[texts[row]] for row in rows["id"]])
            self.project.add(rows.with_columns(label=answers))

    def tested(self) -> Outcomes:
        task, fitted = self.project.task(), self.project.fitted()
        assert isinstance(fitted, Fitted)
        test = Labels.of(task, task.rows_with(Role.TEST))
        return fitted.outcomes(test, fitted.predict_proba(test.rows))

    def flips_found(self, seed: int) -> float:
        """The share of flipped labels that are among as many suspects."""
        random, classes = np.random.default_rng(seed), list(self.project.classes())
        chosen = [each for each in self.project.labelled().values() if each.drawn == "chosen"]
        flipped = {}
        for place in random.choice(len(chosen), round(FLIPPED * len(chosen)), replace=False):
            names = set(chosen[place].names)
            other = str(random.choice(sorted(set(classes) - names)))
            if names:
                names.remove(random.choice(sorted(names)))
            flipped[chosen[place].id] = "|".join({*names, other})
        self.project.add(pl.DataFrame({"id": list(flipped), "label": list(flipped.values())}))
        return len(flipped.keys() & set(self.project.suspects(len(flipped))["id"])) / len(flipped)


def curves(player: Player, seed: int) -> Iterator[dict]:
    for method in ("random", "project"):
        player.restart(seed)
        for size in SIZES if method == "random" else SIZES[: SIZES.index(LARGEST_PROJECT) + 1]:
            player.label_up_to(size, *((1, size) if method == "random" else (0.2, 100)))
            outcomes = player.tested()
            # With one class a row, micro-F1 is accuracy.
            scores = {metric: outcomes.score(metric) for metric in ("micro_f1", "macro_f1")}
            is_last = method == "project" and size == LARGEST_PROJECT
            found = player.flips_found(seed) if is_last else None
            yield {"method": method, "labels": size, **scores, "flips_found": found}


def forecasts(player: Player, seed: int) -> Iterator[dict]:
    """Projects differ in their seed, and have 100 to 400 labels."""
    size, metric = (100, 200, 300, 400)[seed % 4], player.project.task().metric
    player.restart(100 + seed)
    for labels in (size // 2, size):
        player.label_up_to(labels, 0.2, 100)
    status = outlook(player.project.live.now())  # the part of `status` that is checked
    now = player.tested().score(metric)
    yield {"labels": size, "more": 0, "true": now, **asdict(status.score)}
    for each in status.forecast:
        player.label_up_to(size + each.more, 0.2, 200)
        later = player.tested().score(metric)
        yield {"labels": size, "true": later, "true_gain": later - now, **asdict(each)}


def run(data: Path, part: str, seeds: int, folder: Path) -> pl.DataFrame:
    """Runs that are in the results already are not repeated. Delete the file to start anew."""
    path, players = RESULTS / f"project_{part}.csv", {}
    found = pl.read_csv(path, infer_schema_length=None).to_dicts() if path.exists() else []
    for seed, name in product(range(1, seeds + 1), SETS):
        if any((row["set"], row["seed"]) == (name, seed) for row in found):
            continue
        if name not in players:
            rows = read_set(data, name).sample(fraction=1, shuffle=True, seed=0)
            if part == "status":
                rows = rows.filter(pl.int_range(pl.len()).over("split") < SMALL_POOL)
            players[name] = Player(rows, folder / name, multi_label=name == "nlupp")
        measured = (curves if part == "curves" else forecasts)(players[name], seed)
        found += [{"set": name, "seed": seed, **row} for row in measured]
        pl.DataFrame(found, infer_schema_length=None).write_csv(path, float_precision=4)
    return pl.read_csv(path, infer_schema_length=None)


def summarise_curves(rows: pl.DataFrame) -> None:
    scores = pl.col("micro_f1", "macro_f1", "flips_found")
    print(rows.group_by("set", "method", "labels", maintain_order=True).agg(scores.mean()))
    project, random = (rows.filter(method=method) for method in ("project", "random"))
    for title, factor in (("as many", 1), ("twice as many", 2)):
        pairs = project.with_columns(other=pl.col("labels") * factor).join(
            random, left_on=["set", "seed", "other"], right_on=["set", "seed", "labels"]
        )
        leads = {name: pl.col(name) - pl.col(f"{name}_right") for name in ("micro_f1", "macro_f1")}
        columns = {name: lead.mean() for name, lead in leads.items()}
        columns |= {f"{name}_se": lead.std() / pl.len().sqrt() for name, lead in leads.items()}
        print(f"The project's lead over {title} random labels")
        print(pairs.group_by("set", "labels", maintain_order=True).agg(**columns))


def summarise_statuses(rows: pl.DataFrame) -> None:
    covered = {
        "count": pl.len(),
        "covered": pl.col("true").is_between("low", "high").mean(),
        "bias": (pl.col("value") - pl.col("true")).mean(),
        "gain_covered": pl.col("true_gain").is_between("gain_low", "gain_high").mean(),
        "gain_width": (pl.col("gain_high") - pl.col("gain_low")).mean(),
    }
    for keys in (["set", "more"], ["more"]):
        print(rows.group_by(keys).agg(**covered).sort(keys))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["curves", "status"])
    parser.add_argument("--seeds", type=int, help="for each set [default: 3; 25 for status]")
    options = parser.parse_args()
    warnings.simplefilter("ignore", boxwrench.BoxwrenchWarning)
    seeds = {"curves": 3, "status": 25}[options.part] if options.seeds is None else options.seeds
    with tempfile.TemporaryDirectory() as scratch:
        rows = run(options.data, options.part, seeds, Path(scratch))
    with pl.Config(tbl_rows=-1, float_precision=3):
        (summarise_curves if options.part == "curves" else summarise_statuses)(rows)


if __name__ == "__main__":
    main()
