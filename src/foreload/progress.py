"""Progress of long work: the library reports it, and an interface may listen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


def report(task: str, share_done: float) -> None:
    """Tell the listener, if any, how far `task` has come (0 to 1)."""
    if listener := _listener.get():
        listener(task, share_done)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the progress of the enclosed work to `listener`; `None` silences it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
