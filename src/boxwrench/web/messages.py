"""JSON in and out. A refusal is a 4xx whose body is {"error": its cause}."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from boxwrench.errors import BoxwrenchError

MAX_BODY = 1_000_000  # bytes

Body = TypeVar("Body")


async def read_json(request: Request, body_type: type[Body], limit: int = MAX_BODY) -> Body:
    """The request's body as this type. No more than `limit` bytes of it are ever held."""
    too_large = HTTPException(413, f"The body is over the limit of {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            if len(body) + len(chunk) > limit:
                raise too_large
            body += chunk
        return msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=body_type)
    except msgspec.ValidationError as error:
        raise HTTPException(422, f"The JSON is not as expected: {error}.") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HTTPException(400, f"The body is not JSON in UTF-8: {error}.") from error
    except ClientDisconnect as error:
        raise HTTPException(400, "The body was cut short.") from error


def json_response(
    content: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return json_response({"error": error.detail}, error.status_code, error.headers)
    return json_response({"error": str(error)}, 422)


REFUSALS: dict[Any, Any] = {HTTPException: _refused, BoxwrenchError: _refused}
"""For `Starlette(exception_handlers=...)`."""
