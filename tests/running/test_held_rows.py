"""A query that keeps sending rows which look like a mistake."""

import pandas as pd
import pytest
from service_site import MODEL, between
from weather_service import meter

from foreload.jobs.deliveries import list_deliveries, settle_delivery

pytestmark = pytest.mark.slow
ROWS = meter(days=40, end="2025-06-12")
FEED = 'url = "sqlite:///m.db"\nquery = "SELECT * FROM r WHERE time >= :since"\nwait = "0"'
NIGHT = "2025-06-02 02:00", "2025-06-02 10:00"


class Database:
    """Of the meters `a` and `b`, only `a` goes wrong."""

    def __init__(self, site):
        self.site, self.location = site, site.runner().model.location

    def run(self, day, wrong=None, factor=1000):
        self.site.at(time := f"2025-06-{day:02} 10:00")
        right = between(ROWS, None, time)
        bad = right.index.isin(between(right, *wrong).index if wrong else [])
        a = right.assign(meter="a", load=right.load.mask(bad, right.load * factor))
        rows = pd.concat([a, right.assign(meter="b")])
        rows["time"] = rows.time.dt.tz_convert("Europe/Amsterdam").dt.tz_localize(None)
        rows.to_sql("r", f"sqlite:///{self.site.folder}/m.db", if_exists="replace", index=False)
        assert self.site.runner().step().status == "issued"
        assert self.stored("b") == pytest.approx(list(right.load))
        return list(right.load)

    def stored(self, name="a"):
        return list(pd.Series(self.site.model()[name].series.readings).dropna())

    def held(self):
        return list(list_deliveries(self.location).query("state == 'held'").delivery)

    def alerts(self):
        return [change for change in self.site.webhook.changes() if "held" in change]


@pytest.fixture(params=["models", "ops.db"])
def database(site, request):
    model = MODEL.replace('files = "{name}-in"', FEED).replace("unit =", 'series = "meter"\nunit =')
    site.configure(model=model, store=request.param)
    found = Database(site)
    found.run(2)
    return found


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_bad_rows_are_held_once_and_until_they_are_corrected(database, factor):
    # They grow older than the overlap, and at last too few are left to be held on their own.
    for day, wrong in ((3, NIGHT), (4, NIGHT), (6, NIGHT), (7, ("2025-06-02 08:00", NIGHT[1]))):
        right = database.run(day, wrong, factor)
        assert database.stored() == pytest.approx(right)
        assert database.held() == [2] and database.alerts() == ["+delivery-held"]
    right = database.run(8)
    assert database.stored() == pytest.approx(right)
    assert database.held() == [] and database.alerts() == ["+delivery-held", "-delivery-held"]


@pytest.mark.parametrize("confirmed", [False, True])
def test_new_rows_in_the_wrong_unit_join_the_held_ones_and_are_not_lost(database, confirmed):
    before, wrong = database.stored(), (NIGHT[0], "2025-06-04 10:00")
    for day in (3, 4):
        database.run(day, wrong)
        assert database.stored() == before and database.held() == [2]
    database.run(7, wrong)
    assert len(database.stored()) == len(before) + 72 and max(database.stored()) < 1000
    if confirmed:
        settle_delivery(database.location, 2, undo=False)
    right = database.run(8, wrong if confirmed else None)
    assert [v / 1000 if v > 1000 else v for v in database.stored()] == pytest.approx(right)
    assert sum(v > 1000 for v in database.stored()) == 56 * confirmed
    assert database.alerts() == ["+delivery-held", "-delivery-held"]


def test_held_rows_that_were_undone_stay_out(database):
    database.run(3, NIGHT)
    settle_delivery(database.location, 2, undo=True)
    for day in (4, 5):
        right = database.run(day, NIGHT)
        assert database.stored() == pytest.approx(right) and database.held() == []
