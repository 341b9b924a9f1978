"""The base case of a what-if is the forecast that was reported."""

import pandas as pd
import pytest
from fleets import meters
from loads import fitted, hourly

from foreload.forecasting.what_if import Case
from foreload.jobs.scenarios import run_what_if
from foreload.report.peaks import Peak, peak_table

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("unit", "step", "horizon", "to_rate"),
    [("MW", "h", "2d", 1), ("MW", "h", "1mo", 1), ("kWh", "h", "2d", 1), ("kWh", "30min", "2d", 2)],
)
def test_the_base_peak_is_that_of_the_forecasts_report(cli, unit, step, horizon, to_rate):
    load = hourly(60, noise=6)["load"].dropna()
    time = pd.date_range("2025-01-06", periods=len(load), freq=step, tz="UTC")
    pd.DataFrame({"time": time, "load": load}).to_csv("home.csv", index=False)
    options = "--unit", unit, "--horizon", horizon, "--effort", "fast"
    cli("forecast", "home.csv", *options, "--out", "out")
    said = cli("whatif", "out/model.foreload", "--growth", 5, "--out", "out").stderr
    reported = pd.read_csv("out/forecast_peaks.csv")[["expected_peak", "peak_q0.1", "peak_q0.9"]]
    files = [pd.read_csv(f"out/whatif_{name}.csv") for name in ("summary", "totals")]
    base = pd.concat(files).query("case == 'base' and statistic == 'peak'")
    rows = 3 if horizon == "2d" else 1  # The horizon, and its days where the periods are days.
    assert base[["mean", "q0.1", "q0.9"]][:rows].to_numpy() == pytest.approx(
        to_rate * reported[:rows].to_numpy(), rel=1e-4
    )
    assert ("The peaks here are rates, in kW" in said) == (to_rate != 1)


def test_so_is_that_of_each_series_in_a_hierarchy(tmp_path):
    model = fitted(meters("ab", days=30), series="series", hierarchy={"all": ["a", "b"]})
    forecast = model.predict()
    model.save(path := tmp_path / "model.foreload")
    overall = run_what_if(path, Case(growth=5), tmp_path, report=False).overall
    base = overall.query("case == 'base' and statistic == 'peak'").set_index("series")["mean"]
    reported = {one.name: Peak.of(peak_table(one)).mean for one in forecast}
    assert len(reported) == 3 and base.to_dict() == pytest.approx(reported, rel=1e-5)
