"""Generated rows in the files of the catalog's corpora, to put under BOXWRENCH_DATA."""

import shutil

import polars as pl
from toy_task import toy_files, write_files

import boxwrench
from boxwrench.benchmark.catalog import look_up, own_rules

ROWS = {"train": 54, "valid": 32, "test": 18}
_VERBS = ("inhibits", "activates", "is an agonist of", "is an antagonist of", "binds")


def write_corpora(root):
    for name in ("amazon31", "agnews", "imdb", "yelp", "claude9", "semeval", "chemprot-improved"):
        entry, corpus, _ = look_up(name)
        classes = _classes(name) if own_rules(name) else [f"c{n}" for n in range(entry.classes)]
        files = toy_files(**ROWS, classes=classes)
        if entry.form == "relation":
            _add_entities(files)
        if name == "claude9":
            shutil.make_archive(root / name, "zip", write_files(root / name, files))
        else:
            write_files(root / corpus.folder, files)
    for name in ("conll", "ontonotes"):
        write_files(root / "tagging" / name, _tagging_files())
    (root / "banking77").mkdir()
    for split, size in (("train", 1_077), ("test", 20)):  # 1,000 become the validation split
        rows = _named_rows(_classes("banking77"), size, split)
        rows.rename({"label": "category"}).write_csv(root / "banking77" / f"{split}.csv")
    (root / "massive").mkdir()
    rows = pl.concat(_named_rows(_classes("massive18"), n, split) for split, n in ROWS.items())
    rows = rows.rename({"text": "utt", "label": "scenario", "split": "partition"})
    rows = rows.with_columns(id=pl.int_range(pl.len()).cast(pl.String))
    for locale in ("en-US", "zh-CN", "ja-JP", "nb-NO"):
        rows.write_ndjson(root / "massive" / f"{locale}.jsonl")
    return root


def _classes(name):
    return sorted({rule.label for rule in boxwrench.load_rules(own_rules(name)).rules})


def _named_rows(classes, size, split):
    """A text has its class's name, which the bundled rules mostly know."""
    labels = [classes[n % len(classes)] for n in range(size)]
    texts = [f"{label.replace('_', ' ')} {split} {n}" for n, label in enumerate(labels)]
    return pl.DataFrame({"text": texts, "label": labels, "split": split})


def _add_entities(files):
    for row in (row for split in ROWS for row in files[f"{split}.json"].values()):
        start = f"aspirin {_VERBS[row['label'] % len(_VERBS)]} "
        entities = {"entity1": "aspirin", "entity2": "COX"}
        spans = {"span1": [0, 7], "span2": [len(start), len(start) + 3]}
        row["data"] = {"text": f"{start}COX {row['data']['text']}", **entities, **spans}


def _tagging_files():
    def row(split, n):
        tokens = [f"Ann{n % 7}", "left", f"Rome{n % 5}", split, str(n)]
        spans = [[0, 1, "PER"], [2, 3, "LOC"]]
        return {"data": {"text": tokens}, "label": spans, "weak_labels": [spans[:1], spans[1:]]}

    files = {f"{s}.json": {str(n): row(s, n) for n in range(size)} for s, size in ROWS.items()}
    return files | {"meta.json": {"entity_types": ["PER", "LOC"], "lf": ["names", "towns"]}}
