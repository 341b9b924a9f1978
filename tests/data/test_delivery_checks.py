"""Which revisions of stored readings wait for a person's word."""

import numpy as np
import pandas as pd
import pytest

import foreload
from foreload.data.delivery_checks import reason_to_hold
from foreload.errors import HeldError


def rows(step="h"):
    time = pd.date_range("2025-03-01", "2025-04-10", freq=step, tz="UTC", inclusive="left")
    return pd.DataFrame({"time": time, "load": np.random.default_rng(0).uniform(40, 60, len(time))})


def scaled(frame, factor, hours=24):
    """With the last `hours` multiplied."""
    last = frame["time"] >= pd.Timestamp("2025-04-10", tz="UTC") - pd.Timedelta(hours=hours)
    return frame.assign(load=frame["load"].mask(last, factor * frame["load"]))


def reason(old, new):
    [stored], [fresh] = (foreload.read(frame, target="load") for frame in (old, new))
    return reason_to_hold(stored, fresh)


@pytest.mark.parametrize("step", ["15min", "h", "D"])
@pytest.mark.parametrize(
    ("factor", "said"),
    [(1000, "1,000 times larger"), (0.001, "1,000 times smaller"), (100, "100 times larger")],
)
def test_one_day_in_another_unit_is_held_and_its_correction_is_not(step, factor, said):
    right, wrong = rows(step), scaled(rows(step), factor)
    assert said in reason(right, wrong)
    assert reason(wrong, right) is None


@pytest.mark.parametrize(("factor", "hours"), [(3, 24), (0.1, 24), (0, 24), (1000, 1)])
def test_a_correction_an_outage_or_a_spike_is_taken_in(factor, hours):
    assert reason(rows(), scaled(rows(), factor, hours)) is None


def test_a_few_hours_that_are_all_in_another_unit_are_held():
    assert "4 readings" in reason(rows(), scaled(rows(), 1000)[-4:])


def test_an_update_keeps_the_stored_day_until_it_is_confirmed():
    model = foreload.Forecaster(target="load", effort="fast", models="naive").fit(rows())
    with pytest.raises(HeldError, match="change of unit"):
        model.update(scaled(rows(), 1000)[-24:])
    np.testing.assert_allclose(model[None].series.readings, rows()["load"])
    model.confirm(2)
    np.testing.assert_allclose(model[None].series.readings, scaled(rows(), 1000)["load"])
