"""From a source to regular series: the whole history, or the rows that follow it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from foreload.data import limits
from foreload.data.delivery_checks import identity_in
from foreload.data.findings import Findings, collecting
from foreload.data.future_readings import without_future
from foreload.data.history import read_history
from foreload.data.layout.meters import USUAL_KEYS
from foreload.data.new_rows import add_new_weather, read_new_rows
from foreload.data.options import ReadOptions
from foreload.data.received import in_order_received
from foreload.data.series import Dataset, LoadSeries
from foreload.data.sources.frames import Selection
from foreload.data.sources.loading import load, load_weather
from foreload.data.sources.table import labels_of
from foreload.data.timing.conventions import given_offset
from foreload.data.timing.steps import parse_step
from foreload.data.timing.zones import checked_zone
from foreload.data.units import parse_unit
from foreload.data.weather import note_coverage, read_weather
from foreload.errors import InputError
from foreload.wording import listed


def read(
    source: Any,
    options: ReadOptions | None = None,
    *,
    weather: Any = None,
    only: Collection[str] | None = None,
    **overrides: Any,
) -> Dataset:
    """Read `source` into one regular series for each meter and target.

    Args:
        source: A path, a folder, an open file, a pandas or Polars frame, a database URL (with
            `query`), or a list of these, in which a later one overrides an earlier.
        options: How to read it. What is not given is found from the data.
        weather: Drivers in a second source of any of those kinds, at any step.
        only: The names of the series to read. Default: all.
        **overrides: Fields of `ReadOptions`, such as `timezone="Europe/Rome"`.

    Returns:
        The series, with notes on what was assumed.

    Raises:
        InputError: Lists all that the data leaves open. Its `suggested` options are guesses.

    Examples:
        >>> (series,) = foreload.read("meter.csv", timezone="Europe/Rome", unit="L/s")
    """
    options = _checked((options or ReadOptions()).updated(**overrides))
    only = [only] if isinstance(only, str) else only
    if isinstance(source, Dataset) and weather is None and only is None:
        return source
    with collecting() as findings:
        if isinstance(source, Dataset):
            found, options = [s for s in source if only is None or s.name in only], source.options
            findings.notes += source.notes
        else:
            found, options = _read_load(source, options, only, findings)
            found = [without_future(series, findings) for series in found]
        names = {name for s in found for name in (s.name, s.name.rpartition("/")[0])}
        if absent := set(only or ()) - names:
            message = f"The source has no readings of {listed(sorted(absent))}."
            raise InputError(message, code="no-such-series", series=sorted(absent))
        if weather is not None:
            table = load_weather(weather, options, findings)
            drivers = read_weather(table, found, options, findings)
            found = [drivers.added_to(series) for series in found]
            note_coverage(found, drivers, findings)
    pa.default_memory_pool().release_unused()  # Arrow would keep several times the file's size.
    return Dataset(tuple(found), findings.summary(), options)


def read_more(
    source: Any, like: Sequence[LoadSeries], options: ReadOptions, *, weather: Any = None
) -> Dataset:
    """Read new rows onto the grids of `like`, which were read under the settled `options`.

    There may be a single row, rows of only some series, or drivers alone. The result holds the
    series that gained something, ready for `merge`.
    """
    options = _checked(options)
    with collecting() as findings:
        if isinstance(source, Dataset):
            found = {series.name: series for series in source}
        elif source is not None:
            table = in_order_received(load(source, options, findings), options, findings)[0]
            found = read_new_rows(table, like, options, findings)
        else:
            found = {}
        if weather is not None:
            table = load_weather(weather, options, findings)
            found = add_new_weather(table, found, like, options, findings)
    return Dataset(tuple(found.values()), findings.summary(), options)


def series_names(source: Any, options: ReadOptions | None = None) -> list[str]:
    """The names of the series in `source`. Of Parquet, only the column of names is loaded.

    That needs the column to be named in `series`, or to be called series, unique_id or item_id.
    """
    options = _checked(options or ReadOptions())
    simple = len(options.target) < 2 and "*" not in "".join(options.target)
    if simple and not isinstance(source, Dataset):
        selection = Selection(_key_names(options))
        table = load(source, options, Findings(), selection)
        if len(table.columns) == 1 and (key := selection.key_among(table.columns)):
            names = list(filter(None, labels_of(table.columns[key])[1]))
            limits.check("series", len(names))
            return names
    return [series.name for series in read(source, options)]


def _checked(options: ReadOptions) -> ReadOptions:
    """Refuse a mistyped option before any data is loaded."""
    for step in filter(None, (options.step, options.resample, options.hold)):
        parse_step(step)
    given_offset(options.utc_offset)
    options.for_weather()
    if options.unit:
        parse_unit(options.unit)
    return replace(options, timezone=checked_zone(options.timezone) if options.timezone else None)


def _key_names(options: ReadOptions) -> tuple[str, ...]:
    return (options.series,) if options.series else USUAL_KEYS


def _read_load(
    source: Any, options: ReadOptions, only: Collection[str] | None, findings: Findings
) -> tuple[list[LoadSeries], ReadOptions]:
    selection = None
    if only is not None:
        meters = {name[:at] for name in only for at, mark in enumerate(f"{name}/") if mark == "/"}
        selection = Selection(_key_names(options), meters)
    table = load(source, options, findings, selection)
    if only is not None and not len(table):
        return [], options
    table, options = in_order_received(table, options, findings)
    found, options = read_history(table, options, only, findings)
    identity = () if options.series else identity_in(table, ignoring=options.ignore)
    return [replace(series, identity=identity) for series in found], options
