"""A study's tables, for the page and the terminal. Each is a header, then rows."""

from collections.abc import Iterable, Mapping

from boxwrench.study.plan import ACTIVE
from boxwrench.study.results import Gain, Lead, Results, Worth
from boxwrench.study.verdict import CURVE_NAMES, PAPER_CURVES, REFERENCE_NAMES, unit_of


def worth_table(results: Results, worth: Worth) -> list[list[str]]:
    gains = [f"{p.gain:+.3f} ({p.gain_low:+.3f}, {p.gain_high:+.3f})" for p in worth.points]
    saved = [_saved(point, results.budgets[-1]) for point in worth.points]
    return _by_budget(
        results,
        {worth.curve: "With rules", worth.opponent: "Without"},
        {"Gain (95% interval)": gains, f"{_unit(results)} saved": saved},
    )


def _saved(point: Gain, largest: int) -> str:
    room = largest - point.labels
    if point.saved is None and (point.gain < 0 or not room):
        return "cannot tell"
    if point.saved is None:
        return f"over {room:,} (at least {point.low:,})" if point.low < room else f"over {room:,}"
    if point.high is None:
        return f"{point.saved:,} (at least {point.low:,})"
    return f"{point.saved:,} ({point.low:,} to {point.high:,})"


def paper_curves(results: Results) -> list[str]:
    """The paper's three, and any other of ours that is not shown as the rules' worth."""
    fair = (results.worth.curve, results.worth.opponent) if results.worth else ()
    ours = [name for name in results.curves if name in CURVE_NAMES]
    return [name for name in ours if name in PAPER_CURVES or name not in (*fair, *ACTIVE)]


def curve_table(results: Results) -> list[list[str]]:
    leads = list(map(_with_interval, results.crossover.leads))
    titles = {name: CURVE_NAMES[name] for name in paper_curves(results)}
    return _by_budget(results, titles, {"Lead (95% interval)": leads})


def _by_budget(
    results: Results, titles: Mapping[str, str], further: Mapping[str, list[str]]
) -> list[list[str]]:
    """The budgets, the curves in `titles` as mean ± standard deviation, then further columns."""
    columns = {_unit(results): [f"{budget:,}" for budget in results.budgets]}
    for unit in next(iter(results.budget_units.values()), {}):
        columns[unit.capitalize()] = [f"{results.budget_units[b][unit]:,}" for b in results.budgets]
    for name, title in titles.items():
        columns[title] = [point.shown for point in results.curves[name]]
    columns |= further
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _unit(results: Results) -> str:
    return unit_of(results).split()[-1].capitalize()


def lead_rows(columns: Iterable[list[Lead]]) -> list[list[str]]:
    """A row for each budget: its size, then each column's lead there."""
    by_budget = zip(*columns, strict=True)
    return [[f"{leads[0].labels:,}", *map(_with_interval, leads)] for leads in by_budget]


def _with_interval(lead: Lead) -> str:
    return f"{lead.mean:+.3f} ({lead.low:+.3f}, {lead.high:+.3f})"


def label_model_table(results: Results) -> list[list[str]]:
    """The paper's Table 2: CFT under each label model, and supervised only, at each budget."""
    first = results.settings.label_models[0]
    models = {first: (results.curves, results.references["label_model"], results.crossover)}
    models |= {name: (v.curves, v.label_model, v.crossover) for name, v in results.variants.items()}
    rows = [["CFT with", *(f"{b:,}" for b in results.budgets), "Label model alone", "Crossover"]]
    for name, (curves, alone, found) in models.items():
        scores = [point.shown for point in curves["cft"]]
        crossover = f"{found.labels:,}" if found.labels else found.status.replace("_", " ")
        rows.append([name, *scores, f"{alone.score:.3f}", crossover])
    scores = [point.shown for point in results.curves["supervised"]]
    return [*rows, ["supervised only", *scores, "", ""]]


def reference_lines(results: Results) -> list[tuple[str, str, str]]:
    """Each reference's name, its score with any interval, and its note."""
    return [
        (
            REFERENCE_NAMES.get(name, name),
            f"{line.score:.3f}"
            + ("" if line.low is None else f" ({line.low:.3f}, {line.high:.3f})"),
            line.note,
        )
        for name, line in results.references.items()
    ]
