import pandas as pd
import pytest
from meter_files import assert_reads, codes, delivered, file_of, frame_of, loads, one

from foreload.data.reading import read

FRAME = frame_of()
EXPORT = pd.Series(loads(72, 1)).where(FRAME.time.dt.hour.between(11, 14), 0) * 2


def test_channels_in_a_column_add_up_through_the_autumn_hour():
    frame = frame_of("2024-10-26", 73, tz="Europe/Rome").rename(columns={"load": "kWh"})
    local = frame.assign(time=frame.time.dt.tz_localize(None))
    rows = pd.concat([local.assign(way="in"), local.assign(way="out", kWh=2.0)]).sort_index()
    series = delivered(rows[:-2], rows[-2:], sum="in,-out", timezone="Europe/Rome")
    assert_reads(series, frame.time, frame.kWh - 2)
    assert series.unit == "kWh"


DAYS = FRAME.resample("D", on="time").sum().reset_index()


@pytest.mark.parametrize(("name", "marks"), [("kind", "HD"), ("interval", (60, 1440))])
def test_daily_totals_among_hours_are_left_out(name, marks):
    rows = pd.concat([FRAME.assign(**{name: marks[0]}), DAYS.assign(**{name: marks[1]})])
    rows = rows.sort_values("time", kind="stable")
    assert "several-resolutions" in codes(rows)
    series = delivered(rows[:50], rows[50:])
    assert_reads(series, FRAME.time, FRAME.load)
    assert_reads(one(rows, where=f"{name}={marks[1]}"), DAYS.time, DAYS.load)


def test_daily_totals_that_nothing_marks_are_known_by_their_values():
    assert_reads(one(pd.concat([FRAME, DAYS])), FRAME.time, FRAME.load)


def test_another_channel_at_a_longer_step_is_a_series():
    rows = pd.concat([FRAME.assign(kind="power"), DAYS.assign(kind="gas", load=[3, 1, 2])])
    assert [(s.name, s.end) for s in read(rows)] == [("power", 72), ("gas", 3)]


def block(frame, *titles, header="Time,kWh"):
    return [*titles, header, *(f"{time},{load}" for time, load in frame.to_numpy()), ""]


def test_stacked_blocks_are_named_by_their_titles():
    def file(rows):
        other = FRAME[rows].assign(load=EXPORT)
        return file_of("Report", block(FRAME[rows], "Delivered"), block(other, "Received"))

    data = read(file(slice(None)))
    assert [series.name for series in data] == ["Delivered", "Received"]
    assert_reads(data.series[1], FRAME.time, EXPORT)
    assert_reads(delivered(file(slice(48)), file(slice(48, 72)), only="Delivered"), *FRAME.T.values)


def test_blocks_that_follow_one_another_are_one_series():
    pages = [block(FRAME[at : at + 30], f"Page {at}") for at in (0, 24, 48)]
    assert_reads(one(file_of(*pages)), FRAME.time, FRAME.load)


@pytest.mark.parametrize("header", ["Time,kWh", "Day,kWh"])
def test_a_block_of_daily_totals_is_left_out(header):
    file = file_of(block(DAYS, "Daily", header=header), block(FRAME, "Hourly"))
    assert_reads(one(file), FRAME.time, FRAME.load)


@pytest.mark.parametrize(
    "header",
    ["Time,Energy ({})", "Unit,{}\nTime,Energy", "Time,Energy\n,[{}]", "Time,energy_{}"],
)
def test_files_in_different_units_are_converted(header):
    def files():
        small = FRAME[24:].assign(load=FRAME.load * 1000)
        parts = ((FRAME[:24], "kWh"), (small, "Wh"))
        return [file_of(block(rows, header=header.format(unit))) for rows, unit in parts]

    for series in (one(files()), one(files()[::-1], unit="kWh"), delivered(*files(), unit="kWh")):
        assert_reads(series, FRAME.time, FRAME.load)
        assert series.unit == "kWh"


def test_rows_in_different_units_are_converted():
    frame = FRAME.assign(unit=["m3", "L"] * 36, load=FRAME.load * ([1, 1000] * 36))
    assert_reads(one(frame), FRAME.time, FRAME.load)
    assert_reads(delivered(frame[:-1], frame[-1:]), FRAME.time, FRAME.load)


def test_revisions_in_another_unit_are_converted():
    first = FRAME.assign(received_at=FRAME.time).rename(columns={"load": "kWh"})
    later = FRAME[:9].assign(received_at=FRAME.time.max(), load=500).rename(columns={"load": "Wh"})
    assert_reads(one([first, later]), FRAME.time, [0.5] * 9 + [*FRAME.load[9:]])
