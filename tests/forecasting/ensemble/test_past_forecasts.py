from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

import foreload
from foreload.data.repairs import Change
from foreload.forecasting.ensemble.past_forecasts import PastForecasts


def past_of(frame, **options):
    return next(iter(fitted(frame, **options))).method.combiner.past


@pytest.mark.one_quick_case
@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-9, 0), (-1e9, 0), (1, 1e7), (0, 0)])
def test_past_forecasts_are_saved_exactly(factor, offset):
    frame = hourly(30, end="2025-11-03")  # With a day of 25 hours, so the others are padded.
    past = past_of(frame.assign(load=frame["load"] * factor + offset), horizon="next-day")
    for own in (past, past.after(Change(3.3, 7.0))):
        restored = PastForecasts.from_state(own.state())
        for column in fields(own):
            np.testing.assert_array_equal(*(getattr(p, column.name) for p in (own, restored)))


def test_past_forecasts_are_those_issued_to_a_small_share_of_their_width():
    model = fitted(hourly(30))
    low, high = model.predict().to_frame()[["q0.1", "q0.9"]].to_numpy().T
    kept = next(iter(model)).method.out_of_sample().tail(24)
    assert kept["q0.9"].to_numpy() == pytest.approx(high, abs=0.01 * (high - low).min())


def test_a_new_issue_leaves_the_saved_numbers_of_the_others_as_they_are():
    frame = hourly(31)
    model = fitted(frame[:-24])
    before = next(iter(model)).method.combiner.past.state()["steps"]
    model.update(frame[-24:])
    after = next(iter(model)).method.combiner.past.state()["steps"]
    np.testing.assert_array_equal(after[:-1], before)


@pytest.mark.slow
def test_a_model_that_is_reloaded_every_day_forecasts_exactly_as_one_in_memory(tmp_path):
    frame, path = hourly(80), tmp_path / "model.foreload"
    model = fitted(frame[: 68 * 24])
    model.save(path)
    for day in range(68, 80):
        rows, reloaded = frame[day * 24 : (day + 1) * 24], foreload.load(path)
        made = [one.update(rows).to_frame() for one in (model, reloaded)]
        pd.testing.assert_frame_equal(*made, check_exact=True)
        reloaded.save(path)
