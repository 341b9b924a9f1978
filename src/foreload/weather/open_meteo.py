"""Open-Meteo (https://open-meteo.com/en/docs): forecasts, ERA5, and earlier model runs."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Any

import httpx
import numpy as np
import pandas as pd

from foreload import __version__
from foreload.errors import InputError
from foreload.weather import client, clock
from foreload.weather.cache import Cache
from foreload.weather.locations import Point
from foreload.weather.provider import Provider
from foreload.weather.quota import Quota
from foreload.wording import quoted

PUBLIC_URL = "https://{host}.open-meteo.com"
# Each key has its own hosts: the first goes only to Open-Meteo's, the second only to `weather_url`.
KEY_VARIABLE, OWN_SERVER_KEY_VARIABLE = "FORELOAD_OPEN_METEO_KEY", "FORELOAD_WEATHER_URL_KEY"
FREE_LIMITS = {60: 600, 3600: 5000, 86400: 10_000}
MOST_POINTS, MOST_CALLS = 100, 500  # In one request. More make fewer requests, and slower ones.
# Weather that is over a year old leaves this share of each limit, so that a large fleet's plan
# does not cost it the next forecast.
SPARE_FOR_FORECASTS = 0.2
PAST_DAYS, FORECAST_DAYS, MOST_PREVIOUS_DAYS = 10, 16, 7
FIRST_HISTORY, FIRST_PREVIOUS_RUN = date(1940, 1, 1), date(2021, 4, 1)
# A global model runs every six hours, and is published within six more.
RUN_INTERVAL, PUBLISHED_WITHIN = pd.Timedelta(hours=6), pd.Timedelta(hours=6)

_HOUR = pd.Timedelta(hours=1)
# Each variable's name there, and its factor for each unit that it may come in.
_VARIABLES: dict[str, tuple[str, dict[str, float]]] = {
    "temperature": ("temperature_2m", {"°C": 1}),
    "radiation": ("shortwave_radiation", {"W/m²": 1}),
    "wind_speed": ("wind_speed_10m", {"m/s": 1, "km/h": 1 / 3.6}),
    "humidity": ("relative_humidity_2m", {"%": 1}),
    "precipitation": ("precipitation", {"mm": 1}),
}
_OF_THE_HOUR_BEFORE = ("radiation", "precipitation")


class OpenMeteo(Provider):
    credit = "Weather data by Open-Meteo.com, under CC BY 4.0."
    link = "https://open-meteo.com/"
    history_delay = 7  # ERA5 is five days late, and at times more.

    def __init__(self, url: str | None = None) -> None:
        super().__init__(url)
        variable = OWN_SERVER_KEY_VARIABLE if url else KEY_VARIABLE
        self._key, self._quota = os.environ.get(variable, "").strip(), None
        if not re.fullmatch("[!-~]*", self._key):
            raise InputError(f"{variable} must be ASCII, without spaces.", code="bad-weather-key")
        if not (url or self._key):
            self._quota = Quota(FREE_LIMITS, Cache("open-meteo", None))
            self.terms = (
                "Open-Meteo's free service is for non-commercial use only. For other use, put a "
                f"subscription's key in {KEY_VARIABLE}, or host it yourself and give `weather_url`."
            )

    def forecast(self, points: Sequence[Point]) -> Iterator[pd.DataFrame]:
        span = {"past_days": PAST_DAYS, "forecast_days": FORECAST_DAYS}
        for [frame] in self._hourly("api", "forecast", points, span, sum(span.values()), [""]):
            yield frame

    def history(self, points: Sequence[Point], first: date, last: date) -> Iterator[pd.DataFrame]:
        if last >= FIRST_HISTORY:
            span, days = _span(max(first, FIRST_HISTORY), last)
            span["models"] = "era5"  # The default changes model in 2017.
            spare = SPARE_FOR_FORECASTS * ((clock.now().date() - last).days > 360)
            for [frame] in self._hourly("archive-api", "archive", points, span, days, [""], spare):
                yield frame

    def past_forecasts(
        self, points: Sequence[Point], first: date, last: date, days_ahead: int
    ) -> Iterator[pd.DataFrame]:
        """`_previous_dayN` comes from the newest run that began N days or more before its stamp.

        The Historical Forecast API is of no use here: it joins the first hours of each run.
        """
        leads = range(1, min(days_ahead + 1, MOST_PREVIOUS_DAYS) + 1)
        first = max(first, FIRST_PREVIOUS_RUN)
        last = min(last, clock.now().date() + timedelta(days=leads[-1]))
        if first > last:
            return
        suffixes = [f"_previous_day{lead}" for lead in leads]
        span, days = _span(first, last)
        for frames in self._hourly("previous-runs-api", "forecast", points, span, days, suffixes):
            for lead, frame in zip(leads, frames, strict=True):
                began = frame.index + _HOUR - pd.Timedelta(days=lead)  # Sums bear the hour's end.
                frame["issued_at"] = (began + PUBLISHED_WITHIN).ceil(RUN_INTERVAL)
            yield pd.concat(frames)

    def find(self, name: str, country: str | None) -> tuple[Point, str]:
        if with_code := re.fullmatch(r"(.+),\s*([A-Za-z]{2})", name):
            name, country = with_code[1], with_code[2]
        # The service cuts its list to the count before it keeps those in the country.
        query = {"name": name, "count": 100} | ({"countryCode": country.upper()} if country else {})
        found = self._get(self.request("geocoding-api", "search", query), _first_place, 1)
        if found is None:
            where = f" in {quoted(country)}" * bool(country)
            raise InputError(
                f"No place is called {quoted(name)}{where}. Write it as Utrecht or Utrecht,NL, or "
                "give its LAT,LON.",
                code="unknown-place",
            )
        place: tuple[Point, str] = found
        return place

    def request(self, host: str, path: str, query: dict[str, Any]) -> httpx.Request:
        """The key is in a header, since addresses end up in logs."""
        base = self.url or PUBLIC_URL.format(host="customer-" * bool(self._key) + host)
        headers = {"User-Agent": f"foreload/{__version__}", "Accept-Encoding": "gzip"}
        headers |= {client.KEY_HEADER: self._key} if self._key else {}
        return httpx.Request("GET", f"{base}/v1/{path}", params=query, headers=headers)

    def _hourly(
        self,
        host: str,
        path: str,
        points: Sequence[Point],
        span: dict[str, Any],
        days: int,
        suffixes: list[str],
        spare: float = 0.0,
    ) -> Iterator[list[pd.DataFrame]]:
        """For each point, a frame for each suffix of the variables' names."""
        names = [name + suffix for suffix in suffixes for name, _ in _VARIABLES.values()]
        calls = max(1, len(names) / 10 * max(1, days / 14))  # What the service counts for a point.
        size = int(np.clip(MOST_CALLS // calls, 1, MOST_POINTS))
        for at in range(0, len(points), size):
            some = points[at : at + size]
            query = span | {
                "latitude": ",".join(f"{point.latitude:g}" for point in some),
                "longitude": ",".join(f"{point.longitude:g}" for point in some),
                "hourly": ",".join(names),
                "wind_speed_unit": "ms",
                "timezone": "GMT",  # A named zone would give today's offset to every date.
                "timeformat": "unixtime",
            }
            parse = partial(_frames, len(some), suffixes)
            yield from self._get(self.request(host, path, query), parse, calls * len(some), spare)

    def _get(self, request: httpx.Request, parse: Any, calls: float, spare: float = 0.0) -> Any:
        if self._quota:
            self._quota.spend(calls, spare)
        return client.get(request, parse)


def _span(first: date, last: date) -> tuple[dict[str, Any], int]:
    """One day more is asked for, since the sums of a day's last hour bear the next day's date."""
    end = last + timedelta(days=1)
    return {"start_date": first.isoformat(), "end_date": end.isoformat()}, (end - first).days + 1


def _frames(count: int, suffixes: list[str], reply: Any) -> list[list[pd.DataFrame]]:
    places = reply if isinstance(reply, list) else [reply]
    if len(places) != count:
        raise ValueError("The reply has another number of places than the request.")
    return [[_frame(place, suffix) for suffix in suffixes] for place in places]


def _frame(place: Any, suffix: str) -> pd.DataFrame:
    hourly, units, columns = place["hourly"], place["hourly_units"], {}
    times = pd.to_datetime(np.array(hourly["time"], np.int64), unit="s", utc=True).as_unit("us")
    for variable, (name, factors) in _VARIABLES.items():
        values = np.array(hourly[name + suffix], float)
        if not np.isnan(values).all():  # A column of nulls has the unit "undefined".
            values *= factors[units[name + suffix]]
        starts = times - _HOUR if variable in _OF_THE_HOUR_BEFORE else times
        columns[variable] = pd.Series(values, starts).reindex(times)
    return pd.DataFrame(columns)


def _first_place(reply: Any) -> tuple[Point, str] | None:
    for place in reply.get("results", ()):
        parts = dict.fromkeys(str(place[k]) for k in ("name", "admin1", "country") if k in place)
        return Point(float(place["latitude"]), float(place["longitude"])), ", ".join(parts)
    return None
