"""Adjustments by hand, and overruled steps."""

import numpy as np
import pytest
from loads import fitted, hourly

import foreload
from foreload import Event, InputError
from foreload.decisions import decide_bid

EVENING = {"start": "2025-05-31T18:00", "end": "2025-05-31T21:00"}


@pytest.fixture(scope="module")
def history():
    return hourly(28)


@pytest.fixture(scope="module")
def _saved(history, tmp_path_factory):
    path = tmp_path_factory.mktemp("adjusted") / "model.foreload"
    fitted(history[:-48], unit="MW", horizon="48h").save(path)
    return path


@pytest.fixture
def model(_saved):
    return foreload.load(_saved)


def figures(model):
    return model.predict().to_frame().filter(regex="mean|^q").to_numpy()


def test_it_moves_its_own_hours_says_so_and_can_be_withdrawn(model):
    before, issued = figures(model), model.issued()
    bought = decide_bid(model).to_frame()["position"]
    number = model.adjust(add=4, reason="cup final", by="control room", **EVENING)
    expected = np.where(np.isin(np.arange(48), [18, 19, 20]), 4, 0)
    assert figures(model) - before == pytest.approx(expected[:, None] + 0 * before)
    [note] = [note for note in model.predict().notes if note.code == "adjusted"]
    assert (note.fields["by"], note.fields["reason"]) == ("control room", "cup final")
    decision = decide_bid(model)
    assert (decision.to_frame()["position"] - bought).to_numpy() == pytest.approx(expected)
    assert "adjusted by hand" in decision.advice and note in decision.notes
    assert model.issued().equals(issued)
    assert model.adjust(add=4, reason="cup final", **EVENING) == number
    model.withdraw(number)
    assert np.array_equal(figures(model), before)
    assert "adjusted" not in {note.code for note in model.predict().notes}


def test_later_forecasts_keep_it_and_learn_nothing_from_it(model, _saved, history):
    twin, means = foreload.load(_saved), figures(model)[:, 0]
    model.adjust(percent=50, reason="a guess", start="2025-06-01")
    for one in (model, twin):
        one.update(history[-48:-24])
    assert (figures(model) - figures(twin))[:, 0] == pytest.approx([*means[24:] / 2, *[0] * 24])
    for one in (model, twin):
        one.update(history[-24:])
    assert np.array_equal(figures(model), figures(twin))
    assert model.issued().equals(twin.issued())


@pytest.mark.parametrize("amounts", [[15], [10, 5], [-15]])
def test_it_does_not_count_twice_once_the_readings_show_it(model, history, amounts):
    for amount in amounts:
        model.adjust(add=amount, reason="a works")
    (first, wanted), change = np.split(figures(model)[:, 0], 2), sum(amounts)
    readings = history[-48:].assign(load=history["load"] + change)
    forecast = model.update(readings[:24])[None]
    moved = (forecast.without_adjustments().mean[:24] - wanted + change) / change
    assert moved.mean() > 0.3
    assert forecast.mean[:24] == pytest.approx(wanted + change * (moved - moved.clip(0, 1)))
    assert "still added" in forecast.notes[0]
    model.update(readings[24:])
    errors = np.r_[first, forecast.mean[:24]] - readings["load"]
    assert model.adjustments().scores["adjusted_mae"][0] == pytest.approx(errors.abs().mean())


def test_a_case_of_other_weather_differs_from_its_base_only_by_the_weather(model, history):
    def effect():
        result = foreload.what_if(model, weather=history[-48:][["time", "temperature"]])
        return result.case[None].mean - result.base[None].mean

    before = effect()
    model.adjust(add=9, reason="cup final")
    assert effect() == pytest.approx(before)


def test_both_versions_are_scored_on_the_intervals_that_were_still_to_come(model, history):
    own, new = figures(model)[:24, 0], history[-48:-24]
    model.adjust(add=3, reason="made at six", end="2025-05-31", now="2025-05-31T06:00")
    model.withdraw(1, now="2025-05-31T20:00")
    model.update(new, now="2025-06-01T00:00", start="2025-06-01T00:00")
    errors = (own - new["load"].to_numpy())[6:20]
    expected = 14, np.abs(errors).mean(), np.abs(errors + 3).mean()
    found = model.adjustments()
    for table in (found.listing, found.scores):
        assert tuple(table.iloc[0][["intervals", "own_mae", "adjusted_mae"]]) == pytest.approx(
            expected
        )
    assert found.rows["adjusted"].to_numpy() == pytest.approx(own + 3)


def test_backdating_gains_nothing(model, history):
    model.update(history[-48:-24], now="2025-05-31T00:00")
    model.adjust(add=1, reason="hindsight", end="2025-05-31", now="2025-05-01")
    assert model.adjustments().listing["intervals"].tolist() == [0]


def test_a_file_and_a_store_keep_both_versions_and_protect_them(model, _saved, tmp_path):
    own = figures(model)
    model.adjust(add=4, reason="cup final", by="control room", **EVENING)
    model.save(file := tmp_path / "a.foreload")
    foreload.copy_model(file, store := f"{tmp_path / 'ops.db'}#feeder")
    foreload.copy_model(store, back := tmp_path / "b.foreload")
    copied = foreload.load(back)
    assert np.array_equal(figures(copied), figures(model))
    assert copied.adjustments().listing.equals(model.adjustments().listing)
    copied.withdraw(1)
    assert np.array_equal(figures(copied), own)
    with pytest.raises(foreload.ConflictError):
        foreload.copy_model(_saved, store)


def test_a_hierarchy_still_adds_up():
    frame = hourly(14).assign(east=lambda rows: rows["load"], west=lambda rows: 3 * rows["load"])
    fleet = fitted(
        frame[["time", "east", "west"]],
        target=["east", "west"],
        hierarchy={"all": ["east", "west"]},
    )

    def means():
        return np.array([fleet.predict()[name].mean for name in ("east", "west", "all")])

    before = means()
    fleet.adjust(series="east", add=2, reason="a fair")
    assert means() - before == pytest.approx(np.repeat([[2], [0], [2]], 24, axis=1))
    fleet.withdraw(1)
    fleet.adjust(series="all", percent=10, reason="a cold snap")
    assert means() == pytest.approx(1.1 * before)
    assert fleet.adjustments().listing["series"].tolist() == ["east", "all"]


def _two_parts():
    frame = hourly(28).assign(east=lambda rows: rows["load"], west=hourly(28, seed=1)["load"] * 2)
    frame, options = frame[["time", "east", "west"]], {"hierarchy": {"all": ["east", "west"]}}
    return fitted(frame[:-48], target=["east", "west"], horizon="48h", **options), frame[-48:-24]


@pytest.mark.one_quick_case
@pytest.mark.parametrize("named", [["east"], ["all"], ["east", "all"]])
def test_in_a_hierarchy_it_does_not_count_twice_once_the_readings_show_it(named):
    fleet, readings = _two_parts()
    for name in named:
        fleet.adjust(series=name, add=15, reason=f"a works in {name}")
    wanted, change = fleet.predict()["all"].mean[24:], 15 * len(named)
    forecasts = fleet.update(readings.assign(east=readings["east"] + change))
    east, west, total = (forecasts[name] for name in ("east", "west", "all"))
    followed = total.without_adjustments().mean[:24] - wanted + change
    assert followed.mean() > 0.3 * change
    assert (total.mean[:24] - wanted).mean() < 0.35 * followed.mean()
    assert total.mean == pytest.approx(east.mean + west.mean)


@pytest.mark.one_quick_case
@pytest.mark.parametrize("order", [["east", "all"], ["all", "east"]])
def test_one_cause_is_not_entered_for_both_a_total_and_its_part(order):
    fleet, _ = _two_parts()
    before = fleet.predict()["all"].mean
    fleet.adjust(series=order[0], add=2, reason="a fair")
    with pytest.raises(InputError, match="moved with adjustment 1 already"):
        fleet.adjust(series=order[1], add=2, reason="A fair", **EVENING)
    assert fleet.predict()["all"].mean - before == pytest.approx(2)
    fleet.withdraw(1)
    for part in ("east", "west"):
        fleet.adjust(series=part, add=2, reason="a fair")
    assert fleet.predict()["all"].mean - before == pytest.approx(4)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"add": 1, "reason": " "}, "`reason`"),
        ({"add": 1, "percent": 1}, "either"),
        ({"add": float("nan")}, "a number"),
        ({"percent": -101}, "between"),
        ({"add": 1, "series": "other"}, "no series"),
        ({"add": 1, "start": "2025-07-01"}, "enter an event"),
        ({"add": 1, "end": "soon"}, "not a time"),
        ({"add": 1, "start": "2025-05-31T10:30", "end": "2025-05-31T10:10"}, "after"),
    ],
)
def test_refusals_change_nothing(model, asked, words):
    with pytest.raises(InputError, match=words):
        model.adjust(**{"reason": "why"} | asked)
    assert model.adjustments().listing.empty and not model.updates


def stepped(back_after=None):
    """Half as much again from 28 May, 10:00."""
    frame = hourly(42)
    rows = np.arange(len(frame)) - (len(frame) - 110)
    higher = (rows >= 0) & (rows < (back_after or np.inf))
    return frame.assign(load=frame["load"] * np.where(higher, 1.5, 1))


def steps(model):
    return [repair.kind for repair in model[None].repairs() if repair.kind in ("step", "return")]


def test_an_overruled_step_leaves_the_past_at_its_level_until_that_is_taken_back():
    model, overruling = fitted(stepped()), Event("2025-05-28T10:00", None, "no-step")
    judged = figures(model)[:, 0]
    assert steps(model) == ["step"]
    model.update(add_events=overruling)
    assert steps(model) == []
    assert figures(model)[:, 0].mean() < 0.98 * judged.mean()
    model.update(remove_events=overruling)
    assert steps(model) == ["step"] and not model.settings.events
    assert figures(model)[:, 0] == pytest.approx(judged, rel=0.02)


def test_the_return_from_an_overruled_step_goes_with_it():
    assert steps(fitted(stepped(60))) == ["step", "return"]
    assert steps(fitted(stepped(60), events=Event("2025-05-28", "2025-05-28", "no-step"))) == []


def test_an_event_may_cover_just_the_hour_that_comes_twice():
    model = fitted(hourly(14, end="2025-10-26"))
    before = figures(model)[:, 0]
    model.update(add_events=Event("2025-10-26T02:00+02:00", "2025-10-26T02:00+01:00", "add", 5))
    assert figures(model)[:, 0] - before == pytest.approx(5 * (np.arange(24) == 2), abs=0.05)
