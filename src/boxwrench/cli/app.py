"""The `boxwrench` program: its commands, and how it ends."""

import signal
import sys
from typing import Annotated

import typer

from boxwrench import __version__
from boxwrench.cli.analyze import analyze
from boxwrench.cli.crossover import crossover
from boxwrench.cli.export import export
from boxwrench.cli.init import init
from boxwrench.cli.label import label
from boxwrench.cli.predict import predict
from boxwrench.cli.report import report
from boxwrench.cli.reproduce import reproduce
from boxwrench.cli.sample import sample
from boxwrench.cli.saturation import saturation
from boxwrench.cli.suggest import suggest
from boxwrench.cli.tasks import tasks
from boxwrench.cli.train import train
from boxwrench.errors import BoxwrenchError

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
app.command()(sample)
app.command()(suggest)
app.command()(analyze)
app.command()(label)
app.command()(train)
app.command()(predict)
app.command()(export)
app.command()(tasks)


def main(arguments: list[str] | None = None) -> None:
    from boxwrench.cli.terminal import print_error, reporting

    # As an exception, so that partial outputs are removed on the way out.
    for name in signal.Signals.__members__.keys() & {"SIGTERM", "SIGHUP"}:
        if signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            signal.signal(signal.Signals[name], lambda number, frame: sys.exit(128 + number))
    try:
        with reporting():
            app(arguments, prog_name="boxwrench")
    except BoxwrenchError as error:
        print_error(str(error))
        sys.exit(2)
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        sys.exit(2)
