"""Progress of long steps. The library is silent until a listener, such as the CLI, is set."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Protocol

from boxwrench.context import setting

Advance = Callable[[int], None]


class Listener(Protocol):
    def step(self, description: str, total: int | None) -> AbstractContextManager[Advance]: ...

    def note(self, message: str) -> None: ...


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def listening(listener: Listener | None) -> AbstractContextManager[None]:
    return setting(_listener, listener)


def step(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """`with step("Encoding", n) as advance:`, then `advance(k)` as k more items finish."""
    listener = _listener.get()
    return listener.step(description, total) if listener else nullcontext(lambda count: None)


def note(message: str) -> None:
    """Tell a waiting user something that is neither a result nor a warning."""
    if listener := _listener.get():
        listener.note(message)
