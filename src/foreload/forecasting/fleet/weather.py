"""Between the two halves of a run: each series gets the weather of its location."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from foreload.data.timing.instants import DAY, as_timestamp
from foreload.errors import InputError, LimitError
from foreload.forecasting.config.hierarchy import totals_of
from foreload.forecasting.config.schedule import SHORT_RANGE_DAYS
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.fleet.intake import Intake
from foreload.forecasting.model.persistence import Header
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.storage.base import retrying
from foreload.notes import Note
from foreload.weather.cache import Cache
from foreload.weather.fetching import Fetcher
from foreload.weather.locations import MAX_POINTS, Point, point_of, shared_points
from foreload.weather.provider import Provider, WeatherError
from foreload.weather.records import FetchedWeather, PointWeather
from foreload.weather.registry import NONE, URL_VARIABLE, provider_named, server_url
from foreload.wording import listed, quoted

# A total without a location takes so many of its parts' commonest. Each adds five drivers.
POINTS_OF_A_TOTAL = 5

Region = tuple[Point, ...]


def checked_provider(settings: Settings, url: str | None) -> Provider | None:
    """The provider that the settings ask for, if any. Nothing is contacted."""
    names = [place for place in _places(settings) if point_of(place) is None]
    if len(names) > MAX_POINTS:
        raise LimitError(f"`locations` is past the limit of {MAX_POINTS:,} names. Give LAT,LON.")
    if settings.weather_from in (None, NONE):
        if names and not settings.weather_from:
            raise InputError(
                f"Only a service can find {quoted(names[0])}. Give it as LAT,LON, or add "
                "`weather_from='open-meteo'`.",
                code="unknown-place",
            )
        return None
    if not _places(settings):
        raise InputError("`weather_from` needs `location` or `locations`.", code="no-location")
    return provider_named(str(settings.weather_from), server_url(url))


def fetcher_for(header: Header, provider: Provider, issued: pd.Timestamp | None = None) -> Fetcher:
    """The requests of one run. A model with a server of its own never turns to the public one."""
    cache = Cache(str(header.settings.weather_from), provider.url)
    fetcher = Fetcher(provider, cache, None if issued is None else issued.value // 1000)
    if header.self_hosted_weather and not provider.url:
        fetcher.refuse(
            f"this model's weather comes from a server of your own, so give `weather_url` or set "
            f"{URL_VARIABLE}; to change to the public service, give `weather_from` again"
        )
    return fetcher


def add_weather(intake: Intake, url: str | None, now: Time = None, start: Time = None) -> None:
    """Fetch what the series lack for a forecast issued at `now` (default: the clock), and keep it.

    No other step of a forecast contacts a weather service. If that fails, the run goes on with a
    warning. `url` comes from whoever started the run, and never from a model or a request.
    """
    storage = intake.storage
    settings, provider = storage.header.settings, checked_provider(storage.header.settings, url)
    if provider is None:
        for name in intake.infos if settings.weather_from == NONE else ():
            retrying(partial(_give, intake, name, None))
        return
    if provider.url and not storage.header.self_hosted_weather:
        storage.change_header(lambda header: replace(header, self_hosted_weather=True))
    if not (names := _ready(intake)):
        return
    name = str(settings.weather_from)
    first = storage.read(names[0])
    is_new = first.weather is None
    issued = None if now is None else first.series.grid.instant(now)
    fetcher = fetcher_for(storage.header, provider, issued)
    points = _located(settings, fetcher, intake.notes if is_new else [])
    regions = _regions(settings, points, names)
    since: dict[Point, int] = {}
    held: dict[Point, PointWeather] = {}
    days_ahead = 1
    for region, (oldest, *_) in regions.items():
        model = storage.read(oldest)
        days_ahead = max(days_ahead, _days_ahead(model, as_timestamp(fetcher.now), start))
        time = model.series.grid.start.value // 1000
        since |= {point: min(time, since.get(point, time)) for point in region or ()}
        if model.weather and model.weather.provider == name:
            held |= {kept.point: kept for kept in model.weather.points}
    fetched = fetcher.fetch(since, days_ahead, held, list(points.values()))
    credit = [Note("weather-credit", provider.credit, link=provider.link)] * bool(provider.credit)
    for region, members in regions.items():
        weather = FetchedWeather(name, tuple(fetched[point] for point in region or ()))
        warnings = _warnings(fetcher, weather, days_ahead) if region != () else [_NO_LOCATION]
        weather = replace(weather, notes=(*credit, *warnings))
        for member in members:
            retrying(partial(_give, intake, member, weather, region is None))
        intake.notes += warnings if region != () else [_unplaced(members)]
    if provider.terms and is_new:
        intake.notes.append(Note("weather-terms", provider.terms))
    intake.notes = list(dict.fromkeys(intake.notes))


_NO_LOCATION = Note("no-location", "It is not in `locations`, and so has no weather.", "warning")


def _unplaced(names: list[str]) -> Note:
    text = f"Not in `locations`, and so without weather: {listed(names, 5)}."
    return Note("no-location", text, "warning", series=names)


def _ready(intake: Intake) -> list[str]:
    """The series that can be given weather, the oldest first."""
    for name, info in intake.infos.items():
        if not info.zoned:
            intake.errors[name] = InputError(
                "Fetched weather is in UTC, and the load's stamps have no time zone. Give their "
                "clock with `timezone`.",
                code="load-clock-needed",
            )
    since = {n: i.since for n, i in intake.infos.items() if i.zoned and i.since is not None}
    return sorted(since, key=since.__getitem__)


def _places(settings: Settings) -> list[str]:
    own = (place for entry in settings.locations for place in entry.places)
    return list(dict.fromkeys([*settings.location, *own]))


def _located(settings: Settings, fetcher: Fetcher, notes: list[Note]) -> dict[str, Point]:
    """The point whose weather each place gets. A name that could not be looked up is left out."""
    points = {}
    for place in _places(settings):
        if point := point_of(place):
            points[place] = point
        elif found := fetcher.find(place, settings.country and settings.country[:2]):
            points[place], label = found
            text = f"{quoted(place)} is taken to be {quoted(label)}, at {points[place]}."
            notes.append(Note("place-found", text, place=place, **vars(points[place])))
    shared = shared_points(points.values())
    return {place: shared[point] for place, point in points.items()}


def _regions(
    settings: Settings, points: Mapping[str, Point], names: Iterable[str]
) -> dict[Region | None, list[str]]:
    """The series by their points. Under None are those whose places could not be looked up."""
    own = {entry.series: entry.places for entry in settings.locations}
    totals = totals_of(settings.hierarchy)

    def places_of(name: str) -> tuple[str, ...]:
        return own.get(name) or own.get(name.rpartition("/")[0]) or settings.location

    regions: dict[Region | None, list[str]] = {}
    for name in names:
        places = places_of(name) or [p for part in totals.get(name, ()) for p in places_of(part)]
        region = None
        if all(place in points for place in places):
            counts = Counter(points[place] for place in places)
            most = None if places_of(name) else POINTS_OF_A_TOTAL
            region = tuple(point for point, _ in counts.most_common(most))
        regions.setdefault(region, []).append(name)
    return regions


def _days_ahead(model: SeriesModel, now: pd.Timestamp, start: Time) -> int:
    wait = 0 if start is None else -((now - model.series.grid.instant(start)).days)
    return min(model.schedule.reach_days + max(wait, 0), SHORT_RANGE_DAYS)


def _warnings(fetcher: Fetcher, weather: FetchedWeather, days_ahead: int) -> list[Note]:
    """One for each reason that the provider failed for, with what stands in."""
    notes, last = [], weather.last_issued(fetcher.now)
    for reason, parts in fetcher.failures_by_reason().items():
        text = f"Could not get {' or '.join(parts)} from {weather.provider}: {reason}."
        if last is not None:
            text += f" The latest weather forecast in use is of {last:%Y-%m-%d %H:%M} UTC."
        elif weather.points and not any(len(place.rows) for place in weather.points):
            text += " The forecast is made without weather."
        vintage = last and last.isoformat()
        notes.append(Note(WeatherError.code, text, "warning", lacking=parts, vintage=vintage))
    if last is None and not notes and fetcher.clock < fetcher.now + days_ahead * DAY:
        text = (
            f"{weather.provider} has no weather forecast from before the issue time, which is "
            "past. To use its present one, give the present time as `now`."
        )
        notes.append(Note("no-weather-vintage", text, "warning"))
    return notes


def _give(
    intake: Intake, name: str, weather: FetchedWeather | None, only_notes: bool = False
) -> None:
    model = intake.storage.read(name)
    if weather and model.weather:
        old = model.weather
        weather = replace(old, notes=weather.notes) if only_notes else weather.after(old)
    if weather or model.weather:
        model.take_weather(weather)
        intake.put(model)
