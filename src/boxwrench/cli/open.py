"""`boxwrench open`."""

from typing import Annotated

from typer import Option

from boxwrench.cli.options import ProjectArgument


def open_workbench(
    project: ProjectArgument,
    port: Annotated[
        int | None,
        Option(
            min=0,
            max=65535,
            metavar="N",
            help="The port. 0 takes any free one. [default: the project's own]",
        ),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Label and write rules in your browser.

    It starts the workbench, which only this machine can reach, and prints its address.
    """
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
