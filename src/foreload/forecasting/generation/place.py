"""Where a series is, as far as its settings say."""

from foreload.forecasting.config.settings import Settings
from foreload.weather.locations import Point, point_of


def place_of(settings: Settings, name: str) -> Point | None:
    """The first of its places that is given by coordinates."""
    own = {entry.series: entry.places for entry in settings.locations}
    places = own.get(name) or own.get(name.rpartition("/")[0]) or settings.location
    return next(filter(None, map(point_of, places)), None)
