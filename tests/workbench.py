"""`boxwrench open` in a process of its own, and projects to open with it."""

import json
import subprocess
import sys
import time
import urllib.error
import urllib.request
from importlib.resources import files
from urllib.parse import urlsplit

import polars as pl

import boxwrench

PATIENCE = 300  # seconds, and only spent when something is wrong
EXAMPLE = files("boxwrench.benchmark") / "example"
MESSAGES = pl.read_csv(EXAMPLE / "messages.csv")


def make_project(folder, table, rules="", **options):
    table.write_csv(folder / "texts.csv")
    boxwrench.init(folder / "texts.csv", out=folder / "inbox", **{"encoder": "none"} | options)
    (folder / "inbox" / "rules.toml").write_text(rules)
    return boxwrench.Project(folder / "inbox")


class Server:
    def __init__(self, project):
        self.project, self.port = project, 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.communicate()

    def start(self):
        """Again on the same port, if it has run before."""
        command = ["open", self.project.folder, "--no-browser", "--port", str(self.port)]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "boxwrench", *command], stdout=subprocess.PIPE, text=True
        )
        self.address = self.process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.port, self.query, self.origin = parts.port, parts.query, f"http://{parts.netloc}"

    def kill(self):
        """The pipe closes only once the worker process has ended too."""
        self.process.kill()
        self.process.communicate(timeout=PATIENCE)

    def request(self, path, body=None, **headers):
        """The status, the headers and the body."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(urllib.request.Request(self.origin + path, data, headers))
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read()

    def api(self, path, body=None):
        return json.loads(self.request(f"/api/{path}?{self.query}", body)[2])

    def wait_for(self, holds, path="state"):
        deadline = time.monotonic() + PATIENCE
        while not holds(answer := self.api(path)):
            assert time.monotonic() < deadline, answer
            time.sleep(0.1)
        return answer
