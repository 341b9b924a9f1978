"""New meters among old ones."""

import numpy as np
import pytest
from fleets import before, meters
from loads import fitted, said

import foreload
from foreload.forecasting.model import series_model

SATURDAY, SUNDAY = "2025-05-31", "2025-06-01"


@pytest.fixture(scope="module")
def offices():
    """Two old offices, and one that was connected on a Monday and has seen no weekend."""
    frame = meters(["a", "b", "new"], 90)
    weekend = frame["time"].dt.day_of_week >= 5
    frame["load"] *= np.where(weekend & frame["time"].dt.hour.between(12, 23), 0.6, 1)
    return frame[(frame["series"] != "new") | (frame["time"] >= "2025-05-26")]


@pytest.fixture(scope="module")
def model(offices):
    return fitted(before(offices, SATURDAY))


def test_a_new_meter_borrows_the_weekend_that_it_has_not_seen(offices, model):
    own = offices[offices["series"] == "new"]
    actual = own["load"].to_numpy()[-48:-24]
    alone = fitted(before(own, SATURDAY))["new"].latest
    assert (
        np.abs(model["new"].latest.mean - actual).mean() < 0.8 * np.abs(alone.mean - actual).mean()
    )
    assert "borrows" in said(model, "new") and "borrows" not in said(model, "a")


@pytest.mark.slow
def test_later_readings_of_any_meter_change_nothing(offices, model):
    spoiled = offices.assign(load=offices["load"].where(offices["time"] < SATURDAY, 1e4))
    other = fitted(spoiled, now=SATURDAY, known="temperature")
    np.testing.assert_allclose(other["new"].latest.quantile_grid, model["new"].latest.quantile_grid)


@pytest.mark.slow
def test_a_meter_that_joins_in_an_update_borrows_until_it_can_stand_alone(
    offices, model, tmp_path, monkeypatch
):
    rows = before(offices, SATURDAY)
    fitted(rows[rows["series"] != "new"]).save(tmp_path / "old.foreload")
    grown = foreload.load(tmp_path / "old.foreload")
    joined = grown.update(rows[rows["series"] == "new"])
    np.testing.assert_allclose(joined["new"].quantile_grid, model["new"].latest.quantile_grid)

    grown.save(tmp_path / "grown.foreload")
    grown = foreload.load(tmp_path / "grown.foreload")
    grown.update(before(offices, SUNDAY)[offices["time"] >= SATURDAY])
    assert "borrows" in said(grown, "new")
    monkeypatch.setattr(series_model, "ALONE_DAYS", 7)
    grown.update(offices[offices["time"] >= SUNDAY])
    assert "borrows" not in said(grown, "new") and grown["new"].network is None


@pytest.mark.slow
@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_constant_new_meter_stays_constant(offices, value):
    frame = offices[offices["series"] != "b"]
    frame = frame.assign(load=frame["load"].mask(frame["series"] == "new", value))
    np.testing.assert_allclose(fitted(frame)["new"].latest.quantile_grid, value, atol=1e-6)
