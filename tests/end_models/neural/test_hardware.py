"""Two make-believe GPUs. These tests show what is asked of PyTorch, not what a real GPU does."""

import os
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch

from boxwrench.cli.fine_tuning import group
from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.neural.hardware import choose_device, running
from boxwrench.end_models.schedule import Schedule, read_schedule
from boxwrench.errors import BoxwrenchError
from boxwrench.io.gpu import require_torch


@pytest.fixture
def gpus(monkeypatch):
    """Only the second has bfloat16."""
    fake = SimpleNamespace(current=0, states=["first", "second"])

    @contextmanager
    def device(index):
        before, fake.current = fake.current, index
        try:
            yield
        finally:
            fake.current = before

    for name, function in {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "device": device,
        "current_device": lambda: fake.current,
        "is_bf16_supported": lambda including_emulation: fake.current == 1,
        "get_rng_state": fake.states.__getitem__,
        "set_rng_state": lambda state, index: fake.states.__setitem__(index, state),
    }.items():
        monkeypatch.setattr(torch.cuda, name, function)
    return fake


def schedule(**flags):
    options = group(**flags)["end_model_options"]
    return read_schedule(EndModelSettings(name="transformer", options=options))


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_fastest_device_present_is_chosen(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device("auto").type == expected


@pytest.mark.parametrize(("device", "index"), [(None, 0), ("cuda", 0), ("cuda:1", 1)])
def test_the_chosen_gpu_runs_deterministically_and_is_left_as_it_was(gpus, device, index):
    with running(schedule(device=device)) as hardware:
        assert (hardware.device, hardware.bfloat16, gpus.current) == ("cuda", index == 1, index)
        assert torch.are_deterministic_algorithms_enabled()
        assert not torch.is_deterministic_algorithms_warn_only_enabled()
        gpus.states[index] = "drawn from"
    assert (gpus.current, gpus.states) == (0, ["first", "second"])
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_wrong_device_is_named(gpus):
    with pytest.raises(BoxwrenchError, match=r"no device 'cuda:2' here.*'cuda:0', 'cuda:1'"):
        choose_device("cuda:2")
    with pytest.raises(BoxwrenchError, match=r"device cannot be 'gpu'.*cuda"):
        schedule(device="gpu")


def test_a_step_that_cannot_be_repeated_names_the_way_out(gpus):
    def step():  # PyTorch has no deterministic form of this on any device
        torch.zeros(2).put_(torch.tensor([0]), torch.ones(1))

    with pytest.raises(BoxwrenchError, match="--set deterministic=False"), running(Schedule()):
        step()
    assert not torch.are_deterministic_algorithms_enabled()
    with running(schedule(settings=["deterministic=False"])):
        step()


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_a_full_gpu_is_named_with_advice(gpus, error):
    message = "cuda:1 ran out of memory.*batch_size=16"
    with pytest.raises(BoxwrenchError, match=message), running(schedule(device="cuda:1")):
        raise error


def test_other_errors_pass(gpus):
    with pytest.raises(RuntimeError, match="shapes"), running(Schedule()):
        torch.ones(2, 3) @ torch.ones(2, 3)


def test_cublas_gets_a_fixed_workspace_unless_the_user_chose_one(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    require_torch()
    assert os.environ.pop("CUBLAS_WORKSPACE_CONFIG") == ":16:8"
    require_torch()
    assert os.environ["CUBLAS_WORKSPACE_CONFIG"] == ":4096:8"
