"""Where series are. A place is text: LAT,LON in degrees, or a name."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from foreload.errors import InputError, LimitError
from foreload.wording import quoted

# Places this close share their weather. Weather models resolve 2 to 25 km.
NEAR_KM = 5.0
# A point is sent to a service with so many decimals: about a kilometre, and so not an address.
DECIMALS = 2
MAX_POINTS, MAX_POINTS_OF_A_REGION, MAX_NAME_LETTERS = 1000, 25, 100

_KM_PER_DEGREE = 111.2
_NUMBER = r"\s*([-+]?\d+(?:\.\d*)?)\s*"
_PLACE_COLUMNS = (
    *((lat, lon) for lat in ("latitude", "lat") for lon in ("longitude", "lon", "lng", "long")),
    ("location",),
    ("place",),
)


@dataclass(frozen=True)
class Point:
    """A position on the earth.

    Attributes:
        latitude: Degrees north.
        longitude: Degrees east.
    """

    latitude: float
    longitude: float

    def __str__(self) -> str:
        return f"{self.latitude:z.6g},{self.longitude:z.7g}"

    def km_to(self, other: "Point") -> float:
        """The distance on a flat map, which is right for short ones."""
        east = (other.longitude - self.longitude + 180) % 360 - 180
        east *= math.cos(math.radians(self.latitude))
        return _KM_PER_DEGREE * math.hypot(other.latitude - self.latitude, east)


@dataclass(frozen=True)
class SeriesLocation:
    """The place of one series, or the several places of its region."""

    series: str
    places: tuple[str, ...]


def point_of(place: str) -> Point | None:
    """The coordinates that `place` gives; None if it is a name."""
    if found := re.fullmatch(f"{_NUMBER},{_NUMBER}", place):
        point = Point(float(found[1]), float(found[2]))
        if abs(point.latitude) <= 90 and abs(point.longitude) <= 180:
            return point
    elif re.search(r"[^\W\d_]{2}", place) and len(place) <= MAX_NAME_LETTERS:
        return None
    raise InputError(
        f"{quoted(place)} is not a location. Write a name, or degrees north (-90 to 90) and east "
        "(-180 to 180) with decimal points, such as 52.09,5.12.",
        code="bad-location",
    )


def places_of(given: Any) -> tuple[str, ...]:
    """Checked places from text with semicolons between them, a pair of numbers, or a list."""
    places = tuple(dict.fromkeys(_texts(given)))
    if len(places) > MAX_POINTS_OF_A_REGION:
        raise LimitError(f"A region is past the limit of {MAX_POINTS_OF_A_REGION} places.")
    for place in places:
        point_of(place)
    return places


def read_locations(given: Any) -> tuple[SeriesLocation, ...]:
    """From a file, a frame, a mapping {series: location}, `SeriesLocation`s, or a list of these.

    What a later item says of a series replaces what an earlier one said.
    """
    found: dict[str, Any] = {}
    for item in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if isinstance(item, SeriesLocation):
            found[item.series] = item.places
        elif isinstance(item, Mapping):
            found |= {str(name): places for name, places in item.items()}
        elif isinstance(item, str | os.PathLike) or hasattr(item, "columns"):
            found |= _table(item)
        else:
            raise InputError("`locations` takes a file (in Python, also a frame or a dict).")
    return tuple(SeriesLocation(name, places_of(places)) for name, places in found.items())


def shared_points(points: Iterable[Point]) -> dict[Point, Point]:
    """For each point, the one whose weather it gets: the first that is near it."""
    chosen: list[Point] = []
    shared = {}
    for point in dict.fromkeys(points):
        near = next((other for other in chosen if other.km_to(point) <= NEAR_KM), None)
        if near is None:
            near = Point(round(point.latitude, DECIMALS), round(point.longitude, DECIMALS))
            chosen.append(near)
        if len(chosen) > MAX_POINTS:
            raise LimitError(
                f"`locations` is past the limit of {MAX_POINTS:,} places that are over "
                f"{NEAR_KM:g} km apart. Give neighbours the same place."
            )
        shared[point] = near
    return shared


def _texts(given: Any) -> Iterator[str]:
    if not isinstance(given, list | tuple):
        parts = [] if given is None else str(given).split(";")
        yield from filter(None, map(str.strip, parts))
    elif len(given) == 2 and all(isinstance(part, Real) for part in given):
        yield f"{given[0]:f},{given[1]:f}"
    else:
        yield from (text for part in given for text in _texts(part))


def _table(source: Any) -> dict[str, list[str]]:
    from foreload.data.findings import Findings
    from foreload.data.options import ReadOptions
    from foreload.data.sources.loading import load
    from foreload.data.sources.table import labels_of

    columns = {}
    for name, column in load(source, ReadOptions(), Findings()).columns.items():
        codes, labels = labels_of(column)
        columns[name.strip().casefold()] = [labels[code] for code in codes]
    parts = next((names for names in _PLACE_COLUMNS if columns.keys() >= set(names)), ())
    key = "series" if "series" in columns else next((n for n in columns if n not in parts), None)
    if not parts or key is None:
        raise InputError(
            "`locations` needs the heading series,latitude,longitude or series,location, and a "
            "row for each series.",
            code="bad-location",
        )
    found: dict[str, list[str]] = {}
    for name, *cells in zip(columns[key], *(columns[part] for part in parts), strict=True):
        if any(cells):
            degrees = ",".join(cell.replace(",", ".") for cell in cells)
            found.setdefault(name, []).append(degrees if len(cells) == 2 else cells[0])
    return found
