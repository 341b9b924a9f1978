import numpy as np
import pandas as pd
import pytest

import foreload

DAYS, KW_PER_DEGREE = 60, 0.2


@pytest.mark.parametrize("models", ["similar-times", "adaptive,similar-times", "naive"])
def test_experts_that_read_no_weather_do_not_hide_its_effect(models):
    time = pd.date_range("2024-01-01", periods=24 * DAYS, freq="h", tz="UTC")
    rng = np.random.default_rng(0)
    temperature = np.repeat(rng.uniform(-5, 12, DAYS), 24)
    temperature[-24:] = 6
    temperature += rng.normal(0, 0.5, len(time))
    load = KW_PER_DEGREE * (15 - temperature) + rng.gamma(2, 0.2, len(time))
    frame = pd.DataFrame({"time": time, "load": load, "temperature": temperature})
    frame.loc[len(frame) - 24 :, "load"] = np.nan
    model = foreload.Forecaster(target="load", models=models, effort="fast", horizon="1d").fit(
        frame
    )

    def effect(degrees):
        weather = pd.DataFrame({"time": time[-24:], "temperature": temperature[-24:] + degrees})
        case = foreload.what_if(model, weather=weather)
        return (case.case[None].mean - case.base[None].mean).mean()

    assert effect(-5) == pytest.approx(5 * KW_PER_DEGREE, rel=0.3)
    assert effect(0) == pytest.approx(0, abs=0.01)
