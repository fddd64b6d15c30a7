"""The report of one study."""

from pathlib import Path
from typing import Any

from msgspec import convert
from msgspec.structs import replace

from boxwrench.io.files import check_own_files, write_file
from boxwrench.io.tables import write_table
from boxwrench.kinds import kind_named
from boxwrench.metrics import METRIC_NAMES
from boxwrench.report import methods
from boxwrench.report import study_tables as tables
from boxwrench.report.canvas import Drawing
from boxwrench.report.figures import draw_overlay, draw_study, draw_worth
from boxwrench.report.pages import render
from boxwrench.rules.analysis.sections import Section
from boxwrench.study.results import Point, Results
from boxwrench.study.verdict import CURVE_NAMES, PAPER_CURVES, crossover_in_words, summary, unit_of

REPORT_FILES = (
    "report.html",
    "curves.svg",
    "curves.png",
    "worth.svg",
    "worth.png",
    "active.svg",
    "active.png",
    "methods.csv",
    "methods.tex",
)

_MEANINGS = {
    "supervised": "trained on the clean labels alone.",
    "weak": "trained on the rules' labels; the clean ones only stop or select.",
    "cft": "continuous fine-tuning: the weak model, trained further on the clean labels.",
    "supervised_equal_cost": "also trained on the labels that were read to write the rules.",
    "cft_equal_cost": "CFT, also trained on the labels that were read to write the rules.",
    "auto": "learns from the rules, the clean labels and the unlabelled text together.",
    "tuned": "the auto recipe again, on an encoder that it has fine-tuned.",
    "semi_supervised": "the auto recipe with the rules taken away.",
    "llm_labels": "trained on the same rows, with the labels that the chat model gave them.",
}

Rows = list[list[str]]


def write_report(results: Results, folder: Path) -> None:
    check_own_files(folder, "results.json", *REPORT_FILES)
    worth = results.worth
    drawings = {"curves": draw_study(results)}
    if worth:
        drawings["worth"] = draw_worth(results, worth)
    if active := results.active_worth:
        drawings["active"] = draw_worth(results, active)
    page = render(
        "study.html.j2",
        results=results,
        summary=summary(results),
        drawings=drawings,
        metric=METRIC_NAMES[results.metric],
        worth=tables.worth_table(results, worth) if worth else None,
        active=tables.worth_table(results, active) if active else None,
        curves=tables.curve_table(results),
        meanings={CURVE_NAMES[name]: _MEANINGS[name] for name in tables.paper_curves(results)},
        methods=methods,
        references=_references(results),
        metrics=_metrics(results),
        label_models=tables.label_model_table(results) if results.variants else None,
        crossovers=_other_crossovers(results),
        gains=_other_gains(results),
        published=_published(results),
        beside_published=_beside_published(results),
        classes=_classes(results),
        method=_method(results),
        sections=_analysis(results),
    )
    write_file(folder / "report.html", page)
    for name, drawing in drawings.items():
        write_file(folder / f"{name}.svg", drawing.svg)
        write_file(folder / f"{name}.png", drawing.png)
    if results.methods:  # which the results of 0.1.0 lack
        write_table(methods.long_table(results), folder / "methods.csv")
        write_file(folder / "methods.tex", methods.as_latex(results))


def _analysis(results: Results) -> list[Section]:
    if not results.analysis:
        return []
    return convert(results.analysis, kind_named(results.task.kind).analysis_type).page_sections()


def _references(results: Results) -> Rows:
    return [["Reference", METRIC_NAMES[results.metric].capitalize().replace("f1", "F1")]] + [
        [f"{name}. {note}" if note else name, score]
        for name, score, note in tables.reference_lines(results)
    ]


def _metrics(results: Results) -> Rows:
    names = list(results.curves["supervised"][0].metrics)
    return [["Curve", "Budget", *(METRIC_NAMES[name] for name in names)]] + [
        [CURVE_NAMES.get(curve, curve), f"{point.labels:,}"]
        + [f"{sum(scores) / len(scores):.3f}" for scores in point.metrics.values()]
        for curve, points in results.curves.items()
        for point in points
    ]


def _other_crossovers(results: Results) -> Rows:
    auto = results.auto
    found = {
        "Weak alone with supervised, with no margin": results.weak_worth,
        "Weak and CFT with supervised at equal cost": results.crossover_equal_cost,
        "Auto with supervised": auto and auto.crossover,
        "Auto with semi-supervised": auto and auto.crossover_semi_supervised,
    }
    return [["Crossover of", "Estimate"]] + [
        [name, crossover_in_words(each, results)] for name, each in found.items() if each
    ]


def _other_gains(results: Results) -> Rows | None:
    columns = {}
    if results.worth and results.worth.macro_f1:
        columns["The rules' gain in macro-F1"] = results.worth.macro_f1
    if auto := results.auto:
        columns["Auto minus supervised"] = auto.crossover.leads
        columns["Semi-supervised minus supervised"] = auto.text_gains
        if not results.worth:
            columns["Auto minus semi-supervised"] = auto.crossover_semi_supervised.leads
    return [["Budget", *columns], *tables.lead_rows(columns.values())] if columns else None


def _published(results: Results) -> Rows | None:
    if not results.published:
        return None
    curves = results.published["curves"]
    return [["Labels", *(CURVE_NAMES[name] for name in curves)]] + [
        [f"{points[0]['labels']:,}", *(f"{p['mean']:.3f} ± {p['std']:.3f}" for p in points)]
        for points in zip(*curves.values(), strict=True)
    ]


def _beside_published(results: Results) -> Drawing | None:
    if not results.published:
        return None
    curves = {
        name: [Point(**point, scores=[]) for point in points]
        for name, points in results.published["curves"].items()
    }
    studies = {"This study": results, "The paper": replace(results, curves=curves)}
    return draw_overlay(studies, [name for name in curves if name in results.curves])


def _classes(results: Results) -> dict[str, Any]:
    """Each class's F1 under the main curves, at the smallest and the largest budget."""
    shown = {name: CURVE_NAMES[name] for name in (*PAPER_CURVES, "auto") if name in results.curves}
    if worth := results.worth:
        shown = {worth.curve: "With rules", worth.opponent: "Without"}
    ends = [0, -1] if len(results.budgets) > 1 else [0]
    points = [results.curves[name][end] for end in ends for name in shown]
    return {
        "budgets": [f"{results.budgets[end]:,} {unit_of(results)}" for end in ends],
        "curves": list(shown.values()),
        "rows": [
            (name, count, [point.class_f1[index] for point in points])
            for index, (name, count) in enumerate(results.class_support.items())
        ],
    }


def _method(results: Results) -> Rows:
    task, settings, features = results.task, results.settings, results.features
    rows = f"{task.rows['train']:,} in the pool, {task.rows['valid']:,} with clean labels, "
    rows += f"scored in {task.folds} folds" if task.folds else f"{task.rows['test']:,} for test"
    encoder = str(features.get("encoder", "none"))
    if "token_limit" in features:
        encoder += f"; reads {features['token_limit']} tokens"
    if "share_cut" in features:
        encoder += f", which cuts {features['share_cut']:.1%} of the texts"
    options = settings.end_model.options | {"max_steps": settings.end_model.max_steps}
    chosen = [f"{name} = {value}" for name, value in options.items() if value is not None]
    sources = {"valid": "validation", "both": "validation, then gold training", "train": "training"}
    return [
        ["Setting", "Value"],
        ["Rows", rows],
        ["Rules", f"{task.rules:,}, which cover {task.coverage:.1%} of the pool"],
        ["Label model", ", ".join(settings.label_models)],
        ["Recipe", ", ".join([settings.recipe, *settings.own_recipes])],
        ["End model", ", ".join([settings.end_model.name, *chosen])],
        ["Encoder", encoder],
        ["Budgets", f"from {sources[settings.budgets_from]} rows; seeds 1 to {settings.seeds}"],
        ["Data hash", results.data_hash],
        ["Versions", ", ".join(f"{name} {number}" for name, number in results.versions.items())],
    ]
