"""The device, and what it does well."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import torch

from boxwrench.end_models.schedule import Schedule
from boxwrench.errors import BoxwrenchError

# Dropout draws from PyTorch's one generator, which two threads must not share.
_ONE_RUN_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Hardware:
    device: str
    bfloat16: bool

    def autocast(self) -> AbstractContextManager[None]:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.bfloat16)


def choose_hardware(schedule: Schedule) -> Hardware:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    device: str = schedule.device
    if device == "auto":
        device = next(name for name, found in present.items() if found)
    elif not present[device]:
        raise BoxwrenchError(f"PyTorch finds no {device} device on this machine.")
    if schedule.precision == "auto":
        return Hardware(device, _has_native_bfloat16(device))
    return Hardware(device, schedule.precision == "bfloat16")


def _has_native_bfloat16(device: str) -> bool:
    """Where it is only emulated, it is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def running(schedule: Schedule) -> Iterator[Hardware]:
    """Use the device, leave the caller's random state as it was, and explain a lack of memory."""
    hardware = choose_hardware(schedule)
    accelerator = None if hardware.device == "cpu" else hardware.device
    devices = [0] if accelerator else []
    try:
        with _ONE_RUN_AT_A_TIME, torch.random.fork_rng(devices, device_type=accelerator or "cuda"):
            yield hardware
    except (RuntimeError, MemoryError) as error:
        # Only CUDA has an exception class for it.
        signs = ("out of memory", "allocate memory", "not enough memory")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        raise BoxwrenchError(
            f"The {hardware.device} ran out of memory, with batches of {schedule.batch_size} rows "
            f"of up to {schedule.token_limit} tokens. Try --set batch_size="
            f"{max(1, schedule.batch_size // 2)}, a lower token_limit, a smaller --encoder, or "
            "fewer --jobs."
        ) from error
