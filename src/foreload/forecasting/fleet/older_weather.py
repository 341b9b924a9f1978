"""Weather from before a model's readings, fetched for one run and never saved."""

from copy import copy
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from foreload.data.grid import MINUTES_PER_DAY
from foreload.data.series import LoadSeries
from foreload.data.timing.instants import DAY
from foreload.data.weather import OLDER_INTERVALS
from foreload.errors import InputError
from foreload.forecasting.baseline.calendar_terms import DAYS_FOR_SEASONS, YEAR_DAYS
from foreload.forecasting.fleet.weather import fetcher_for
from foreload.forecasting.model.persistence import Header
from foreload.forecasting.model.series_model import SeriesModel
from foreload.notes import Note
from foreload.weather.drivers import fetched_names, with_older
from foreload.weather.fetching import Fetcher
from foreload.weather.locations import Point
from foreload.weather.provider import WeatherError
from foreload.weather.records import united
from foreload.weather.registry import provider_named, server_url

# Each takes 15 MB for thirty years. The others are read from the cache again.
KEPT_POINTS = 25


class OlderWeather:
    """Lengthens the fetched weather of a model's series to `years` in all, from its provider.

    `url` comes from whoever started the run, and never from a model or a request.
    """

    def __init__(self, header: Header, url: str | None, years: int) -> None:
        self._header, self._url, self._years = header, url, years
        self._fetcher: Fetcher | None = None
        self._rows = lru_cache(KEPT_POINTS)(self._fetched)

    def added_to(self, model: SeriesModel) -> tuple[SeriesModel, list[Note]]:
        """A copy that holds the older years, with the provider's credit and what it failed for."""
        if not (model.weather and fetched_names(model.series)):
            return model, []
        notes = [note for note in model.weather.notes if note.code == "weather-credit"]
        if not (days := self._lacking_days(model.series)):
            return model, notes
        rows, reasons = zip(*(self._rows(p.point, days) for p in model.weather.points), strict=True)
        longer = copy(model)
        longer.series = with_older(model.series, rows)
        longer.schedule = replace(model.schedule, grid=longer.series.grid)
        if reason := next(filter(None, reasons), None):
            what = "older weather" if longer.series is model.series else "all the older weather"
            text = (
                f"Could not get {what} from {model.weather.provider}: {reason}. The peaks rest on "
                "fewer years. Another run asks for what is lacking."
            )
            notes.append(Note(WeatherError.code, text, "warning", lacking=["older weather"]))
        return longer, notes

    def _lacking_days(self, series: LoadSeries) -> range:
        """Since 1970. Older years serve only daily or finer readings that have seen each season."""
        grid, read = series.grid, series.read_positions
        if not len(read):
            return range(0)
        first, last = (time.value // 1000 // DAY for time in grid.times(read[[0, -1]]))
        if grid.step.minutes > MINUTES_PER_DAY or last - first < DAYS_FOR_SEASONS:
            return range(0)
        start = last - int(np.ceil(self._years * YEAR_DAYS))
        start = max(start, first - OLDER_INTERVALS // grid.step.per_day)
        stop = grid.start.value // 1000 // DAY
        return range(start, stop + 1) if start < stop else range(0)

    def _fetched(self, point: Point, days: range) -> tuple[pd.DataFrame, str]:
        if self._fetcher is None:
            url = server_url(self._url)
            try:
                provider = provider_named(str(self._header.settings.weather_from), url)
            except InputError as error:  # Whoever plans need not have the provider installed.
                return united([]), str(error).rstrip(".")
            self._fetcher = fetcher_for(self._header, provider)
        return self._fetcher.older(point, np.array(days))
