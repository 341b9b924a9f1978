"""A series written in a random layout, locale and zone reads back equal."""

import io

import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads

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
    "seed", [*range(42), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(42, 600))]
)
def test_a_random_export_reads_back_equal(seed):
    file, zone, times, values = random_export(seed)
    for series, column in zip(read(file, timezone=zone), values, strict=True):
        assert_reads(series, times[~np.isnan(column)], column[~np.isnan(column)])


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
