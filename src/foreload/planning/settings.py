"""What a plan assumes: declared once for the library, the command line and the server."""

import os
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from foreload.errors import InputError, LimitError
from foreload.forecasting.config.settings import MAX_YEARS_AHEAD
from foreload.options import option
from foreload.weather.locations import Point, point_of
from foreload.wording import quoted

# Rarer peaks would be all assumption, with the few decades of weather that anyone has.
RAREST, MOST_RETURN_PERIODS = 100, 20
# Thirty years are the span of a climate normal. More steady the rare peaks, and are of a colder
# climate than the coming years'.
FETCHED_YEARS, MOST_WEATHER_YEARS = 30, 60


@dataclass(frozen=True, kw_only=True)
class PlanSettings:
    """The options of a plan. A table is a file, or in Python also a frame.

    Sizes and ratings without a unit of their own are in the load's, as a rate: kW for kWh.

    Args:
        years: How many calendar years to plan for, up to ten.
        one_in: For each of these numbers, the peak that is passed one year in so many.
        rating: The highest load allowed, or a table: `series`, `rating`, `export_rating`, `year`.
        power_factor: For ratings and sizes in MVA or kVA, where the load is in MW or kW.
        risk: The yearly chance of passing the rating at which a series is due for reinforcing.
        growth: Percent a year in place of the fitted trend, or a table: `year`, `growth`, `series`.
        on_trend: Put `growth` on top of the fitted trend.
        additions: A table of new load and solar: `year`, `kind`, `size`, `series`.
        shapes: A table of your own kinds of addition: `hour`, and a column for each kind.
        location: `LAT,LON` for added solar, if the model has none.
        weather_years: A model with `weather_from` fetches older weather, up to so many years in
            all. With 0 it contacts nobody.
        series: Plan only these series, and the parts of any total among them.
        unit: The load's unit, if the model has none.

    Examples:
        >>> PlanSettings(one_in="2,50").one_in
        (2, 50)
    """

    years: int = option(
        "How many calendar years to plan for, up to 10.", MAX_YEARS_AHEAD, main=True
    )
    one_in: tuple[int, ...] = option(
        "Give the peak that is passed one year in so many.",
        (2, 10, 20),
        metavar="YEARS",
        label="Peaks of one year in",
    )
    rating: str | float | os.PathLike[str] | None = option(
        "The highest load allowed. A file has the columns rating, and any of series, "
        "export_rating and year.",
        metavar="VALUES",
        main=True,
    )
    power_factor: float | None = option(
        "For ratings and sizes in MVA or kVA, where the load is in MW or kW."
    )
    risk: float = option(
        "The yearly chance of passing the rating at which a series is due for reinforcing.",
        0.1,
        label="Accepted risk",
    )
    growth: str | float | os.PathLike[str] | None = option(
        "Percent a year, in place of the fitted trend. A file has the columns growth, and any of "
        "year and series.",
        metavar="VALUES",
        label="Growth, % a year",
        main=True,
    )
    on_trend: bool = option(
        "Put `growth` on top of the fitted trend.", False, label="Growth on top of the trend"
    )
    additions: str | os.PathLike[str] | None = option(
        "A file of new load and solar: year, kind, size, series. The kinds are customer, "
        "constant, solar, heat-pumps, home-chargers, work-chargers and those of `shapes`.",
        metavar="FILE",
        main=True,
    )
    shapes: str | os.PathLike[str] | None = option(
        "A file of your own kinds of addition: hour (of the day, week or year), and a column for "
        "each kind.",
        metavar="FILE",
    )
    location: str | None = option(
        "Where added solar stands, if the model has no location.", metavar="LAT,LON"
    )
    weather_years: int = option(
        f"A model that fetches weather gets so many years of it, up to {MOST_WEATHER_YEARS}. "
        "0 contacts nobody.",
        FETCHED_YEARS,
        label="Years of weather to fetch",
    )
    series: tuple[str, ...] = option(
        "Plan only for this series. May be repeated.", (), metavar="NAME"
    )
    unit: str | None = option("Unit of the load, if the model has none.", metavar="UNIT")

    def __post_init__(self) -> None:
        if not isinstance(self.years, Integral) or not 1 <= self.years <= MAX_YEARS_AHEAD:
            raise InputError(
                f"`years` is a whole number from 1 to {MAX_YEARS_AHEAD}, not {self.years!r}."
            )
        if self.weather_years not in range(MOST_WEATHER_YEARS + 1):
            raise InputError(
                f"`weather_years` is a whole number from 0 to {MOST_WEATHER_YEARS}, "
                f"not {self.weather_years!r}."
            )
        if not isinstance(self.risk, Real) or not 1 / RAREST <= self.risk < 1:
            raise InputError(
                f"`risk` is a chance from {1 / RAREST} to below 1, such as 0.1 for one year in ten."
            )
        if self.power_factor is not None and not 0 < self.power_factor <= 1:
            raise InputError("`power_factor` is above 0 and at most 1, such as 0.95.")
        if self.location is not None and self.place is None:
            raise InputError(f"`location` is LAT,LON in degrees, not {quoted(self.location)}.")
        if self.on_trend and self.growth is None:
            raise InputError("`on_trend` needs a `growth` to put on top of the trend.")
        given: Any = self.series
        object.__setattr__(self, "series", (given,) if isinstance(given, str) else tuple(given))
        object.__setattr__(self, "one_in", _return_periods(self.one_in))

    @property
    def place(self) -> Point | None:
        return point_of(self.location) if self.location else None


def _return_periods(given: Any) -> tuple[int, ...]:
    items = [given] if isinstance(given, str | Real) else given
    texts = {text.strip() for item in items for text in str(item).split(",")}
    if len(texts) > MOST_RETURN_PERIODS:
        raise LimitError(f"`one_in` takes up to {MOST_RETURN_PERIODS} numbers.")
    for text in texts or {""}:
        if not (text.isdecimal() and len(text) <= 3 and 2 <= int(text) <= RAREST):
            raise InputError(
                f"`one_in` takes whole numbers of years from 2 to {RAREST}, not {quoted(text)}."
            )
    return tuple(sorted(set(map(int, texts))))
