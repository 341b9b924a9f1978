"""From a dropped file to a model, in Chromium."""

import pandas as pd
import pytest
from browsing import MARKUP, assert_usable, choose, disconnected
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect

import foreload
from foreload.atomic import locked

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


def test_from_a_dropped_file_to_the_downloaded_forecast(tab, listen, folder, history):
    address, requested = listen(), []
    tab.on("request", lambda request: requested.append(request.url))
    tab.goto(address + "/#/models")
    twins = history.rename(columns={"load": "north"}).assign(**{MARKUP: history["load"] * 2})
    drop(tab, "Süd export.csv", twins.to_csv(index=False))

    expect(tab.locator(".question")).to_contain_text(MARKUP)
    train = tab.get_by_role("button", name="train")
    train.click()
    expect(tab.locator(".question")).to_be_focused()
    assert_usable(tab, "new-question")
    tab.locator(".question").get_by_label("Column to predict").select_option(MARKUP)
    tab.get_by_role("button", name="Use these answers").click()
    expect(tab.locator(".facts")).to_contain_text(f"{len(history)}")
    tab.get_by_label("Effort").select_option("fast")
    tab.get_by_label("How far ahead").select_option("24h")
    tab.get_by_label("Time zone").fill("Europe/Berlin")
    tab.keyboard.press("Tab")
    tab.get_by_role("button", name="Use the suggestion").click()
    assert_usable(tab, "new")
    tab.get_by_label("Country").fill("DE")
    place = folder / "Süd-export" / "model.foreload"
    with locked(place):  # The training cannot end meanwhile.
        train.click(delay=100)  # The press takes the focus, which starts another check.
        expect(tab.get_by_role("heading", name="Training Süd-export")).to_be_visible()
        with disconnected(tab):
            expect(tab.locator("#connection")).to_contain_text("No connection")
        tab.reload()
        expect(tab.get_by_role("button", name="Stop")).to_be_visible()
        assert_usable(tab, "job")
    tab.get_by_role("link", name="Report").click()
    expect(tab.frame_locator("iframe").locator(".chart svg").first).to_be_visible()
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download CSV").click()
    model = foreload.load(place)
    assert (model.settings.country, model.settings.latency) == ("DE", "10h")
    wanted = model.predict().to_frame()
    got = pd.read_csv(download.value.path())
    assert set(got["series"]) == {MARKUP} and len(got) == 24
    assert got["mean"].tolist() == pytest.approx(wanted["mean"].tolist())

    tab.get_by_role("link", name="Models").click()
    expect(tab.locator("tbody tr")).to_have_count(3)
    assert all(url.startswith((address, "blob:", "data:")) for url in requested)


def test_a_table_without_times_is_offered_learning_and_is_applied(tab, listen, pumps):
    tab.goto(listen() + "/#/models")
    choose(tab, "Choose a file", pumps)
    tab.get_by_role("button", name="Learn to predict a column").click()
    expect(tab.locator(".question")).to_contain_text("Which column")
    tab.get_by_role("button", name="Use these answers").click()
    tab.get_by_label("Effort").select_option("fast")
    tab.get_by_role("button", name="train").click()
    expect(tab.frame_locator("iframe").locator(".chart svg").first).to_be_visible()
    with tab.expect_download() as download:
        choose(tab, "Predict for a file", pumps[:5].drop(columns="power"))
    got = pd.read_csv(download.value.path())["prediction"]
    assert got.tolist() == pytest.approx(pumps["power"][:5].tolist(), abs=1)


def test_answers_are_kept_and_the_wrong_file_is_named(tab, listen, history):
    tab.goto(listen() + "/#/models")
    choose(tab, "Choose a file", history[:29])
    expect(tab.locator(".question")).to_contain_text("The file is too short")
    tab.get_by_role("button", name="Cancel").click()

    twins = history.rename(columns={"load": "north"}).assign(south=history["load"] * 2)
    choose(tab, "Choose a file", twins)
    answer = tab.locator(".question").get_by_label("Column to predict")
    answer.select_option("south")
    with tab.expect_response("**/api/inspect"):
        tab.get_by_label("Unit").fill("MW")
        tab.keyboard.press("Tab")
    expect(answer).to_have_value("south")
    tab.reload()
    expect(answer).to_have_value("south")
    expect(tab.get_by_label("Unit")).to_have_value("MW")
    tab.get_by_role("button", name="Use these answers").click()
    expect(tab.locator(".facts")).to_contain_text("southin MW")

    choose(tab, "Weather file", pd.DataFrame({"item": ["roof"], "owner": [2]}), "minutes.csv")
    expect(tab.locator(".question h2")).to_contain_text("The weather file minutes.csv")
    assert_usable(tab, "new-weather")
    tab.get_by_role("button", name="Remove the weather file").click()
    expect(tab.locator(".facts")).to_contain_text("south")


def test_only_the_model_that_is_named_is_replaced_and_it_comes_back(tab, listen, folder, history):
    feeder, pumps = folder / "feeder" / "model.foreload", folder / "pumps.foreload"
    before = feeder.read_bytes(), pumps.read_bytes()
    tab.goto(listen() + "/#/models")
    choose(tab, "Choose a file", history[:168], "pumps.csv")
    tab.get_by_label("Effort").select_option("fast")
    train, name = tab.get_by_role("button", name="train"), tab.get_by_label("Name of the model")
    train.click()
    expect(tab.get_by_role("dialog")).to_contain_text("Replace “pumps”?")
    assert_usable(tab, "new-replace")
    tab.get_by_role("button", name="Choose another name").click()
    name.fill("feeder")
    train.click()
    expect(tab.get_by_role("dialog")).to_contain_text("Replace “feeder”?")
    tab.get_by_role("button", name="Replace it").dblclick()
    tab.get_by_role("link", name="Settings").click()
    assert feeder.read_bytes() != before[0]

    tab.get_by_role("button", name="Restore").click()
    tab.get_by_role("button", name="Put it in place of “feeder”").click()
    expect(tab.locator("#notices")).to_contain_text("“feeder” is restored")
    assert (feeder.read_bytes(), pumps.read_bytes()) == before


def test_a_failed_training_is_listed_and_its_choices_are_kept(tab, listen, history):
    tab.goto(listen() + "/#/models")
    choose(tab, "Choose a file", history)
    tab.get_by_label("Location").fill("Atlantis")  # A name needs a service, and none is chosen.
    tab.get_by_role("button", name="train").click()
    expect(tab.get_by_role("heading", name="new was not trained")).to_be_visible()
    assert_usable(tab, "job-failed")
    tab.get_by_role("link", name="All models").click()
    expect(tab.get_by_role("group", name="Trainings")).to_contain_text("Atlantis")
    assert_usable(tab, "models")
    tab.get_by_role("link", name="new", exact=True).click()
    tab.get_by_role("link", name="Change the choices").click()
    expect(tab.get_by_label("Location")).to_have_value("Atlantis")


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
