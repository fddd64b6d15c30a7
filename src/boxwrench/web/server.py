"""Running an application on a port, until a signal stops it."""

import ipaddress
import os
import socket
from collections.abc import Callable

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp

from boxwrench.errors import BoxwrenchError

LOCAL = "127.0.0.1"
_SECONDS_TO_FINISH = 30


def run_server(app: ASGIApp, port: int, ready: Callable[[str], object], host: str = LOCAL) -> None:
    """Call `ready` with the address, and serve. Port 0 takes any free one.

    On SIGTERM or Ctrl+C, open requests are finished and the signal is then raised again. No request
    is logged.
    """
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        name = f"[{address}]" if listener.family == socket.AF_INET6 else address
        if ipaddress.ip_address(address).is_loopback:
            # Or any web page could read the answers, by pointing its own name at this address.
            app = TrustedHostMiddleware(app, [name, "localhost"])
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        ready(f"http://{name}:{port}")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "there is no such address"
        raise BoxwrenchError(
            f"Cannot listen on {host}, port {port}: {cause}. --port chooses another port."
        ) from error
    # asyncio sets this only on sockets that it made. Without it, a reply can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
