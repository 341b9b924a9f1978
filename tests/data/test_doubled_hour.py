"""Deliveries on the local clock through its changes, against the true instants."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads

from foreload.data.merging import merge
from foreload.data.reading import read, read_more

ZONE, HOUR = "Europe/Berlin", pd.Timedelta(hours=1)
AUTUMN, SPRING = (pd.Timestamp(f"2024-{day} 01:00", tz="UTC") for day in ("10-27", "03-31"))
LABELS = ["start", "end by the new clock", "end by the old clock"]


class Feed:
    """A meter's rows from two days before a clock change; `at` is the first row after it."""

    def __init__(self, label, minutes, change=AUTUMN, **options):
        step, self.per_hour = pd.Timedelta(minutes=minutes), 60 // minutes
        self.starts = pd.date_range(change - 48 * HOUR, change + 9 * HOUR, freq=step)[:-1]
        self.at, self.options = 48 * self.per_hour, {"stamps": label.split()[0], **options}
        early = pd.Timedelta(seconds=int("old" in label))
        stamps = (self.starts + step * int(label != "start") - early).tz_convert(ZONE)
        load = np.random.default_rng(0).uniform(5, 9, len(stamps))
        load = load.cumsum() if options.get("cumulative") else load
        self.rows = pd.DataFrame({"time": stamps.tz_localize(None) + early, "load": load})

    def store(self, stop):
        data = read(self.rows[:stop], timezone=ZONE, **self.options)
        self.series, self.settled = data.series[0], data.options

    def send(self, rows):
        """The number of readings that the rows changed, and the codes of the notes."""
        data, revised = read_more(rows, [self.series], self.settled), 0
        for new in data:
            self.series, revised = merge(self.series, new)
        return revised, [note.code for note in data.notes]

    def assert_holds(self, stop):
        load = self.rows["load"][:stop].dropna()
        assert_reads(self.series, self.starts[load.index], load)


@pytest.mark.slow
@pytest.mark.parametrize("change", [AUTUMN, SPRING], ids=["autumn", "spring"])
@pytest.mark.parametrize(("label", "minutes"), list(product(LABELS, [15, 30, 60])))
def test_every_reading_lands_in_its_own_interval(label, minutes, change):
    feed, rng = Feed(label, minutes, change), np.random.default_rng(minutes)
    hour = feed.per_hour
    for length in sorted({1, 2, 3, hour, hour + 1, 2 * hour, 3 * hour}):
        for overlap in (0, rng.integers(1, 2 * hour + 1)):
            stop, sent = feed.at - hour - rng.integers(length + 1), []
            feed.store(stop)
            while stop < feed.at + 2 * hour:
                sent.append(feed.rows[stop - overlap : (stop := stop + length)])
                again = [sent[rng.integers(len(sent))]] * rng.integers(2)
                for rows in [sent[-1], *again]:
                    assert feed.send(rows) == (0, []), list(rows["time"])
                    feed.assert_holds(stop)


@pytest.mark.one_quick_case
@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("hours", [1, 2])
@pytest.mark.parametrize("label", LABELS[1:] + LABELS[:1])
def test_quarter_hours_sent_each_hour(label, hours, order):
    feed = Feed(label, 15)
    feed.store(feed.at - 4)
    for stop in range(feed.at, feed.at + 12, 4):
        assert feed.send(feed.rows[stop - 4 * hours : stop][::order]) == (0, [])
        feed.assert_holds(stop)


@pytest.mark.slow
@pytest.mark.parametrize("length", [1, 4])
@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize(
    "options", [{"cumulative": True}, *({"resample": step} for step in ("30min", "1h", "1d"))]
)
def test_registers_and_resampled_rows_read_as_the_whole_file_does(options, label, length):
    feed = Feed(label, 15, unit="kWh", **options)
    feed.store(feed.at + 12)
    whole = feed.series
    feed.store(feed.at - 8)
    for start in np.repeat(range(feed.at - 8, feed.at + 12, length), 2):
        assert feed.send(feed.rows[start : start + length])[0] == 0
    np.testing.assert_allclose(feed.series.readings, whole.readings)
    if whole.latest_rows:
        np.testing.assert_array_equal(
            feed.series.latest_rows.times[-8:], whole.latest_rows.times[-8:]
        )


def test_a_file_of_ends_may_begin_in_the_doubled_hour():
    feed = Feed("end by the new clock", 15)
    (series,) = read(feed.rows[feed.at - 4 :], timezone=ZONE, stamps="end")
    assert_reads(series, feed.starts[feed.at - 4 :], feed.rows["load"][feed.at - 4 :])


@pytest.mark.parametrize("label", LABELS)
def test_a_correction_that_fits_either_hour_replaces_nothing_until_its_place_is_plain(label):
    feed = Feed(label, 15)
    feed.store(feed.at + 12)
    corrected = feed.rows.assign(load=feed.rows["load"] + 0.1)
    assert feed.send(corrected[feed.at : feed.at + 4]) == (0, ["doubled-hour"])
    feed.assert_holds(feed.at + 12)
    assert feed.send(corrected[feed.at : feed.at + 6]) == (6, [])
    np.testing.assert_allclose(
        feed.series.readings[feed.at :][:6], corrected["load"][feed.at :][:6]
    )


def test_a_row_that_never_came_does_not_draw_in_that_of_the_second_hour():
    feed = Feed("start", 15)
    feed.store(feed.at - 4)
    feed.rows.loc[feed.at - 3, "load"] = np.nan
    for row in feed.rows[feed.at - 4 : feed.at + 4].dropna().index:
        feed.send(feed.rows[row : row + 1])
    feed.assert_holds(feed.at + 4)


def test_rows_sent_again_without_the_second_hour_stay_in_the_first():
    feed = Feed("start", 60)
    feed.store(feed.at + 3)
    assert feed.send(feed.rows.iloc[[feed.at - 1, feed.at + 1]]) == (0, [])
    feed.assert_holds(feed.at + 3)
