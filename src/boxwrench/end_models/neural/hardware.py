"""The device, and what it does well."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass

import torch

from boxwrench.end_models.schedule import Schedule
from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.gpu import explaining_memory

# Dropout draws from PyTorch's one generator, which two threads must not share.
_ONE_RUN_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Hardware:
    device: str  # without a number: `running` makes the chosen GPU the current one
    bfloat16: bool

    def autocast(self) -> AbstractContextManager[None]:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.bfloat16)


def choose_device(name: str) -> torch.device:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *gpus] if torch.cuda.is_available() else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name not in ("auto", *present):
        raise BoxwrenchError(f"PyTorch finds no device {name!r} here, only {listed(present)}.")
    return torch.device(present[0] if name == "auto" else name)


def _has_native_bfloat16(device: str) -> bool:
    """Where it is only emulated, it is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def _deterministic() -> Iterator[None]:
    before = torch.get_deterministic_debug_mode()
    # Where it may only warn, PyTorch keeps the attention kernels whose gradients vary.
    torch.set_deterministic_debug_mode("error")
    try:
        yield
    except RuntimeError as error:
        if "use_deterministic_algorithms" not in str(error):
            raise
        raise BoxwrenchError(
            "PyTorch cannot make this run repeatable. To run it anyway, give "
            f"--set deterministic=False. PyTorch says: {error}"
        ) from error
    finally:
        torch.set_deterministic_debug_mode(before)


@contextmanager
def running(schedule: Schedule) -> Iterator[Hardware]:
    """Use the device, leave the caller's random state as it was, and explain a lack of memory."""
    device = choose_device(schedule.device)
    advice = (
        f"with batches of {schedule.batch_size} rows of up to {schedule.token_limit} tokens. Try "
        f"--set batch_size={max(1, schedule.batch_size // 2)}, a lower token_limit, a smaller "
        "--encoder, fewer --jobs, or another --device."
    )
    with _ONE_RUN_AT_A_TIME, explaining_memory(device, advice), ExitStack() as stack:
        if device.type == "cuda":
            index = torch.cuda.current_device() if device.index is None else device.index
            stack.enter_context(torch.cuda.device(index))
            stack.enter_context(torch.random.fork_rng([index]))
            if schedule.deterministic:
                stack.enter_context(_deterministic())
        elif device.type == "mps":
            stack.enter_context(torch.random.fork_rng([0], device_type="mps"))
        else:
            stack.enter_context(torch.random.fork_rng([]))
        is_native = schedule.precision == "auto" and _has_native_bfloat16(device.type)
        yield Hardware(device.type, is_native or schedule.precision == "bfloat16")
