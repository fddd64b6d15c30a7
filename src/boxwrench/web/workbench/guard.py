"""Who may use the workbench: a browser on this machine that was given the token."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from boxwrench.web.messages import json_response
from boxwrench.web.server import LOCAL

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Answers 403 to all others. A token in the query becomes a cookie.

    `project` is what the page sends as X-Project: a tab that was left open must not write into
    another project that is served on the same port later.
    """

    def __init__(self, app: ASGIApp, token: str, project: str) -> None:
        self._app, self._token, self._project = app, token, project

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, port = Request(scope), scope["server"][1]
        cookie = f"boxwrench-{port}"  # a browser sends a host's cookies to all of its ports
        in_query = self._is_token(request.query_params.get("token"))
        refusal = self._refusal(request, in_query or self._is_token(request.cookies.get(cookie)))

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if in_query and not refusal:
                    value = f"{cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", value)
            await send(message)

        answer = json_response({"error": refusal}, 403) if refusal else self._app
        await answer(scope, receive, send_guarded)

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(), self._token.encode())

    def _refusal(self, request: Request, has_token: bool) -> str | None:
        host, port = request.headers.get("host"), request.scope["server"][1]
        if host not in (f"{LOCAL}:{port}", f"localhost:{port}"):
            return f"The workbench answers only at {LOCAL}:{port}."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The workbench takes no requests from other pages."
        if not has_token:
            return "Open the whole address that `boxwrench open` printed, with its token."
        if request.headers.get("x-project", "") not in ("", self._project):
            return "This tab belongs to another project. Load it again."
        return None
