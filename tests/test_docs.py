"""Run the manual's examples: each page's `python` and `sh` blocks, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# file: (\S+)\n")
NEEDS_DATA = re.compile(r"BOXWRENCH_DATA|banking77|massive|chemprot|claude9|youtube|trec|ncbi")


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        (kind, code) for kind, code in blocks if kind in ("python", "sh") or FILE_NAME.match(code)
    ]


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.stem)
def test_the_examples_run(page, request, tmp_path, monkeypatch):
    if any(NEEDS_DATA.search(code) for _, code in examples(page)):
        monkeypatch.setenv("BOXWRENCH_DATA", str(request.getfixturevalue("data")))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for kind, code in examples(page):
        if file := FILE_NAME.match(code):
            Path(file[1]).write_text(code[file.end() :], encoding="utf-8")
        elif kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
