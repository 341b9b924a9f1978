"""Making and withdrawing an adjustment by hand. In a hierarchy, the forecasts still add up."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.errors import InputError
from foreload.forecasting.asof.timeline import span_of
from foreload.forecasting.config.adjustment import Adjustment
from foreload.forecasting.config.hierarchy import Totals, members, totals_of
from foreload.forecasting.model.series_model import SeriesModel, Time
from foreload.forecasting.results.forecast import named
from foreload.forecasting.results.manual_adjustments import ManualAdjustment, Signature
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.forecasting.storage.base import Storage, retrying
from foreload.wording import quoted

Read: TypeAlias = Callable[[str], SeriesModel]


def adjust(
    asked: Adjustment, by: str, now: Time, names: Sequence[str], read: Read, storage: Storage
) -> int:
    """Adjust the latest forecast, and return the adjustment's number.

    Asking again for one that holds changes nothing, so a request can be repeated.
    """
    name = named(dict(zip(names, names, strict=True)), asked.series)
    model = read(name)
    if model.latest is None:
        raise InputError(f"{quoted(name)} has no forecast to adjust.", code="no-forecast")
    forecast = model.latest.without_adjustments()
    rows = _rows(forecast, asked)
    times = forecast.grid.times(forecast.positions[rows]).asi8
    change, reason = asked.worded(forecast.unit), asked.reason.strip()
    for old in model.manual_adjustments:
        alike = (old.series, old.change, old.reason) == (name, change, reason)
        if alike and old.withdrawn is None and np.array_equal(old.times, times):
            return old.number
        _check_not_repeated(old, name, reason, times)
    related = map(read, _related(name, names, totals_of(storage.header.settings.hierarchy)))
    latest = (other.latest for other in related if other.latest and forecast.family)
    together = (f for f in latest if (f.family, f.issued) == (forecast.family, forecast.issued))
    family = {other.name: other.without_adjustments() for other in together}
    family[name] = forecast
    shifts, made = _shifts(asked, name, family, rows), _signed(model, by, now)
    header = storage.change_header(lambda old: replace(old, adjusted=(*old.adjusted, name)))
    number = len(header.adjusted)

    def add(member: str) -> None:
        own, changed = family[member].mean[rows], read(member)
        figures = shifts[member], own, np.zeros(len(own))
        new = ManualAdjustment(number, name, change, reason, made, times, *figures)
        changed.set_manual_adjustments((*changed.manual_adjustments, new))
        storage.write(changed)

    for member in shifts:
        retrying(partial(add, member))
    return number


def withdraw(
    number: int, by: str, now: Time, names: Sequence[str], read: Read, storage: Storage
) -> None:
    """Take an adjustment out of the forecast. It stays listed. Doing it twice does no harm."""
    adjusted = storage.header.adjusted
    if not 1 <= number <= len(adjusted) or adjusted[number - 1] not in names:
        raise InputError(f"Adjustment {number} is not among those listed.", code="no-adjustment")
    name = adjusted[number - 1]
    signature = _signed(read(name), by, now)

    def mark(member: str) -> None:
        model = read(member)
        model.set_manual_adjustments(
            tuple(
                replace(one, withdrawn=one.withdrawn or signature) if one.number == number else one
                for one in model.manual_adjustments
            )
        )
        storage.write(model)

    for member in (name, *_related(name, names, totals_of(storage.header.settings.hierarchy))):
        retrying(partial(mark, member))


def _check_not_repeated(old: ManualAdjustment, name: str, reason: str, times: Ints) -> None:
    """One cause that is entered for a total and for its part would move both twice."""
    holds = old.withdrawn is None and np.isin(times, old.times).any()
    if holds and old.series != name and old.reason.casefold() == reason.casefold():
        raise InputError(
            f"{quoted(name)} has moved with adjustment {old.number} already ({old.change} on "
            f"{quoted(old.series)}, for the same reason), since totals and parts move together. "
            "Withdraw that one, or give another `reason` if this change comes on top.",
            code="already-adjusted",
        )


def _signed(model: SeriesModel, by: str, now: Time) -> Signature:
    """Never dated before what the model holds, so that no reading can have been seen first."""
    times = [model.default_time(), *([model.latest.issued] if model.latest else [])]
    return Signature(by, max(times + ([] if now is None else [model.series.grid.instant(now)])))


def _rows(forecast: SeriesForecast, asked: Adjustment) -> Ints:
    """Those of the intervals that the period touches."""
    positions = forecast.positions
    start, end = span_of(asked.start, asked.end, forecast.grid)
    rows = np.flatnonzero((positions > start - 1) & (positions < end))
    if end <= start:
        raise InputError("`end` must lie after `start`.")
    if not len(rows):
        first, last = forecast.grid.stamps(positions[[0, -1]] + [0, 1])
        raise InputError(
            f"The forecast covers {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, and only that "
            "can be adjusted. For another period, enter an event.",
            code="outside-forecast",
        )
    return rows


def _related(name: str, names: Sequence[str], totals: Totals) -> list[str]:
    """The other series that share a part with this one."""
    bottom, present = set(totals.get(name, [name])), set(names) - {name}
    return [n for n in members(totals) if n in present and bottom & set(totals.get(n, [n]))]


def _shifts(
    asked: Adjustment, name: str, family: dict[str, SeriesForecast], rows: Ints
) -> dict[str, Floats]:
    """A total's change is shared among its parts by size; every total follows its parts."""
    parts = [part for part in family[name].parts if part in family] or [name]
    means = np.array([family[part].mean[rows] for part in parts])
    wanted = np.abs(means.sum(axis=0)) * asked.percent / 100 if asked.percent else asked.add
    sizes = np.abs(means) + np.finfo(float).tiny
    shifts = {
        part: family[part].bounded(mean + wanted * share) - mean
        for part, mean, share in zip(parts, means, sizes / sizes.sum(axis=0), strict=True)
    }
    totals = {n: [shifts[part] for part in f.parts if part in shifts] for n, f in family.items()}
    return shifts | {total: np.sum(own, axis=0) for total, own in totals.items() if own}
