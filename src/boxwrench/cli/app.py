"""The `boxwrench` program: its commands, and how it ends."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any

import typer

from boxwrench import __version__
from boxwrench.cli.add import add, classes, labels, undo
from boxwrench.cli.analyze import analyze
from boxwrench.cli.crossover import crossover
from boxwrench.cli.evaluate import evaluate
from boxwrench.cli.export import export
from boxwrench.cli.help import Command, Program
from boxwrench.cli.init import init
from boxwrench.cli.label import label
from boxwrench.cli.next import next_rows
from boxwrench.cli.open import open_workbench
from boxwrench.cli.predict import predict
from boxwrench.cli.report import report
from boxwrench.cli.reproduce import reproduce
from boxwrench.cli.sample import sample
from boxwrench.cli.saturation import saturation
from boxwrench.cli.serve import serve
from boxwrench.cli.status import status
from boxwrench.cli.suggest import suggest
from boxwrench.cli.tasks import tasks
from boxwrench.cli.train import train
from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import as_input

app = typer.Typer(
    cls=Program,
    epilog="`boxwrench COMMAND --help` has a command's options. To see a study of the bundled "
    "data, run `boxwrench crossover example`.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"boxwrench {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Build a text classifier from rules and a few labels, and measure what the rules add."""


# Command modules import the library inside their functions, which keeps --help fast.
# Each has an example, whose first word is the command's name.
_COMMANDS: dict[str, dict[str, Any]] = {
    "Projects": {
        "init tickets.csv --out inbox --classes refund,delivery,other": init,
        "open inbox": open_workbench,
        "next inbox --out sheet-1.xlsx": next_rows,
        "add inbox sheet-1.xlsx": add,
        "status inbox": status,
        "classes inbox --rename shipping delivery": classes,
        "undo inbox": undo,
        "labels inbox --out labels.csv": labels,
    },
    "Rules": {
        "analyze tickets.csv --rules rules.toml": analyze,
        "suggest tickets.csv --out rules.toml": suggest,
        "sample tickets.csv --rules rules.toml --out sheet.csv": sample,
        "label tickets.csv --rules rules.toml --out weak.csv": label,
    },
    "Models": {
        "train tickets.csv --rules rules.toml --out model": train,
        "predict model new.csv --out predicted.csv --precision 0.95": predict,
        "evaluate model checked.csv --against old-model": evaluate,
        "serve model --port 8000": serve,
    },
    "Studies and the benchmark": {
        "crossover example --budgets 30,120 --seeds 3 --out study": crossover,
        "saturation example --margin 0.05": saturation,
        "report study other-study --out both": report,
        "tasks banking77": tasks,
        "reproduce figure-4 table-2 --dry-run": reproduce,
        "export tickets.csv --rules rules.toml --out tickets-wrench": export,
    },
}
for _group, _commands in _COMMANDS.items():
    for _example, _function in _commands.items():
        _epilog = f"\b\nExample:\n  boxwrench {_example}"
        app.command(_example.split()[0], cls=Command, epilog=_epilog, rich_help_panel=_group)(
            _function
        )


class _Stopped(BaseException):
    """A signal as an exception, so that partial outputs are removed on the way out."""


def _stop(number: int, frame: object) -> None:
    raise _Stopped(number)


def _watch_reads(event: str, details: tuple[Any, ...]) -> None:
    if event == "open" and isinstance(details[0], str | os.PathLike):
        as_input(details[0])


@cache
def _start_watching_reads() -> None:
    """So that the guard also knows the files that Python rules open. No hook can be removed."""
    sys.addaudithook(_watch_reads)


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    names = signal.Signals.__members__.keys() & {"SIGTERM", "SIGHUP"}
    before = {number: signal.getsignal(number) for number in map(signal.Signals.__getitem__, names)}
    for number, handler in before.items():
        if handler == signal.SIG_DFL:  # under nohup, SIGHUP stays ignored
            signal.signal(number, _stop)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def main(arguments: list[str] | None = None) -> None:
    from boxwrench.cli.terminal import print_error, reporting

    _start_watching_reads()
    try:
        with _stopping_on_signals(), reporting():
            app(arguments, prog_name="boxwrench")
    except _Stopped as stopped:
        sys.exit(128 + stopped.args[0])
    except MemoryError:
        print_error("Memory ran out. Try a sample of the rows, or fewer classes or --jobs.")
        sys.exit(2)
    except BoxwrenchError as error:
        print_error(str(error))
        sys.exit(2)
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        sys.exit(2)
