"""Alarms become alerts, which reach each address once and in order."""

import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from service_site import Mailbox

from foreload.errors import InputError, WriteError
from foreload.notes import Note
from foreload.running import alerts
from foreload.running.journal import Alarm, Journal, new_alert, open_journal
from foreload.running.runs import now
from foreload.running.sections import Alerts, Email


@pytest.fixture
def runner(site, store):
    site.configure(store=store)
    site.file.write_text(site.file.read_text().replace('["ops@', '["boss@example.org", "ops@'))
    runner = site.runner()
    open_journal(runner.journal.store)
    return runner


def report(runner, **found):
    """End a run whose checks found these alarms, and send what is due."""
    journal, addresses = runner.journal, runner.model.alerts
    run = journal.begin(now(), now())
    journal.end(run, "issued", now(), [], found, alerts.channels(addresses))
    return alerts.send_unsent(journal, addresses, now())


def alarm(subject, text="It is late.", **fields):
    return Alarm(subject, Note("late", f"{subject}: {text}", "alarm", **fields))


def test_an_alarm_is_sent_when_it_begins_and_ends_and_only_its_own_check_ends_it(site, runner):
    report(runner, feed=[alarm("a", "1 hour")])
    report(runner, feed=[alarm("a", "25 hours")])
    report(runner, other=[])
    assert site.webhook.changes() == ["+late"]
    report(runner, feed=[])
    report(runner, feed=[alarm(f"meter {number}") for number in range(300)])
    assert site.webhook.changes() == ["+late", "-late"] + ["+late"] * 300
    assert len(site.mailbox.messages) == 2 * 3
    assert "and 250 more" in site.mailbox.messages[-1].get_content()


def test_an_alert_is_tried_again_only_where_it_did_not_arrive(site, runner):
    site.webhook.status = 503
    site.mailbox.full.add("ops@example.org")
    assert report(runner, feed=[alarm("a")]) == now() + alerts.FIRST_PAUSE
    report(runner, feed=[])
    assert site.webhook.refused == 1
    site.webhook.status, site.mailbox.full = 200, set()
    site.clock.advance("1min")
    assert report(site.runner()) is None
    assert site.webhook.changes() == ["+late", "-late"]
    assert [message["To"][:3] for message in site.mailbox.messages] == ["bos", "bos", "ops", "ops"]


def test_an_alert_that_is_refused_for_its_text_holds_up_no_other(site, runner):
    site.mailbox.spam = "Casino"
    report(runner, feed=[alarm("Casino")])
    site.clock.advance("1min")
    assert report(runner, other=[alarm("Mill")]) is None
    assert [message.get_content().split()[1] for message in site.mailbox.messages] == ["Mill:"] * 2


def test_alerts_that_are_all_refused_are_kept_until_the_server_is_mended(site, runner):
    site.webhook.status = 400
    report(runner, feed=[alarm("a")])
    site.clock.advance("1min")
    assert report(runner, feed=[]) == now() + 2 * alerts.FIRST_PAUSE
    site.webhook.status = 200
    site.clock.advance("2min")
    assert report(runner) is None
    assert site.webhook.changes() == ["+late", "-late"]


def test_a_password_that_cannot_be_sent_is_refused_at_once():
    with pytest.raises(InputError, match="only ASCII"):
        Email("127.0.0.1", "a@example.org", ("b@example.org",), user="u", password="Straße")


@pytest.mark.parametrize("store", ["folder"], indirect=True)
def test_a_name_stays_text(site, runner):
    name = "Süd `unit` \"}\r\nBcc: x@example.org\r\n.\r\n<!channel>'; --"
    report(runner, feed=[alarm(name, series=name, score=float("nan"))])
    [sent], message = site.webhook.alerts, site.mailbox.messages[0]
    assert sent["began"][0]["fields"] == {"series": name, "score": None}
    assert "<" not in sent["text"] and sent["text"].count("\n") == 1
    assert message["Bcc"] is None and "Süd" in message.get_content()
    assert message["Subject"] == "Foreload, feeder: 1 alarm began (late)"


@pytest.mark.parametrize("store", ["folder"], indirect=True)
def test_a_store_that_is_down_is_told_of_without_it(site, runner, monkeypatch):
    def down(_):
        raise WriteError("The store failed.")

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "turn", down)
        assert [runner.step().status for _ in range(3)] == ["failed"] * 3
    runner.step()
    assert [c for c in site.webhook.changes() if "store" in c] == ["+store-failed", "-store-failed"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning:aiosmtpd", "ignore:Requiring AUTH")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_a_password_goes_only_to_a_server_that_is_trusted(security, tmp_path, monkeypatch):
    def authenticate(server, session, envelope, mechanism, given):
        logins.append((given.login, given.password))
        return AuthResult(success=True)

    authority, context, logins = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    authority.issue_cert("127.0.0.1").configure_cert(context)
    tls = {"tls_context" if security == "starttls" else "ssl_context": context}
    box = Mailbox(authenticator=authenticate, auth_require_tls=security == "starttls", **tls)
    email = Email("127.0.0.1", "a@example.org", ("b@example.org",), security, box.port, "u", "pw")
    [send] = alerts.channels(Alerts(email=email)).values()
    try:
        with pytest.raises(alerts.AlertError, match="SSLCertVerificationError"):
            send(new_alert("feeder", now(), [], []))
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        send(new_alert("feeder", now(), [], []))
    finally:
        box.controller.stop()
    assert logins == [(b"u", b"pw")] and len(box.messages) == 1


def test_an_ended_alarm_says_to_the_minute_when_it_was_raised():
    ended = {"since": "2025-06-02T10:35:03.343617+02:00", "message": "north: It is late."}
    assert alerts.lines({"began": [], "ended": [ended]}) == [
        "ENDED (raised 2025-06-02 08:35 UTC) north: It is late."
    ]
