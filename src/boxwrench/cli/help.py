"""Help with commands in groups and options in panels, without the time that Rich takes to load."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

OWN = "Options"
PANELS = {
    "Budgets": "--budgets --per-class --budgets-from",
    "Further curves": "--active --oracle --write-rows --predictions",
    "Decisions": "--precision --calibration --novelty --top --explain",
    "Training": "--recipe --label-model --end-model --encoder --metric --max-steps --set",
    "Transformers": "--protocol --method --device --allow-cpu --search",
    "Chat models": "--llm --llm-baseline --llm-shots --llm-rows --llm-labels --rounds --filter "
    "--domain --max-requests",
    "Classes": "--classes --multi-label",
    "Reading a table": "--text-column --label-column --split-column --encoding --sheet",
    "Writing a table": "--prefix --verbatim",
    "Other languages": "--transfer --translator --language --other",
    "Parallel work": "--jobs --cluster",
}
_PANEL_OF = {flag: panel for panel, flags in PANELS.items() for flag in flags.split()}


def panel_of(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return "Arguments"
    return _PANEL_OF.get(parameter.opts[0], OWN)


def as_typed(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar
    flags = " / ".join([", ".join(sorted(parameter.opts, key=len)), *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar}"


def explained(parameter: Any) -> str:
    if parameter.required:
        return f"{parameter.help} [required]"
    if parameter.default in (None, "") or isinstance(parameter.default, bool):
        return parameter.help
    return f"{parameter.help} [default: {parameter.default}]"


def usage(command: Any) -> list[str]:
    needed = [each for each in command.params if each.required or panel_of(each) == "Arguments"]
    return [as_typed(each) for each in needed]


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*usage(self), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows: dict[str, list[tuple[str, str]]] = {name: [] for name in ("Arguments", OWN, *PANELS)}
        for parameter in self.params:
            rows[panel_of(parameter)].append((as_typed(parameter), explained(parameter)))
        rows[OWN].append(("-h, --help", "Show this message and exit."))
        _write(formatter, rows)


class Program(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = defaultdict(list)
        commands: dict[str, Any] = dict(self.commands)
        for name, command in commands.items():
            rows[command.rich_help_panel].append((name, command.help.partition("\n")[0]))
        _write(formatter, rows)


def _write(formatter: Any, sections: dict[str, list[tuple[str, str]]]) -> None:
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
