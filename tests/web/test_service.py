"""`boxwrench serve`, on a free port of this machine."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from queue import Queue
from typing import NamedTuple

import polars as pl
import pytest
from shop import RULES, messages

import boxwrench

OPTIONS = {"precision": 0.9, "novelty": True, "top": 2, "explain": True}
SECRET = "card 4111 of Ann"


class Server(NamedTuple):
    port: int
    process: subprocess.Popen | None = None

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    def ask(self, body=None, path="/predict", headers=None):
        with self.connect() as connection:
            body = json.dumps(body) if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            reply = connection.getresponse()
            is_json = reply.headers["content-type"] == "application/json"
            return reply.status, json.load(reply) if is_json else reply.read()


@pytest.fixture
def command(folder):
    arguments = [sys.executable, "-m", "boxwrench", "serve", folder, "--port", "0", "--top", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    variables = os.environ | {"BOXWRENCH_CACHE": str(folder.with_name("cache"))}
    with subprocess.Popen(arguments, env=variables, **pipes) as process:
        try:
            address = process.stdout.readline().split()[-1]
            assert address.startswith("http://127.0.0.1:")
            yield Server(int(address.rpartition(":")[2]), process)
        finally:
            process.kill()


def in_a_thread(model, **options):
    addresses = Queue()
    options |= {"port": 0, "ready": addresses.put}
    threading.Thread(target=boxwrench.serve, args=[model], kwargs=options, daemon=True).start()
    return Server(int(addresses.get(timeout=60).rpartition(":")[2]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "model"
    boxwrench.train(messages(90, labelled=60), rules=RULES, encoder="none", out=path)
    return path


@pytest.fixture(scope="module")
def server(folder):
    return in_a_thread(folder, **OPTIONS)


def test_clients_at_once_get_what_predict_gives(server, folder):
    table = pl.concat([messages(14, seed=1)["text"], pl.Series(["", "雨\0"])]).to_frame()
    expected = boxwrench.predict(folder, table, **OPTIONS).drop("text").to_dicts()
    assert server.ask({"texts": table["text"].to_list()}) == (200, {"predictions": expected})
    with ThreadPoolExecutor(8) as clients:
        replies = clients.map(lambda text: server.ask({"texts": [text]}), table["text"])
    assert [reply["predictions"][0] for _, reply in replies] == expected
    assert server.ask({"texts": []}) == (200, {"predictions": []})


def test_requests_that_are_answered_together_each_get_their_own_rows(folder):
    server, table = in_a_thread(folder), messages(36, seed=2).select("text")
    requests = [{"texts": table["text"][n * (n - 1) // 2 :][:n].to_list()} for n in range(9)]
    with ThreadPoolExecutor(9) as clients:
        replies = [reply["predictions"] for _, reply in clients.map(server.ask, requests)]
    assert [len(reply) for reply in replies] == list(range(9))
    expected = boxwrench.predict(folder, table).drop("text").to_dicts()
    assert [row for reply in replies for row in reply] == expected


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not JSON"),
        (b'{"texts": ["a"', 400, "not JSON"),
        (b'{"texts": ["\xff"]}', 400, "UTF-8"),
        (b'{"texts": ["\\ud800"]}', 400, "not JSON"),
        (b'{"texts": ' + b"[" * 100_000, 422, "got `array`"),
        (b'["a"]', 422, "Expected `object`"),
        ({"text": "a"}, 422, "unknown field `text`"),
        ({"texts": "a"}, 422, "Expected `array`"),
        ({"texts": ["a", 1]}, 422, "texts[1]"),
        ({"texts": [None]}, 422, "texts[0]"),
        ({"texts": [{}]}, 422, "row 1"),
        ({"texts": [{"body": "a"}]}, 422, "no column 'text'"),
        ({"texts": [{"text": ["a"]}]}, 422, "row 1"),
        ({"texts": ["a", {"txt": "a"}]}, 422, "the same keys"),
        ({"texts": [dict.fromkeys(map(str, range(101)))]}, 422, "100 different keys"),
        ({"texts": ["a"] * 51}, 413, "50 texts"),
        ({"texts": ["a" * 1_000_000]}, 413, "1,000,000 bytes"),
        ([b'{"texts": ["', b"a" * 1_000_000], 413, "1,000,000 bytes"),  # in chunks, with no length
        (None, 405, "Not Allowed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_its_cause_and_the_server_stays_up(server, body, status, cause):
    found, reply = server.ask(body)
    assert found == status and cause in reply["error"]
    assert server.ask(path="/health")[1]["classes"] == ["billing", "delivery", "login"]


def test_only_this_machines_names_are_answered(server):
    assert server.ask(path="/health", headers={"Host": "localhost"})[0] == 200
    assert server.ask(path="/health", headers={"Host": "shop.example"})[0] == 400


def test_a_port_that_is_taken_is_named(server, folder):
    with pytest.raises(boxwrench.BoxwrenchError, match=f"port {server.port}: Address already"):
        boxwrench.serve(folder, port=server.port)


def test_sigterm_lets_an_open_request_finish_and_no_text_was_logged(command, folder):
    server = command
    assert "top_2" in server.ask({"texts": [SECRET]})[1]["predictions"][0]
    server.ask({"texts": [SECRET, 1]}, path="/predict?text=4111")
    body = json.dumps({"texts": [SECRET]}).encode()
    with server.connect() as connection:
        connection.request("POST", "/predict", body[:9], {"Content-Length": len(body)})
        server.ask(path="/health")  # by now it has read the first part
        server.process.send_signal(signal.SIGTERM)
        with pytest.raises(ConnectionError):
            for _ in range(600):
                socket.create_connection(("127.0.0.1", server.port)).close()
                time.sleep(0.05)
        connection.send(body[9:])
        assert len(json.load(connection.getresponse())["predictions"]) == 1
    assert server.process.wait(60) == 0
    assert server.process.stdout.read() == "" and not folder.with_name("cache").exists()


def test_rows_with_several_columns_and_a_failure_that_quotes_them(monkeypatch, caplog):
    table = messages(30).with_columns(subject=pl.lit("hello"))
    model = boxwrench.train(
        table, text_column=["subject", "text"], encoder="none", multi_label=True
    )
    server = in_a_thread(model)
    for text in ("parcel late courier", {"subject": "parcel", "text": "late courier"}):
        assert server.ask({"texts": [text]})[1]["predictions"][0]["prediction"] == "delivery"
    monkeypatch.setattr(type(model.model_), "answers_to", lambda _, rows: {}[rows.texts[0]])
    assert server.ask({"texts": [SECRET]})[0] == 500
    assert "KeyError" in caplog.text and "4111" not in caplog.text


@pytest.mark.parametrize("name", ["tagger", "transformer", "relations"])
def test_other_kinds_of_model_are_served(name, pytestconfig):
    release = pytestconfig.rootpath / "tests" / "stored" / "0.1.0"
    rows = pl.DataFrame(
        json.loads((release / "expected.json").read_bytes())["models"][name]["rows"]
    )
    expected = boxwrench.predict(release / name, rows).select("prediction", "confidence").to_dicts()
    reply = in_a_thread(release / name).ask({"texts": rows.to_dicts()})
    assert reply == (200, {"predictions": expected})
