import bz2
import gzip
import io
import tracemalloc

import openpyxl
import pandas as pd
import pytest
from meter_files import file_of, frame_of

from foreload.data import limits
from foreload.data.reading import read, series_names
from foreload.data.sources import files
from foreload.errors import LimitError


def lower(monkeypatch, name, most):
    monkeypatch.setitem(limits.LIMITS, name, (most, *limits.LIMITS[name][1:]))


def test_a_stamp_in_the_year_9999_allocates_no_grid():
    file = file_of(frame_of(freq="min").to_csv(index=False) + "9999-12-31 00:00:00,1")
    tracemalloc.start()
    with pytest.raises(LimitError, match=r"9999-12-31 00:00 \(row 74\)"):
        read(file, timezone="Europe/Berlin")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_a_packed_file_is_measured_unpacked(tmp_path, monkeypatch):
    lower(monkeypatch, "bytes", 10_000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"0" * 100_000))
    with pytest.raises(LimitError, match="unpacked"):
        read(tmp_path / "a.gz")


@pytest.mark.parametrize("name", ["rows", "columns", "series", "intervals", "cells"])
def test_each_limit_is_enforced(name, monkeypatch):
    lower(monkeypatch, name, 2)
    with pytest.raises(LimitError, match="limit of 2 "):
        read(pd.concat(frame_of().assign(series=meter) for meter in "abc"))


def test_one_far_cell_does_not_allocate_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "time", 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(LimitError, match="cells in one sheet"):
        read(tmp_path / "a.xlsx")


def test_too_many_series_are_refused_from_their_names_alone(tmp_path, monkeypatch):
    lower(monkeypatch, "series", 2)
    pd.DataFrame({"series": list("abc"), "load": 1}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(LimitError, match="series in one source"):
        series_names(tmp_path / "a.parquet")


@pytest.mark.parametrize("packer", [gzip, bz2])
def test_a_packed_file_past_the_limit_is_never_held(packer, monkeypatch):
    lower(monkeypatch, "bytes", 30_000_000)
    monkeypatch.setattr(files, "_UNMEASURED_BYTES", 2**20)
    monkeypatch.setattr(files, "_CHUNK_BYTES", 2**20)
    packed = io.BytesIO(packer.compress(bytes(10**6)) * 40)
    tracemalloc.start()
    with pytest.raises(LimitError, match="unpacked"):
        read(packed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6
