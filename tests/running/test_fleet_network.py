"""A fleet that has the network alone, run unattended."""

import numpy as np
import pandas as pd
import pytest
from service_site import MODEL, between
from weather_service import meter


@pytest.mark.slow
def test_a_fleet_is_fitted_and_then_updated_with_one_network(site, cli):
    one = meter(days=30, end="2025-06-05")
    rows = pd.concat(
        [one.assign(series=name, load=one["load"] * size) for size, name in enumerate("abc", 1)],
        ignore_index=True,
    )
    site.configure(store="ops.db", model=MODEL.replace('effort = "fast"', 'models = "narx-fleet"'))
    for since, now in ((None, "2025-06-02 10:00"), ("2025-06-02 10:00", "2025-06-03 10:00")):
        site.at(now)
        site.drop(f"{now[:10]}.csv", between(rows, since, now))
        cli("run", site.file, "--once")
    model = site.model()
    assert model.issued().groupby("series")["issued"].nunique().tolist() == [2, 2, 2]
    assert len({own.network.digest for own in model}) == 1
    np.testing.assert_allclose(model["c"].latest.mean, 3 * model["a"].latest.mean, rtol=0.01)
