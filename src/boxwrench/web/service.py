"""The prediction service: GET /health and POST /predict. It logs and stores no text."""

import asyncio
import logging
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Unpack

import msgspec
import polars as pl
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from boxwrench.errors import BoxwrenchError, collecting_warnings
from boxwrench.io.files import PathLike
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.cells import column_from_python
from boxwrench.io.tables.table import numbered
from boxwrench.model.decisions import Decider
from boxwrench.web.batching import Batcher
from boxwrench.web.messages import REFUSALS, json_response, read_json
from boxwrench.web.server import LOCAL, run_server
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.prediction import DecisionOptions, make_decider, saved_model

if TYPE_CHECKING:
    from boxwrench.workflows.estimator import WeakClassifier

MAX_TEXTS = 1_000
MAX_EXPLAINED = 50
MAX_COLUMNS = 100
MAX_OPEN = 256  # requests
_SMALL = 1_000  # characters, below which most of the time goes to the call and not its texts
_THREADS = 2  # so that one long request does not hold up all others

_Row = dict[str, str | int | float | bool | list[str | int] | None]


class _Asked(msgspec.Struct, forbid_unknown_fields=True):
    texts: list[str | _Row]


@checking_keywords
def serve(
    model: "WeakClassifier | PathLike",
    *,
    port: int = 8000,
    host: str = LOCAL,
    text_column: str | Sequence[str] | None = None,
    ready: Callable[[str], object] = print,
    **decisions: Unpack[DecisionOptions],
) -> None:
    """Answer HTTP requests with a model, until SIGTERM or Ctrl+C.

    Args:
        model: A fitted model, or its folder.
        port: The port to listen on; 0 takes any free one.
        host: Where to listen. The service has no keys: whoever reaches it can ask.
        text_column: The text's keys, where a request has objects. By default as in training.
        ready: Called with the address, once requests can be sent.
    """
    saved = saved_model(model)
    columns = Columns.named(text_column or saved.card.columns.text)
    decider = make_decider(saved, columns.text, decisions)
    with ThreadPoolExecutor(_THREADS) as threads:
        service = _Service(decider, columns, threads)
        routes = [
            Route("/health", service.health),
            Route("/predict", service.predict, methods=["POST"]),
        ]
        run_server(Starlette(routes=routes, exception_handlers=REFUSALS), port, ready, host)


class _Service:
    def __init__(self, decider: Decider, columns: Columns, threads: ThreadPoolExecutor) -> None:
        self._decider, self._columns, self._threads = decider, columns, threads
        self._open, self._together = 0, Batcher(self._on_a_thread)

    async def health(self, request: Request) -> Response:
        model = self._decider.model
        facts = {"classes": model.named_classes, "data_hash": model.card.data_hash}
        return json_response({"status": "ok", **facts})

    async def predict(self, request: Request) -> Response:
        if self._open >= MAX_OPEN:
            raise HTTPException(429, f"{MAX_OPEN} requests are open.", {"Retry-After": "1"})
        self._open += 1
        try:
            texts = (await read_json(request, _Asked)).texts
            if len(texts) > (most := MAX_EXPLAINED if self._decider.explain else MAX_TEXTS):
                raise HTTPException(413, f"The limit is {most:,} texts a request.")
            answer = self._together if self._is_small(texts) else self._on_a_thread
            return json_response({"predictions": await answer(texts)})
        finally:
            self._open -= 1

    def _is_small(self, texts: list[str | _Row]) -> bool:
        """Objects are never joined with others' texts, as one of them could fail them all."""
        size = sum(len(text) + 20 if isinstance(text, str) else _SMALL for text in texts)
        return size < _SMALL and not self._decider.explain

    async def _on_a_thread(self, texts: list[str | _Row]) -> list[dict[str, Any]]:
        return await asyncio.wrap_future(self._threads.submit(self._answers, texts))

    def _answers(self, texts: list[str | _Row]) -> list[dict[str, Any]]:
        try:
            with collecting_warnings():  # they may quote a text
                return self._decider(self._table(texts), self._columns).to_dicts() if texts else []
        except BoxwrenchError:
            raise
        except Exception as error:  # and so may its message
            place = "".join(traceback.format_tb(error.__traceback__))
            logging.getLogger(__name__).error("%s while predicting:\n%s", type(error), place)
            raise HTTPException(500, "Predicting failed. The server's log says where.") from None

    def _table(self, texts: list[str | _Row]) -> Table:
        first, *others = self._columns.text
        rows = [{first: t} | dict.fromkeys(others) if isinstance(t, str) else t for t in texts]
        if len(names := dict.fromkeys(name for row in rows for name in row)) > MAX_COLUMNS:
            raise BoxwrenchError(f"The limit is {MAX_COLUMNS} different keys a request.")
        # Or a mistyped key would be read as an empty cell, where another row has the right one.
        for number, row in enumerate(rows, 1):
            if not row or row.keys() != names.keys():
                raise BoxwrenchError(f"The request, row {number}: all rows need the same keys.")
        cells = [column_from_python(name, [row[name] for row in rows]) for name in names]
        return numbered("The request", pl.DataFrame(cells))
