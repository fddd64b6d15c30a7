import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def release():
    """What boxwrench 0.1.0 wrote. Users have such files, so never write them again."""
    return Path(__file__).with_name("0.1.0")


@pytest.fixture(scope="session")
def expected(release):
    """The values that it gave with them."""
    return json.loads((release / "expected.json").read_text(encoding="utf-8"))
