"""The tables of foreload.toml. Each class checks its own keys."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from foreload.data.sources.sql import is_url
from foreload.data.sources.statements import TABLE_NAME, check_only_reads
from foreload.errors import InputError
from foreload.forecasting.config.durations import Duration
from foreload.running.environment import Address, Secret
from foreload.weather.registry import server_url

_MAILBOX = re.compile(r"[\w.!#$%&'*+/=?^{|}~-]+@[\w.-]+", re.ASCII)


def _check_pattern(files: Path | None) -> None:
    if files and any("**" in part and part != "**" for part in files.parts):
        raise InputError("In `files`, ** stands alone between slashes, as in incoming/**/*.csv.")


@dataclass(frozen=True)
class Feed:
    """Where new readings appear: in `files`, or as the rows of `query` on the database at `url`."""

    files: Path | None = None
    url: Address | None = field(default=None, repr=False)
    query: str | None = None
    wait: str = "15min"
    settle_seconds: int = 30
    overlap: str = "2d"

    def __post_init__(self) -> None:
        Duration.parse(self.wait, "wait")
        Duration.parse(self.overlap, "overlap")
        if (self.files is None) == (self.url is None) or (self.url is None) != (self.query is None):
            raise InputError("Give either `files`, or `url` with `query`.")
        _check_pattern(self.files)
        if self.settle_seconds < 0:
            raise InputError("`settle_seconds` is zero or more.")
        if self.query is not None:
            _check_database(self.url)
            check_only_reads(self.query)
            if not re.search(r"(?<![:\w]):since\b", self.query):
                raise InputError("`query` needs :since, as in: WHERE time >= :since")


@dataclass(frozen=True)
class Weather:
    """A `service` to fetch weather from, or `files` in which it appears."""

    service: str | None = None
    location: Any = None
    locations: Path | None = None
    url: Address | None = None
    files: Path | None = None

    def __post_init__(self) -> None:
        _check_pattern(self.files)
        if self.url is not None:
            server_url(self.url)
            if self.service is None:
                raise InputError("`url` needs `service`.")

    @property
    def options(self) -> dict[str, Any]:
        """As `Forecaster` names them."""
        named = {"weather_from": self.service, "location": self.location}
        return {k: v for k, v in (named | {"locations": self.locations}).items() if v is not None}


@dataclass(frozen=True)
class Outputs:
    """A `folder` for the latest files, and a `table` at `url` that gains every forecast."""

    folder: Path | None = None
    report: bool = True
    url: Address | None = field(default=None, repr=False)
    table: str | None = None

    def __post_init__(self) -> None:
        if (self.url is None) != (self.table is None):
            raise InputError("`url` and `table` go together; give both.")
        if self.table is not None:
            _check_database(self.url)
            if not TABLE_NAME.fullmatch(self.table):
                raise InputError("`table` is a name of letters, digits and _, or SCHEMA.NAME.")


@dataclass(frozen=True)
class Email:
    host: Address
    sender: str
    to: tuple[str, ...]
    security: Literal["starttls", "tls", "none"] = "starttls"
    port: int | None = None
    user: Address | None = None
    password: Secret | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.to or not all(map(_MAILBOX.fullmatch, (self.sender, *self.to))):
            raise InputError("`sender` and `to` take plain addresses, such as ops@example.org.")
        if (self.user is None) != (self.password is None):
            raise InputError("`user` and `password` go together; give both.")
        if not f"{self.user}{self.password}".isascii():  # smtplib sends no other.
            raise InputError("`user` and `password` take only ASCII, so no letters such as ä or €.")
        if self.password and self.security == "none":
            raise InputError("A password is sent only with `security` starttls or tls.")
        if self.port is not None and not 0 < self.port <= 65535:
            raise InputError("`port` is a number from 1 to 65535.")


@dataclass(frozen=True)
class Alerts:
    webhook: Address | None = field(default=None, repr=False)
    email: Email | None = None

    def __post_init__(self) -> None:
        if self.webhook is not None and not _is_web_address(self.webhook):
            raise InputError("`webhook` is an http:// or https:// address.")


@dataclass(frozen=True)
class ModelTable:
    feed: Feed
    options: dict[str, Any] = field(default_factory=dict)
    weather: Weather = Weather()
    decisions: dict[str, dict[str, Any]] = field(default_factory=dict)
    outputs: Outputs = Outputs()
    alerts: Alerts | None = None
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("`jobs` is at least 1.")


@dataclass(frozen=True)
class WholeFile:
    models: dict[str, ModelTable]
    store: Address = field(default=Address("models"), repr=False)
    alerts: Alerts = Alerts()
    metrics_file: Path | None = None


def _check_database(url: str | None) -> None:
    if not is_url(url):
        raise InputError("`url` is a database's, such as postgresql://user:${PASSWORD}@host/name.")


def _is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
