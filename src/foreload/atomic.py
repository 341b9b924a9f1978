"""Replacing a file whole or not at all, and keeping other writers out meanwhile."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from foreload.errors import WriteError

LOCK_WAIT_SECONDS = 600

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds.

    Missing folders are made, a link is followed, and a replaced file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{secrets.token_hex(8)}{''.join(target.suffixes[-2:])[-32:]}")
    try:
        if target.exists() and not target.is_file():
            raise WriteError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
        if target.exists():
            draft.chmod(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)
        yield draft
        _sync(draft, os.O_RDWR)
        draft.replace(target)
        with suppress(OSError):  # Windows and some network drives cannot sync a folder.
            _sync(target.parent, os.O_RDONLY)
    except OSError as error:
        raise _write_error(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _write_error(path: PathLike, error: OSError) -> WriteError:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    remedy = "Free some space" if full else "Check the folder and its permissions"
    return WriteError(
        f"Cannot write {path}: {error.strerror or error}. Any earlier file is unchanged. "
        f"{remedy}, or write somewhere else."
    )


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Keep other threads and processes out while `path` is read, changed and written back."""
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(path))
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(timeout=LOCK_WAIT_SECONDS)
    except Timeout:
        raise WriteError(f"Another run is changing {path}. Try again when it ends.") from None
    except OSError as error:
        raise _write_error(path, error) from error
    try:
        yield
    finally:
        lock.release()
