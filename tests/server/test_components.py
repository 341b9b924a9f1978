import io

import pandas as pd
import pytest
from net_loads import metered, site

import foreload


@pytest.mark.slow
def test_the_components_are_those_of_the_library(folder, client):
    model = foreload.Forecaster(target="load", effort="fast", unit="kW").fit(metered(site(35)))
    model.save(folder / "shop" / "model.foreload")
    answer = client.get("/api/models/shop/components").json()
    assert [message["code"] for message in answer["messages"]] == ["generation-found"]
    text = client.get("/api/models/shop/components?format=csv").text
    for rows in (pd.DataFrame(answer["rows"]), pd.read_csv(io.StringIO(text))):
        assert (rows["solar"] - foreload.components(model)["solar"]).abs().max() < 1e-3
    assert client.get("/api/models/shop/components?series=other").status_code in (404, 422)
