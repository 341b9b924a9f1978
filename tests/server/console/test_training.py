"""From a dropped file to a model, in Chromium."""

import pandas as pd
import pytest
from browsing import MARKUP, assert_usable
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect

import foreload
from foreload.server.settings import TOKEN_VARIABLE

pytestmark = pytest.mark.slow


def drop(tab, name, text):
    carried = tab.evaluate_handle(
        """([name, text]) => {
            const carried = new DataTransfer();
            carried.items.add(new File([text], name));
            return carried;
        }""",
        [name, text],
    )
    tab.dispatch_event(".drop", "drop", {"dataTransfer": carried})


def choose(tab, label, frame):
    file = {"name": "new.csv", "mimeType": "text/csv", "buffer": frame.to_csv(index=False).encode()}
    tab.get_by_label(label).set_input_files(file)


def test_from_a_dropped_file_to_the_downloaded_forecast(tab, listen, folder, history):
    address, requested = listen(), []
    tab.on("request", lambda request: requested.append(request.url))
    tab.goto(address + "/#/models")
    twins = history.rename(columns={"load": "north"}).assign(**{MARKUP: history["load"] * 2})
    drop(tab, "Süd export.csv", twins.to_csv(index=False))

    expect(tab.locator(".question")).to_contain_text(MARKUP)
    train = tab.get_by_role("button", name="train")
    expect(train).to_be_disabled()
    assert_usable(tab)
    tab.locator(".question").get_by_label("Column to predict").select_option(MARKUP)
    tab.get_by_role("button", name="Use these answers").click()
    expect(tab.locator(".facts")).to_contain_text(f"{len(history)}")
    tab.get_by_label("Effort").select_option("fast")
    tab.get_by_label("How far ahead").select_option("24h")
    assert_usable(tab)
    train.click()

    expect(tab.get_by_role("heading", name="Training Süd-export")).to_be_visible()
    tab.get_by_role("link", name="Report").click()
    expect(tab.frame_locator("iframe").locator(".chart svg").first).to_be_visible()
    assert_usable(tab)
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download CSV").click()
    wanted = foreload.load(folder / "Süd-export" / "model.foreload").predict().to_frame()
    got = pd.read_csv(download.value.path())
    assert set(got["series"]) == {MARKUP} and len(got) == 24
    assert got["mean"].tolist() == pytest.approx(wanted["mean"].tolist())

    tab.get_by_role("link", name="Models").click()
    expect(tab.locator("tbody tr")).to_have_count(3)
    assert_usable(tab)
    assert all(url.startswith((address, "blob:", "data:")) for url in requested)


def test_a_table_is_learned_and_applied_behind_a_token(tab, listen, pumps, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "a-token-for-this-test")
    tab.goto(listen() + "/#/models")
    tab.get_by_label("Token").fill("a-token-for-this-test")
    tab.keyboard.press("Enter")
    choose(tab, "Choose a file", pumps)
    tab.get_by_label("What do you need?").select_option("true")
    expect(tab.locator(".question")).to_contain_text("Which column")
    tab.get_by_role("button", name="Use these answers").click()
    tab.get_by_label("Effort").select_option("fast")
    tab.get_by_role("button", name="train").click()
    expect(tab.frame_locator("iframe").locator(".chart svg").first).to_be_visible()
    with tab.expect_download() as download:
        choose(tab, "Predict for a file", pumps[:5].drop(columns="power"))
    got = pd.read_csv(download.value.path())["prediction"]
    assert got.tolist() == pytest.approx(pumps["power"][:5].tolist(), abs=1)


def test_new_readings_are_added(tab, listen, folder, history):
    tab.goto(listen() + "/#/model/feeder/report")
    choose(tab, "Add new readings", history[-48:])
    expect(tab.get_by_role("status")).to_contain_text("Stored 48 readings")
    assert foreload.load(folder / "feeder" / "model.foreload")[None].series.end == len(history)


def test_a_page_of_another_site_can_neither_post_nor_frame(browser, listen):
    address = listen()
    other = f"""<iframe src="{address}/"></iframe><script>
        const body = new FormData();
        body.append("file", new File(["time,load"], "load.csv"));
        const options = {{method: "POST", mode: "no-cors", body}};
        window.sent = fetch("{address}/api/models/x/train", options)
            .catch(() => null);
    </script>"""
    tab = browser.new_page()
    tab.goto(listen(HTMLResponse(other)))
    tab.evaluate("sent.then(() => null)")
    assert not any(frame.locator("nav").count() for frame in tab.frames)
    tab.goto(f"{address}/metrics")
    assert 'foreload_requests_total{route="none",status="403"} 1.0' in tab.content()
    tab.close()
