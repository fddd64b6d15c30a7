"""The first run downloads a few small models. Two groups of tests skip unless they can run.

Browser tests need `chromium` on the path. Tests on real datasets need `--data=DIR`, a folder laid
out as for BOXWRENCH_DATA. `.ci/run` has both, and passes `--require-all` to make a skip a failure.
Tests run against the versions in constraints.txt, but for test_install.py. None measures time.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from chat_server import serving
from hypothesis import settings

from boxwrench.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.register_profile("long", deadline=None, max_examples=20_000, derandomize=False)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class Finished(NamedTuple):
    status: int
    out: str
    err: str


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, default=DATA, help="the folder of real datasets")
    parser.addoption(
        "--require-all", action="store_true", help="fail, not skip, without datasets or a browser"
    )


def lacking(config, what):
    (pytest.fail if config.option.require_all else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOXWRENCH_CACHE", str(folder))
        patch.delenv("BOXWRENCH_DATA", raising=False)
        yield folder


@pytest.fixture(autouse=True)
def no_earlier_scores(private_cache):
    """Tests change the recipes' constants, which the cache takes to be fixed within a version."""
    shutil.rmtree(private_cache / "scores", ignore_errors=True)


@pytest.fixture(scope="session")
def data(pytestconfig):
    if not pytestconfig.option.data.is_dir():
        lacking(pytestconfig, "the real datasets")
    return pytestconfig.option.data.resolve()


@pytest.fixture(scope="session")
def chromium(pytestconfig):
    return shutil.which("chromium") or lacking(pytestconfig, "chromium on the path")


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("tasks").out`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Finished(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def chat(monkeypatch, tmp_path):
    """A stand-in for a chat model's server."""
    yield from serving(monkeypatch, tmp_path)
