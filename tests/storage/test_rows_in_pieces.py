"""Rows that come in several deliveries are stored as if they had come in one file."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from meter_files import delivered, file_of, frame_of, one

import foreload
from foreload.data.merging import merge
from foreload.data.reading import read, read_more
from foreload.data.regular.latest_rows import MOST_ROWS

HOURLY = {"unit": "kWh", "resample": "1h", "timezone": "UTC"}


def assert_same(found, wanted):
    assert found.grid == wanted.grid
    assert found.end == wanted.end
    np.testing.assert_allclose(found.readings[: found.end], wanted.readings[: wanted.end])
    np.testing.assert_allclose(found.measured[: found.end], wanted.measured[: wanted.end])


def stored(place):
    return next(iter(foreload.load(place))).series


def saved(place, rows, **options):
    foreload.Forecaster(effort="fast").fit(read(rows, **options)).save(place)


def send(place, *pieces):
    for rows in pieces:
        model = foreload.load(place)
        model.update(rows)
        model.save(place)


def undo(place, number):
    model = foreload.load(place)
    model.undo(number)
    model.save(place)


def changed(rows, at, by=100.0):
    return rows.assign(load=rows["load"] + by * rows.index.isin(at))


@pytest.mark.parametrize("stamps", ["start", "end"])
@pytest.mark.parametrize(("unit", "step"), [("kWh", "1h"), ("kW", "1h"), ("kWh", "1d")])
def test_a_late_or_corrected_row_counts_weeks_later(unit, step, stamps):
    rows, options = frame_of(count=96 * 50, freq="15min"), {"unit": unit, "resample": step}
    pieces = changed(rows, [3001])[:4000].drop(2501), rows[4000:], rows[2501:2502], rows[3001:3002]
    found = delivered(*pieces, **options, stamps=stamps)
    assert_same(found, one(rows, **options, stamps=stamps))
    assert len(found.latest_rows.times) <= MOST_ROWS


@pytest.mark.parametrize("stamps", ["start", "end"])
@pytest.mark.parametrize(("step", "final"), [("1h", 2), ("1h", 4), ("1d", 4)])
def test_days_that_are_sent_again_at_a_longer_step_replace_their_rows(step, final, stamps):
    rows, options = frame_of(count=96 * 20, freq="15min"), HOURLY | {"resample": step}
    days = rows.index[96 * 12 : 96 * 15]
    wanted = one(rows.assign(load=rows["load"] * (1 + 0.02 * rows.index.isin(days))), **options)
    if stamps == "end":
        rows["time"] += pd.Timedelta("15min")
    groups = rows.loc[days].groupby(days // final)
    finals = groups.agg({"time": "last" if stamps == "end" else "first", "load": "sum"})
    pieces = rows[:-96], finals.assign(load=1.02 * finals["load"]), rows[-96:]
    assert_same(delivered(*pieces, **options, stamps=stamps), wanted)


@pytest.mark.parametrize(("step", "size", "count"), [("1h", 4, 1), ("1d", 96, 3)])
def test_a_few_totals_are_not_taken_for_the_first_rows_of_their_intervals(step, size, count):
    rows = frame_of(count=96 * 20, freq="15min")
    data, some = read(rows, **HOURLY | {"resample": step}), rows[960:][: size * count]
    total = some.groupby(some.index // size).agg({"time": "first", "load": "sum"})
    total["load"] *= 1.02
    more = read_more(total, data.series, data.options)
    assert "whole-interval-needed" in {note.code for note in more.notes}
    assert_same(merge(data.series[0], more.series[0])[0], data.series[0])


def test_rows_on_the_grid_replace_those_that_were_polled_late():
    rows = frame_of(count=96 * 20, freq="15min")
    late = rows.assign(time=rows["time"] + pd.to_timedelta(rows.index % 4, "s"))
    finals = changed(rows, range(1000, 1200))
    pieces = late, finals[1000:1200], finals[1100:1101]
    assert_same(delivered(*pieces, **HOURLY), one(finals, **HOURLY))


def test_a_correction_leaves_the_weather_of_other_intervals():
    rows = frame_of(count=96 * 20, freq="15min", temperature=10.0)
    data = read(rows, **HOURLY)
    revised = replace(data.series[0], drivers={"temperature": np.full(24 * 20, 12.0)})
    correction = changed(rows, range(1000, 1004))[1000:1004].assign(temperature=12.0)
    (new,) = read_more(correction, [revised], data.options)
    assert set(merge(revised, new)[0].drivers["temperature"]) == {12}


def test_an_older_row_asks_for_its_whole_interval():
    rows = frame_of(count=96 * 50, freq="15min")
    data = read(changed(rows, [41]), **HOURLY)
    notes = read_more(rows[41:42], data.series, data.options).notes
    assert {"whole-interval-needed", "partial-intervals"} & {n.code for n in notes} == {
        "whole-interval-needed"
    }
    assert_same(delivered(changed(rows, [41]), rows[40:44], **HOURLY), one(rows, **HOURLY))


def test_an_older_count_at_an_uneven_time_asks_for_its_interval():
    minutes = np.random.default_rng(0).integers(5, 30, 5000).cumsum()
    rows = pd.DataFrame({"time": pd.to_datetime(minutes, unit="m", origin="2024"), "load": minutes})
    data = read(rows, **HOURLY, cumulative=True)
    for at, is_old in (500, True), (4000, False):
        notes = read_more(rows[at : at + 1], data.series, data.options).notes
        assert ("whole-interval-needed" in {note.code for note in notes}) == is_old


@pytest.mark.slow
def test_an_undone_correction_leaves_the_row_that_it_replaced(place):
    rows = frame_of(count=96 * 21, freq="15min")
    saved(place, rows[:-96], **HOURLY)
    send(place, changed(rows, [1001])[1001:1002], rows[-96:])
    assert_same(stored(place), one(changed(rows, [1001]), **HOURLY))
    undo(place, 2)
    send(place, changed(rows, [1002])[1002:1003])
    assert_same(stored(place), one(changed(rows, [1002]), **HOURLY))


TARIFFS = {"unit": "kWh", "cumulative": True, "timezone": "UTC", "sum": "HT,NT"}


def tariffs(days, night_start=80_000.0):
    """Hourly use, and two registers that count it in turn."""
    rows = frame_of(count=24 * days)
    use, by_day = rows.pop("load") / 100, rows["time"].dt.hour.between(6, 21)
    rows["HT"] = use.where(by_day, 0).cumsum().shift(fill_value=0) + 5000
    rows["NT"] = (use.mask(by_day, 0).cumsum().shift(fill_value=0) + night_start) % 100_000
    return rows, use[:-1]


def blank_while_still(rows):
    return rows.assign(**{name: rows[name].where(rows[name].diff() != 0) for name in ("HT", "NT")})


@pytest.mark.parametrize("more", [{}, {"resample": "2h"}, {"sum": "HT,-NT"}])
@pytest.mark.parametrize(("size", "order"), [(24, [0, 1, 2]), (24, [1, 2, 0]), (1, range(12))])
def test_a_blank_register_holds_across_deliveries(size, order, more):
    rows, options = blank_while_still(tariffs(10)[0])[: 168 + size * len(order)], TARIFFS | more
    pieces = (rows[168 + size * at :][:size] for at in order)
    assert_same(delivered(rows[:168], *pieces, **options), one(rows, **options))


@pytest.mark.parametrize("sign", ["", "-"])
def test_one_of_several_registers_rolls_over(sign):
    (rows, use), options = tariffs(10, night_start=99_200.0), TARIFFS | {"sum": f"HT,{sign}NT"}
    at = int(rows["NT"].diff().idxmin())
    for found in (
        one(rows, **options),
        delivered(rows[:at], rows[at:][:1], rows[at:][1:], **options),
    ):
        np.testing.assert_allclose(np.abs(found.readings[:-1]), use)


@pytest.mark.parametrize("fall", [9.5, 95, 990])
def test_a_count_that_is_set_back_is_no_rollover(fall):
    rows = tariffs(10)[0]
    rows.loc[100:, "HT"] -= fall + (rows["HT"] + rows["NT"]).diff()[100]
    assert np.isnan(one(rows, **TARIFFS).readings[99])


@pytest.mark.slow
def test_registers_hold_in_a_saved_model_and_after_undoing(place):
    rows = blank_while_still(tariffs(21)[0])
    saved(place, rows[:-72], **TARIFFS)
    send(place, rows[-72:-48], rows[-48:-24].assign(HT=rows["HT"] + 3))
    undo(place, 3)
    send(place, rows[-24:], rows[-48:-24])
    assert_same(stored(place), one(rows, **TARIFFS))


def received(rows, hours):
    return rows.assign(received_at=rows["time"] + pd.Timedelta(hours=hours))


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"resample": "2h"}, {"cumulative": True}])
def test_an_older_version_that_comes_later_is_left_out(place, more):
    rows, options = frame_of(count=24 * 50), {"unit": "kWh", "timezone": "UTC"} | more
    if "cumulative" in more:
        rows["load"] = rows["load"].cumsum()
    some = [100, 101, 1101]
    older, final = changed(rows, some).loc[some], changed(rows, some, 50.0)
    saved(place, received(rows, 1), **options)
    send(place, received(final.loc[some], 3), received(older, 2))
    assert_same(stored(place), one(final, **options))
    assert "versions" not in set(foreload.load(place).deliveries(2)["column"])
    undo(place, 2)
    assert_same(stored(place), one(rows, **options))
    send(place, received(older, 2))
    assert_same(stored(place), one(changed(rows, some), **options))
    send(place, rows.loc[some])
    assert_same(stored(place), one(rows, **options))


def test_a_value_that_was_confirmed_later_outlasts_an_older_version():
    rows = frame_of()
    pieces = received(rows, 1), received(rows[-2:], 3), received(changed(rows, [71])[-2:], 2)
    assert_same(delivered(*pieces), one(rows))
    assert delivered(rows[:-2], rows[-2:]).versions is None


@pytest.mark.parametrize(("updated", "wanted"), [("20240103035959", 2), ("20240103040001", 1)])
def test_between_nem12_deliveries_the_update_time_decides(updated, wanted):
    def nem12(day, value, quality, updated):
        record = f"300,{day},{f'{value},' * 48}{quality},,,{updated},"
        return file_of("100,NEM12,202401030000,A,B", "200,N1,E1,1,E1,N1,M1,kWh,30,", record, "900")

    history = nem12(20240101, 3, "A", "20240102040000")
    final, other = nem12(20240102, 2, "A", "20240103040000"), nem12(20240102, 1, "S14", updated)
    series = delivered(history, final, other)
    assert (set(series.readings[48:]), series.estimated.any()) == ({wanted}, wanted == 1)


COUNTS = {"unit": "m3", "cumulative": True, "estimated": "quality=E", "timezone": "UTC"}


def counts(*estimates):
    rows = frame_of(count=24 * 21, quality="A")
    rows.loc[list(estimates), "quality"] = "E"
    return changed(rows.assign(load=rows["load"].cumsum()), estimates)


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"resample": "2h"}])
def test_an_estimated_count_marks_both_its_intervals_until_it_is_corrected(place, more):
    rows, options = counts(478, 480), COUNTS | more
    saved(place, rows[:456], **options)
    send(place, rows[456:481], rows[481:])
    assert_same(stored(place), one(rows, **options))
    send(place, counts()[480:481])
    assert_same(stored(place), one(counts(478), **options))
    send(place, counts()[478:479])
    undo(place, 4)
    assert_same(stored(place), one(counts(480), **options))


def test_a_series_saved_without_marks_on_its_counts_keeps_its_estimates():
    rows = counts(100, 480)
    data = read(rows[:481], **COUNTS)
    old = replace(data.series[0], estimated_counts=None)
    (new,) = read_more(rows[481:], [old], data.options)
    for flags in old.estimated, old.estimated & (np.arange(481) < 480):
        assert_same(merge(replace(old, estimated=flags), new)[0], one(rows, **COUNTS))
