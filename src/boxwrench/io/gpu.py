"""What all that PyTorch may run on a GPU has in common."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from boxwrench.errors import BoxwrenchError, require

# Only CUDA's allocator has an exception class for it.
_SIGNS = ("out of memory", "allocate memory", "not enough memory", "_ALLOC_FAILED")


def require_torch() -> ModuleType:
    # Deterministic fine-tuning needs this, and it is read once, by whatever first uses the GPU.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    return require("torch", "torch")


@contextmanager
def explaining_memory(device: object, advice: str) -> Iterator[None]:
    """Turn a failed allocation into a message that ends with `advice`."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in _SIGNS):
            raise
        raise BoxwrenchError(f"The device {device} ran out of memory {advice}") from error
