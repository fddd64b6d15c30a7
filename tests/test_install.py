"""The package as its users get it: installed, outside the checkout, and without the extras."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DEMO = ["crossover", "example", "--seeds", "1", "--budgets", "30", "--out", "demo"]


def run(*command, cwd=None):
    unset = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    variables = {name: value for name, value in os.environ.items() if name not in unset}
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(folder, *requirements):
    """Into a new environment. Returns its site-packages."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", *requirements)
    return next(folder.glob("lib/*/site-packages"))


def run_demo(folder, *flags):
    assert "Supervised" in run(folder / "bin" / "boxwrench", *DEMO, *flags, cwd=folder)
    assert (folder / "demo" / "report.html").stat().st_size > 10_000
    results = json.loads((folder / "demo" / "results.json").read_text())
    assert (
        results["curves"]["weak"][0]["mean"] > 2 * results["references"]["largest_class"]["score"]
    )
    return results


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    yield folder / "env", install(folder / "env", *folder.glob("*.whl"))
    shutil.rmtree(folder)


def test_the_wheel_runs_the_demo_without_pytorch(from_wheel):
    folder, packages = from_wheel
    assert (packages / "numpy").exists() and not (packages / "torch").exists()
    assert run_demo(folder)["features"]["token_limit"] == 256

    command = [folder / "bin" / "boxwrench", *DEMO, "--end-model", "transformer"]
    refused = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert refused.returncode == 2 and "[torch]" in refused.stderr


def test_a_git_url_runs_the_demo(from_wheel, tmp_path):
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
    # Unpacking the same dependencies again would double this file's time.
    (packages / "dependencies.pth").write_text(str(from_wheel[1]))
    run_demo(tmp_path / "env", "--encoder", "none")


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
