"""With `received_at`, a backtest sees each reading as it stood at the issue time."""

import numpy as np
import pandas as pd
import pytest
from fleets import readings
from loads import fitted, hourly

import foreload

OPTIONS = {"effort": "fast", "horizon": "24h", "target": "load"}
DAYS = pd.date_range("2025-05-29", "2025-06-01", tz="Europe/Berlin")


@pytest.fixture(scope="module")
def rows():
    """Each reading comes three hours late and a tenth too low, and is put right two days on."""
    final = hourly(21)[["time", "load"]]
    first = final.assign(load=0.9 * final["load"], received_at=final["time"] + pd.Timedelta("4h"))
    later = final.assign(received_at=final["time"].dt.normalize() + pd.Timedelta("60h"))
    return pd.concat([later, first], ignore_index=True)


def replayed(rows):
    return foreload.backtest(rows, foreload.Forecaster(**OPTIONS), start="2025-05-29").to_frame()


def test_the_last_received_counts_whatever_the_order_of_the_rows(rows):
    np.testing.assert_allclose(readings(fitted(rows)), hourly(21)["load"])


def test_a_backtest_gives_what_the_live_routine_did(rows):
    model = fitted(rows[rows["received_at"] <= DAYS[0]], now=DAYS[0], issue_at="00:00")
    for day in DAYS[1:]:
        arrived = rows["received_at"].between(day - pd.Timedelta("1D"), day, inclusive="right")
        model.update(rows[arrived], now=day)
    found = replayed(rows)
    np.testing.assert_allclose(found["mean"], model.issued()["mean"], rtol=1e-6)
    np.testing.assert_allclose(found["actual"], hourly(21)["load"].tail(96))


def test_what_arrives_later_changes_no_earlier_forecast(rows):
    other = rows.assign(load=rows["load"].mask(rows["received_at"] > DAYS[1], rows["load"] + 4))
    ours, theirs = replayed(rows)["mean"], replayed(other)["mean"]
    assert ours[:48].tolist() == theirs[:48].tolist()
    assert (ours[48:] != theirs[48:]).all()


@pytest.mark.slow
def test_each_meter_of_a_file_is_replayed_by_its_own_rows(cli, rows):
    late = rows.assign(meter="b", received_at=rows["received_at"] + pd.Timedelta("1D"))
    pd.concat([rows.assign(meter="a"), late]).to_csv("rows.csv", index=False)
    words = "--effort", "fast", "--horizon", "24h", "--timezone", "Europe/Berlin", "--no-report"
    cli("backtest", "rows.csv", *words, "--from", "2025-05-29", "--out", "out", "--jobs", 1)
    means = pd.read_csv("out/backtest.csv").groupby("series")["mean"].apply(list)
    assert means["a"] != means["b"]
    np.testing.assert_allclose(means["a"], replayed(rows)["mean"], rtol=0.02)
