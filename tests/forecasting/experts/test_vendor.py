import numpy as np
import pandas as pd
import pytest

import foreload

TIMES = pd.date_range("2025-01-06", periods=24 * 70, freq="h", tz="UTC")
RNG, HOURS = np.random.default_rng(0), TIMES.hour.to_numpy()
# Each day's level is something that only the vendor knows.
FORESEEN = 100 + 20 * np.sin(HOURS / 4) + RNG.normal(0, 8, 70).repeat(24)
LOAD = FORESEEN + RNG.normal(0, 1, len(TIMES))
LEAST_ERROR = np.abs(LOAD - FORESEEN)[-14 * 24 :].mean()
STEP = 40 * (TIMES >= "2025-02-25")


def archive(**columns):
    issued = TIMES.floor("D") - pd.Timedelta(hours=18)
    return pd.DataFrame({"issued_at": issued, "time": TIMES, **columns})


def forecaster(**options):
    return foreload.Forecaster(effort="fast", horizon="next-day", issue_at="10:00", **options)


def replayed(weather, load=LOAD, **options):
    readings, days = pd.DataFrame({"time": TIMES, "load": load}), ("2025-03-03", "2025-03-16")
    model = forecaster(**options)
    return foreload.backtest(readings, model, weather=weather, start=days[0], end=days[1])


def errors(past):
    rows = past.to_frame().set_index("time")
    return (rows["actual"] - rows["mean"]).abs()


@pytest.mark.one_quick_case
@pytest.mark.parametrize(
    ("columns", "load", "most"),
    [
        ({"vendor": FORESEEN}, LOAD, 1.05),
        ({"vendor_forecast": 1000 * FORESEEN}, LOAD, 1.05),
        ({"vendor": FORESEEN + STEP}, LOAD + STEP, 1.1),
        ({"vendor": FORESEEN - 100}, LOAD - 100, 1.1),
        ({"vendor": 0.95 * FORESEEN + 3 * np.cos(HOURS / 3)}, LOAD, 1.2),
        ({"poor": FORESEEN + RNG.normal(0, 4, len(TIMES)), "good": FORESEEN}, LOAD, 1.05),
    ],
    ids=["plain", "another unit", "a step", "about zero", "biased", "two vendors"],
)
def test_a_good_forecast_comes_back_nearly_as_good_as_any_can_be(columns, load, most):
    assert errors(replayed(archive(**columns), load)).mean() < most * LEAST_ERROR


def test_a_day_without_the_vendor_is_forecast_and_leaves_no_mark():
    missed = errors(replayed(archive(vendor=FORESEEN)[TIMES.floor("D") != "2025-03-07"]))
    assert missed["2025-03-07"].mean() < 16 and missed["2025-03-08":].mean() < 1.1 * LEAST_ERROR


@pytest.mark.slow
@pytest.mark.parametrize("columns", [{"temperature": FORESEEN}, {"orders": FORESEEN / 10}])
def test_another_driver_leaves_the_forecast_as_it_is_without_the_expert(columns):
    past, without = replayed(archive(**columns)), replayed(archive(**columns), models="adaptive")
    pd.testing.assert_frame_equal(past.to_frame(), without.to_frame())
    assert "experts-dropped" not in {note.code for note in past[None].forecasts[-1].notes}


@pytest.mark.slow
def test_a_saved_model_goes_on_as_the_backtest_does_and_knows_nothing_later(tmp_path):
    weather, now = archive(vendor=0.95 * FORESEEN), pd.Timestamp("2025-03-02 10:00", tz="UTC")
    readings = pd.DataFrame({"time": TIMES, "load": LOAD})

    def known(time):
        return {"weather": weather[weather["issued_at"] <= time], "now": time}

    forecaster().fit(readings[readings["time"] < now], **known(now)).save(
        tmp_path / "model.foreload"
    )
    model, now = foreload.load(tmp_path / "model.foreload"), now + pd.Timedelta(days=1)
    model.update(readings[readings["time"] < now], **known(now))
    expected = replayed(weather)[None].forecasts[1].experts["vendor"]
    assert model.predict()[None].experts["vendor"] == pytest.approx(expected)
