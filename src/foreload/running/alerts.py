"""Sending alerts by webhook and by e-mail. One that could not be sent is tried again."""

import json
import logging
import smtplib
import ssl
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime
from functools import partial
from html import escape
from typing import Any, TypeAlias

import httpx

from foreload.errors import ForeloadError
from foreload.running.journal import Journal, utc
from foreload.running.sections import Alerts, Email
from foreload.wording import counted, encodable

Channel: TypeAlias = Callable[[Mapping[str, Any]], None]

SILENT_SECONDS = 20
# The pause after a failure doubles from the first to the longest.
FIRST_PAUSE, LONGEST_PAUSE = timedelta(minutes=1), timedelta(hours=1)
GIVE_UP_AFTER = timedelta(days=7)
MOST_LINES = 50
MOST_IN_TITLE = 4

_REFUSED_BODY = (400, 413, 422)
_PORTS = {"starttls": 587, "tls": 465, "none": 25}
log = logging.getLogger(__name__)


class AlertError(ForeloadError):
    """An alert could not be sent. The message has neither the address nor the server's words."""

    code = "alert-failed"


class AlertRefusedError(AlertError):
    """The server read this alert and will not take it, though it may take another."""


def channels(alerts: Alerts) -> dict[str, Channel]:
    """Each recipient is a channel, so that none gets an alert again because another did not."""
    found: dict[str, Channel] = (
        {"webhook": partial(_post, alerts.webhook)} if alerts.webhook else {}
    )
    if email := alerts.email:
        found |= {to: partial(_mail, email, to) for to in email.to}
    return found


def pause_after(failures: int) -> timedelta:
    return min(FIRST_PAUSE * (1 << min(max(failures - 1, 0), 20)), LONGEST_PAUSE)


def send_unsent(journal: Journal, alerts: Alerts, now: datetime) -> datetime | None:
    """Send what is due, in order for each channel. Returns when to try the rest, if any is left."""
    known, queues = channels(alerts), defaultdict[str, list[Any]](list)
    for row in journal.unsent():
        if row.channel not in known or (row.attempts and now - utc(row.created) > GIVE_UP_AFTER):
            _give_up(journal, row)
        else:
            queues[row.channel].append(row)
    left = [_send_queue(journal, known[name], queue, now) for name, queue in queues.items()]
    return min(filter(None, left), default=None)


def _send_queue(
    journal: Journal, send: Channel, queue: list[Any], now: datetime
) -> datetime | None:
    """A refused alert is given up when a later one is taken, which shows the fault was its own."""
    if utc(queue[0].next_try) > now:
        return utc(queue[0].next_try)
    failed = []
    for row in queue:
        try:
            send(json.loads(row.body))
        except AlertError as error:
            log.warning("%s: %s It will be tried again.", journal.model, error)
            failed.append(row)
            if not isinstance(error, AlertRefusedError):
                break
        else:
            journal.remove_alert(row.id)
            while failed:
                _give_up(journal, failed.pop())
    if not failed:
        return None
    again = now + pause_after(failed[0].attempts + 1)
    journal.postpone_alert(failed[0].id, again)
    return again


def _give_up(journal: Journal, row: Any) -> None:
    log.error("%s: gave up an alert to %s.", journal.model, row.channel)
    journal.remove_alert(row.id)


def title(alert: Mapping[str, Any]) -> str:
    parts = []
    for change in ("began", "ended"):
        if codes := list(dict.fromkeys(alarm["code"] for alarm in alert[change])):
            named = ", ".join(codes[:MOST_IN_TITLE]) + ", ..." * (len(codes) > MOST_IN_TITLE)
            parts.append(f"{counted(len(alert[change]), 'alarm')} {change} ({named})")
    return f"Foreload, {alert['model']}: {'; '.join(parts) or 'a test of this address'}"


def lines(alert: Mapping[str, Any]) -> list[str]:
    """A line for each alarm, whatever the names in it hold."""
    found = [f"ALARM {alarm['message']}" for alarm in alert["began"]]
    for alarm in alert["ended"]:
        since = datetime.fromisoformat(alarm["since"]).astimezone(UTC)
        found.append(f"ENDED (raised {since:%Y-%m-%d %H:%M} UTC) {alarm['message']}")
    rest = [f"... and {len(found) - MOST_LINES:,} more."] * (len(found) > MOST_LINES)
    return [" ".join(line.split()) for line in found[:MOST_LINES]] + rest


def _post(url: str, alert: Mapping[str, Any]) -> None:
    # Chat services show `text`, and would take <...> in a name for a link or a mention.
    text = escape("\n".join([title(alert), *lines(alert)]), quote=False)
    body, headers = json.dumps({**alert, "text": text}), {"Content-Type": "application/json"}
    try:
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=SILENT_SECONDS
        ) as sent:
            status = sent.status_code
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise AlertError(f"The webhook could not be reached ({type(error).__name__}).") from None
    if not 200 <= status < 300:
        kind = AlertRefusedError if status in _REFUSED_BODY else AlertError
        raise kind(f"The webhook answered {status}.", status=status)


def _mail(email: Email, to: str, alert: Mapping[str, Any]) -> None:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = email.sender, to, title(alert)
    message["Date"] = format_datetime(datetime.fromisoformat(alert["time"]))
    message["Message-ID"] = f"<{alert['id']}@{email.sender.rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    text = encodable("\n\n".join(lines(alert) or [title(alert)]))
    message.set_content(text, cte="quoted-printable")
    with _connected(email, to) as server:
        server.send_message(message, email.sender, [to])


@contextmanager
def _connected(email: Email, to: str) -> Iterator[smtplib.SMTP]:
    port, trusted = email.port or _PORTS[email.security], ssl.create_default_context
    connect = (
        partial(smtplib.SMTP_SSL, context=trusted()) if email.security == "tls" else smtplib.SMTP
    )
    try:
        with closing(connect(email.host, port, timeout=SILENT_SECONDS)) as server:
            if email.security == "starttls":
                server.starttls(context=trusted())
            if email.user and email.password:
                server.login(email.user, email.password)
            yield server
            with suppress(OSError):  # The mail has been accepted.
                server.quit()
    except (OSError, ValueError) as error:
        cause = f"{type(error).__name__} {getattr(error, 'smtp_code', '')}".strip()
        for_good = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
        kind = AlertRefusedError if for_good else AlertError
        raise kind(f"The mail to {to} could not be sent ({cause}).") from None
