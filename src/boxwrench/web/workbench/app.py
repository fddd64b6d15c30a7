"""The workbench's addresses, and starting it."""

import secrets
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from boxwrench.web.messages import REFUSALS, json_response, read_json
from boxwrench.web.server import run_server
from boxwrench.web.workbench import exploring
from boxwrench.web.workbench.bench import Bench
from boxwrench.web.workbench.guard import Guard
from boxwrench.web.workbench.jobs import ASKED_BY_PAGE
from boxwrench.web.workbench.labelling import (
    Answer,
    Labelling,
    Message,
    NewClass,
    Skip,
    Undo,
    Wanted,
)
from boxwrench.workflows.project import Project

_STATIC = Path(__file__).parent / "static"
# Not left to `mimetypes`: Windows may call a script plain text, and a browser then refuses it.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PORTS = range(20_000, 30_000)


def serve(project: Project, port: int | None, ready: Callable[[str], object]) -> None:
    """Call `ready` with the address and its token, and serve until a signal comes.

    By default the port follows from the folder, so that an open tab finds a restarted server.
    """
    bench, token = Bench(project), secrets.token_urlsafe(24)
    if port is None:
        port = _PORTS[zlib.crc32(bench.key.encode()) % len(_PORTS)]

    def start(address: str) -> None:
        bench.now()  # the encoding begins before the page is opened
        ready(f"{address}/?token={token}")

    try:
        run_server(make_app(bench, token), port, start)
    finally:
        bench.worker.close()


def make_app(bench: Bench, token: str) -> ASGIApp:
    labelling = Labelling(bench)
    routes = [
        _file("/", _STATIC / "index.html"),
        *(
            _file(f"/static/{path.name}", path)
            for path in _STATIC.iterdir()
            if path.suffix in _TYPES
        ),
        _get("state", bench.state),
        _post("next", labelling.next, Wanted),
        _post("label", labelling.label, Answer),
        _post("skip", labelling.skip, Skip),
        _post("undo", labelling.undo, Undo),
        _post("classes", labelling.add_class, NewClass),
        _post("search", partial(exploring.search, bench), exploring.Search),
        _get("rules", partial(exploring.rules, bench)),
        _post("rules", partial(exploring.edit, bench), exploring.Edit),
        *(_get(f"jobs/{name}", partial(_outcome, bench, name)) for name in ASKED_BY_PAGE),
        *(_post(f"jobs/{name}", partial(_ask, bench, name), Message) for name in ASKED_BY_PAGE),
    ]
    return Guard(Starlette(routes=routes, exception_handlers=REFUSALS), token, bench.key)


def _outcome(bench: Bench, name: str) -> dict[str, Any]:
    is_busy = bench.worker.is_busy(name)
    return msgspec.structs.asdict(bench.worker.outcomes[name]) | {"busy": is_busy}


def _ask(bench: Bench, name: str, _: Message) -> dict[str, Any]:
    """A second click saves no second copy, but new labels need a new score."""
    if name == "status" or not bench.worker.is_busy(name):
        bench.worker.ask(name)
    return {}


def _file(address: str, path: Path) -> Route:
    return Route(
        address, Response(path.read_bytes(), media_type=_TYPES[path.suffix]), methods=["GET"]
    )


def _get(name: str, answer: Callable[[], object]) -> Route:
    return Route(f"/api/{name}", lambda request: json_response(answer()))


def _post(name: str, answer: Callable[[Any], object], body: type) -> Route:
    async def endpoint(request: Request) -> Response:
        return json_response(await run_in_threadpool(answer, await read_json(request, body)))

    return Route(f"/api/{name}", endpoint, methods=["POST"])
