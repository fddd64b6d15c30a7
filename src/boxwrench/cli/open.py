"""`boxwrench open`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def open_workbench(
    project: Annotated[Path, Argument(metavar="PROJECT", help="A folder that `init` made.")],
    port: Annotated[
        int | None,
        Option(min=0, max=65535, metavar="N", help="By default the project's own; 0 is any."),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Open the workbench: label, write rules and see the effect, in your browser."""
    import sys
    import threading
    import webbrowser

    from boxwrench import progress
    from boxwrench.cli.terminal import say
    from boxwrench.web.workbench.app import serve
    from boxwrench.workflows.project import Project

    def ready(address: str) -> None:
        say(address)
        sys.stdout.flush()
        progress.note("The workbench is at this address. Ctrl+C stops it.")
        if not no_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(Project(project), port, ready)
