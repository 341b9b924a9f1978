"""Learned state is a cache: when it is outdated, broken or stale, the readings teach it again."""

import numpy as np
import pytest
from loads import fitted, hidden, hourly, said, width

import foreload
from foreload import Event, store
from foreload.forecasting.evaluation.out_of_sample import out_of_sample
from foreload.forecasting.model import persistence as model_file


@pytest.mark.one_quick_case
@pytest.mark.parametrize(
    "spoil",
    [
        lambda cache: cache.update(recipe=0),
        lambda cache: cache.update(method="gone"),
        lambda cache: cache["state"].pop("fit"),
        lambda cache: cache["state"]["combiner"].update(gone=1),
        lambda cache: cache["state"]["fit"]["expert_set"]["experts"].update(gone={}),
    ],
)
def test_state_that_cannot_be_restored_is_learned_again(spoil, tmp_path):
    frame, path = hourly(14), tmp_path / "m.foreload"
    fitted(frame.iloc[:-24]).save(path)
    with store.Archive(path, "forecaster") as archive:
        parts = {name: archive.read(name) for name in archive.names}
    spoil(parts["series/load"]["cache"])
    store.write(path, "forecaster", parts.items())
    model = foreload.load(path)
    assert model[None].method is None
    rows = model.update(frame.tail(24)).to_frame()
    assert rows["mean"].between(30, 70).all()
    assert model.issued()["issued"].nunique() == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "events",
    [[], [Event("2025-05-10", "2025-05-10", "ignore"), Event("2025-07-01", None, "add", 5)]],
)
def test_a_model_that_is_learned_again_remembers_its_real_errors(events, tmp_path, monkeypatch):
    frame, rng = hourly(60), np.random.default_rng(6)
    end = len(frame) - 14 * 24
    model = fitted(hidden(frame.iloc[:end], 24), events=events)
    on_observed_weather = width(model.predict().to_frame()).mean()
    for stop in range(end + 24, len(frame), 24):
        news = hidden(frame.iloc[stop - 48 : stop], 24)
        news.loc[stop - 24 :, "temperature"] += rng.normal(0, 3)
        model.update(news)
    model.save(tmp_path / "m.foreload")
    monkeypatch.setattr(model_file, "STATE_VERSION", model_file.STATE_VERSION + 1)
    rows = foreload.load(tmp_path / "m.foreload").update(hidden(frame.tail(48), 24)).to_frame()
    assert width(rows).mean() > 2 * on_observed_weather


def test_a_forecast_with_an_event_in_it_is_not_calibrated_on():
    frame = hourly(14)
    model = fitted(frame[:-48], events=Event("2025-06-01T23:00", "2025-06-02T00:00", "scale", 0))
    model.update(frame[-48:-24])
    model.update(frame[-24:])
    first, _, last = np.unique(model[None].issued.issued)
    assert np.unique(model[None].new_method().record.issued).tolist() == [first, last]


@pytest.mark.slow
def test_a_model_updated_a_year_late_says_so_and_recovers_with_the_readings():
    frame = hourly(420)
    model = fitted(frame.iloc[: 30 * 24])
    model.update(now=frame["time"].iloc[-24])
    assert "389 days out of date" in said(model)
    rows = model.update(frame).to_frame()
    assert "out of date" not in said(model)
    assert out_of_sample(model[None])["issued"].nunique() > 40
    assert width(rows).mean() == pytest.approx(
        width(fitted(frame).predict().to_frame()).mean(), rel=0.2
    )
