"""How a source is to be read. The library, the command line and the server share these options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from typing import Any, Self

from foreload.errors import InputError
from foreload.options import check_choices, duration_text, option

WEATHER_OPTIONS = (
    *("time", "series", "ignore", "where", "timezone", "utc_offset", "stamps", "step"),
    *("date_order", "decimal", "sheet", "query", "encoding"),
)


@dataclass(frozen=True)
class ReadOptions:
    """What the reader cannot, or should not, find out for itself. Every value is plain JSON.

    Examples:
        >>> ReadOptions(target="Flow", resample="1h")
        ReadOptions(target=('Flow',), resample='1h')
    """

    target: tuple[str, ...] = option(
        "The column to forecast. May be repeated; * matches a column per meter.", ()
    )
    sum: tuple[str, ...] = option(
        "Columns that add up to one meter, such as its tariffs: A,B or a pattern with *. One with "
        "a minus before it is taken off: import,-export.",
        (),
    )
    time: str | None = option("The time column, or several with commas between: Date,Hour.")
    series: str | None = option("The column that names the meter, or several with commas between.")
    ignore: tuple[str, ...] = option("A column to leave out. May be repeated.", ())
    where: str | None = option("COLUMN=VALUE keeps only those rows, such as one resolution.")
    unit: str | None = option("Unit of the load, such as kW, MWh or L/s. Default: the header's.")
    timezone: str | None = option("IANA zone of the local clock, such as Europe/Madrid.")
    utc_offset: str | None = option(
        "For stamps that keep one offset all year and do not say so: 0 for UTC, +10, -05:00. "
        "'local' insists that they follow the local clock."
    )
    stamps: str | None = option(
        "Which end of its interval a stamp names.", choices=("start", "end")
    )
    cumulative: bool | None = option("The values are a meter register, not the use per interval.")
    compare: str | None = option("A column with an existing forecast: scored, never an input.")
    estimated: str | None = option("COLUMN=VALUE marks readings that were not measured.")
    country: str | None = option("Country code. Gives the zone if the country has only one.")
    step: str | None = option("Length of the source's intervals, such as 30min. Default: found.")
    resample: str | None = option("A longer step to convert to, such as 1h, 1d, 1w or 1mo.")
    hold: str | None = option(
        "The values are logged on change, and each holds this long at most, such as 12h. "
        "Default: found."
    )
    date_order: str | None = option(
        "Order of day, month and year in dates.", choices=("dmy", "mdy", "ymd")
    )
    decimal: str | None = option("The decimal mark in numbers.", choices=(".", ","))
    sheet: str | None = option("The sheet of a workbook.")
    query: str | None = option("The SQL query, when the source is a database URL.")
    weather_query: str | None = option("The SQL query, when `weather` is a database URL.")
    encoding: str | None = option("Text encoding, such as cp1252. Default: Unicode or cp1252.")
    weather_options: tuple[str, ...] = option(
        "NAME=VALUE gives the weather file a reading option of its own, such as utc_offset=0 or "
        "time=Date,Hour. May be repeated.",
        (),
    )

    def __post_init__(self) -> None:
        for name in ("target", "sum", "ignore", "weather_options"):
            given = getattr(self, name)
            if isinstance(given, Mapping):
                given = [
                    f"{key}={one}"
                    for key, value in given.items()
                    for one in (
                        value if key == "ignore" and isinstance(value, list | tuple) else [value]
                    )
                ]
            names = (given,) if isinstance(given, str | int) else given or ()
            object.__setattr__(self, name, tuple(dict.fromkeys(map(str, names))))
        for name in ("step", "resample", "hold"):
            if isinstance(span := getattr(self, name), timedelta):
                object.__setattr__(self, name, duration_text(span, name))
        check_choices(self)

    def __repr__(self) -> str:
        given = (
            f"{name}={value!r}" for name, value in vars(self).items() if value not in (None, ())
        )
        return f"ReadOptions({', '.join(given)})"

    def for_weather(self) -> "ReadOptions":
        """The options of the weather file. It shares the load's decimal mark."""
        own: dict[str, Any] = {"decimal": self.decimal, "query": self.weather_query}
        before_name = rf", ?(?=(?:{'|'.join(WEATHER_OPTIONS)})=)"  # Several may share one text.
        for given in (
            part for text in self.weather_options for part in re.split(before_name, text)
        ):
            name, _, value = given.partition("=")
            name = name.strip("- ").replace("-", "_")
            if name not in WEATHER_OPTIONS or not value:
                raise InputError(
                    f"`weather_options` takes NAME=VALUE, not {given!r}. The names are "
                    f"{', '.join(WEATHER_OPTIONS)}."
                )
            own[name] = (*own.get(name, ()), value) if name == "ignore" else value
        return ReadOptions(**own)

    def updated(self, **changes: Any) -> Self:
        """A copy with `changes`; a name that is no option is refused."""
        known = [declared.name for declared in fields(self)]
        if unknown := [name for name in changes if name not in known]:
            raise InputError(f"{unknown[0]!r} is not a reading option. Use {', '.join(known)}.")
        return replace(self, **changes)
