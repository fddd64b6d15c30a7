import hashlib
import io
import socket
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from boxwrench import BoxwrenchError, progress
from boxwrench.benchmark.download import locate
from boxwrench.benchmark.entries import CATALOG, Archive, Corpus

CONTENT = b"text,label\n" + b"hello,greeting\n" * 20_000


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if (content := self.server.files.get(self.path)) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if self.server.cuts else content)

    def log_message(self, *details):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Files) as server:
        server.files, server.asked, server.cuts = {"/v1/train.csv": CONTENT}, [], False
        server.url = f"http://127.0.0.1:{server.server_port}/{{revision}}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def corpus_at(url, files=None, **more):
    files = files or {"train.csv": sha256(CONTENT)}
    facts = {"reader": "records", "licence": "", "citation": "", "folder": "toy", "revision": "v1"}
    return Corpus(url=url, files=files, **facts, **more)


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if not path.is_dir())


def serve_archive(server, members):
    """`members` maps names to bytes, or to the string that a link points at."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    server.files["/v1/all.tar.gz"] = packed.getvalue()
    return Archive(name="all.tar.gz", sha256=sha256(packed.getvalue()), folder="1/data")


class Steps:
    def __init__(self):
        self.seen = []

    @contextmanager
    def step(self, description, total):
        counts = []
        yield counts.append
        self.seen.append((description, total, sum(counts)))


def test_downloads_once_with_progress(server, capfd):
    with progress.listening(steps := Steps()):
        folders = [locate(corpus_at(server.url)) for _ in range(2)]
    assert (folders[1] / "train.csv").read_bytes() == CONTENT
    assert server.asked == ["/v1/train.csv"]
    [(description, total, done)] = steps.seen
    assert "train.csv" in description
    assert total == len(CONTENT) // 1024 <= done < 1.5 * total
    assert capfd.readouterr().err == ""


def test_a_damaged_cached_file_is_fetched_again(server):
    (locate(corpus_at(server.url)) / "train.csv").write_text("damaged")
    assert (locate(corpus_at(server.url)) / "train.csv").read_bytes() == CONTENT


def test_a_wrong_checksum_keeps_nothing(server, cache):
    server.files["/v1/train.csv"] = CONTENT + b"more"
    with pytest.raises(BoxwrenchError, match=r"train\.csv does not have the SHA-256"):
        locate(corpus_at(server.url))
    assert files_in(cache) == []


@pytest.mark.parametrize("checksum", [sha256(CONTENT), ""])
def test_a_cut_connection_keeps_nothing_and_can_be_tried_again(server, cache, checksum):
    corpus, server.cuts = corpus_at(server.url, {"train.csv": checksum}), True
    with pytest.raises(BoxwrenchError, match="was cut"):
        locate(corpus)
    assert files_in(cache) == []
    server.cuts = False
    assert (locate(corpus) / "train.csv").read_bytes() == CONTENT


def test_a_missing_file_gives_the_status(server):
    with pytest.raises(BoxwrenchError, match=r"/v1/gone\.csv: the server answered 404"):
        locate(corpus_at(server.url, {"gone.csv": ""}))


def test_offline_the_message_says_which_file_to_put_where(tmp_path, monkeypatch):
    monkeypatch.setenv("BOXWRENCH_DATA", str(tmp_path / "mine"))
    place = tmp_path / "mine" / "toy" / "train.csv"
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        with pytest.raises(BoxwrenchError) as failure:
            locate(corpus_at(url))
        assert f"{place}, from {url}/train.csv" in str(failure.value)
        place.parent.mkdir(parents=True)
        place.write_text("Local copies are not held to the checksum.")
        assert locate(corpus_at(url)) == place.parent


def test_an_archive_is_fetched_once_for_all_its_files(server):
    archive = serve_archive(server, {"1/data/a.jsonl": b"A", "./1/data/b.jsonl": b"B"})
    for name, content in [("a.jsonl", b"A"), ("b.jsonl", b"B")]:
        folder = locate(corpus_at(server.url, {name: ""}, archive=archive))
        assert (folder / name).read_bytes() == content
    assert server.asked == ["/v1/all.tar.gz"]


def test_paths_in_an_archive_cannot_escape(server, tmp_path):
    escapes = ["../../../out", str(tmp_path / "out"), "1/data/a.jsonl/../../../../../../out"]
    archive = serve_archive(server, dict.fromkeys(escapes, b"bad") | {"1/data/a.jsonl": b"A"})
    folder = locate(corpus_at(server.url, {"a.jsonl": ""}, archive=archive))
    assert (folder / "a.jsonl").read_bytes() == b"A"
    assert files_in(tmp_path) == ["a.jsonl", "all.tar.gz"]


def test_a_link_in_an_archive_is_not_followed(server, tmp_path):
    (tmp_path / "private").write_text("mine")
    archive = serve_archive(server, {"1/data/a.jsonl": str(tmp_path / "private")})
    with pytest.raises(BoxwrenchError, match=r"has no file 1/data/a\.jsonl"):
        locate(corpus_at(server.url, {"a.jsonl": ""}, archive=archive))


def test_every_source_is_pinned_and_encrypted():
    for name, corpus in CATALOG.corpora.items():
        if corpus.url:
            assert corpus.url.startswith("https://"), name
            pinned = "{revision}" in corpus.url and len(corpus.revision) == 40
            assert pinned or corpus.archive.sha256, name


def test_the_checksums_are_those_of_the_published_files(data):
    pinned = {
        data / corpus.folder / name: checksum
        for corpus in CATALOG.corpora.values()
        for name, checksum in corpus.files.items()
        if checksum and not corpus.table
    }
    assert len(pinned) >= 6
    assert {path: sha256(path.read_bytes()) for path in pinned} == pinned
