"""How the server is run. This module needs none of the `serve` extra."""

import ipaddress
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from foreload.errors import InputError
from foreload.notes import keyword
from foreload.options import option
from foreload.server.tokens import read_tokens
from foreload.weather.registry import server_url

TOKEN_VARIABLE = "FORELOAD_TOKEN"
SHORTEST_TOKEN = 16
_MAKE_ONE = "Make one with: python -c 'import secrets; print(secrets.token_urlsafe())'"


@dataclass(frozen=True)
class ServerSettings:
    """Settings that would leave the models open to a network cannot be made."""

    host: str = option(
        "Where to listen. Beyond loopback, needs a token.", "127.0.0.1", metavar="ADDRESS"
    )
    port: int = option("The port; 0 takes a free one.", 8000)
    token_file: str | None = option(
        f"A file with the token that clients must send. Default: ${TOKEN_VARIABLE}.", metavar="FILE"
    )
    tokens: str | None = option(
        "A file of named tokens, from `foreload tokens add`. They hold beside the single one.",
        metavar="FILE",
    )
    max_upload: int = option("Megabytes in one upload.", 200)
    max_queued: int = option("Training jobs that may be waiting or running.", 8)
    trainers: int = option("Training jobs that run at once, each on one core.", 1)
    cache: int = option("Megabytes of model files to keep loaded.", 1000)
    weather_url: str | None = option(
        "A self-hosted weather server, for all models. Default: $FORELOAD_WEATHER_URL.",
        metavar="URL",
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "weather_url", server_url(self.weather_url))
        if not 0 <= self.port <= 65535:
            raise InputError(f"`port` is a number from 0 to 65535, not {self.port}.")
        for name in ("max_upload", "max_queued", "trainers", "cache"):
            if getattr(self, name) < 1:
                raise InputError(f"{keyword(name)} must be at least 1.")
        if self.tokens is not None:
            read_tokens(Path(self.tokens))
        if not self.needs_token and not is_loopback(self.host):
            raise InputError(
                f"On {self.host!r} other computers could read and change the models, so a token "
                f"is needed. Put it in {TOKEN_VARIABLE} or in a `token_file`, or give named "
                f"`tokens`. {_MAKE_ONE}"
            )

    @property
    def needs_token(self) -> bool:
        return self.token is not None or self.tokens is not None

    @cached_property
    def token(self) -> str | None:
        """Never an option of its own: any user of a computer can read its command lines."""
        if self.token_file is not None:
            text = Path(self.token_file).read_text(encoding="utf-8-sig", errors="replace")
        elif TOKEN_VARIABLE in os.environ:
            text = os.environ[TOKEN_VARIABLE]
        else:
            return None
        if not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", text.strip()):
            raise InputError(
                f"The token in {self.token_file or TOKEN_VARIABLE} must be at least "
                f"{SHORTEST_TOKEN} ASCII characters, without spaces. {_MAKE_ONE}"
            )
        return text.strip()


def is_loopback(host: str) -> bool:
    """Names other than localhost are not looked up: their owner decides where they lead."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
