import pytest
from service_site import Mailbox, Site, Webhook


@pytest.fixture
def site(tmp_path, weather_service, monkeypatch):
    with Webhook() as webhook:
        mailbox = Mailbox()
        monkeypatch.setenv("HOOK", webhook.url)
        yield Site(tmp_path, weather_service, webhook, mailbox)
        mailbox.controller.stop()
        webhook.shutdown()


@pytest.fixture(params=["folder", "sqlite", "postgres"])
def store(request, monkeypatch):
    """The value of the key `store`."""
    if request.param == "postgres":
        monkeypatch.setenv("STORE", request.getfixturevalue("postgres_store"))
    return {"folder": "models", "sqlite": "ops.db", "postgres": "${STORE}"}[request.param]
