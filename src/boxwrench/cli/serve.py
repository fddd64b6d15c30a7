"""`boxwrench serve`."""

import signal
import sys
from typing import Annotated, Any

from typer import Option

from boxwrench.cli import options
from boxwrench.cli.predict import ModelArgument, TrainedTextColumn, decisions


@options.with_groups(decisions)
def serve(
    model: ModelArgument,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="The port. 0 takes any free one.")
    ] = 8000,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="Where to listen. With 0.0.0.0, anyone who reaches this machine can ask, with "
            "no key.",
        ),
    ] = "127.0.0.1",
    text_column: TrainedTextColumn = None,
    **shared: Any,
) -> None:
    """Answer HTTP requests with a trained model.

    GET /health, and POST /predict with {"texts": [...]}. No text is logged or stored.
    """
    from boxwrench.cli.terminal import printable
    from boxwrench.web.service import serve as run

    def announce(address: str) -> None:
        print(printable(f"Serving {model} at {address}"), flush=True)

    # It is raised once open requests are finished, and that is how a service ends well.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    run(model, port=port, host=host, text_column=text_column, ready=announce, **shared)
