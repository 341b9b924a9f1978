import io

import numpy as np
import pytest
from meter_files import assert_reads, file_of, frame_of, notes, one, refusal

from foreload.data.reading import read
from foreload.data.sources import delimited

FRAME = frame_of(temperature=np.round(np.sin(np.arange(72)) * 5, 1))
HEADER, *ROWS = FRAME.to_csv(index=False).splitlines()

FORMS = {
    "titles": ["Meter report", "", "Account,0012345,", "From,2024-01-20,", HEADER, *ROWS],
    "wide title": ["Created,by,operator", HEADER, *ROWS],
    "groups": ["Details,Values,", HEADER, *ROWS],
    "units": [HEADER, ",MW,°C", *ROWS],
    "units beside a time word": [",load,temperature", "Zeitstempel,kWh,°C", *ROWS],
    "footer": [HEADER, *ROWS, "", "Total,99999,12", "No warranty, express, implied, or other."],
    "blank rows": [HEADER, "", *ROWS[:5], "   ", ",,", *ROWS[5:], ",,", ""],
    "repeated header": [HEADER, *ROWS[:30], HEADER, *ROWS[30:]],
    "newest first": [HEADER, *ROWS[::-1]],
    "trailing separators": [HEADER, *(f"{row}," for row in ROWS)],
    "tabs": [line.replace(",", "\t") for line in (HEADER, *ROWS)],
    "other separators in text": [f"{HEADER},area", *(f"{row},DE|AT;LU" for row in ROWS)],
    "dated title": ["2024-02-01,report,v2", HEADER, *ROWS],
    "bars": [line.replace(",", "|") for line in (HEADER, *ROWS)],
    "spaces": [line.replace(",", "   ") for line in (HEADER, *ROWS)],
    "padded and quoted": [", ".join(f'"{c}"' for c in line.split(",")) for line in (HEADER, *ROWS)],
    "declared": ["sep=;", *(line.replace(",", ";").replace(".", ",") for line in (HEADER, *ROWS))],
    "capitals": [HEADER.upper(), *ROWS],
    "german": ["Zeitstempel,Verbrauch,Außentemperatur", *ROWS],
    "comments": ["# exported 2024-03-01", "# unit: kWh", HEADER, *ROWS],
    "row numbers": FRAME.to_csv().splitlines(),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_ways_to_save_a_table_read_alike(form):
    series = one(file_of(FORMS[form]))
    assert_reads(series, FRAME.time, FRAME.load)
    (temperature,) = series.drivers.values()
    np.testing.assert_array_equal(temperature, FRAME.temperature)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, line_end):
    text = line_end.join(["time,Zählerwert m³,Año °C", *ROWS])
    series = one(io.BytesIO(text.encode(encoding)))
    assert (series.name, series.unit, list(series.drivers)) == ("Zählerwert m³", "m³", ["Año °C"])
    assert_reads(series, FRAME.time, FRAME.load)


@pytest.mark.parametrize("last", ["", "2024-01-23 00:00:00,n/a,"])
def test_the_quicker_way_for_large_files_reads_the_same(monkeypatch, last):
    monkeypatch.setattr(delimited, "_LARGE_BYTES", 0)
    assert_reads(one(file_of(HEADER, ROWS, last)), FRAME.time, FRAME.load)


def test_another_code_page_is_named_by_the_user():
    data = "\n".join(["time,Zużycie,temperature", *ROWS]).encode("cp1250")
    assert one(io.BytesIO(data), encoding="windows-1250").name == "Zużycie"
    assert "`encoding='cp932'`" in str(refusal(io.BytesIO(data), encoding="utf-8"))


def test_a_file_without_a_header_loses_no_row():
    assert_reads(one(file_of(row.rpartition(",")[0] for row in ROWS)), FRAME.time, FRAME.load)


@pytest.mark.parametrize("lines", [FORMS["units"], FORMS["comments"]])
def test_the_unit_is_taken_from_above_the_data(lines):
    assert one(file_of(lines)).unit in ("MW", "kWh")


def test_faulty_first_rows_are_not_taken_for_titles():
    lines = [HEADER, *["error 17,5,5"] * 8, *ROWS]
    assert "8 rows without a readable time" in str(refusal(file_of(lines)))


def test_spaced_thousands_in_the_first_column_are_no_dates():
    cells = (f"{load:,.2f}".replace(",", "\u00a0") for load in FRAME.load[::-1])
    rows = (f"{cell};{time}" for cell, time in zip(cells, FRAME.time[::-1], strict=True))
    assert_reads(one(file_of("load;time", rows)), FRAME.time, FRAME.load)


def test_rows_are_numbered_as_in_an_editor():
    lines = ["Title", "", HEADER, ROWS[0], "", ROWS[1], "2024-01-20 02:00:00,broken,1", *ROWS[3:]]
    assert "'broken' in row 7" in notes(file_of(lines))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([""], "is empty"),
        ([HEADER], "no rows"),
        ([HEADER, *(row.replace(".", ",") for row in ROWS)], "cells under a header of 3"),
        ([HEADER, *ROWS[:9], '2024-01-20 09:00:00,"12,3', *ROWS[10:]], "never closed"),
        (["<html><body>Session expired</body></html>"], "HTML"),
        (["a,b", "1,2", "3,4"], "No column holds dates"),
    ],
)
def test_what_is_no_table_is_refused_by_its_cause(lines, cause):
    assert cause in str(refusal(file_of(lines)))


def test_one_message_lists_everything_unresolved():
    rows = [f"01/02/2024 {hour:02}:00;1.{hour + 100};2.{hour + 200}" for hour in (0, 2, 1, 3)]
    error = refusal(file_of("when;north;south", rows))
    assert error.suggested.keys() == {"date_order", "target", "decimal"}
    assert all(option in str(error) for option in ("`date_order", "`target", "`decimal"))
    assert len(read(file_of("when;north;south", rows), **error.suggested)) == 1


@pytest.mark.parametrize("name", ["Temp °C", "Cost (£)", "Määrä", "m²·m³ ± §", "µS"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_few_letters_among_many_figures_keep_their_spelling(name, encoding):
    text = "\n".join([f"time,load,{name}", *ROWS]).encode(encoding)
    assert one(io.BytesIO(text), target=name).name == name
