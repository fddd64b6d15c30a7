import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from boxwrench import BoxwrenchError
from boxwrench.io.cache import Store, digest
from boxwrench.services.translation import load_translator, translate

pytest.importorskip("deepl")

KEY = "0000-test-key:fx"
SOURCES = {None, "DE", "EN", "JA", "NB", "PT", "ZH"}
TARGETS = {"DE", "EN-GB", "EN-US", "ES-419", "JA", "NB", "PT-BR", "PT-PT", "ZH-HANS", "ZH-HANT"}


class StandIn(BaseHTTPRequestHandler):
    """POST /v2/translate as DeepL documents it. It translates into capitals."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer = self.answer(body)
        self.server.statuses.append(status)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def answer(self, body):
        account, request = self.server, json.loads(body)
        texts = request["text"]
        if self.path != "/v2/translate":
            return 404, {}
        if self.headers["Authorization"] != f"DeepL-Auth-Key {KEY}":
            return 403, {}
        if account.busy:
            account.busy = False
            return 429, {}
        if len(body) > 128 * 1024:
            return 413, {}
        if len(texts) > 50:
            return 400, {"message": "Too many texts."}
        if request.get("source_lang") not in SOURCES or request["target_lang"] not in TARGETS:
            return 400, {"message": "Value for 'target_lang' not supported."}
        if sum(map(len, account.billed + texts)) > account.quota:
            return 456, {}
        account.billed += texts
        account.languages = request.get("source_lang"), request["target_lang"]
        results = [{"text": text.upper(), "billed_characters": len(text)} for text in texts]
        return 200, {"translations": results}

    def log_message(self, *details):
        pass


@pytest.fixture
def account(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.billed, server.statuses, server.quota, server.busy = [], [], 500_000, False
        monkeypatch.setenv("DEEPL_SERVER_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEEPL_AUTH_KEY", KEY)
        monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def by_deepl(texts, source="de", target="en"):
    return translate(load_translator("deepl"), texts, source, target)


def test_each_text_is_paid_for_once_and_the_key_is_not_stored(account, tmp_path, monkeypatch):
    texts = ["ja", " ", "nein", "ja", ""]
    assert by_deepl(texts) == ["JA", " ", "NEIN", "JA", ""]
    monkeypatch.delenv("DEEPL_AUTH_KEY")
    assert by_deepl(texts[::-1]) == ["", "JA", "NEIN", " ", "JA"]
    assert account.billed == ["ja", "nein"]
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*.sqlite"))


def test_requests_keep_within_the_limits_of_count_and_size(account):
    texts = [f"satz {n}" for n in range(120)] + [f"{n}" + "深😀" * 3_000 for n in range(9)]
    assert by_deepl(texts) == [text.upper() for text in texts]
    assert set(account.statuses) == {200}
    assert len(account.statuses) == 7


def test_a_text_too_long_for_any_request_stops_before_anything_is_paid(account):
    with pytest.raises(BoxwrenchError, match="accepts 128 KiB"):
        by_deepl(["kurz", "深" * 30_000])
    assert account.statuses == []


def test_an_exhausted_quota_stops_and_keeps_what_was_paid_for(account):
    texts, account.quota = [f"satz {n:05}" for n in range(130)], 1_100
    with pytest.raises(BoxwrenchError, match="quota is used up, with 30 texts to go"):
        by_deepl(texts)
    assert account.statuses == [200, 200, 456]
    account.quota = 1_300
    assert by_deepl(texts) == [text.upper() for text in texts]
    assert account.billed == texts


def test_a_busy_service_is_asked_again(account):
    account.busy = True
    assert by_deepl(["ja"]) == ["JA"]
    assert account.statuses == [429, 200]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (("zh-CN", "en"), ("ZH", "EN-US")),
        ((None, "en-GB"), (None, "EN-GB")),
        (("en", "zh-TW"), ("EN", "ZH-HANT")),
        (("en", "zh-HK"), ("EN", "ZH-HANT")),
        (("en", "zh_MO"), ("EN", "ZH-HANT")),
        (("en", "zh-Hant-TW"), ("EN", "ZH-HANT")),
        (("en", "zh-Hans-HK"), ("EN", "ZH-HANS")),
        (("en", "pt-Latn-BR"), ("EN", "PT-BR")),
        (("en", "es-419"), ("EN", "ES-419")),
        (("en-US", "nb-NO"), ("EN", "NB")),
        (("no", "pt"), ("NB", "PT-PT")),
    ],
)
def test_languages_get_deepls_codes(account, ours, theirs):
    by_deepl(["ja"], *ours)
    assert account.languages == theirs


@pytest.mark.parametrize(("target", "result"), [("zh-HK", "JA"), ("zh-CN", "paid for")])
def test_of_the_first_releases_cache_only_the_wrong_script_is_dropped(account, target, result):
    name = digest(f"deepl http://127.0.0.1:{account.server_port}", "de", target)
    Store("translations", name).put({digest("ja"): b"paid for"})
    assert by_deepl(["ja"], "de", target) == [result]


def test_an_unknown_language_gives_the_services_reason(account):
    with pytest.raises(BoxwrenchError, match="'target_lang' not supported"):
        by_deepl(["ja"], "en", "tlh")


@pytest.mark.parametrize("key", ["", "secret-but-wrong", "secret\nof two lines"])
def test_a_bad_key_is_named_but_not_shown(account, monkeypatch, key):
    monkeypatch.setenv("DEEPL_AUTH_KEY", key)
    with pytest.raises(BoxwrenchError, match="DEEPL_AUTH_KEY") as failure:
        by_deepl(["ja"])
    assert "secret" not in str(failure.value)
