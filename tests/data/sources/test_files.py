import gzip
import io
import zipfile
from datetime import time

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from meter_files import assert_reads, frame_of, loads, notes, one, refusal

from foreload.data.reading import read, series_names

FRAME = frame_of()
ZONED = frame_of("2024-10-26", tz="Europe/Madrid")


def test_packed_files_are_known_by_content(tmp_path):
    text = FRAME.to_csv(index=False)
    (tmp_path / "a.csv").write_bytes(gzip.compress(text.encode()))
    with zipfile.ZipFile(tmp_path / "b.ZIP", "w") as archive:
        archive.writestr("export/load.csv", text)
        archive.writestr("__MACOSX/export/._load.csv", b"\0\5")
        archive.writestr("README.txt", "Thank you for downloading.")
    for name in ("a.csv", "b.ZIP"):
        assert_reads(one(tmp_path / name), FRAME.time, FRAME.load)


@pytest.mark.parametrize("name", ["cut.csv.gz", "cut.parquet", "cut.xlsx", "cut.zip"])
def test_a_download_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    {".parquet": FRAME.to_parquet, ".xlsx": FRAME.to_excel}.get(path.suffix, FRAME.to_csv)(path)
    path.write_bytes(path.read_bytes()[:-40])
    assert "damaged" in str(refusal(path))


def test_monthly_files_join_and_the_later_wins_but_not_with_a_blank(tmp_path):
    FRAME[:40].to_csv(tmp_path / "part 9.csv", index=False)
    later = FRAME[30:].assign(load=lambda rows: rows.load.mask(rows.index == 31) + 1)
    later.columns = ["Time", "LOAD"]
    later.to_csv(tmp_path / "part 10.csv", index=False, sep=";", decimal=",")
    expected = FRAME.load + ((FRAME.index >= 30) & (FRAME.index != 31))
    assert_reads(one(tmp_path), FRAME.time, expected)
    assert "changes 9 readings" in notes(tmp_path)
    assert one([tmp_path / "part 10.csv", tmp_path / "part 9.csv"]).readings[35] == FRAME.load[35]


def test_daily_files_settle_the_date_order_together(tmp_path):
    frame = frame_of("2024-03-01")
    for day, rows in frame.groupby(frame.time.dt.day):
        rows.to_csv(tmp_path / f"{day}.csv", index=False, date_format="%d/%m/%Y %H:%M")
    assert_reads(one(tmp_path), frame.time, frame.load)


def test_files_that_overlap_in_the_autumn_hour_keep_both_passes(tmp_path):
    naive = ZONED.assign(time=ZONED.time.dt.tz_localize(None))
    naive[:40].to_csv(tmp_path / "1.csv", index=False)
    naive[10:].to_csv(tmp_path / "2.csv", index=False)
    assert_reads(one(tmp_path, timezone="Europe/Madrid"), ZONED.time, ZONED.load)


def test_a_file_for_each_meter_is_not_taken_for_revisions(tmp_path):
    for seed in range(3):
        FRAME.assign(load=loads(72, seed)).to_csv(tmp_path / f"{seed}.csv", index=False)
    assert "another meter" in str(refusal(tmp_path))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def sheet_rows(frame):
    stamps = frame.time.dt.to_pydatetime()
    rows = [[t.date(), time(t.hour), load] for t, load in zip(stamps, frame.load, strict=True)]
    return [["Report"], [], ["Date", "Time", "kWh"], *rows, ["Total", None, 1.0]]


def test_sheets_laid_out_alike_are_joined(tmp_path):
    sheets = {"Info": [["Site", "North"]], "A": sheet_rows(FRAME[:48]), "B": sheet_rows(FRAME[48:])}
    path = workbook(tmp_path / "book.xlsx", **sheets)
    assert_reads(one(path), FRAME.time, FRAME.load)
    assert_reads(one(path, sheet="b"), FRAME.time[48:], FRAME.load[48:])


def test_sheets_of_different_meters_need_a_choice(tmp_path):
    other = sheet_rows(FRAME.assign(load=loads(72, 1)))
    assert "`sheet`" in str(refusal(workbook(tmp_path / "b.xlsx", A=sheet_rows(FRAME), B=other)))


def test_numbers_among_text_cells_keep_their_value(tmp_path):
    rows = [["time", "load"], ["2024-01-01", 1.234], ["2024-01-02", "2,5"], ["2024-01-03", "n/a"]]
    assert list(one(workbook(tmp_path / "b.xlsx", A=rows)).readings[:2]) == [1.234, 2.5]


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.set_index("time"),
        lambda frame: frame.set_index("time").rename_axis(None).load.rename(None),
        lambda frame: frame.assign(series="a").set_index(["series", "time"]),
        lambda frame: frame.sample(frac=1, random_state=0),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.rename(columns={"time": "ds", "load": "y"}).assign(unique_id=7),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
    ],
)
def test_frames_keep_their_zone(convert):
    series = one(convert(ZONED))
    assert series.grid.zone == "Europe/Madrid"
    assert_reads(series, ZONED.time, ZONED.load)


def test_the_callers_frame_is_not_shared_or_changed():
    frame = frame_of(temperature=loads(72, 1))
    series = one(frame)
    series.readings[:] = series.drivers["temperature"][:] = 0
    pd.testing.assert_frame_equal(frame, frame_of(temperature=loads(72, 1)))


@pytest.fixture
def fleet():
    names = ["007", "a/b", "c"]
    return pd.concat(FRAME.assign(series=n, load=loads(72, s)) for s, n in enumerate(names))


def test_one_series_of_a_parquet_file(tmp_path, fleet):
    fleet.to_parquet(tmp_path / "fleet.parquet", row_group_size=50)
    assert series_names(tmp_path / "fleet.parquet") == ["007", "a/b", "c"]
    assert_reads(one(tmp_path / "fleet.parquet", only=["a/b"]), FRAME.time, loads(72, 1))
    assert "'d'" in str(refusal(tmp_path / "fleet.parquet", only=["d"]))


def test_one_series_of_a_partitioned_folder_leaves_the_others_unread(tmp_path, fleet):
    fleet.to_parquet(tmp_path, partition_cols=["series"], index=False)
    assert [series.name for series in read(tmp_path)] == ["007", "a/b", "c"]
    next((tmp_path / "series=c").iterdir()).write_bytes(b"PAR1 damaged")
    assert series_names(tmp_path) == ["007", "a/b", "c"]
    np.testing.assert_array_equal(one(tmp_path, only=["007"]).readings, loads(72, 0))


def test_sources_that_do_not_exist(tmp_path):
    assert "No such file" in str(refusal(tmp_path / "none.csv"))
    assert "holds no" in str(refusal(tmp_path))
    assert "Give a path" in str(refusal(42))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "cp1250", "mac-roman", "utf-7"])
def test_any_codec_may_be_named(encoding):
    text = FRAME.rename(columns={"load": "Zähler"}).to_csv(index=False)
    assert one(io.BytesIO(text.encode(encoding)), encoding=encoding).name == "Zähler"


def test_parquet_with_periods_or_shuffled_row_numbers(tmp_path):
    FRAME.set_index("time").rename_axis(None).to_period("h").to_parquet(tmp_path / "a.parquet")
    FRAME.sample(frac=1, random_state=0).to_parquet(tmp_path / "b.parquet")
    for name in "ab":
        series = one(tmp_path / f"{name}.parquet")
        assert_reads(series, FRAME.time, FRAME.load)
        assert not series.drivers


def test_int96_stamps_are_instants(tmp_path):
    frame = frame_of(tz="Asia/Tokyo")
    how = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table(frame).replace_schema_metadata(), tmp_path / "a.parquet", **how)
    assert_reads(one(tmp_path / "a.parquet", timezone="Asia/Tokyo"), frame.time, frame.load)


def test_formatted_blank_cells_do_not_count_against_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in [["time", "load"], *FRAME.to_numpy().tolist()]:
        book.active.append(row)
    for cell in ("XFD1", "XFD90000", "A1000000"):
        book.active[cell].number_format = "0.00"
    book.save(tmp_path / "a.xlsx")
    assert_reads(one(tmp_path / "a.xlsx"), FRAME.time, FRAME.load)
