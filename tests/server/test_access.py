"""Named tokens, and the record of who changed what."""

import re

from foreload.server.settings import TOKEN_VARIABLE
from foreload.server.tokens import add_token

FEEDER = "/api/models/feeder"
READING = {"readings": [{"time": "2025-05-31T00:00+02:00", "load": 50}], "forecast": False}


def bearer(token):
    return {"Authorization": f"Bearer {token.strip()}"}


def test_a_token_is_shown_once_and_is_dead_once_revoked(cli, connect, tokens):
    desk = cli("tokens", "add", tokens, "night desk", "--write").stdout
    client = connect(tokens=str(tokens))
    wall = cli("tokens", "add", tokens, "wall").stdout
    assert desk.strip() not in tokens.read_text() and tokens.stat().st_mode & 0o077 == 0
    listed = [line.split(None, 2)[1:] for line in cli("tokens", "list", tokens).stdout.splitlines()]
    assert listed == [["write", "night desk"], ["read", "wall"]]
    assert "Revoke" in cli("tokens", "add", tokens, "Wall", "--write", status=2).stderr
    rights = client.get("/api/caller", headers=bearer(wall)).json()
    assert rights == {"name": "wall", "may_write": False}
    for stored in re.findall(r"[0-9a-f]{64}", tokens.read_text()):
        assert client.get("/api/caller", headers=bearer(stored)).status_code == 401

    for name, token in (("wall", wall), ("night desk", desk)):
        assert client.get("/api/models", headers=bearer(token)).status_code == 200
        cli("tokens", "revoke", tokens, name)
        assert client.get("/api/models", headers=bearer(token)).status_code == 401
    assert client.get("/api/models").status_code == 401
    tokens.unlink()
    assert client.get("/api/models").status_code == 401
    assert "tokens add" in cli("serve", "models", "--tokens", tokens, status=2).stderr


def test_a_reader_can_change_nothing(connect, tokens, folder):
    headers = bearer(add_token(tokens, "wall", may_write=False))
    client, refused = connect(tokens=str(tokens)), set()
    before = (folder / "feeder" / "model.foreload").read_bytes()
    for path, methods in client.get("/openapi.json", headers=headers).json()["paths"].items():
        for method in set(methods) - {"get"}:
            url = re.sub(r"{\w+}", "2", path.replace("{name}", "feeder"))
            if client.request(method, url, headers=headers).json().get("code") == "read-only":
                refused.add(methods[method]["operationId"])
    assert refused >= {"train", "learn", "cancel", "issue", "post_rows", "post_files", "settle"}
    assert not refused & {"inspect", "reserve", "bid", "predict_rows", "table_health"}
    assert (folder / "feeder" / "model.foreload").read_bytes() == before
    assert client.get("/api/changes", headers=headers).json() == []


def test_each_change_is_recorded_with_its_token(connect, tokens, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "the-single-token-of-old")
    feed, single = bearer(add_token(tokens, "feed", True)), bearer("the-single-token-of-old")
    client = connect(tokens=str(tokens))
    assert client.post(f"{FEEDER}/readings", json=READING, headers=feed).status_code == 200
    client.post("/api/models/absent/forecast", headers=single)
    client.post(f"{FEEDER}/decisions/reserve", json={"mistyped": 1}, headers=feed)

    def changes(**query):
        restarted = connect(tokens=str(tokens))
        found = restarted.get("/api/changes", params=query, headers=feed).json()
        return [(one["who"], one["model"], one["route"], one["status"]) for one in found]

    both = [("(shared token)", "absent", "issue", 404), ("feed", "feeder", "post_rows", 200)]
    assert changes() == both
    assert changes(limit=1) == both[:1]
    assert changes(before=2) == changes(who="feed") == changes(model="feeder") == both[1:]


def test_a_change_that_cannot_be_recorded_is_not_made(client, folder):
    (folder / "runs.db").write_text("not a database, and long enough to be read as one " * 9)
    before = (folder / "feeder" / "model.foreload").read_bytes()
    assert client.post(f"{FEEDER}/readings", json=READING).status_code == 409
    assert (folder / "feeder" / "model.foreload").read_bytes() == before
