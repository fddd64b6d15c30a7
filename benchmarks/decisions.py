"""Whether a saved model's precision, confidence, novelty and explanations hold on real data.

    python benchmarks/decisions.py DATA precision calibration novelty hint3 explain

Each draw shuffles a corpus's training rows, sets some aside as unseen, labels some of the others,
and takes 3,000 more as the pool. The model is not told the classes, so it lacks any that have no
label. HINT3 and the complaints are scored on their test rows.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import boxwrench

DATA = Path(sys.argv[1])
UNSEEN = POOL = 3_000
PRECISION = 0.95


@cache
def corpus(name: str) -> pl.DataFrame:
    if name == "banking77":
        return pl.read_csv(DATA / "banking77/train.csv").select("text", label="category")
    if name == "massive60":
        rows = pl.read_ndjson(DATA / "massive/en-US.jsonl").filter(partition="train")
        return rows.select(text="utt", label="intent")
    return pl.read_csv(next(DATA.glob(f"*/{name}.csv")))


def draw(name: str, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rows to train on, in a random order, and unseen ones."""
    rows = corpus(name)
    rows = rows[np.random.default_rng(100 + seed).permutation(len(rows))]
    if "split" in rows.columns:
        return rows.filter(split="train").drop("split"), rows.filter(split="test").drop("split")
    return rows[UNSEEN:], rows[:UNSEEN]


def labelled(rows: pl.DataFrame, count: int) -> pl.DataFrame:
    label = pl.when(pl.int_range(pl.len()) < count).then("label")
    return rows.head(count + POOL).with_columns(label=label)


def fitted(rows: pl.DataFrame) -> boxwrench.WeakClassifier:
    """What `train` saves, without its cross-validation."""
    return boxwrench.WeakClassifier().fit(rows["text"], rows["label"])


def precision() -> None:
    for name in ("banking77", "massive60"):
        runs = []
        for seed in range(20):
            rows, unseen = draw(name, seed)
            model = boxwrench.train(labelled(rows, 1_000))
            try:
                found = boxwrench.predict(model, unseen, precision=PRECISION)
            except boxwrench.BoxwrenchError:  # it refuses to promise
                found = boxwrench.predict(model, unseen).with_columns(accepted=False)
            found = found.sort("confidence", descending=True)
            right, accepted = (found["prediction"] == found["label"]).to_numpy(), found["accepted"]
            so_far = np.cumsum(right) / np.arange(1, len(right) + 1)
            hindsight = np.flatnonzero(so_far >= PRECISION).max() + 1
            count = int(accepted.sum())
            runs.append([so_far[count - 1] if count else np.nan, count, hindsight])
            print(name, seed, *runs[-1], file=sys.stderr)
        reached, counts, best = np.array(runs).T
        print(
            f"{name}: held in {np.sum(reached >= PRECISION)} of {len(runs)} draws, refused in "
            f"{np.sum(counts == 0)}; mean precision {np.nanmean(reached):.3f}; accepted "
            f"{counts.mean() / UNSEEN:.1%}, hindsight {best.mean() / UNSEEN:.1%}, "
            f"ratio {counts.sum() / best.sum():.3f}"
        )


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def calibration(counts: tuple[int, ...] = (150, 400, 1_000)) -> None:
    random = np.random.default_rng(0)
    fitted(labelled(corpus("cfpb"), 20))  # predicting caches no vector, and these texts are long
    for name in ("banking77", "massive60", "cfpb"):
        for count in counts:
            runs = []
            for seed in range(10):
                rows, unseen = draw(name, seed)
                found = boxwrench.predict(fitted(labelled(rows, count)), unseen)
                confidence = found["confidence"].to_numpy()
                right = (found["prediction"] == found["label"]).to_numpy()
                as_said = random.random((100, len(right))) < confidence
                calibrated = np.mean([calibration_error(confidence, each) for each in as_said])
                runs.append([calibration_error(confidence, right), calibrated])
            error, calibrated = np.mean(runs, axis=0)
            print(
                f"{name}, {count} labels: calibration error {error:.3f}, a calibrated model's "
                f"{calibrated:.3f}, excess {error - calibrated:.3f}"
            )


def aurocs(found: pl.DataFrame, is_novel: pl.Series) -> list[float]:
    return [roc_auc_score(is_novel, by) for by in (found["novelty"], -found["confidence"])]


def novelty() -> None:
    """The classes that are left out are in neither the labels nor the pool."""
    classes = sorted(set(corpus("banking77")["label"]))
    runs = []
    for seed in range(5):
        rows, unseen = draw("banking77", seed)
        absent = np.random.default_rng(100 + seed).permutation(classes)[: len(classes) // 4]
        is_absent = pl.col("label").is_in(absent.tolist())
        model = fitted(labelled(rows.filter(~is_absent), 1_000))
        found = boxwrench.predict(model, unseen, novelty=True)
        runs.append(aurocs(found, unseen.select(is_absent).to_series()))
    ours, theirs = np.array(runs).T
    print(
        f"banking77: AUROC of novelty {ours.mean():.3f}, of confidence {theirs.mean():.3f}; "
        f"higher in {np.sum(ours > theirs)} of {len(runs)} draws"
    )


def hint3() -> None:
    """As its authors score it, an answer with a confidence under 0.1 counts as (none)."""
    for name in ("hint3-curekart", "hint3-sofmattress"):
        rows, test = draw(name, 0)
        found = boxwrench.predict(fitted(rows), test, novelty=True)
        in_scope = found.filter(pl.col("label") != "(none)")
        right = (in_scope["prediction"] == in_scope["label"]) & (in_scope["confidence"] >= 0.1)
        ours, theirs = aurocs(found, found["label"] == "(none)")
        print(
            f"{name}: in-scope accuracy {right.mean():.3f} on {len(right)} rows; "
            f"AUROC of novelty {ours:.3f}, of confidence {theirs:.3f}"
        )


def explain() -> None:
    """The mean probability of the predicted class, after deleting up to three words."""
    random = np.random.default_rng(0)
    for name, size in (("banking77", 200), ("cfpb", 30)):
        rows, unseen = draw(name, 0)
        model = fitted(labelled(rows, 1_000))
        found = boxwrench.predict(model, unseen[:size], explain=True)
        classes = np.searchsorted(model.classes_, found["prediction"].to_list())
        words = found["text"].str.to_lowercase().str.extract_all(r"\w+(?:'\w+)*").to_list()
        top = [[word.lower() for word in own[:3]] for own in found["top_words"].to_list()]
        by_chance = [
            random.permutation(sorted({*w}))[: len(t)] for w, t in zip(words, top, strict=True)
        ]
        left = []
        for deleted in ([[]] * size, by_chance, top):
            pairs = zip(words, deleted, strict=True)
            texts = [" ".join(word for word in own if word not in out) for own, out in pairs]
            left.append(model.predict_proba(texts)[range(size), classes].mean())
        print(
            "{}: {:.3f} whole, {:.3f} less random words, {:.3f} less top words".format(name, *left)
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (precision, calibration, novelty, hint3, explain)}
    for asked in sys.argv[2:] or parts:
        parts[asked]()
