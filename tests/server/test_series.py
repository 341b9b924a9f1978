"""A series' chart, accuracy and peak, against the readings and forecasts that it was given."""

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

from foreload import Event
from foreload.decisions.settings import PeakSettings
from foreload.server import series_views

DAY = 24


def milliseconds(times):
    return pd.DatetimeIndex(times).as_unit("ms").asi8.tolist()


@pytest.fixture(scope="module")
def rows():
    """Quarter of a day with a code, and an own forecast that is 2 high but lacks the last day."""
    frame = hourly(days=30)
    frame["own"] = (frame["load"] + 2).where(frame.index < len(frame) - DAY)
    frame.loc[15 * DAY : 15 * DAY + 5, "load"] = -9999
    return frame


@pytest.fixture(scope="module")
def issued(rows, tmp_path_factory):
    """The model's file, and the forecasts of its last three days."""
    event = Event("2025-05-10", "2025-05-10", "ignore")
    model = fitted(rows[: -3 * DAY], compare="own", unit="kWh", events=[event])
    forecasts = []
    for day in (3, 2, 1):
        forecasts.append(model.predict().to_frame())
        model.update(rows[-day * DAY :][:DAY])
    model.save(path := tmp_path_factory.mktemp("series") / "model.foreload")
    return path, pd.concat(forecasts), model.predict().to_frame()


def test_the_chart_has_what_was_read_issued_and_judged(rows, issued):
    path, earlier, latest = issued
    chart = series_views.chart(path, None, 35, PeakSettings(upper=70))
    assert chart.readings.times == milliseconds(rows["time"]) and not chart.has_earlier
    assert chart.readings.columns["load"] == pytest.approx(rows["load"].tolist())
    assert chart.readings.columns["sound"].count(None) == 6
    assert chart.drivers.columns["temperature"] == pytest.approx(rows["temperature"].tolist())
    assert chart.forecast.columns["q0.9"] == pytest.approx(latest["q0.9"].tolist())
    assert chart.earlier.times == milliseconds(earlier["time"])
    assert chart.earlier.columns["mean"] == pytest.approx(earlier["mean"].tolist())
    spans = {period.group: [period.start, period.end] for period in chart.periods}
    assert spans["fault"] == milliseconds(rows["time"][[15 * DAY, 15 * DAY + 6]])
    assert spans["entered"] == milliseconds(rows["time"][[7 * DAY, 8 * DAY]])
    assert (chart.limit_unit, chart.limits) == ("kW", {"upper": 70})
    first = series_views.issued_forecast(path, None, chart.issues[-1])
    assert first.columns["mean"] == pytest.approx(earlier["mean"][:DAY].tolist())
    assert len(series_views.chart(path, None, 7, None).readings.times) == 7 * DAY


def test_errors_side_by_side_are_over_the_same_readings(rows, issued):
    path, earlier, _ = issued
    found, load = series_views.accuracy(path, None), rows["load"].to_numpy()
    actual, naive = load[-3 * DAY :], load[-10 * DAY : -7 * DAY]
    for name, values in {"foreload": earlier["mean"].to_numpy(), "naive": naive}.items():
        wanted = np.abs(values - actual).reshape(3, DAY).mean(axis=1)
        assert found.days.columns[name][-3:] == pytest.approx(wanted, rel=1e-4)
    assert found.days.columns["own"][-2:] == [pytest.approx(2), None]
    assert found.compared["own"] == pytest.approx(2)
    assert found.compared["days"] == found.overall["days"] - 1
    assert found.overall["issued_days"] == 3


def test_the_reasons_add_up_to_the_highest_forecast(issued):
    path, _, latest = issued
    reasons, top = series_views.peak_reasons(path, None), latest.loc[latest["mean"].idxmax()]
    assert sum(reasons.parts.values()) == pytest.approx(top["mean"]) == reasons.mean
    assert [reasons.time] == milliseconds([top["time"]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (hourly(days=4, zone=None), {}),
        (hourly(days=5, step="15min"), {"unit": "kWh"}),
        (hourly(days=1500, step="MS"), {"horizon": "1y"}),
    ],
    ids=["four days without a zone", "quarter hours", "months"],
)
def test_a_model_that_has_just_been_fitted_can_be_shown(frame, options, tmp_path):
    fitted(frame, **options).save(path := tmp_path / "model.foreload")
    chart = series_views.chart(path, None, 35, PeakSettings(upper=100))
    assert chart.readings.times == milliseconds(frame["time"])
    assert chart.limits == {"upper": 25 if options.get("unit") else 100}
    assert series_views.accuracy(path, None).overall["issued_days"] == 0


def test_an_unknown_series_and_a_table_model_are_refused(client):
    assert client.get("/api/models/feeder/chart", params={"series": "x"}).status_code == 422
    assert client.get("/api/models/pumps/chart").status_code == 409
    assert client.get("/api/models/pumps/series").json()["kind"] == "table"


@pytest.mark.slow
def test_a_kept_worker_shows_each_change_and_is_replaced_if_it_dies(client):
    def periods():
        return [one["kind"] for one in client.get("/api/models/feeder/chart").json()["periods"]]

    assert periods() == []
    event = {"start": "2025-05-20", "end": "2025-05-20", "action": "ignore"}
    client.post("/api/models/feeder/events", json=event).raise_for_status()
    assert periods() == ["ignore"]
    for process in client.app.state.service.workers._idle:
        process.__exit__()
    assert periods() == ["ignore"]
