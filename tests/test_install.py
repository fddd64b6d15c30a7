"""The package as its users get it: outside the checkout, with no constraints and no extras."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import venv
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import polars as pl
import pytest
from huggingface_hub.constants import HF_HUB_CACHE
from shop import messages

from boxwrench.end_models.encoders import load_encoder
from boxwrench.io.tables import read_table, write_table

ROOT = Path(__file__).resolve().parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
DEMO = ["crossover", "example", "--seeds", "1", "--budgets", "30", "--out", "demo"]
DIRECT = build_opener(ProxyHandler({}))


def users_variables():
    unset = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PIP_CONSTRAINT")
    return {name: value for name, value in os.environ.items() if name not in unset}


def run(*command, cwd=None, status=0):
    done = subprocess.run(command, cwd=cwd, env=users_variables(), capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


@contextmanager
def serving(*command, cwd):
    """Yields the address that the command prints."""
    settings = {"cwd": cwd, "env": users_variables(), "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--port", "0"], **settings) as server:
        try:
            yield next(line for line in server.stdout if "http://" in line).split()[-1]
        finally:
            server.terminate()


def install(folder, *requirements):
    """Into a new environment. Returns its site-packages."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    run(*pip, "install", "--no-compile", *requirements)
    return next(folder.glob("lib/*/site-packages"))


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", README, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    yield next(folder.glob("*.whl"))
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def newest(wheel):
    install(wheel.with_name("newest"), wheel)
    return wheel.with_name("newest")


@pytest.fixture(scope="module")
def oldest(wheel):
    if PROJECT["requires-python"] != ">={}.{}".format(*sys.version_info):
        pytest.skip("the oldest dependencies have no wheels for a newer Python")
    floors = [
        re.match(r"(.+)>=([\d.]+)", line).expand(r"\1==\2") for line in PROJECT["dependencies"]
    ]
    install(wheel.with_name("oldest"), wheel, *floors)
    return wheel.with_name("oldest")


@pytest.mark.parametrize("versions", ["newest", "oldest"])
def test_the_readme_runs(versions, request, tmp_path):
    programs = request.getfixturevalue(versions) / "bin"
    tickets = messages(200).with_columns(pl.col("label").replace("billing", "refund"))
    tickets.drop("label").write_csv(tmp_path / "tickets.csv")
    (tmp_path / "new.csv").write_text("text\nMy package is lost\nPay me back that fee\n")

    lines = [shlex.split(line, comments=True) for line in "".join(blocks("console")).splitlines()]
    commands = {line[1]: [programs / line[0], *line[1:]] for line in lines if line[0] != "make"}
    assert {"init", "open", "next", "add", "status", "train", "serve"} <= commands.keys()
    for name, command in commands.items():
        if name == "add":
            sheet = read_table(tmp_path / command[-1]).frame.drop("label")
            write_table(sheet.join(tickets.unique("text"), on="text"), tmp_path / command[-1])
        if name == "open":
            with serving(*command, "--no-browser", cwd=tmp_path) as address:
                assert b"<title>" in DIRECT.open(address).read()
        elif name == "serve":
            with serving(*command, cwd=tmp_path) as address:
                answer = json.load(DIRECT.open(f"{address}/predict", b'{"texts": ["A refund"]}'))
            assert answer["predictions"][0]["prediction"] == "refund"
        else:
            run(*command, *(["--list"] if name == "reproduce" else []), cwd=tmp_path)
    assert pl.read_csv(tmp_path / "predicted.csv")["prediction"].to_list() == ["delivery", "refund"]

    for arguments in (["analyze", "inbox"], ["label", "inbox", "--out", "weak.csv"], DEMO):
        run(programs / "boxwrench", *arguments, cwd=tmp_path)
    results = tmp_path / "demo" / "results.json"
    assert json.loads(results.read_text())["features"]["encoder"] == "Xenova/all-MiniLM-L6-v2"
    assert results.with_name("report.html").stat().st_size > 10_000

    assert blocks("python")
    run(programs / "python", "-c", "\n".join(blocks("python")), cwd=tmp_path)
    assert "Missing argument" in run(programs / "boxwrench", "train", status=2)


def test_without_pytorch_a_transformer_names_the_extra(newest, tmp_path):
    command = [newest / "bin" / "boxwrench", *DEMO, "--end-model", "transformer"]
    assert "[torch]" in run(*command, cwd=tmp_path, status=2)


def test_the_encoder_leaves_no_device_id(newest, tmp_path):
    load_encoder()  # downloads it
    # Few variables: ONNX Runtime turns its telemetry off by itself where it sees those of a CI.
    variables = {name: os.environ[name] for name in ("PATH", "BOXWRENCH_CACHE")}
    variables |= {"HOME": tmp_path, "HF_HUB_CACHE": HF_HUB_CACHE}
    code = "import boxwrench; boxwrench.WeakClassifier().fit(['a cat', 'a tax'], ['pet', 'fee'])"
    subprocess.run([newest / "bin" / "python", "-c", code], env=variables, check=True)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_git_url_runs_the_demo(newest, tmp_path):
    # A repository of the working tree, so that the test sees uncommitted changes too.
    repository = tmp_path / "repository"
    shutil.copytree(ROOT / "src", repository / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *step, cwd=repository)
    packages = install(tmp_path / "env", "--no-deps", f"git+{repository.as_uri()}")
    assert (packages / "boxwrench" / "py.typed").exists()
    # Unpacking the same dependencies again would only add time.
    (packages / "dependencies.pth").write_text(str(next(newest.glob("lib/*/site-packages"))))
    assert "Supervised" in run(tmp_path / "env" / "bin" / "boxwrench", *DEMO, cwd=tmp_path)
    results = json.loads((tmp_path / "demo" / "results.json").read_text())
    chance = results["references"]["largest_class"]["score"]
    assert results["curves"]["weak"][0]["mean"] > 2 * chance


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import boxwrench"],
        ["-m", "boxwrench", "--help"],
        ["-m", "boxwrench", "crossover", "--help"],
    ],
    ids=" ".join,
)
def test_starting_up_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "boxwrench" in loaded and not loaded & {
        "numpy",
        "polars",
        "scipy",
        "matplotlib",
        "torch",
    }
