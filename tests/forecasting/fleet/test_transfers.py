import numpy as np
import pandas as pd
import pytest
from loads import fitted, hourly

import foreload
from foreload import Event
from foreload.monitoring import check

A = hourly(60, seed=1)
B = hourly(60, seed=2).assign(load=lambda rows: 20 + np.roll(rows["load"], 9) / 2)
START = 56 * 24 + 10
TIME = A["time"][START].isoformat()


def fleet(moved, until=59 * 24):
    """Both loads, of which `moved` goes from a to b at the start; blank from `until` on."""
    moved = moved * (np.arange(len(A)) >= START)
    parts = [
        A.assign(series="a", load=A["load"] - moved),
        B.assign(series="b", load=B["load"] + moved),
    ]
    return pd.concat([rows.assign(load=rows["load"].where(rows.index < until)) for rows in parts])


@pytest.mark.one_quick_case
@pytest.mark.parametrize("until", [56 * 24, 59 * 24])
@pytest.mark.parametrize(
    ("action", "value", "moved"),
    [
        ("transfer", 15, 15),
        ("transfer-share", 0.4, 0.4 * A["load"]),
        ("transfer-share", 1, A["load"]),
    ],
)
def test_a_transfer_moves_load_from_one_forecast_to_the_other(
    action, value, moved, until, tmp_path
):
    events = tmp_path / "events.csv"
    events.write_text(f"start,action,value,series,receiver\n{TIME},{action},{value},A,b\n")
    model = fitted(fleet(moved, until), events=events)
    model.save(tmp_path / "m.foreload")
    truth = fleet(moved, len(A)).loc[lambda rows: (rows.index >= until) & (rows.index < until + 24)]
    for rows in (
        model.predict().to_frame(),
        foreload.load(tmp_path / "m.foreload").update().to_frame(),
    ):
        assert np.abs(rows["mean"].to_numpy() - truth["load"].to_numpy()).mean() < 2
    assert not [each for one in model for each in one.repairs() if each.kind == "step"]


@pytest.mark.slow
def test_a_backtest_does_not_see_the_givers_later_load():
    event, day = (
        Event(TIME, None, "transfer-share", 0.4, "a", receiver="b"),
        A["time"][58 * 24].date(),
    )
    frame = fleet(0.4 * A["load"], len(A))
    later = (frame["series"] == "a") & (frame["time"].dt.date >= day)
    options = foreload.Forecaster(effort="fast", horizon="24h", events=[event])
    one, other = (
        foreload.backtest(rows, options, start=day, end=day)["b"].to_frame()["mean"]
        for rows in (frame, frame.assign(load=frame["load"].mask(later, 3 * frame["load"])))
    )
    np.testing.assert_allclose(one, other)


def test_a_transfer_needs_two_series_that_exist():
    with pytest.raises(foreload.InputError, match="receiver"):
        Event(TIME, None, "transfer", 5, "a")
    with pytest.raises(foreload.InputError, match="from 0 to 1"):
        Event(TIME, None, "transfer-share", 25, "a", receiver="b")
    model = fitted(fleet(0), events=[Event(TIME, None, "transfer", 5, "a", receiver="c")])
    assert {name: note.code for name, note in model.failures.items()} == {"a": "bad-transfer"}


@pytest.mark.one_quick_case
@pytest.mark.parametrize(("lost", "found"), [(0, True), (14, False)])
def test_mirrored_steps_are_reported_as_a_transfer(lost, found):
    frame = fleet(25)
    frame["load"] -= lost * ((frame["series"] == "b") & (frame.index >= START))
    notes = [note for note in foreload.inspect(frame).data.notes if note.code == "transfer"]
    findings = [each for each in check(fitted(frame)).findings if each.code == "transfer"]
    assert (len(notes), [each.subject for each in findings]) == (found, ["a", "b"] * found)
    for note in notes + findings:
        assert (note.fields["giver"], note.fields["time"]) == ("a", TIME)
        assert note.fields["amount"] == pytest.approx(25, rel=0.1)
