"""For which part of a backtest the forecasts of fetched weather were not to be had."""

from collections.abc import Iterator, Sequence

import numpy as np

from foreload.data.series import LoadSeries
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note
from foreload.weather.drivers import fetched_names
from foreload.wording import joined


def archive_gaps(series: LoadSeries, forecasts: Sequence[SeriesForecast]) -> Iterator[Note]:
    """A note for each set of drivers that lacked a vintage at some of these issue times."""
    positions = np.concatenate([forecast.positions for forecast in forecasts])
    issued = np.concatenate([np.full(len(f.mean), f.issued.value // 1000) for f in forecasts])
    gaps: dict[tuple[int, int, int, bool], list[str]] = {}
    for name in fetched_names(series):
        earliest = np.full(max(len(series.readings), positions.max() + 1), np.iinfo(np.int64).max)
        vintages = series.vintages
        if has_any := vintages is not None and name in vintages.values:
            assert vintages is not None
            present = ~np.isnan(vintages.values[name])
            np.minimum.at(earliest, vintages.positions[present], vintages.issued[present])
        if len(lacking := positions[earliest[positions] > issued]):
            gaps.setdefault((lacking.min(), lacking.max(), len(lacking), has_any), []).append(name)
    for (first, last, count, has_any), names in gaps.items():
        start, end = (str(day.date()) for day in series.grid.wall([first, last]))
        instead = (
            "Recent weather was carried forward there, so live errors may be smaller."
            if has_any
            else "The weather that came stood in, so live errors will be larger."
        )
        text = (
            f"The archive has no forecast of {joined(names)} for {count:,} of the "
            f"{len(positions):,} intervals replayed, between {start} and {end}. {instead}"
        )
        yield Note("no-past-weather-forecast", text, drivers=names, start=start, end=end)
