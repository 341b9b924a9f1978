from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foreload
from foreload.data.cleaning import clean_vintages, find_repairs, repairs_frame, standing
from foreload.data.examples import simulate_feeder
from foreload.data.grid import Grid, Step
from foreload.data.series import LoadSeries, Vintages

START = pd.Timestamp("2022-12-31T23:00Z")
HOURLY = Grid(START, Step(60), "Europe/Berlin")
FEEDER = simulate_feeder(days=140).frame
HOUR, WEEKDAY = FEEDER.time.dt.hour.to_numpy(), FEEDER.time.dt.day_of_week.to_numpy()
DAY = np.arange(len(FEEDER)) // 24
STEPS = [Step(5), Step(30), Step(60), Step(420), Step(1, "day"), Step(1, "week"), Step(1, "month")]


def feeder(column="load"):
    return FEEDER[column].to_numpy(copy=True)


def hourly(load, **drivers):
    return LoadSeries("feeder", HOURLY, np.asarray(load, dtype=float), drivers)


def masked(repairs, cut=10**9, column=None):
    return {
        position
        for repair in repairs
        if repair.masks
        and repair.column == column
        and repair.known_at <= cut < (repair.withdrawn_at or np.inf)
        for position in range(repair.start, min(repair.stop, cut))
    }


def spoiled(rng, step, days):
    """A series with faults of every kind, which often touch and overlap."""
    length = days * step.per_day
    columns = []
    for _ in range(2):
        values = 10 + np.sin(2 * np.pi * np.arange(length) / step.per_day)
        values = (values + rng.normal(0, 0.1, length)).round(rng.choice([2, 4]))
        for start in rng.integers(length, size=days // 4):
            longest = rng.choice(
                [2, 6, step.per_day + 2, 30 * step.per_day], p=[0.4, 0.3, 0.27, 0.03]
            )
            span = slice(start, start + rng.integers(1, longest))
            options = [0, np.nan, -9999, values[start], *np.outer([0.1, 0.7, 2, 50], values[span])]
            values[span] = options[rng.integers(len(options))]
        columns.append(values)
    grid = Grid(START, step, "Europe/Berlin")
    estimated = rng.random(length) < 0.01
    return LoadSeries("s", grid, columns[0], {"temperature": columns[1]}, estimated=estimated)


def head(series, cut):
    drivers = {name: values[:cut] for name, values in series.drivers.items()}
    parts = {"readings": series.readings[:cut], "estimated": series.estimated[:cut]}
    return replace(series, drivers=drivers, **parts)


@pytest.mark.parametrize("step", STEPS, ids=str)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.one_quick_case
def test_masks_at_a_cut_do_not_depend_on_later_readings(seed, step):
    rng = np.random.default_rng([seed, step.minutes])
    series = spoiled(rng, step, days=40 if step.per_day > 48 else 120)
    whole = find_repairs(series)
    read = set(np.flatnonzero(~np.isnan(series.measured)).tolist())
    assert masked(whole)
    turns = {turn for each in whole for turn in (each.known_at, each.withdrawn_at) if turn}
    cuts = [turn - before for turn in rng.permutation(sorted(turns))[:20] for before in (0, 1)]
    for cut in [*cuts, *rng.integers(len(series.readings), size=10)]:
        known = find_repairs(head(series, cut))
        assert masked(known, cut) == masked(known)
        assert masked(known, cut) & read == masked(whole, cut) & read
        assert masked(known, cut, "temperature") == masked(whole, cut, "temperature")


@pytest.mark.parametrize("step", STEPS[2:], ids=str)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_since_gives_the_same_verdicts(seed, step):
    rng = np.random.default_rng([seed, step.minutes])
    series = spoiled(rng, step, days=600)
    series.readings[200 * step.per_day : 400 * step.per_day] = [0, np.nan, -9999][seed % 3]
    whole = find_repairs(series)
    for since in rng.integers(len(series.readings) + 5, size=10):
        assert find_repairs(series, since) == [each for each in whole if each.stop > since]


@pytest.mark.parametrize("step", STEPS, ids=str)
@pytest.mark.parametrize("load", [[], [np.nan], [1], [1, 0, 2], [0, 0, 0], [np.nan, 5, np.nan]])
def test_tiny_series_are_left_alone(step, load):
    load = np.array(load, dtype=float)
    series = LoadSeries("s", Grid(START, step), load, {"temperature": load})
    assert repairs_frame(series, find_repairs(series)).empty


def real_loads():
    rng = np.random.default_rng(1)
    size, load = len(FEEDER), feeder()
    levels = rng.choice([500.0, 600, 700, 900], size // 3 + 1).repeat(3)[:size]
    return {
        "holidays": load,
        "heat wave": load * (1 + 0.8 * np.exp(-(((np.arange(size) - 2000) / 30) ** 2))),
        "permanent drop": load * np.where(DAY < 70, 1, 0.5),
        "net load": load - load.mean(),
        "solar": feeder("sunshine"),
        "sevens": np.full(size, 7.0),
        "zeros": np.zeros(size),
        "gas": rng.exponential(1, size) * (rng.random(size) < 0.1),
        "closed at weekends and on one Monday": load * (WEEKDAY < 5) * (DAY != 64),
        "pump": 50.0 * (rng.random(size // 4) < 0.6).repeat(4),
        "reserve": rng.gamma(0.8, 100, size).round(1),
        "household": 0.2 + rng.lognormal(-1.5, 1, size),
        "levels": levels,
        "daily spike across a clock change": load + 20 * (HOUR == 8),
    }


@pytest.mark.parametrize("name", real_loads())
def test_real_load_is_kept(name):
    assert not masked(find_repairs(hourly(real_loads()[name])))


@pytest.mark.parametrize(
    ("kind", "length", "value", "delay"),
    [
        ("sentinel", 2, -9999, 1),
        ("sentinel", 1, np.inf, 1),
        ("spike", 1, 20, 1),
        ("spike", 3, 3, 1),
        ("event", 10, 25, 1),
        ("dead", 1, 0, 1),
        ("dead", 168, 0, 1),
        ("stuck", 168, None, 1),
    ],
)
def test_faults_are_masked_promptly_and_exactly(kind, length, value, delay):
    load, start = feeder(), 1500
    load[start : start + length] = load[start - 1] if value is None else value
    if kind in ("spike", "event"):
        load[start : start + length] += np.arange(length) / 100
    repairs = find_repairs(hourly(load))
    assert masked(repairs) == set(range(start, start + length))
    assert {repair.kind for repair in standing(repairs)} == {kind}
    assert start in masked(repairs, cut=start + delay)


def test_a_second_dead_week_is_no_habit():
    load = feeder()
    load[1000:1168] = load[1250:1418] = 0
    assert masked(find_repairs(hourly(load))) == {*range(1000, 1168), *range(1250, 1418)}


def test_faults_in_the_first_days_are_found_once_there_is_a_history():
    load = feeder()
    load[30], load[60:70] = 100, 0
    assert masked(find_repairs(hourly(load))) == {30, *range(60, 70)}


def test_a_jump_that_lasts_is_first_suspect_then_an_event_and_then_a_step():
    load = feeder()
    load[1690:] *= 0.5
    repairs = find_repairs(hourly(load))
    kinds = [[each.kind for each in standing(repairs, cut)] for cut in (1691, 1700, 1720)]
    assert kinds == [["spike"], ["under way"], ["step"]]
    assert masked(repairs, cut=1700) == set(range(1690, 1700))
    assert not masked(repairs, cut=1720)
    [step] = standing(repairs)
    assert (step.start, step.change.factor) == (1690, pytest.approx(0.5, rel=0.05))


def test_the_zeros_of_a_shut_site_are_never_learned_from():
    load = feeder()
    load[1000:2000] = 0
    repairs = find_repairs(hourly(load))
    for cut in (1100, 1900, 2001):
        assert masked(repairs, cut) == set(range(1000, min(cut, 2000)))


def test_driver_faults_are_masked_from_the_start():
    temperature = feeder("temperature")
    temperature[500:530], temperature[900], temperature[1200:1300] = -40, 85, 3.33
    drivers = {
        "sunshine": feeder("sunshine"),
        "tariff": 10.0 ** (DAY // 50),
        "event": 1.0 * (DAY == 99),
    }
    repairs = find_repairs(hourly(feeder(), temperature=temperature, **drivers))
    assert {(each.column, each.known_at) for each in repairs} == {("temperature", 0)}
    found = masked(repairs, column="temperature")
    assert {*range(500, 530), 900, *range(1224, 1300)} <= found
    assert found <= {*range(500, 530), 900, *range(1200, 1300)}


def test_minus_forty_is_real_in_a_cold_climate():
    temperature = (feeder("temperature") - 38).round()
    assert -40 in temperature[24:]
    found = masked(find_repairs(hourly(feeder(), temperature=temperature)), column="temperature")
    assert all(position < 24 for position in found)


def test_sentinels_leave_vintages():
    values = {"temperature": np.array([5, -40, -9999.0]), "price": np.array([5, -40, -9999.0])}
    cleaned = clean_vintages(Vintages(np.zeros(3, int), np.arange(3), values)).values
    np.testing.assert_equal(
        cleaned, {"temperature": [5, np.nan, np.nan], "price": [5, -40, np.nan]}
    )


def test_the_table_lists_what_stands():
    load = feeder()
    load[24:26], load[1000], load[2000:2006] = np.nan, -9999, load[2000:2006] / 20
    table = repairs_frame(hourly(load), find_repairs(hourly(load)))
    assert table[["kind", "intervals", "action"]].to_numpy().tolist() == [
        ["gap", 2, "treated as missing"],
        ["sentinel", 1, "treated as missing"],
        ["event", 6, "kept, but not learned from"],
    ]
    assert table.start[0].isoformat() == "2023-01-02T00:00:00+01:00"


def test_a_price_loses_only_its_sentinels():
    price = feeder()
    price[[900, 1000, 1100]] = 3000, 0, -9999
    assert masked(find_repairs(replace(hourly(price), unit="EUR/MWh"))) == {1100}
    assert masked(find_repairs(replace(hourly(price), unit="MW"))) == {900, 1000, 1100}


@pytest.mark.slow
def test_a_forecast_treats_faults_as_missing_readings():
    frame = simulate_feeder(days=140, future_hours=48).frame
    faulty, blank, spike = frame.copy(), frame.copy(), frame.load.last_valid_index() - 1
    faulty.loc[3000:3167, "load"], faulty.loc[spike, "load"] = 0, 30
    blank.loc[[*range(3000, 3168), spike], "load"] = np.nan

    def forecast(data, **options):
        model = foreload.Forecaster(effort="fast", country="DE", **options).fit(data)
        return model.predict().to_frame()["mean"]

    np.testing.assert_allclose(forecast(faulty), forecast(blank), rtol=1e-3)
    assert not np.allclose(forecast(faulty, clean=False), forecast(blank), rtol=0.02)


@pytest.mark.parametrize(
    ("first", "hours", "believed"),
    [
        ("2023-05-18 00:00", 24, True),  # Ascension Day.
        ("2023-04-06 18:00", 108, True),  # From the eve of Good Friday to the Tuesday morning.
        ("2023-03-15 00:00", 24, True),  # The site's own.
        ("2023-05-18 10:00", 2, False),
        ("2023-05-17 00:00", 24, False),
        ("2023-05-01 00:00", 96, False),
    ],
)
def test_zeros_are_believed_for_a_whole_holiday_and_no_longer(first, hours, believed):
    start = int(HOURLY.locate(pd.DatetimeIndex([first], tz=HOURLY.zone))[0])
    load, zeros = feeder(), set(range(start, start + hours))
    load[start : start + hours] = 0
    calendar = {"country": "DE", "holidays": ["2023-03-15"]}
    repairs = find_repairs(hourly(load), **calendar)
    assert masked(repairs) & zeros == (set() if believed else zeros)
    for cut in range(start + 1, start + hours + 3, 11):
        assert masked(find_repairs(hourly(load[:cut]), **calendar)) == masked(repairs, cut)
