"""A replay in which each forecast sees the readings as they stood at its issue time."""

from collections.abc import Sequence
from dataclasses import replace

from foreload.data.deliveries import emptied
from foreload.data.findings import collecting
from foreload.data.merging import merge
from foreload.data.new_rows import read_new_rows
from foreload.data.received import ReceivedRows
from foreload.forecasting.experts.narx_fleet.fitted import FleetNetwork
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.series_forecast import SeriesForecast


def replay_as_received(
    rows: ReceivedRows, model: SeriesModel, first: int, stop: int, networks: Sequence[FleetNetwork]
) -> list[SeriesForecast]:
    """As `SeriesModel.replay`, but through the live path: take in what has arrived, then forecast.

    Drivers are as in any backtest. Only the readings wait for their `received_at`.
    """
    issues, forecasts = model.schedule.covering(first, stop), []
    live = SeriesModel(emptied(model.series), model.settings, model.regressors)
    live.known, live.schedule = model.known, model.schedule
    for at, batch in enumerate(rows.batches(issues.micros, model.series.grid.zone)):
        with collecting() as findings:
            found = read_new_rows(batch, [live.series], rows.options, findings)
        if model.name in found:
            new = replace(found[model.name], drivers={}, categories={})
            if at:
                live.take_in(new)
            else:
                live.series = merge(live.series, new)[0]
        forecasts += live.run(issues[at : at + 1], networks)
    return forecasts
