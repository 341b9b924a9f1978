"""What Foreload needs of a weather service."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import date
from typing import TYPE_CHECKING

from foreload.errors import ForeloadError, InputError
from foreload.weather.locations import Point
from foreload.wording import quoted

if TYPE_CHECKING:
    import pandas as pd

VARIABLES = ("temperature", "radiation", "wind_speed", "humidity", "precipitation")


class WeatherError(ForeloadError):
    """A service gave no usable answer. The forecast goes on without it, and has this message."""

    code = "weather-unavailable"


class Provider(ABC):
    """A weather service. Foreload does the caching, and keeps the vintages.

    Each method gives a frame for each point, in their order, or raises `WeatherError`. Its index
    has the start of each hour in UTC. Its columns are any of `temperature` (°C), `radiation` (W/m²,
    the hour's mean), `wind_speed` (m/s), `humidity` (%) and `precipitation` (mm in the hour).

    Args:
        url: A self-hosted server, if the user has named one.

    Attributes:
        credit: The sentence that reports must carry.
        link: The address that it leads to.
        terms: What users must know before they rely on the service. It is said once for a model.
        history_delay: Days after which `history` has a day. `forecast` must reach back as far.
    """

    credit, link, terms = "", "", ""
    history_delay = 0

    def __init__(self, url: str | None = None) -> None:
        self.url = url

    @abstractmethod
    def forecast(self, points: Sequence[Point]) -> "Iterable[pd.DataFrame]":
        """The present forecast. Hours that are over count as observed."""

    @abstractmethod
    def history(self, points: Sequence[Point], first: date, last: date) -> "Iterable[pd.DataFrame]":
        """The weather of the UTC days `first` to `last`."""

    def past_forecasts(
        self, points: Sequence[Point], first: date, last: date, days_ahead: int
    ) -> "Iterable[pd.DataFrame]":
        """What was forecast for those days, up to `days_ahead` before. By default, nothing.

        A further column, `issued_at`, has a time by which each row had surely been published.
        """
        return ()

    def find(self, name: str, country: str | None) -> tuple[Point, str]:
        """The place of this name, if given then in the country of this code, and its full name."""
        raise InputError(
            f"This service finds no places by name. Give {quoted(name)} as LAT,LON.",
            code="unknown-place",
        )
