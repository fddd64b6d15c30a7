"""Downloads of a model, from a stand-in for the hub that fails as hubs and proxies do."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import hf_xet
import pytest
from encoder_folders import lookup_encoder, mean_of
from huggingface_hub import constants, file_download, hf_hub_download
from huggingface_hub.hf_api import api

import boxwrench
from boxwrench.end_models.encoders import load_encoder
from boxwrench.end_models.encoders.settings import DEFAULT
from boxwrench.errors import BoxwrenchError

NAME = "someone/encoder"
FILES = ["config.json", "1_Pooling/config.json", "tokenizer.json", "onnx/model.onnx"]
FILES += ["onnx/model.onnx_data"]
FIRST, SECOND = "1" * 40, "2" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        revision, _, file = self.path.partition("/resolve/")[2].partition("/")
        hub.asked.append((self.path, self.headers["User-Agent"]))
        commit = hub.main if revision == "main" else revision
        path, fault = hub.folder / commit / file, hub.faults.get(file)
        content = path.read_bytes() if path.is_file() else b""
        if isinstance(fault, int):  # from a proxy, so without the hub's headers
            self.send_response(fault)
            content = b""
        else:
            self.send_response(200 if content else 404)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            if not content and not hub.is_mirror:
                self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET" and fault != "cut":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *details):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.folder, hub.main, hub.is_mirror = tmp_path / "hub", FIRST, False
        hub.asked, hub.faults = [], {}
        lookup_encoder(hub.folder / FIRST, "cls_token", external=True)
        url = f"http://127.0.0.1:{hub.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        for module in (constants, file_download):  # before 1.0, the latter has a copy
            monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the client's retries
        monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        yield hub
        hub.shutdown()


def vector():
    return load_encoder(NAME).encode(["my card"]).vectors[0]


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("fault", [403, 407, 429, 502, "cut"])
def test_a_failed_download_is_one_message_and_is_not_remembered(hub, cli, tmp_path, file, fault):
    hub.faults[file] = fault
    done = cli("train", "example", "--encoder", NAME, "--out", tmp_path / "model")
    assert done.status == 2 and done.err.count("\n") == 1
    assert f"Cannot download {file} of '{NAME}'" in done.err
    assert fault == "cut" or f"answered {fault}" in done.err
    hub.faults.clear()
    assert vector() == pytest.approx(mean_of("[CLS]"), abs=1e-6)


def test_a_proxys_404_for_a_needed_file_is_not_remembered(hub):
    hub.faults["onnx/model.onnx_data"] = 404
    with pytest.raises(BoxwrenchError, match=r"has no onnx/model\.onnx_data"):
        vector()
    hub.faults.clear()
    assert vector() == pytest.approx(mean_of("[CLS]"), abs=1e-6)


@pytest.mark.parametrize("is_mirror", [False, True])
def test_a_second_use_asks_for_nothing(hub, is_mirror):
    hub.is_mirror = is_mirror
    first = vector()
    hub.asked.clear()
    assert vector() == pytest.approx(first) and hub.asked == []


def test_a_cache_that_another_program_filled_works_offline(hub, monkeypatch):
    for file in FILES:
        hf_hub_download(NAME, file)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert vector() == pytest.approx(mean_of("[CLS]"), abs=1e-6)


def test_an_encoder_for_pytorch(hub, monkeypatch):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer
    from tiny_encoder import build_tiny_encoder

    # These clients keep the address that they were made with.
    monkeypatch.setattr(api, "endpoint", constants.ENDPOINT)
    monkeypatch.setattr("transformers.utils.hub._hf_api", api, raising=False)
    network = Transformer(build_tiny_encoder(hub.folder / "bert", ["my", "card"]))
    model = SentenceTransformer(modules=[network, Pooling(32, "cls"), Dense(32, 8)])
    model.save(str(hub.folder / SECOND), create_model_card=False)
    hub.main = SECOND
    for file in ("sentence_bert_config.json", "model.safetensors", "2_Dense/model.safetensors"):
        hub.faults = {file: 502}
        with pytest.raises(BoxwrenchError, match=f"Cannot download {file}.* 502"):
            vector()
    hub.faults.clear()
    expected = model.encode("my card", normalize_embeddings=True)
    assert vector() == pytest.approx(expected, abs=1e-6)
    hub.asked.clear()
    assert vector() == pytest.approx(expected, abs=1e-6) and hub.asked == []


def test_a_request_tells_nothing_of_the_machine(hub, monkeypatch):
    monkeypatch.delenv("HF_XET_TELEMETRY_ENABLED", raising=False)
    vector()
    assert all("/resolve/" in path and "torch" not in agent for path, agent in hub.asked)
    assert not hf_xet.XetConfig().get("telemetry.enabled")


def test_the_default_encoder_is_asked_for_at_its_commit(hub):
    with pytest.raises(BoxwrenchError, match="--encoder none"):
        load_encoder()
    assert {path.split("/")[4] for path, _ in hub.asked} == {DEFAULT.revision}


@pytest.mark.filterwarnings("error::boxwrench.errors.BoxwrenchWarning")
def test_a_saved_model_outlives_a_change_to_its_encoders_repository(hub, tmp_path, monkeypatch):
    lookup_encoder(hub.folder / FIRST, "mean_tokens")
    texts = ["my card", "lost card", "my parcel", "late parcel"]
    model = boxwrench.WeakClassifier(encoder=NAME).fit(texts, ["bank", "bank", "post", "post"])
    model.save(tmp_path / "model")
    lookup_encoder(hub.folder / SECOND, "cls_token")
    hub.main = SECOND
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "another machine"))
    assert vector() == pytest.approx(mean_of("[CLS]"), abs=1e-6)
    loaded = boxwrench.load_model(tmp_path / "model")
    assert loaded.predict_proba(texts) == pytest.approx(model.predict_proba(texts))


@pytest.mark.parametrize("name", ["./no/such/folder", "/moved/away", "two words", "C:\\encoder"])
def test_a_missing_folder_is_named(hub, name):
    with pytest.raises(BoxwrenchError, match="There is no folder"):
        load_encoder(name)
    assert hub.asked == []
