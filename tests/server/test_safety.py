"""The defaults keep out other sites, other computers and the rest of the disk."""

import shutil
import socket
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest

from foreload import server
from foreload.server.folder import is_name
from foreload.server.settings import TOKEN_VARIABLE, ServerSettings

FEEDER = "/api/models/feeder"
TOKEN = "a-token-for-this-test"
FILE = {"file": ("load.csv", "time,load\n2025-01-01 00:00,1\n2025-01-01 01:00,2\n")}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_it_refuses_to_start_beyond_loopback_without_a_token(cli, monkeypatch, host):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it would listen"))
    assert TOKEN_VARIABLE in cli("serve", "models", "--host", host, status=2).stderr
    monkeypatch.setenv(TOKEN_VARIABLE, "")
    assert "at least 16" in cli("serve", "models", "--host", host, status=2).stderr


def test_the_default_is_loopback_and_a_taken_port_is_named(cli):
    assert ServerSettings().host == "127.0.0.1"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("serve", "m", "--port", taken.getsockname()[1], status=2).stderr


def test_a_token_guards_every_route_but_liveness(connect, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    client = connect(token_file=tmp_path / "token")
    right = {"Authorization": f"Bearer {TOKEN}", "Host": "forecasts.example"}
    paths = client.get("/openapi.json", headers=right).json()["paths"]
    assert paths.pop("/health") and client.get("/health").json()["token_required"]
    for path, methods in paths.items():
        for method in methods:
            for headers in ({}, {"Authorization": f"Bearer {TOKEN[:-1]}"}):
                assert client.request(method, path, headers=headers).status_code == 401
    assert client.get(f"{FEEDER}/forecast", headers=right).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:3000"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "127.0.0.1.rebound.example:8000", "Sec-Fetch-Site": "same-origin"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
)
def test_other_sites_are_refused(client, headers):
    assert client.post("/api/models/new/train", files=FILE, headers=headers).status_code == 403
    assert client.get(f"{FEEDER}/forecast", headers=headers).status_code == 403


def test_every_loopback_name_and_the_own_origin_are_served(client):
    for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000", "[::1]"):
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert client.get("/api/models", headers=headers).status_code == 200


def test_names_stay_in_the_folder(client, folder, tmp_path):
    outside = shutil.copytree(folder / "feeder", tmp_path / "outside")
    (folder / "link").symlink_to(outside)
    client.post("/api/models/absent/forecast")  # This makes the record of changes.
    before = sorted(tmp_path.rglob("*"))
    names = ["..", "../outside", "..\\outside", str(outside), ".uploads", "a\0b", "a\n", "C:x"]
    for name in [*names, "nul", "x.", "x.foreload", "é" * 101]:
        assert not is_name(name)
    for name in [*names, "link"]:
        path = "/api/models/" + quote(name, safe="").replace(".", "%2E")
        assert client.get(f"{path}/forecast").status_code == 404
        response = client.post(f"{path}/train", files=FILE, data={"overwrite": True})
        assert response.status_code in (404, 409, 422)
    assert sorted(tmp_path.rglob("*")) == before


def test_the_name_of_an_upload_is_no_path(client, tmp_path):
    for name in (
        "../../../escaped.csv",
        str(tmp_path / "escaped.csv"),
        "sqlite:///x",
        "~",
        "é" * 300,
    ):
        found = client.post("/api/inspect", files={"file": (name, FILE["file"][1])}).json()
        assert found["series"][0]["intervals"] == 2
    assert not list(tmp_path.rglob("escaped*"))


def test_no_field_names_a_file_or_a_database(client, tmp_path):
    private = tmp_path / "private.csv"
    private.write_text("time,load\n2025-05-31,4711\n2025-06-01,4711\n")
    for place in (str(private), f"sqlite:///{tmp_path / 'private.db'}"):
        train, bid, peak = "/api/models/new/train", "decisions/bid", "decisions/peak"
        responses = [
            client.post(train, data={"file": place}),
            *(
                client.post(train, files=FILE, data={field: place})
                for field in (
                    "weather",
                    "events",
                    "holidays",
                    "hierarchy",
                    "query",
                    "weather_query",
                )
            ),
            client.post(f"{FEEDER}/readings", json={"readings": place}),
            client.post(f"{FEEDER}/readings", json={"weather": [place]}),
            client.post(f"{FEEDER}/{bid}", json={"bought": place}),
            client.post(f"{FEEDER}/{bid}", json={"shortfall_cost": place, "surplus_cost": 1}),
            client.post(f"{FEEDER}/{peak}", json={"limits": place}),
            client.post("/api/models/pumps/predictions", json={"rows": place}),
        ]
        assert {response.status_code for response in responses} == {422}
    assert client.get("/api/jobs").json() == []


def test_a_large_body_is_refused_whether_or_not_it_declares_its_length(connect, listen):
    app = connect(max_upload=1).app
    large = httpx.Request("POST", "http://localhost", files={"file": b"1\n" * 510_000})
    body, headers = large.read(), {"Content-Type": large.headers["Content-Type"]}
    with httpx.Client(base_url=listen(app), trust_env=False, timeout=60) as client:
        for content in (body, iter([body])):
            response = client.post("/api/inspect", content=content, headers=headers)
            assert response.status_code == 413 and "`max_upload`" in response.json()["error"]


def test_every_file_of_the_page_is_served_before_signing_in(connect, tokens):
    tokens.write_text('{"tokens": []}')
    client, web = connect(tokens=str(tokens)), Path(server.__file__).with_name("web")
    for path in filter(Path.is_file, web.rglob("*")):
        assert client.get(f"/static/{path.relative_to(web).as_posix()}").status_code == 200
