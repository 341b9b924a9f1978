import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, codes, delivered, file_of, frame_of, loads, one, refusal

from foreload.data.reading import read

MINUTES = pd.date_range("2024-05-01", periods=14 * 1440 + 1, freq="min")


def signal():
    """A load that changes every few minutes by day, and is still all night."""
    random = np.random.default_rng(0)
    changes = (random.random(len(MINUTES)) < 0.2) & (MINUTES.hour >= 6)
    changes[[0, -1]] = True
    return pd.Series(random.uniform(100, 900, len(MINUTES)), MINUTES).where(changes).ffill()


def on_change(values):
    changed = values[values.diff() != 0]
    return pd.DataFrame({"time": changed.index, "load": changed.to_numpy()})


def hourly(values, how):
    return values.resample("h").agg(how)[:-1]


def test_a_value_holds_until_the_next_and_an_outage_is_a_gap():
    rows, expected = on_change(signal()), hourly(signal(), "mean")
    rows = rows[~rows.time.between("2024-05-05 12:00", "2024-05-07 12:00")]
    expected = expected.drop(expected["2024-05-05 12:00":"2024-05-07 11:00"].index)
    found = one(rows, unit="W", resample="1h", hold="12h")
    found = pd.Series(found.readings, found.grid.stamps(np.arange(len(found.readings))))
    assert found["2024-05-05 12:00":"2024-05-07 11:00"].isna().all()
    np.testing.assert_allclose(found["2024-05-07 13:00":][:-1], expected["2024-05-07 13:00":])


@pytest.mark.parametrize("grain", ["s", "min"])
def test_random_stamps_are_not_rounded_to_a_short_step(grain):
    seconds = np.random.default_rng(0).exponential(240, 900).cumsum()
    times = (pd.Timestamp("2024-05-01") + pd.to_timedelta(seconds, unit="s")).round(grain).unique()
    values = pd.Series(loads(len(times)), times, name="load")
    expected = values.resample("s").ffill().resample("h").mean()
    np.testing.assert_allclose(one(values, unit="kW", resample="1h").readings[1:-1], expected[1:-1])


def test_the_longest_silence_is_found_from_the_signal():
    times = pd.Timestamp("2024-05-01") + pd.to_timedelta(np.arange(0, 3 * 86400, 7), unit="s")
    rows = pd.DataFrame({"time": times, "load": np.arange(len(times)) % 9})
    rows = rows[~rows.time.between("2024-05-02 03:00", "2024-05-02 09:00")]
    readings = one(rows, unit="kW", resample="1h").readings
    assert list(np.flatnonzero(np.isnan(readings[:-1]))) == list(range(27, 33))


def test_a_lost_signal_ends_the_value_before_it():
    rows = [f"2024-05-01T{h:02}:{m:02}:{h + m}Z,{m}" for h in range(9) for m in (0, 17, 41)]
    rows[13] = rows[13].rpartition(",")[0] + ",unavailable"
    series = one(file_of("last_changed,state", rows), unit="W", resample="1h")
    assert list(np.flatnonzero(np.isnan(series.readings))) == [4, 8]


def test_a_coarse_signal_on_a_grid_that_never_repeats_was_logged_on_change():
    steps = np.random.default_rng(1).choice([-1, 0, 0, 1], len(MINUTES))
    steps[-1] = 1
    values = pd.Series(500.0 + steps.cumsum(), MINUTES)
    assert refusal(on_change(values), unit="kW").suggested == {"resample": "1h"}
    expected = hourly(values, "mean")
    assert_reads(one(on_change(values), unit="kW", resample="1h"), expected.index, expected)
    lost = values.sample(frac=0.6, random_state=0).sort_index().rename("load")
    assert_reads(one(lost, unit="kW"), lost.index, lost)


def test_change_logs_go_on_in_deliveries_that_end_in_the_night():
    rows, expected = on_change(signal()), hourly(signal(), "mean")
    days = [day for _, day in rows.groupby(rows.time.dt.date)]
    series = delivered(pd.concat(days[:10]), *days[10:], unit="W", resample="1h", hold="1d")
    assert_reads(series, expected.index, expected)


def test_several_signals_in_one_log_are_series():
    rows = on_change(signal())
    rows["entity_id"] = np.where(rows.index % 2, "sensor.a", "sensor.b")
    assert [s.name for s in read(rows, unit="W", resample="1h")] == ["sensor.b", "sensor.a"]


@pytest.mark.parametrize("resample", [None, "1h"])
def test_a_silent_register_has_not_moved(resample):
    frame = frame_of(count=24 * 12 + 9)
    use = frame.load.where(frame.time.dt.hour >= 6, 0)
    rows = on_change(pd.Series(np.append(0, use.cumsum()[:-1]) + 1e5, frame.time))
    series = delivered(rows[:-30], rows[-30:-2], rows[-2:], cumulative=True, resample=resample)
    np.testing.assert_allclose(series.readings[:-1], use[:-1])


def test_a_register_that_lost_rows_has_gaps():
    frame = frame_of(count=500).assign(load=lambda f: f.load.cumsum())
    frame = frame.drop(index=frame.index[5::7])
    assert np.isnan(one(frame, cumulative=True).readings).sum() == 2 * 71 + 1


def test_zeros_while_offline_are_gaps_and_a_new_meter_counts_from_zero():
    register = [0, 500, 502, 0, 0, 510, 512, 0, 0, 1, 3, 0, 0]
    frame = frame_of(count=13).assign(load=register)
    use = [2, 2, 0, 1, 2]
    assert_reads(one(frame, cumulative=True), frame.time[[1, 5, 7, 8, 9]], use)
    assert_reads(
        delivered(frame[:11], frame[11:], cumulative=True), frame.time[[1, 5, 7, 8, 9]], use
    )
    assert "offline-zeros" in codes(frame, cumulative=True)


DAILY = pd.Series(
    np.repeat([20.0, 31, 12, 25, 18, 40, 22, 9], [29, 33, 27, 35, 61, 28, 30, 34]),
    pd.date_range("2023-01-17", periods=277),
)
BILLS = (
    DAILY.reset_index()
    .groupby(DAILY.to_numpy(), sort=False)
    .agg(first=("index", "min"), last=("index", "max"), kWh=(0, "sum"))
)
BILLS["next"] = BILLS["last"] + pd.Timedelta(days=1)
MONTHS = DAILY.resample("MS").sum()[1:-1]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Start date,End date,kWh", "{first:%F},{next:%F},{kWh}"),
        ("Von;Bis;Verbrauch (kWh)", "{first:%d.%m.%Y};{last:%d.%m.%Y};{kWh}"),
        ("Od;Do;Zużycie [kWh]", "{first:%d.%m.%Y};{last:%d.%m.%Y};{kWh}"),
        ("Billing period,kWh", "{first:%m/%d/%Y} - {last:%m/%d/%Y},{kWh}"),
        ("Période;kWh", "{first:%b %d, %Y} to {last:%b %d, %Y};{kWh}"),
    ],
)
def test_bills_are_shared_out_by_days(header, row):
    rows = [row.format(**bill) for bill in BILLS.to_dict("records")]
    assert refusal(file_of(header, rows)).suggested == {"resample": "1mo"}
    assert_reads(one(file_of(header, rows[::-1]), resample="1mo"), MONTHS.index, MONTHS)
    assert_reads(one(file_of(header, rows), resample="1d"), DAILY.index, DAILY)
    later = [file_of(header, line) for line in rows[5:]]
    series = delivered(file_of(header, rows[:5]), *later, resample="1mo")
    np.testing.assert_allclose(series.readings[1:8], MONTHS[:7])


def test_a_missing_bill_is_a_gap():
    bills = BILLS.drop(index=25.0).rename(columns={"first": "start", "next": "end"})
    series = one(bills.drop(columns="last"), resample="1mo")
    assert list(np.flatnonzero(np.isnan(series.readings))) == [0, 3, 4, 9]


def test_the_bills_of_two_accounts_are_two_series():
    bills = BILLS.rename(columns={"first": "start", "next": "end"}).drop(columns="last")
    late = bills.assign(
        start=bills.start + pd.Timedelta(days=5), end=bills.end + pd.Timedelta(days=5)
    )
    rows = pd.concat([bills.assign(account="a"), late.assign(account="b")]).sort_values("start")
    first, _ = read(rows.reset_index(drop=True), resample="1mo")
    assert_reads(first, MONTHS.index, MONTHS)


def test_bills_with_one_date_ask_which_end_it_is():
    bills = BILLS[["next", "kWh"]].rename(columns={"next": "date"}).reset_index(drop=True)
    assert refusal(bills, resample="1mo").suggested == {"stamps": "end"}
    assert_reads(one(bills, resample="1mo", stamps="end"), MONTHS.index[1:], MONTHS[1:])


def test_a_few_hand_readings_are_a_register_and_are_shared_out_by_days():
    dates = [BILLS["first"].iloc[0], *BILLS["next"]]
    rows = pd.DataFrame({"date": dates, "m3": 300 + np.append(0, BILLS.kWh.cumsum())})
    assert refusal(rows, resample="1mo").suggested == {"cumulative": True}
    assert refusal(rows[:4].rename(columns={"m3": "Zählerstand"})).suggested == {
        "resample": "1mo",
        "cumulative": True,
    }
    series = delivered(rows[:6], rows[6:7], rows[7:], resample="1mo", cumulative=True)
    assert_reads(series, MONTHS.index, MONTHS)
    assert_reads(one(rows, resample="1d", cumulative=True), DAILY.index, DAILY)


@pytest.mark.parametrize(("name", "unit"), [("Water", "m3"), ("Inflow", "L/s"), ("P", "kW")])
def test_the_suggested_unit_suits_the_name(name, unit):
    frame = frame_of().rename(columns={"load": name})
    assert refusal(frame, resample="1d").suggested == {"unit": unit}


def test_bills_with_several_lines_each_are_asked_about():
    edges = pd.Timestamp("2022-01-12") + pd.to_timedelta([0, 28, 61, 90, 124, 152, 183], unit="D")
    lines = [pd.DataFrame({"from": edges[:-1], "to": edges[1:], "kWh": use}) for use in (200, 90)]
    assert refusal(pd.concat(lines), resample="1mo").code == "doubled-stamps"
