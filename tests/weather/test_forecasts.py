"""Forecasts and backtests with weather from a stand-in for the service."""

import shutil

import numpy as np
import pandas as pd
import pytest
from weather_service import DAY, HOUR, PUBLISHED_AFTER, actual, forecast, meter

import foreload
from foreload.data.timing.instants import as_index
from foreload.errors import InputError
from foreload.weather import Provider, register, registry

PLAIN = {"effort": "fast", "horizon": "24h", "target": "load"}
TEMPERATURE = "fetched_temperature"


@pytest.fixture
def new(weather_service):
    own = {"location": "52.09,5.12", "weather_from": "open-meteo"}
    own["weather_url"] = weather_service.url
    return lambda **options: foreload.Forecaster(**PLAIN | own | options)


def by_code(notes):
    return {note.code: note for note in notes}


def in_use(model):
    reasons = model["load"].method.baseline_model.reasons
    return [name for name, reason in reasons.items() if reason.startswith("kept")]


def table(times, temperature):
    """The stand-in's weather as a user would write it in a file."""
    return pd.DataFrame(
        {
            "time": times,
            TEMPERATURE: temperature,
            "fetched_radiation": actual("shortwave_radiation", times + HOUR),
            "fetched_wind_speed": (actual("wind_speed_10m", times) / 3.6).round(2),
            "fetched_humidity": actual("relative_humidity_2m", times),
            "fetched_precipitation": actual("precipitation", times + HOUR),
        }
    )


@pytest.mark.one_quick_case
@pytest.mark.parametrize("step", ["1h", "15min"])
def test_the_same_weather_in_a_file_gives_the_same_forecast(weather_service, new, tmp_path, step):
    readings, now = meter(35, step=step), weather_service.now
    past = pd.date_range(now - 35 * DAY, now - HOUR, freq="h")
    parts = [table(past, actual("temperature_2m", past))]
    for lead in (1, 2):
        times = pd.date_range(past[0], now + 3 * DAY, freq="h")
        runs = (times - lead * DAY).floor("6h")
        part = table(times, forecast("temperature_2m", times, runs))
        parts.append(part.assign(issued_at=runs + 12 * HOUR).query("issued_at <= @now"))
    coming = pd.date_range(now, now + 2 * DAY, freq="h")
    run = pd.DatetimeIndex([now - 6 * HOUR] * len(coming))
    present = np.where(coming > now, forecast("temperature_2m", coming, run), np.nan)
    present[0] = actual("temperature_2m", coming[:1])[0]
    parts.insert(1, table(coming, present).assign(issued_at=now))
    weather = pd.concat(parts).drop_duplicates(["time", "issued_at"])
    weather.to_csv(tmp_path / "weather.csv", index=False)
    from_file = foreload.Forecaster(**PLAIN).fit(readings, weather=tmp_path / "weather.csv")
    fetched = new().fit(readings)
    pd.testing.assert_frame_equal(fetched.predict().to_frame(), from_file.predict().to_frame())


@pytest.mark.slow
def test_a_backtest_gains_from_the_weather_and_its_intervals_cover_the_weathers_error(new):
    routines = new(), foreload.Forecaster(**PLAIN)
    rows = [foreload.backtest(meter(60), one, start="2025-05-15").to_frame() for one in routines]
    fetched, without = ((part["mean"] - part["actual"]).abs().mean() for part in rows)
    assert fetched < 0.8 * without
    assert 0.7 < rows[0]["actual"].between(rows[0]["q0.1"], rows[0]["q0.9"]).mean() < 0.9


def test_no_backtest_sees_a_vintage_before_it_existed(weather_service, new, monkeypatch, tmp_path):
    """Whatever is published or observed after the issue time may change, and no forecast does."""
    import weather_service as module

    weather_service.advance("30D")
    readings, issued = meter(), pd.Timestamp("2025-05-28T10:00Z")

    def replayed():
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        routine = new(horizon="48h", issue_at="10:00")
        rows = foreload.backtest(readings, routine, start="2025-05-27", end="2025-05-31").to_frame()
        return rows.loc[rows["issued"] <= issued, "mean"], rows.loc[rows["issued"] > issued, "mean"]

    before = replayed()

    def late(runs):
        return np.asarray(runs + PUBLISHED_AFTER > issued)

    monkeypatch.setattr(module, "forecast", lambda *a: forecast(*a) + 3 * late(a[2]))
    monkeypatch.setattr(module, "observed", lambda *a: actual(*a) + 3 * np.asarray(a[1] > issued))
    after = replayed()
    assert len(before[0]) > 48
    pd.testing.assert_series_equal(before[0], after[0])
    assert (before[1] - after[1]).abs().mean() > 1


@pytest.mark.slow
def test_a_backtest_says_where_the_archive_had_no_forecast(weather_service, new):
    def notes(kept_since):
        weather_service.runs_kept_since = pd.Timestamp(kept_since, tz="UTC")
        result = foreload.backtest(meter(), new(), start="2025-05-20")
        return by_code(result["load"].assumptions())

    weather_service.advance("30D")
    none = notes("2026-01-01")["no-past-weather-forecast"]
    assert (none.fields["start"], none.fields["end"]) == ("2025-05-20", "2025-06-01")
    assert "weather that came" in none
    part = notes("2025-05-25")["no-past-weather-forecast"]
    assert (part.fields["start"], part.fields["end"]) == ("2025-05-20", "2025-05-24")


@pytest.mark.slow
def test_an_issue_time_that_is_past_never_gets_the_present_forecast(weather_service, new):
    weather_service.advance("9h")
    vintages = new().fit(meter(21))["load"].series.vintages
    assert set(as_index(vintages.issued).hour) == {0, 6, 12, 18}
    weather_service.runs_kept_since = weather_service.now + 30 * DAY
    elsewhere = new(location="40,5")
    assert "no-weather-vintage" in by_code(elsewhere.fit(meter(21)).notes)
    assert "no-weather-vintage" not in by_code(
        elsewhere.fit(meter(21), now=weather_service.now).notes
    )


def test_an_update_asks_once_and_keeps_each_forecast_as_a_vintage(weather_service, new, tmp_path):
    model, days = new().fit(meter()), []
    assert weather_service.kinds() == ["forecast", "archive", "previous-runs"]
    assert "no-past-weather-forecast" not in by_code(model.assumptions())
    for _ in range(3):
        model.save(tmp_path / "m.foreload")
        shutil.rmtree(tmp_path / "cache")
        model = foreload.load(tmp_path / "m.foreload", weather_url=weather_service.url)
        weather_service.advance("1D")
        days.append(weather_service.now)
        model.update(meter(1, str(weather_service.now.date())))
        assert weather_service.kinds() == ["forecast"]
    series = model["load"].series
    assert set(days) <= set(as_index(series.vintages.issued))
    times = series.grid.times(np.arange(series.end))
    assert (series.drivers[TEMPERATURE][: series.end] == actual("temperature_2m", times)).all()
    assert model.deliveries()["weather"].sum() == 0
    assert model["load"].versions[-1].number == 1


@pytest.mark.slow
def test_what_cannot_change_is_asked_for_once(weather_service, new):
    weather_service.advance("30D")
    first = new().fit(meter())
    assert weather_service.kinds() == ["archive", "previous-runs"]
    weather_service.fault = "down"
    again = new().fit(meter())
    assert weather_service.kinds() == []
    pd.testing.assert_frame_equal(first.predict().to_frame(), again.predict().to_frame())


@pytest.mark.slow
def test_a_damaged_or_unwritable_cache_does_no_harm(new, tmp_path, monkeypatch):
    expected = new().fit(meter(21)).predict().to_frame()
    for path in (tmp_path / "cache").glob("*/*/*"):
        path.write_bytes(b"PK")
    pd.testing.assert_frame_equal(new().fit(meter(21)).predict().to_frame(), expected)
    monkeypatch.setenv("FORELOAD_CACHE", str(path))
    pd.testing.assert_frame_equal(new().fit(meter(21)).predict().to_frame(), expected)


@pytest.mark.one_quick_case
@pytest.mark.parametrize("fault", ["down", "quota", "half", "nulls"])
def test_in_an_outage_the_last_vintage_serves(weather_service, new, fault):
    model = new().fit(meter(28))
    weather_service.advance("1D")
    weather_service.fault = fault
    notes = by_code(model.update(meter(1, "2025-06-03"))["load"].notes)
    warning = notes["weather-unavailable"]
    assert (warning.severity, warning.fields["vintage"]) == ("warning", "2025-06-02T00:00:00+00:00")
    assert "driver-missing" not in notes
    weather_service.advance("1D")
    weather_service.fault = None
    assert "weather-unavailable" not in by_code(model.update(meter(1, "2025-06-04"))["load"].notes)


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "place"), [("down", "Utrecht"), ("nulls", "52.09,5.12")])
def test_a_fit_in_an_outage_does_without_and_catches_up(weather_service, new, fault, place):
    weather_service.fault = fault
    model = new(location=place).fit(meter(28))
    assert by_code(model.predict()["load"].notes)["weather-unavailable"].severity == "warning"
    without = foreload.Forecaster(**PLAIN).fit(meter(28))
    assert (model.predict()["load"].mean == without.predict()["load"].mean).all()
    weather_service.fault, weather_service.now = None, pd.Timestamp("2025-06-03T00:00Z")
    model.update(meter(1, "2025-06-03"))
    assert in_use(model) == [TEMPERATURE]


def test_nothing_is_contacted_unless_it_is_asked_for(weather_service, new, tmp_path):
    foreload.Forecaster(**PLAIN, location=(52.09, 5.12)).fit(meter(21))
    with pytest.raises(InputError, match="weather_from"):
        foreload.Forecaster(**PLAIN, location="Utrecht").fit(meter(21))
    assert weather_service.kinds() == []
    model = new(location="52.09123,5.12345").fit(meter(21))
    sent = {"latitude", "longitude", "hourly", "wind_speed_unit", "timezone", "timeformat"}
    sent |= {"past_days", "forecast_days", "start_date", "end_date", "models"}
    for request in weather_service.requests:
        assert set(request.query) <= sent
        assert (request.query["latitude"], request.query["longitude"]) == ("52.09", "5.12")
    weather_service.advance("1D")
    weather_service.kinds()
    model.predict(now=weather_service.now)
    model.update(meter(1, "2025-06-03"), weather_from="none")
    assert weather_service.kinds() == []
    assert (model["load"].known, model["load"].series.drivers) == ((), {})


@pytest.mark.slow
def test_a_name_and_a_region(weather_service, new):
    readings = meter(latitude=53.08)
    model = new(location="Utrecht,NL; Bremen").fit(readings)
    found = [note.fields["latitude"] for note in model.notes if note.code == "place-found"]
    assert found == [52.09083, 53.07582]
    assert {f"{TEMPERATURE}_1", f"{TEMPERATURE}_2"} <= set(model["load"].known)
    assert in_use(model) == [f"{TEMPERATURE}_2"]


def test_daily_readings_get_whole_days_of_each_vintage(weather_service, new):
    daily = meter(120).set_index("time").resample("1D").mean().reset_index()
    series = new(horizon="3d", timezone="UTC").fit(daily)["load"].series
    vintages = series.vintages
    issued, days = as_index(vintages.issued), series.grid.times(vintages.positions)
    ahead = (days > issued) & (days < weather_service.now)
    misses = vintages.values[TEMPERATURE] - series.drivers[TEMPERATURE][vintages.positions]
    assert days[ahead].nunique() > 115
    assert 0 < np.abs(misses[ahead]).mean() < 1


def test_own_drivers_and_vintages_stay_beside_the_fetched(weather_service, new, tmp_path):
    readings = meter(21).assign(temperature=lambda rows: rows.index % 7)
    price = readings[["time"]].assign(price=readings.index % 5, issued_at=readings["time"] - DAY)
    model = new().fit(readings, weather=price)
    model.save(tmp_path / "m.foreload")
    old, loaded = model["load"].series, foreload.load(tmp_path / "m.foreload")["load"].series
    assert {"temperature", "price", TEMPERATURE} <= set(loaded.drivers)
    np.testing.assert_equal(loaded.drivers, old.drivers)
    np.testing.assert_equal(vars(loaded.vintages), vars(old.vintages))


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"location": ()}, "no-location"),
        ({"weather_from": "os:system"}, "unknown-provider"),
        ({"location": "Atlantis"}, "unknown-place"),
    ],
)
def test_a_mistake_is_named(new, options, code):
    with pytest.raises(InputError) as raised:
        new(**options).fit(meter(21))
    assert raised.value.code == code


def test_stamps_without_a_zone_are_refused(weather_service, new):
    with pytest.raises(InputError, match="`timezone`"):
        new().fit(meter(21).assign(time=lambda rows: rows["time"].dt.tz_localize(None)))
    assert weather_service.kinds() == []


def test_a_provider_of_two_methods(weather_service, monkeypatch):
    class Station(Provider):
        def forecast(self, points):
            return self.history(points, "2025-06-01", "2025-06-05")

        def history(self, points, first, last):
            hours = pd.date_range(first, pd.Timestamp(last) + 23 * HOUR, freq="h", tz="UTC")
            return [pd.DataFrame({"temperature": actual("temperature_2m", hours)}, hours)]

    monkeypatch.setattr(registry, "_registered", {})
    register("station", Station)
    model = foreload.Forecaster(**PLAIN, location="52,5", weather_from="station").fit(meter())
    assert model["load"].known == (TEMPERATURE,)
    assert in_use(model) == [TEMPERATURE]
