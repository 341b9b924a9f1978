"""A plan counts import as positive, whichever way the meter counts."""

from copy import copy
from dataclasses import replace

from foreload.forecasting.model.series_model import SeriesModel
from foreload.notes import Note
from foreload.planning.assumptions import Assumptions
from foreload.planning.weather_years import WeatherYears

TURNED = Note(
    "export-positive",
    "The meter counts export as positive, as its readings rise with the sun or the wind. The plan "
    "turns them round: `peak` is the import, and `export_peak` the export.",
)


def counts_export(weather: WeatherYears) -> bool:
    generation = weather.baseline.model.generation
    return any(one and min(one.capacity.sizes) < 0 for one in (generation.solar, generation.wind))


def turned(model: SeriesModel, given: Assumptions) -> tuple[SeriesModel, Assumptions]:
    """With the other sign on every reading, also of the series that it has a share of."""
    members, givers = (
        {name: replace(other, model=_negated(other.model)) for name, other in others.items()}
        for others in (given.members, given.givers)
    )
    return _negated(model), replace(given, members=members, givers=givers)


def _negated(model: SeriesModel) -> SeriesModel:
    events = tuple(
        replace(event, value=-(event.value or 0)) if event.action in ("add", "transfer") else event
        for event in model.settings.events
    )
    model = copy(model)
    model.settings = replace(model.settings, events=events, min=None, max=None)
    model.series = replace(model.series, readings=-model.series.readings)
    model.giver_loads = {n: replace(s, readings=-s.readings) for n, s in model.giver_loads.items()}
    return model
