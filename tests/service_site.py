"""A utility's site for tests of `foreload run`: a feed folder, a webhook and an SMTP server."""

import email
import email.policy
import json
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
from aiosmtpd.controller import Controller

import foreload
from foreload.running.config import read_config
from foreload.running.runs import ModelRunner

HOOK_SECRET = "T0PSECRETHOOK"
MODEL = """
[models.{name}.feed]
files = "{name}-in"

[models.{name}.options]
timezone = "Europe/Amsterdam"
unit = "kW"
horizon = "24h"
issue_at = "10:00"
effort = "fast"

[models.{name}.outputs]
report = false
"""
ALERTS = """
[alerts]
webhook = "${{HOOK}}"
email = {{host = "127.0.0.1", port = {port}, security = "none", sender = "foreload@example.org", \
to = ["ops@example.org"]}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Webhook(ThreadingHTTPServer):
    """Keeps the `alerts` that it accepts, and answers with `status`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Posts)
        self.alerts, self.status, self.refused = [], 200, 0
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/{HOOK_SECRET}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def changes(self):
        """Each alarm's code, after + when it began and - when it ended."""
        signs = {"began": "+", "ended": "-"}
        return [s + a["code"] for alert in self.alerts for k, s in signs.items() for a in alert[k]]


class _Posts(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.alerts.append(body)
        else:
            self.server.refused += 1
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Mailbox:
    """A real SMTP server, which keeps `messages` and turns away the `full` addresses and
    any mail with the word `spam`."""

    def __init__(self, **options):
        self.messages, self.full, self.port = [], set(), free_port()
        self.spam = None
        self.controller = Controller(self, "127.0.0.1", self.port, **options)
        self.controller.start()

    async def handle_DATA(self, server, session, envelope):
        if self.full & set(envelope.rcpt_tos):
            return "452 Mailbox full"
        if self.spam and self.spam.encode() in envelope.content:
            return "554 Looks like spam"
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.SMTP))
        return "250 OK"


class Site:
    """`clock` is the stand-in weather service, whose time the service follows."""

    def __init__(self, folder, clock, webhook, mailbox):
        self.folder, self.clock, self.webhook, self.mailbox = folder, clock, webhook, mailbox
        self.file = folder / "foreload.toml"

    def configure(self, more="", store="models", names=("feeder",), model=MODEL):
        models = "".join(model.format(name=name) for name in names)
        alerts = ALERTS.format(port=self.mailbox.port)
        self.file.write_text(f'store = "{store}"\n{alerts}{models}\n{more}', encoding="utf-8")
        for name in names:
            (self.folder / f"{name}-in").mkdir(exist_ok=True)

    def at(self, local):
        self.clock.now = pd.Timestamp(local, tz="Europe/Amsterdam").tz_convert("UTC")

    def drop(self, name, rows, age=60, model="feeder"):
        """A file in the feed, which was last written `age` seconds ago."""
        path = self.folder / f"{model}-in" / name
        path.write_text(rows if isinstance(rows, str) else rows.to_csv(index=False), "utf-8")
        os.utime(path, (self.clock.now.timestamp() - age,) * 2)
        return path

    def runner(self, index=0):
        config = read_config(self.file)
        return ModelRunner(config, config.models[index])

    def model(self, index=0):
        return foreload.load(read_config(self.file).models[index].location)

    def issue_times(self, index=0):
        """Local, and repeated for a forecast that was recorded twice."""
        rows = self.model(index).issued()
        rows = rows[rows["series"] == rows["series"].iloc[0]]
        firsts = rows[rows["time"] == rows.groupby("issued")["time"].transform("min")]
        return list(firsts["issued"].dt.strftime("%m-%d %H:%M"))


def between(rows, start, end):
    """The readings of a span of local times. A `start` of None is the beginning."""
    start, end = (pd.Timestamp(t or "2000", tz="Europe/Amsterdam") for t in (start, end))
    return rows[(rows["time"] >= start) & (rows["time"] < end)]
