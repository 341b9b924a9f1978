"""Named tokens, in a file that holds only their hashes. This needs none of the `serve` extra."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from foreload.atomic import atomic_path, locked
from foreload.errors import InputError
from foreload.forecasting.storage.address import is_name
from foreload.wording import quoted


@dataclass(frozen=True)
class NamedToken:
    name: str
    may_write: bool
    added: str
    sha256: str


def digest(token: str) -> str:
    """A token is 256 random bits and cannot be guessed, so a fast hash without salt is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def read_tokens(path: Path) -> list[NamedToken]:
    try:
        return [NamedToken(**entry) for entry in json.loads(path.read_bytes())["tokens"]]
    except OSError as error:
        cause = error.strerror
    except (ValueError, TypeError, KeyError):
        cause = "it is not a file of tokens"
    raise InputError(
        f"Cannot read {path}: {cause}. The command 'foreload tokens add' writes one.",
        code="no-tokens",
    )


def add_token(path: Path, name: str, may_write: bool) -> str:
    """Returns the new token, which cannot be had again."""
    if not is_name(name):
        raise InputError("A token's name is letters and digits, with spaces and _ . - + between.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path):
        known = read_tokens(path) if path.exists() else []
        if name.casefold() in (one.name.casefold() for one in known):
            raise InputError(f"{quoted(name)} has a token. Revoke it first, or use another name.")
        token, now = secrets.token_hex(32), datetime.now(UTC).isoformat(timespec="seconds")
        _write(path, [*known, NamedToken(name, may_write, now, digest(token))])
    return token


def revoke_token(path: Path, name: str) -> None:
    read_tokens(path)  # A mistyped path should not be given a lock file.
    with locked(path):
        known = read_tokens(path)
        if name not in (one.name for one in known):
            raise InputError(f"{path} has no token named {quoted(name)}.")
        _write(path, (one for one in known if one.name != name))


def _write(path: Path, tokens: Iterable[NamedToken]) -> None:
    with atomic_path(path, private=True) as draft:
        draft.write_text(json.dumps({"tokens": list(map(asdict, tokens))}, indent=2) + "\n")
