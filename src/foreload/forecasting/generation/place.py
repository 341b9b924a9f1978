"""Where a series is by its settings, and whether its solar output bears that out."""

from collections.abc import Iterator

from foreload.data.series import LoadSeries
from foreload.forecasting.config.settings import Settings
from foreload.notes import Note
from foreload.weather.locations import Point, point_of

# Panels that face east or west can pass for a place so many degrees of longitude away.
FAR_LONGITUDE = 40


def place_of(settings: Settings, name: str) -> Point | None:
    """The first of its places that is given by coordinates."""
    own = {entry.series: entry.places for entry in settings.locations}
    places = own.get(name) or own.get(name.rpartition("/")[0]) or settings.location
    return next(filter(None, map(point_of, places)), None)


def place_notes(settings: Settings, series: LoadSeries, found: Point) -> Iterator[Note]:
    """A warning if the sun's course that was `found` for its panels is not that of its place."""
    if (place := place_of(settings, series.name)) is None:
        return
    west = (place.longitude - found.longitude + 180) % 360 - 180
    if found.latitude != place.latitude:  # A latitude that is believed is kept exactly.
        sign = f"those of a latitude near {found.latitude:.0f}°"
    elif series.grid.zone and abs(west) > FAR_LONGITUDE:
        sign = f"{abs(west) / 15:.0f} hours {'late' if west > 0 else 'early'} for that place"
    else:
        return
    text = (
        f"The solar model does without the location {place.latitude:g},{place.longitude:g}: the "
        f"hours of sunshine in the data are {sign}. Check the time zone, and that `location` is "
        "LAT,LON, with a minus for south and west."
        + " The weather is still fetched for it."
        * bool(settings.weather_from)
    )
    yield Note("location-unfit", text, "warning", **vars(found))
