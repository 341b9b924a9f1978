"""Replacing a file whole or not at all, and keeping other writers out meanwhile."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeAlias

from foreload.errors import WriteError

LOCK_WAIT_SECONDS = 600

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds.

    Missing folders are made, a link is followed, and a replaced file keeps its permissions. A new
    one that is `private` can be read only by its owner.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{secrets.token_hex(8)}{''.join(target.suffixes[-2:])[-32:]}")
    try:
        if target.exists() and not target.is_file():
            raise WriteError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600 if private else 0o666, exist_ok=False)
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
        _discard(draft)


@contextmanager
def restored_on_failure(path: PathLike) -> Iterator[None]:
    """If the block replaces or creates `path` and then fails, put back what was there."""
    target = Path(os.path.realpath(path))
    earlier, copy = _identity(target), target.with_name(f".{secrets.token_hex(8)}.earlier")
    put_back = partial(copy.replace, target) if earlier else target.unlink
    try:
        if earlier:
            _duplicate(target, copy)
    except OSError as error:
        _discard(copy)
        raise _write_error(path, error) from error
    try:
        yield
    except BaseException:
        try:
            if _identity(target) != earlier:
                put_back()
        except OSError as error:
            kept = f" The earlier one is kept as {copy}." if earlier else ""
            message = f"Not all files could be written, but {path} is new: {error.strerror}.{kept}"
            raise WriteError(message, code="partly-written") from error
        _discard(copy)
        raise
    _discard(copy)


def link_or_copy(source: Path, target: Path) -> None:
    """Give `target` the content of `source`, which must then be removed or replaced, not edited."""
    with atomic_path(target) as draft:
        draft.unlink()
        _duplicate(source.resolve(), draft)
        if target.exists():
            draft.chmod(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)


def _identity(path: Path) -> tuple[int, int] | None:
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


def _duplicate(source: Path, copy: Path) -> None:
    try:
        os.link(source, copy)
    except OSError:  # FAT and some network drives have no links.
        copy.touch(0o600)
        shutil.copy2(source, copy)


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _write_error(path: PathLike, error: OSError) -> WriteError:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    remedy = "Free some space" if full else "Check the folder and its permissions"
    if isinstance(error, PermissionError):  # Also what Windows says of a file that is open.
        remedy = "Close any program that has it open, check its permissions"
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
