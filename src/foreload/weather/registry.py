"""The providers by name, and the address at which one is asked."""

import os
from urllib.parse import urlsplit

from foreload.errors import InputError
from foreload.weather.provider import Provider
from foreload.wording import listed, quoted

NONE = "none"
URL_VARIABLE = "FORELOAD_WEATHER_URL"
ENTRY_POINTS = "foreload.weather"

_registered: dict[str, type[Provider]] = {}


def register(name: str, provider: type[Provider]) -> None:
    """Make a provider available in this process as `weather_from=name`.

    For the command line and the server, a package declares it as an entry point in the group
    `foreload.weather`.
    """
    _registered[name] = provider


def provider_named(name: str, url: str | None) -> Provider:
    """A name chooses only among what is installed, since it may come from a file or a request."""
    from importlib.metadata import entry_points

    from foreload.weather.open_meteo import OpenMeteo

    known = {"open-meteo": OpenMeteo} | _registered
    if name in known:
        return known[name](url)
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        raise InputError(
            f"`weather_from` {quoted(name)} is not a provider. "
            f"Use {listed([*known, *installed.names, NONE])}.",
            code="unknown-provider",
        )
    provider: Provider = installed[name].load()(url)
    return provider


def server_url(given: str | None) -> str | None:
    """The self-hosted server of this run: the one `given`, or else the environment's."""
    if not (url := given or os.environ.get(URL_VARIABLE)):
        return None
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not url.isprintable() or set(url) & set("@?# "):
        raise InputError(  # It is not quoted, as it may hold a secret.
            "`weather_url` is an address such as http://localhost:8080, with no password or query.",
            code="bad-weather-url",
        )
    return url.rstrip("/").removesuffix("/v1/forecast").removesuffix("/v1")
