"""The screen of a plan, and its route."""

import pandas as pd
import pytest
from browsing import MARKUP, assert_usable
from loads import fitted
from playwright.sync_api import expect

import foreload

pytestmark = pytest.mark.slow


def test_a_plan_is_refused_for_a_short_history_and_made_for_a_long_one(tab, listen, folder):
    readings = foreload.simulate_feeder(731).frame.assign(series=MARKUP)
    model = fitted(readings, horizon="1mo", unit="MW")
    model.save(folder / "town" / "model.foreload")
    address = listen()
    tab.goto(f"{address}/#/model/feeder/plan")
    tab.get_by_role("button", name="Make the plan").click()
    expect(tab.get_by_text("A plan needs a whole year")).to_be_visible()

    tab.goto(f"{address}/#/model/town/plan")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("town")
    for label, value in {"Years": "3", "Rating": "17", "Growth, % a year": "2"}.items():
        tab.get_by_label(label, exact=True).fill(value)
    rows = {"name": "new.csv", "mimeType": "text/csv", "buffer": b"year,kind,size\n2026,constant,4"}
    tab.get_by_label("Additions", exact=True).set_input_files(rows)
    tab.get_by_role("button", name="Make the plan").click()
    with tab.expect_download() as saving:
        tab.get_by_role("button", name="plan.csv").click()
    additions = pd.DataFrame({"year": [2026], "kind": "constant", "size": 4})
    expected = foreload.plan(model, years=3, growth=2, additions=additions).to_frame()
    saved = pd.read_csv(saving.value.path())
    assert list(saved["peak"]) == pytest.approx(list(expected["peak"]), rel=1e-4)
    expect(tab.frame_locator("iframe").get_by_text("first above 10% in 2026")).to_be_visible()
    assert_usable(tab, "plan")


@pytest.mark.parametrize("option", ["rating", "growth", "additions", "shapes"])
def test_a_table_is_an_upload_and_never_a_path(client, option):
    response = client.post("/api/models/feeder/analyses/plan", data={option: "ratings.csv"})
    assert response.status_code == 422
