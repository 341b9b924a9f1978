"""The console behind nginx with TLS, set up as the manual says, in Chromium and in Firefox."""

import re
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pandas as pd
import pytest
import trustme
from browsing import choose, sign_in
from firefox import firefox_tab
from playwright.sync_api import expect

import foreload
from foreload.server.tokens import add_token

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[3] / "docs" / "guides" / "production.md"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def proxied(guarded, authority, tmp_path):
    """The https address of nginx, in front of a server that takes named tokens."""
    if (nginx := shutil.which("nginx")) is None:
        pytest.skip("nginx is not on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    pem = tmp_path / "site.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    site = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    site = re.sub(r"/etc/ssl/[^;]+", str(pem), site).replace("443", f"127.0.0.1:{port}")
    site = site.replace("http://127.0.0.1:8000", guarded)
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    own_files = "access_log off;" + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    config = tmp_path / "nginx.conf"
    config.write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {own_files} {site} }}"
    )
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", config, "-e", "stderr"]) as process:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        yield f"https://127.0.0.1:{port}"
        process.terminate()


def test_no_answer_leads_to_plain_http(proxied, authority, tokens):
    authority.configure_trust(trusting := ssl.create_default_context())
    headers = {"Authorization": f"Bearer {add_token(tokens, 'wall', may_write=False)}"}
    with httpx.Client(base_url=proxied, verify=trusting, trust_env=False) as client:
        assert client.get("/api/models").status_code == 401
        assert len(client.get("/api/models", headers=headers).json()) == 2
        for path in ("/api/models/", "/api/models/feeder/forecast/", "/health/", "/static"):
            answer = client.get(path, headers=headers)
            assert answer.status_code == 404 and "location" not in answer.headers


def test_from_signing_in_to_the_next_forecast(proxied, browser, tokens, folder, history):
    tab, requested = browser.new_page(ignore_https_errors=True), []
    tab.set_default_timeout(120_000)
    tab.on("request", lambda request: requested.append(request.url))
    tab.goto(proxied + "/#/models")
    sign_in(tab, add_token(tokens, "night desk", may_write=True))
    choose(tab, "Choose a file", history[-240:-24], "north.csv")
    expect(tab.locator(".facts")).to_contain_text("216")
    tab.get_by_label("Effort").select_option("fast")
    tab.reload()
    tab.get_by_role("button", name="train").click()

    tab.get_by_role("link", name="Data", exact=True).click()
    choose(tab, "Readings", history[-24:])
    tab.get_by_role("button", name="Store").click()
    expect(tab.locator(".receipt")).to_contain_text("24 new")
    tab.get_by_role("link", name="Report").click()
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download CSV").click()
    wanted = foreload.load(folder / "north").predict().to_frame()["mean"]
    assert pd.read_csv(download.value.path())["mean"].tolist() == pytest.approx(wanted.tolist())
    expect(tab.frame_locator("iframe").locator(".chart svg").first).to_be_visible()

    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
    assert all(url.startswith((proxied, "blob:", "data:")) for url in requested)
    tab.close()


def test_the_same_in_firefox(proxied, tokens, folder, history, tmp_path):
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("Firefox is not on the PATH")
    history[-240:-24].to_csv(first := tmp_path / "north.csv", index=False)
    history[-24:].to_csv(later := tmp_path / "later.csv", index=False)
    with firefox_tab(program, tmp_path / "profile") as tab:
        tab.goto(proxied + "/#/models")
        tab.type("[name=token]", add_token(tokens, "night desk", may_write=True))
        tab.click("button", "Sign in")
        tab.choose(".drop input", first)
        tab.type("[name=unit]", "MW")
        tab.reload()
        tab.find(".facts", "in MW")
        tab.click("button", "train")

        tab.find("figure svg path")
        tab.click(".tabs a", "Data")
        tab.choose(".slot input", later)
        tab.find(".tiles", "24 new")
        tab.click("button", "Store")
        tab.find(".receipt", "One new forecast")
        tab.click(".tabs a", "Report")
        tab.find("iframe[style*=height]")  # The report has run, and has told its height.
        tab.click("#pages a", "Today")
        tab.find("main a", "north")
        tab.click("button", "Sign out")
        tab.find("h1", "Sign in")
    assert not tab.errors
    stored = foreload.load(folder / "north")[None].series
    assert stored.unit == "MW" and stored.readings.tolist() == pytest.approx(
        history["load"][-240:].tolist()
    )
