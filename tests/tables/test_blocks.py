import pandas as pd
import pytest

from foreload.tables import blocks, learn


@pytest.mark.slow
@pytest.mark.parametrize("family", ["linear", "forest", "lightgbm", "gmdh"])
def test_blocks_in_threads_answer_as_one_block_does(buildings, monkeypatch, family):
    model, rows = learn(buildings(), "use", effort="fast", models=family), buildings(330, seed=1)
    whole = model.predict(rows)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 40)
    monkeypatch.setattr(blocks, "has_spare_core", lambda: True)
    pd.testing.assert_frame_equal(model.predict(rows), whole, rtol=1e-10)
