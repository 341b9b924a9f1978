"""Any sequence of deliveries, revisions, undoing and copying leaves what a plain replay does."""

import itertools

import numpy as np
import pandas as pd
import pytest
from fleets import meters, readings
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from loads import fitted, hourly

import foreload
from foreload import serialization
from foreload.forecasting.storage.address import locate
from foreload.jobs.deliveries import list_deliveries, settle_delivery
from foreload.jobs.forecasting import store_rows

FLEET = meters("ab", 5).round({"load": 3, "temperature": 3})
FIRST = FLEET["time"].min()
# A few hours before the history, at its end and after it, so that deliveries often meet.
HOURS = st.sampled_from([-3, -1, 0, 118, 119, 120, 121, 130])
VALUES = st.sampled_from([np.nan, 0.0, 20.0, 55.5])
ROWS = st.dictionaries(
    st.tuples(st.sampled_from("ab"), HOURS), st.tuples(VALUES, VALUES), min_size=1
)
COLUMNS = "load", "temperature"


def cells_of(frame):
    cells = frame.melt(["series", "time"], COLUMNS).dropna().to_numpy().tolist()
    return {(name, time, column): value for name, time, column, value in cells}


@pytest.fixture(scope="module")
def model():
    return fitted(FLEET)


@pytest.mark.slow
def test_deliveries_revisions_undo_and_copy(model, place, tmp_path):
    class Deliveries(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            model.save(place, overwrite=True)
            self.places = itertools.cycle(map(locate, [tmp_path / "other.foreload", place]))
            self.place, self.changes, self.undone = locate(place), {}, set()

        def expected(self):
            cells = cells_of(FLEET)
            for number, changes in self.changes.items():
                cells |= {} if number in self.undone else changes
            return cells

        @rule(rows=ROWS)
        def deliver(self, rows):
            hour = pd.Timedelta(hours=1)
            listed = [(name, FIRST + at * hour, *values) for (name, at), values in rows.items()]
            frame, now = pd.DataFrame(listed, columns=["series", "time", *COLUMNS]), self.expected()
            new = {cell: value for cell, value in cells_of(frame).items() if now.get(cell) != value}
            intake = store_rows(self.place, frame, None, {}, "test")
            assert not intake.errors
            assert intake.delivery == (len(self.changes) + 2 if new else None)
            if new:
                self.changes[intake.delivery] = new

        @precondition(lambda self: self.changes)
        @rule(data=st.data(), undo=st.booleans())
        def undo_or_confirm(self, data, undo):
            number = data.draw(st.sampled_from(list(self.changes)))
            settle_delivery(self.place, number, undo)
            self.undone = self.undone | {number} if undo else self.undone - {number}

        @rule()
        def copy(self):
            source, self.place = self.place, next(self.places)
            foreload.copy_model(source, self.place, overwrite=True)

        @invariant()
        def holds_what_the_dictionary_does(self):
            saved, found = foreload.load(self.place), {}
            for name, one in saved.models.items():
                times = one.series.grid.stamps(range(len(one.series.readings)))
                weather = pd.Series(one.series.drivers["temperature"], times).dropna()
                for column, values in zip(COLUMNS, (readings(saved, name), weather), strict=True):
                    found |= {(name, time, column): value for time, value in values.items()}
            assert found == self.expected()

        def teardown(self):
            listed = list_deliveries(self.place).set_index("delivery")["state"][1:].to_dict()
            assert listed == {n: "undone" if n in self.undone else "taken" for n in self.changes}

    limits = {"max_examples": 6, "stateful_step_count": 15, "deadline": None, "database": None}
    quiet = settings(**limits, derandomize=True, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(Deliveries, settings=quiet)


@pytest.mark.one_quick_case
@pytest.mark.parametrize("kind", ["register", "resampled", "vintages", "estimated"])
def test_an_undone_delivery_leaves_no_trace_in_any_kind_of_series(kind):
    rows, options = hourly(14, step="30min"), {}
    if kind == "register":
        rows, options = rows.assign(load=rows["load"].cumsum()), {"cumulative": True, "unit": "kWh"}
    elif kind == "resampled":
        options = {"resample": "2h", "unit": "kW"}
    elif kind == "estimated":
        rows, options = (
            rows.assign(flag=np.where(rows.index % 7, "A", "E")),
            {"estimated": "flag=E"},
        )

    def forecasts(first, issued, shift=0):
        weather = rows[first:][["time"]].assign(temperature=rows["temperature"] + shift)
        return weather.assign(issued_at=rows["time"].iloc[issued]) if kind == "vintages" else None

    wrong = rows[-60:-10].assign(load=rows["load"] + 3)
    if kind == "estimated":
        wrong = wrong.assign(flag="E")
    undone, clean = (fitted(rows[:-47], weather=forecasts(-200, -201), **options) for _ in "ab")
    undone.update(wrong, weather=forecasts(-100, -201, 5))
    undone.undo(2)
    for model in (undone, clean):
        model.update(rows[-47:], weather=forecasts(-50, -51))
    ours, theirs = (serialization.dump(model[None].series) for model in (undone, clean))
    np.testing.assert_equal(ours, theirs)
