"""The `boxwrench` program: its commands, and how it ends."""

import os
import signal
import sys
from functools import cache
from typing import Annotated, Any

import typer

from boxwrench import __version__
from boxwrench.cli.add import add, classes, labels, undo
from boxwrench.cli.analyze import analyze
from boxwrench.cli.crossover import crossover
from boxwrench.cli.evaluate import evaluate
from boxwrench.cli.export import export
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
    """How many hand labels are your rules worth? Weak supervision, from rules to a classifier."""


# Command modules import the library inside their functions, which keeps --help fast.
app.command()(crossover)
app.command()(saturation)
app.command()(report)
app.command()(reproduce)
app.command()(init)
app.command("open")(open_workbench)
app.command("next")(next_rows)
app.command()(add)
app.command()(status)
app.command()(undo)
app.command()(classes)
app.command()(labels)
app.command()(sample)
app.command()(suggest)
app.command()(analyze)
app.command()(label)
app.command()(train)
app.command()(predict)
app.command()(evaluate)
app.command()(serve)
app.command()(export)
app.command()(tasks)


class _Stopped(BaseException):
    """A signal as an exception, so that partial outputs are removed on the way out."""


def _stop(number: int, frame: object) -> None:
    raise _Stopped(number)


def _watch_reads(event: str, details: tuple[Any, ...]) -> None:
    if event == "open" and isinstance(details[0], str | os.PathLike):
        as_input(details[0])


@cache
def _take_over_process() -> None:
    """What a program may do to its process, and a library may not."""
    for name in signal.Signals.__members__.keys() & {"SIGTERM", "SIGHUP"}:
        if signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            signal.signal(signal.Signals[name], _stop)
    # So that the guard also knows the files that Python rules open themselves.
    sys.addaudithook(_watch_reads)


def main(arguments: list[str] | None = None) -> None:
    from boxwrench.cli.terminal import print_error, reporting

    _take_over_process()
    try:
        with reporting():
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
