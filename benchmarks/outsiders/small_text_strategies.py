"""small-text's query strategies on boxwrench's embeddings, beside benchmarks/projects.py.

    pip install small-text
    PYTHONPATH=benchmarks python benchmarks/outsiders/small_text_strategies.py DATA

Each starts from the 50 random rows of its seed, and asks for 50 at a time with scikit-learn's
logistic regression. None of its labels is kept back for a score. `auto_micro_f1` is what
boxwrench's own learner makes of the same 600 rows.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import small_text
from projects import LARGEST_PROJECT, RESULTS, SETS, SIZES, Player, read_set
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier

from boxwrench import load_task
from boxwrench.task import indicator

SHEET, SEEDS = 50, 3
ONE_CLASS = ("BreakingTies", "LeastConfidence", "PredictionEntropy", "LightweightCoreset")
SEVERAL = ("CategoryVectorInconsistencyAndRanking", "LightweightCoreset")


def run(name: str, pool: np.ndarray, gold: np.ndarray, first: np.ndarray):  # noqa: ANN201
    """The labelled rows and the model, at each size."""
    labelled, several = first, gold.ndim == 2
    strategy = getattr(small_text, name)(**({"pbar": None} if name == SEVERAL[0] else {}))
    while True:
        model = LogisticRegression(C=100, tol=1e-3)
        model = (OneVsRestClassifier(model) if several else model).fit(
            pool[labelled], gold[labelled]
        )
        if len(labelled) in SIZES:
            yield labelled, model
        if len(labelled) == LARGEST_PROJECT:
            return
        others = np.setdiff1d(np.arange(len(pool)), labelled)
        answers = sparse.csr_matrix(gold[labelled].astype(int)) if several else gold[labelled]
        more = (
            {"embeddings": pool[np.append(others, labelled)]}
            if name == "LightweightCoreset"
            else {}
        )
        labelled = np.append(
            labelled, strategy.query(model, pool, others, labelled, answers, n=SHEET, **more)
        )


def compare(data: Path, name: str, folder: Path):  # noqa: ANN201
    rows, several = read_set(data, name), name == "nlupp"
    player = Player(rows, folder, several)
    task, workspace = player.project.task(), player.project.workspace()
    labels = load_task(rows.drop("split"), hold_out=False, multi_label=several).whole.labels
    gold = indicator(labels, len(task.classes)) if several else labels
    test, ids = np.flatnonzero(rows["split"] == "test"), np.array(player.project.ids())
    for seed in range(1, SEEDS + 1):
        player.restart(seed)
        order = player.project.live.texts().order
        pool, tested = workspace.embeddings(order), workspace.embeddings(test)
        for strategy in SEVERAL if several else ONE_CLASS:
            for labelled, model in run(strategy, pool, gold[order], np.arange(SHEET)):
                predicted = model.predict(tested)
                found = {"set": name, "method": strategy, "seed": seed, "labels": len(labelled)}
                for average in ("micro", "macro"):
                    found[f"{average}_f1"] = f1_score(gold[test], predicted, average=average)
                if len(labelled) == LARGEST_PROJECT and strategy in (ONE_CLASS[0], SEVERAL[0]):
                    player.restart(seed)
                    sheet = pl.DataFrame(
                        {"id": ids[order[labelled]], "label": rows["label"][order[labelled]]}
                    )
                    player.project.add(sheet[:SHEET], drawn="random")
                    player.project.add(sheet[SHEET:])
                    found["auto_micro_f1"] = player.tested().score("micro_f1")
                yield found


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        found = [
            row for name in SETS for row in compare(Path(sys.argv[1]), name, Path(scratch, name))
        ]
    rows = pl.DataFrame(found, infer_schema_length=None)
    rows.write_csv(RESULTS / "project_small_text.csv", float_precision=4)
    with pl.Config(tbl_rows=-1, float_precision=3):
        largest = rows.filter(pl.col("labels").is_in([300, 600])).drop("seed")
        print(largest.group_by("set", "method", "labels", maintain_order=True).mean())


if __name__ == "__main__":
    main()
