import numpy as np
import pandas as pd
import pytest

from foreload import Forecaster, backtest
from foreload.data.reading import read
from foreload.forecasting.model.lookalikes import lookalike

TIMES = pd.date_range("2025-01-06", periods=24 * 70, freq="h", tz="UTC")
RNG = np.random.default_rng(0)
# Each day's level is something that only the vendor knows.
FORESEEN = 100 + 20 * np.sin(TIMES.hour.to_numpy() / 4) + RNG.normal(0, 8, 70).repeat(24)
LOAD = FORESEEN + RNG.normal(0, 1, len(TIMES))
READINGS = pd.DataFrame({"time": TIMES, "load": LOAD})
COPIES = {
    "exact": LOAD,
    "rounded": LOAD.round(1),
    "in another unit, with losses": 1030 * LOAD + 500,
    "half overwritten": np.where(np.arange(len(LOAD)) < len(LOAD) / 2, LOAD, FORESEEN),
}


def vintages(values, hours_before=18):
    issued = TIMES.floor("D") - pd.Timedelta(hours=hours_before)
    return pd.DataFrame({"issued_at": issued, "time": TIMES, "vendor": values})


def said(name, frame=READINGS, **more):
    note = lookalike(read(frame, target="load", **more).series[0], name, len(TIMES), True)
    return note and (note.code, note.severity)


def test_a_forecast_of_the_load_is_no_cause_for_a_warning():
    fair = ("load-forecast-driver", "note")
    assert said("vendor_forecast", READINGS.assign(vendor_forecast=FORESEEN)) == fair
    assert said("vendor", weather=vintages(FORESEEN)) == fair
    corrected_later = pd.concat([vintages(FORESEEN), vintages(LOAD, -30)])
    assert said("vendor", weather=corrected_later) == fair
    assert said("temperature", READINGS.assign(temperature=FORESEEN / 10)) is None


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_of_the_load_is_caught_whatever_it_claims_to_be(copy):
    leak = ("driver-equals-load", "warning")
    assert said("vendor_forecast", READINGS.assign(vendor_forecast=COPIES[copy])) == leak
    assert said("vendor", weather=vintages(COPIES[copy])) == leak


def test_a_second_meter_is_warned_of():
    frame = READINGS.assign(check=LOAD + np.random.default_rng(1).normal(0, 1, len(LOAD)))
    assert said("check", frame) == ("driver-equals-load", "warning")


def test_only_a_vendors_vintages_before_the_issue_time_help():
    def error(archive):
        model = Forecaster(effort="fast", horizon="next-day", issue_at="10:00")
        past = backtest(READINGS, model, weather=archive, start="2025-03-03", end="2025-03-16")
        rows = past.to_frame()
        return (rows["actual"] - rows["mean"]).abs().mean()

    at_six, at_noon = vintages(FORESEEN), vintages(FORESEEN, 12)
    assert error(at_six) < error(at_noon) / 2
