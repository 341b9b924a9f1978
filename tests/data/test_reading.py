"""A series written in a random layout, locale and zone reads back equal."""

import io

import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads
from standard_files import entsoe, entsoe_series, espi, espi_blocks, mscons, mscons_line

from foreload.data.reading import read
from foreload.errors import InputError

CHANGES = {  # Days shortly before a clock change, where the zone has one.
    "Europe/Madrid": ("2023-03-23", "2023-10-26"),
    "Europe/Dublin": ("2024-03-28", "2024-10-24"),
    "America/Chicago": ("2023-03-09", "2023-11-02"),
    "America/Santiago": ("2023-03-30", "2023-08-31"),
    "Australia/Adelaide": ("2024-04-04", "2024-10-03"),
    "Asia/Kathmandu": ("2024-02-27", "2024-12-29"),
}
LOCALES = [  # Separator, decimal mark, thousands mark, date, missing word, encoding.
    (",", ".", "", "%Y-%m-%d", "", "utf-8"),
    (",", ".", ",", "%m/%d/%Y", "N/A", "utf-8-sig"),
    (";", ",", ".", "%d.%m.%Y", "-", "cp1252"),
    (";", ",", "\u00a0", "%d/%m/%Y", "ND", "cp1252"),
    ("\t", ".", "'", "%d-%b-%y", "null", "utf-16"),
    ("|", ".", "", "%Y/%m/%d", "#N/A", "utf-8"),
]
LAYOUTS = ["stamp", "offset", "two columns", "range", "ending", "period", "day per row"]
KINDS = ["tariffs", "net", "rate on change", "register on change", "two units", "blocks"]
KINDS += ["json", "espi", "entsoe", "mscons"]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def time_columns(layout, times, step, date):
    wall, stamp = times.tz_localize(None), f"{date} %H:%M"
    days = pd.Series(wall.strftime(date))
    if layout == "offset":
        return {"time": [time.isoformat() for time in times]}
    if layout == "two columns":
        return {"Datum": days, "Uhrzeit": wall.strftime("%H:%M")}
    if layout == "range":
        return {"Période": wall.strftime(stamp) + " - " + (wall + step).strftime(stamp)}
    if layout == "ending":
        return {
            "Ending": days + " " + (wall + step).strftime("%H:%M").str.replace("00:00", "24:00")
        }
    if layout == "stamp":
        return {"Timestamp": wall.strftime(stamp)}
    return {"Date": days, "Period": days.groupby(days).cumcount() + 1}


def random_export(seed):
    random = np.random.default_rng(seed)
    zone, layout = pick(random, list(CHANGES)), LAYOUTS[seed % len(LAYOUTS)]
    separator, decimal, thousands, date, missing, encoding = pick(random, LOCALES)
    first, step = (
        pd.Timestamp(pick(random, CHANGES[zone])),
        pd.Timedelta(minutes=pick(random, [15, 30, 60])),
    )
    times = pd.date_range(first, first + pd.Timedelta(days=6), freq=step, tz=zone)[:-1]
    meters = ["north", "south"][: pick(random, [1, 2])]
    values = np.round(
        random.normal(1, 0.7, (len(meters), len(times))) * 10 ** random.integers(5), 2
    )
    values[:, 1:-1][random.random(values[:, 1:-1].shape) < 0.03] = np.nan
    marks = str.maketrans({",": thousands, ".": decimal})
    tables = []
    for meter, column in zip(meters, values, strict=True):
        table = pd.DataFrame(time_columns(layout, times, step, date))
        table["kWh"] = [missing if np.isnan(v) else f"{v:,.2f}".translate(marks) for v in column]
        if layout == "day per row":
            wide = table.pivot(index="Date", columns="Period", values="kWh")
            table = wide.loc[table.Date.unique()].add_prefix("P").reset_index()
        table = table[:: pick(random, [1, -1])]
        tables.append(table.assign(Meter=meter) if len(meters) > 1 else table)
    table = pd.concat(tables)
    if layout != "day per row":
        table = table[random.permutation(table.columns)]
    text = table.to_csv(index=False, sep=separator, lineterminator=pick(random, ["\n", "\r\n"]))
    text = (
        pick(random, ["", "Export März\n\n"]) + text + pick(random, ["", "\nAll rights reserved\n"])
    )
    return io.BytesIO(text.encode(encoding)), zone, times, values


@pytest.mark.parametrize(
    "seed", [*range(42), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(42, 300))]
)
def test_a_random_export_reads_back_equal(seed):
    file, zone, times, values = random_export(seed)
    for series, column in zip(read(file, timezone=zone), values, strict=True):
        assert_reads(series, times[~np.isnan(column)], column[~np.isnan(column)])


def random_kind(seed):
    """An hourly load in one of the other kinds of export, with the options that it needs."""
    random = np.random.default_rng(seed)
    zone = pick(random, ["Europe/Madrid", "Europe/Dublin", "America/Chicago", "America/Santiago"])
    first = pd.Timestamp(pick(random, CHANGES[zone]))
    times = pd.date_range(first, first + pd.Timedelta(days=6), freq="h", tz=zone)
    times, edges = times[:-1], times
    use = random.integers(50, 5000, len(times)).astype(float)
    separator, decimal, _, date, _, encoding = pick(random, LOCALES)
    by_day, kind, options = times.hour > 6, KINDS[seed % len(KINDS)], {"timezone": zone}

    def text_of(times, **columns):
        table = pd.DataFrame({"Start": times.strftime(f"{date} %H:%M:%S %z")} | columns)
        return table.to_csv(index=False, sep=separator, decimal=decimal)

    if kind == "tariffs":
        idle = pick(random, [0, np.nan])
        text = text_of(times, HT=np.where(by_day, use, idle), NT=np.where(by_day, idle, use))
    elif kind == "net":
        export = random.integers(0, 5000, len(times))
        text, options["sum"] = text_of(times, bought=use + export, sold=export), "bought,-sold"
    elif kind == "rate on change":
        # Each hour is above its mean for a while, and then as much below it in all.
        seconds = random.integers(600, 2400, len(times))
        rates = np.column_stack([use + (3600 - seconds) / 100, use - seconds / 100]).ravel()
        changes = edges.append(times + pd.to_timedelta(seconds, unit="s")).sort_values()
        text, options["resample"] = text_of(changes, kW=[*rates, 0]), "1h"
    elif kind == "register on change":
        use *= by_day
        register = 1e6 + np.append(0, use.cumsum())
        changed = np.diff(register, prepend=0) > 0
        text, options["cumulative"] = text_of(edges[changed], kWh=register[changed]), True
    elif kind == "two units":
        small = random.random(len(times)) < 0.5
        text = text_of(
            times, Value=use * np.where(small, 1000, 1), Unit=np.where(small, "Wh", "kWh")
        )
        options["unit"] = "kWh"
    elif kind == "blocks":
        text = f"North\n{text_of(times, kWh=use[::-1])}\nSouth\n{text_of(times, kWh=use)}"
        options["only"] = "South"
    elif kind == "json":
        frame = pd.DataFrame({"time": times, "load": use})
        text = frame.to_json(
            orient=pick(random, ["records", "columns", "split"]), date_format="iso"
        )
    elif kind == "espi":
        text = espi((espi_blocks(times, use * 100), {"uom": 72, "powerOfTenMultiplier": -2}))
    elif kind == "entsoe":
        use = np.repeat(use[::3], 3)[: len(times)]
        points = {at + 1: use[at] for at in range(0, len(use), 3)}
        text = entsoe(entsoe_series(edges[0], edges[-1], points, curve="A03"))
    else:
        text = mscons(mscons_line(times, use))
    return io.BytesIO(text.encode(encoding)), options, times, use


@pytest.mark.parametrize(
    "seed", [*range(30), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(30, 200))]
)
def test_a_random_export_of_another_kind_reads_back_equal(seed):
    file, options, times, use = random_kind(seed)
    assert_reads(*read(file, **options), times, use)


def test_questions_and_notes_are_data():
    text = "when,north,south\n" + "".join(f"01/02/2024 {h}:00,{h % 5},{h % 7}\n" for h in range(24))
    with pytest.raises(InputError) as raised:
        read(io.StringIO(text))
    assert raised.value.code == "open-questions"
    questions = {q["code"]: q["fields"] for q in raised.value.fields["questions"]}
    assert questions == {"which-date-order": {}, "which-load": {"columns": ["north", "south"]}}
    data = read(io.StringIO(text + "01/02/2024 3:00,9,9\n"), date_order="dmy", target="north")
    (doubled,) = (note for note in data.notes if note.code == "doubled-stamps")
    assert doubled.fields == {"count": 1, "series": ["north"]}
    assert (
        repr(data.series[0])
        == "<LoadSeries 'north': 24 × 1 hour from 2024-02-01T00:00:00, no unit>"
    )
