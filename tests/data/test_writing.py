import csv

import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, frame_of, loads, one

from foreload.data.inspection import summary, tidy_frame
from foreload.data.reading import read
from foreload.data.writing import csv_chunks, safe_file_name, small_csv, write_csv
from foreload.errors import InputError


def cells(frame, tmp_path):
    write_csv(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", " @x", "-a", "+b", 'a,"b"\nc', None]
    rows = cells(pd.DataFrame({"=name": texts, "value": [-1.5, 0.1, np.nan, 3, 4, 5]}), tmp_path)
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "' @x", "'-a", "'+b", 'a,"b"\nc', ""]
    assert [row[1] for row in rows[1:4]] == ["-1.5", "0.1", ""]


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Berlin", "America/St_Johns"])
def test_times_are_iso_8601(tmp_path, zone):
    frame = frame_of("2024-10-26", tz=zone)
    assert [row[0] for row in cells(frame, tmp_path)[1:]] == [t.isoformat() for t in frame.time]


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(InputError, match="Cannot write"):
        write_csv(frame_of(), tmp_path / "taken")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_file_names_are_safe_and_distinct():
    texts = ["north", "North", "../x", "a/b", "a\\b", "a_b", "CON", "nul.txt", "", "-rf", "é" * 300]
    names = [safe_file_name(text) for text in texts]
    assert names[0] == "north"
    assert len({name.casefold() for name in names}) == len(texts)
    for name in names:
        assert not set(name) & set("/\\:") and name[0] not in ".-" and len(name.encode()) < 120
        assert name.split(".")[0].upper() not in ("CON", "NUL")


def test_the_summary_counts_from_the_first_reading_to_the_last():
    frame = frame_of(count=6, tz="Asia/Kolkata").assign(load=[None, 3, 1, None, 2, None])
    (found,) = summary(read(frame))["series"]
    assert (found["intervals"], found["missing"], found["sum"]) == (4, 1, 6)
    assert found["first_start"] == "2024-01-20T01:00:00+05:30"


def test_the_tidy_table_reads_back(tmp_path):
    frame = frame_of(tz="Europe/Oslo", temperature=loads(72, 1), tariff=["low", "high"] * 36)
    write_csv(tidy_frame(read(frame)), tmp_path / "tidy.csv")
    series = one(tmp_path / "tidy.csv", timezone="Europe/Oslo")
    assert_reads(series, frame.time, frame.load)
    assert series.categories == {"tariff": ("low", "high")}


@pytest.mark.parametrize("zone", [None, "America/St_Johns"])
def test_a_small_table_is_written_as_its_frame_is(zone):
    columns = {
        "=name": '=1+"1"',
        "text": ["plain", "-1", " @x", "a,b\n"],
        "time": pd.date_range("2024-03-10", periods=4, freq="h", tz=zone),
        "value": np.array([1, np.nan, -1e-7, 1 / 3]),
        "count": np.arange(4),
        "flag": np.arange(4) > 1,
        "unit": None,
    }
    assert small_csv(columns) == b"".join(csv_chunks(pd.DataFrame(columns)))
