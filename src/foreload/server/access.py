"""Who is calling, and whether they may change anything.

Every route under /api but a GET counts as a change, unless it is marked `changes_nothing`. So a
new one is closed to readers, and recorded, without a word from its author.
"""

import logging
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from foreload.errors import InputError
from foreload.server.settings import ServerSettings
from foreload.server.tokens import digest, read_tokens

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

# No named token can begin with a bracket.
SHARED_TOKEN, NO_TOKEN = "(shared token)", "(local user)"

_unchanging: set[Callable[..., Any]] = set()
_log = logging.getLogger(__name__)


@dataclass
class Caller:
    """Of one request."""

    name: str
    may_write: bool = True
    record: dict[str, str] = field(default_factory=dict)

    def did(self, action: str, model: str | None = None) -> None:
        """Word this request in the list of changes, and name its model if the path does not."""
        self.record = {"action": action} | ({"model": model} if model else {})


def holder_of(token: str, settings: ServerSettings) -> Caller | None:
    """The file is read for each request, so a token is dead from the moment it is revoked."""
    if settings.token and secrets.compare_digest(token.encode(), settings.token.encode()):
        return Caller(SHARED_TOKEN)
    try:
        known = read_tokens(Path(settings.tokens)) if settings.tokens else []
    except InputError as error:
        _log.error("No named token is accepted. %s", error)
        return None
    given = digest(token)
    return next((Caller(t.name, t.may_write is True) for t in known if t.sha256 == given), None)


def changes_nothing(endpoint: Endpoint) -> Endpoint:
    """Mark a POST that only computes, such as a decision. Readers may use it."""
    _unchanging.add(endpoint)
    return endpoint


def is_change(request: Request) -> bool:
    return request.method != "GET" and request.scope["endpoint"] not in _unchanging


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Calling = Annotated[Caller, Depends(_caller)]
