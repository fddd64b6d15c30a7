"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from boxwrench.services import chat

KEY = "sk-stand-in-0123456789"


class Raw(NamedTuple):
    """A response as it is sent. With `promised`, the connection closes short of that length."""

    status: int
    body: bytes
    promised: int | None = None


def completion(content, finish_reason="stop", **more):
    choice = {"message": {"role": "assistant", "content": content, **more}}
    return Raw(200, json.dumps({"choices": [choice | {"finish_reason": finish_reason}]}).encode())


def failure(status, message="no", code=None, **more):
    return Raw(status, json.dumps({"error": {"message": message, "code": code, **more}}).encode())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        data = json.loads(request["messages"][-1]["content"])
        answer = self.server.intercept(request) or self.server.answer(data)
        raw = answer if isinstance(answer, Raw) else completion(answer)
        with suppress(OSError):  # the client may have given up
            self.send_response(raw.status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(raw.promised or len(raw.body)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(raw.body)

    def log_message(self, *arguments):
        pass


class StandIn(ThreadingHTTPServer):
    """Set `answer` to a function from the last message's data to a reply's text, or a `Raw`.

    `intercept` sees the whole request first, and may answer instead.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.intercept = lambda request: None
        self.answer = lambda data: data["text"].upper()

    @property
    def data(self):
        return [json.loads(request["messages"][-1]["content"]) for request in self.requests]


def serving(monkeypatch, tmp_path):
    """Yield a running stand-in, which is the only server that the environment then names."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "BOXWRENCH_LLM_", chat.CAP_VARIABLE)):
            monkeypatch.delenv(name)
    monkeypatch.setattr(chat.PROCESS_TALLY, "sent", 0)
    with StandIn() as stand_in:
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{stand_in.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=stand_in.serve_forever, args=(0.01,), daemon=True).start()
        yield stand_in
        stand_in.shutdown()
