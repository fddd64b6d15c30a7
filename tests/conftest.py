import os
from pathlib import Path
from typing import NamedTuple

import pytest
from chat_server import serving
from hypothesis import settings

from boxwrench.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOXWRENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("BOXWRENCH_DATA", raising=False)
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real datasets. CI must have it; elsewhere its tests skip."""
    if not DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the real datasets are not in ../shared/data")
    return DATA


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
