"""An alarm from a decision lasts until its period has passed or has been assessed again."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from service_site import MODEL, between
from weather_service import meter

from foreload.notes import Note
from foreload.running.journal import Alarm, open_journal

ROWS = meter(days=40, end="2025-06-12")
PEAK = "[models.feeder.decisions.peak]\nupper = {}"
TANK = """[models.feeder.decisions.storage]
capacity = 5000
min_level = 1000
level = 1100
prices = "0.1,07:00-23:00=0.3"
{}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "bad", "good"),
    [
        ("peak-warning", PEAK.format(60), PEAK.format(600)),
        ("decision-failed", TANK.format("pump_rate = 20"), TANK.format("pump_rate = 300")),
    ],
)
def test_an_alarm_for_tomorrow_outlasts_tomorrows_run(site, code, bad, good):
    model = MODEL.replace('"24h"', '"next-day"').replace('"kW"', '"L/s"')
    rows = pd.concat([ROWS.assign(meter="a"), ROWS.assign(meter="b", load=ROWS.load / 10)])
    for day, decision, signs in ((2, bad, "+"), (3, good, "+"), (4, good, "+-")):
        site.configure(decision, model=model)
        site.at(time := f"2025-06-0{day} 10:00")
        site.drop(f"{day}.csv", between(rows, None, time))
        assert site.runner().step().status == "issued"
        assert site.webhook.changes() == [sign + code for sign in signs]


def test_each_period_is_ended_on_its_own(site):
    def run(hour, day, warns):
        time = thursday + timedelta(hours=hour)
        period = tuple((thursday + timedelta(days=day + n)).timestamp() for n in (0, 1))
        found = [Alarm("tank", Note("tank-warning", f"Day {day}", "alarm"), "a", period)] * warns
        number, assessed = journal.begin(time, time), {"storage": {"a": period}}
        journal.end(number, "issued", time, [], {"storage": found}, (), assessed)
        return [alarm["message"] for alarm in journal.alarms()]

    site.configure()
    journal, thursday = site.runner().journal, datetime(2025, 6, 5, tzinfo=UTC)
    open_journal(journal.store)
    assert run(10, 1, True) == ["Day 1"]
    assert run(11, 1, False) == []
    assert run(12, 1, True) == ["Day 1"]
    assert run(34, 2, True) == ["Day 2"]
    assert run(35, 2, False) == ["Day 1"]
    assert run(48, 3, False) == []
