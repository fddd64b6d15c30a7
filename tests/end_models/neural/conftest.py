import pytest
import torch
from tiny_encoder import build_tiny_encoder


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    torch.set_num_threads(1)
    words = [f"w{i}" for i in range(40)]
    return build_tiny_encoder(tmp_path_factory.mktemp("encoder"), [*words, "[", "]", "sep"])
