"""The layouts that carry something from one delivery to the next do so through a model file."""

import numpy as np
import pandas as pd
import pytest
from meter_files import file_of, frame_of, loads, one
from standard_files import mscons, mscons_line

import foreload

QUICK = {"effort": "fast", "models": "tracker"}


def bills():
    edges = pd.Timestamp("2019-01-09") + pd.to_timedelta(np.cumsum([0, *[29, 34, 27] * 16]), "D")
    rows = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "kWh": loads(48)})
    return rows, {"resample": "1mo", "horizon": "2mo"}


def change_log():
    seconds = np.random.default_rng(0).integers(5, 1500, 1800).cumsum()
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s")
    return pd.DataFrame({"time": times, "kW": loads(1800)}), {"resample": "1h", "horizon": "2h"}


def net_registers():
    rows = frame_of(count=400, sold=loads(400, 1).cumsum()).rename(columns={"load": "bought"})
    options = {"sum": "bought,-sold", "cumulative": True, "horizon": "2h"}
    return rows.assign(bought=rows.bought.cumsum()), options


@pytest.mark.one_quick_case
@pytest.mark.parametrize("layout", [bills, change_log, net_registers])
def test_row_by_row_gives_what_all_at_once_does(layout, tmp_path):
    rows, options = layout()
    path, horizon = tmp_path / "m.foreload", options.pop("horizon")
    model = foreload.Forecaster(reading=foreload.ReadOptions(**options), horizon=horizon, **QUICK)
    model.fit(rows[:-6]).save(path)
    for at in range(len(rows) - 6, len(rows)):
        model = foreload.load(path)
        model.update(rows[at : at + 1])
        model.save(path)
    (stored,), whole = foreload.load(path).models.values(), one(rows, **options)
    np.testing.assert_allclose(
        stored.series.readings[: stored.series.end], whole.readings[: whole.end]
    )


@pytest.mark.slow
def test_a_new_meter_in_a_standard_format_has_its_unit():
    frame = frame_of(count=400, tz="UTC")

    def files(*points):
        return [file_of(mscons(mscons_line(frame.time, frame.load), point=p)) for p in points]

    model = foreload.Forecaster(horizon="2h", **QUICK).fit(files("A", "B"))
    model.update(files("A", "C"))
    assert (model["C"].series.unit, model["C"].series.drivers) == ("kWh", {})
