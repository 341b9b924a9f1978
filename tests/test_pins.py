import json

import numpy as np
import pandas as pd
import pins
import pytest

# The mean shift of each column, as a share of the 80% interval's width. Other BLAS kernels move it
# by under 0.01%, and intervals that are 3% wider or narrower by 1.5%.
TOLERANCE = 0.01


@pytest.mark.parametrize("case", pins.CASES)
def test_a_forecast_is_the_pinned_one(case):
    pinned, found = pd.read_csv(pins.FORECASTS).query("case == @case"), pins.forecast(case)
    assert list(found["time"]) == list(pinned["time"])
    shift = np.abs(found[pins.COLUMNS].to_numpy() - pinned[pins.COLUMNS].to_numpy()).mean(axis=0)
    share = shift / (pinned["q0.9"] - pinned["q0.1"]).mean()
    assert share.max() < TOLERANCE, "If this is meant, check the accuracy and run `make pins`."


@pytest.mark.parametrize("case", pins.STATES)
def test_learned_state_has_the_shape_of_its_version(case):
    pinned = json.loads(pins.SHAPES.read_text(encoding="utf-8"))
    assert pinned["version"] == pins.STATE_VERSION, "Run `make pins`."
    assert pins.shape(case) == pinned["shapes"][case], "Raise STATE_VERSION and run `make pins`."


@pytest.mark.parametrize(
    "changed",
    [{"slopes": np.ones(3)}, {"weights": np.ones((3, 1))}, {"weights": np.ones(3, np.float32)}],
    ids=["key", "rank", "type"],
)
def test_another_shape_is_pinned_only_under_a_higher_version(changed, tmp_path):
    def pin(version, state):
        pins.pin_shapes(tmp_path / "pins.json", version, {"case": list(pins.leaves(state))})

    pin(1, {"weights": np.ones(3)})
    pin(1, {"weights": np.zeros(5)})
    with pytest.raises(SystemExit, match="Raise STATE_VERSION"):
        pin(1, changed)
    pin(2, changed)
    assert json.loads((tmp_path / "pins.json").read_text())["version"] == 2
