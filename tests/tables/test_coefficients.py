import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.signal import lfilter

from foreload.tables.coefficients import coefficient_tables
from foreload.tables.screening import screen
from foreload.tables.settings import LearnSettings


def table_of(frame, method="ols"):
    (table,) = coefficient_tables(screen(frame, "use", LearnSettings())[0], method, seed=0)
    return table, {check.name: check for check in table.checks}


@pytest.mark.parametrize("logistic", [False, True])
def test_terms_match_a_direct_fit_in_the_users_units(buildings, logistic):
    frame = buildings()[["area", "temperature", "use"]]
    if logistic:
        frame["use"] = 1 * (frame.use > 180)
    direct = (smf.logit if logistic else smf.ols)("use ~ area + temperature", frame).fit()
    table, _ = table_of(frame.assign(twice=2 * frame.area))
    np.testing.assert_allclose(table.terms.coefficient, direct.params, rtol=1e-5)
    np.testing.assert_allclose(table.terms.statistic, direct.tvalues, rtol=1e-5)
    assert "'twice'" in table.notes[0]


def test_weights_even_out_a_growing_error(buildings):
    plain, weighted = (table_of(buildings(600), method) for method in ("ols", "wls"))
    assert "wls" in plain[1]["Breusch-Pagan"].verdict
    assert weighted[1]["Breusch-Pagan"].p_value > 0.05
    assert weighted[0].terms.std_error[2] < plain[0].terms.std_error[2]


def test_gls_removes_streaks():
    x, shocks = np.random.default_rng(0).normal(size=(2, 400))
    frame = pd.DataFrame({"x": x, "use": 2 * x + lfilter([1], [1, -0.9], shocks)})
    table, checks = table_of(frame, "gls")
    assert "gls" in table_of(frame)[1]["Ljung-Box"].verdict
    assert checks["Durbin-Watson"].statistic == pytest.approx(2, abs=0.25)
    assert table.terms.coefficient[1] == pytest.approx(2, abs=0.1)


def test_separated_classes_get_a_reason_in_place_of_coefficients(buildings):
    table, _ = table_of(buildings().assign(use=lambda t: t.area > 100))
    assert table.terms.empty
    assert "separate" in table.notes[0]
