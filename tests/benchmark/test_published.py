import csv

from boxwrench.benchmark.published import PublishedPoint, published_curves


def test_every_published_point_is_restated_exactly(data):
    with (data.parent / "published.csv").open() as file:
        for row in csv.DictReader(file):
            name = row["task"] + "-improved" * (row["lfs"] == "improved")
            point = PublishedPoint(int(row["labels"]), float(row["mean"]), float(row["std"]))
            assert point in published_curves(name, row["metric"]).curves[row["method"]]


def test_curves_belong_to_one_language_and_metric():
    assert published_curves("chemprot").metric == "accuracy"
    assert published_curves("banking77", "macro_f1") is None
    assert published_curves("massive18:zh-CN") is None
