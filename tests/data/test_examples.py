import numpy as np
import pandas as pd
import pytest

from foreload.data.examples import EXAMPLES, example, simulate_feeder
from foreload.errors import InputError


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_are_hourly_and_end_in_two_days_of_weather(name):
    frame = example(name)
    assert str(frame.time.dt.tz) == EXAMPLES[name].timezone
    assert (frame.time.diff().dropna() == pd.Timedelta(hours=1)).all()
    assert frame.load.last_valid_index() == len(frame) - 49
    assert frame.drop(columns="load").tail(48).notna().all(axis=None)


def test_an_unknown_example_names_the_choices():
    with pytest.raises(InputError, match="water or power"):
        example("gas")


def test_the_truth_explains_the_simulated_load():
    feeder = simulate_feeder(days=365, solar_mw=0)
    parts = feeder.truth.drop(columns=["time", "load"])
    np.testing.assert_allclose(parts.sum(axis=1), feeder.truth.load)
    assert (feeder.frame.load / feeder.truth.load).std() == pytest.approx(0.02, rel=0.1)
    assert (feeder.truth.set_index("time").holiday.loc["2023-05-01"] < 0).all()


def test_more_days_extend_the_same_series():
    short, long = (simulate_feeder(days, 15, seed=3).frame for days in (5, 9))
    pd.testing.assert_frame_equal(short, long.head(5 * 96))
