"""How soon the console's first screen and a series appear in Chromium, for a large store.

Usage: python benchmarks/console.py FOLDER [--series 10000]

The store is built in FOLDER once, from copies of twenty simulated meters. Two of them have stopped
reporting, so a tenth of the fleet is in alarm. Each copy is given its original's check. Every visit
is made in a new browser profile, and timed from the start of navigation until the content is drawn.
The visits are then repeated while the server checks all series afresh.
"""

import argparse
import shutil
import statistics
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import sqlalchemy as sa
from playwright.sync_api import sync_playwright
from store import FITTED, copies, serving

import foreload
from foreload.forecasting.storage import connection, places, schema
from foreload.forecasting.storage.address import StoreAddress, locate
from foreload.server.status import checks
from foreload.server.status.records import StatusRecords

HISTORY_DAYS, ISSUED_DAYS, SILENT, VISITS = 90, 3, 2, 5
DAY = pd.Timedelta(days=1)
# The milliseconds from the start of navigation to the frame after `selector` first matches.
STOPWATCH = """selector => new Promise(function look(stop) {
    if (document.querySelector(selector)) requestAnimationFrame(() => stop(performance.now()));
    else setTimeout(look, 5, stop);
})"""


def build(address: StoreAddress, count: int) -> None:
    now, frames = pd.Timestamp.now("UTC").floor("h"), []
    for seed in range(FITTED):
        start = f"{now - HISTORY_DAYS * DAY:%Y-%m-%d}"
        rows = foreload.simulate_feeder(HISTORY_DAYS + 4, seed=seed, start=start).frame
        rows["load"] = rows["load"].where(rows["time"] < now - 2 * (seed < SILENT) * DAY)
        frames.append(rows.assign(series=f"{seed:02}"))
    rows, model = pd.concat(frames), foreload.Forecaster(effort="fast", country="DE", unit="MW")
    for days in range(ISSUED_DAYS, -1, -1):
        time = now - days * DAY
        known = rows.assign(load=rows["load"].where(rows["time"] < time))
        (model.fit if days == ISSUED_DAYS else model.update)(known, now=time)
    places.replace_model(address, model.header, copies(model, count), None)


def copy_checks(address: StoreAddress) -> None:
    records, revisions = StatusRecords(address, Path()), checks.revisions(address, datetime.min)
    originals = checks.check_series(address, [str(number) for number in range(FITTED)])
    copied = []
    for name in revisions:
        original = originals[int(name) % FITTED]
        alarms = [(replace(alarm, subject=name), since) for alarm, since in original.alarms]
        copied.append(replace(original, name=name, alarms=alarms))
    records.list_series(address.name, revisions, None)
    records.keep(address.name, copied, revisions)


def visit(browser, url: str, selector: str) -> float:
    tab = browser.new_page()
    tab.goto(url, wait_until="commit")
    seconds = tab.evaluate(STOPWATCH, selector) / 1000
    tab.close()
    return seconds


def timed(browser, address: StoreAddress, count: int) -> dict[str, str]:
    screens = {
        "Today": ("today", ".alarms li"),
        "All series, searched and sorted": ("today?show=series&search={}&order=-peak", "tbody tr"),
        "A series": ("model/fleet?series={}", ".area .line.blue"),
        "With its accuracy and its peak": (
            "model/fleet?series={}",
            ".columns:has(.parts) .area .line",
        ),
    }
    found = {}
    with serving(address) as (_, client):
        client.get("/api/models/fleet/chart").raise_for_status()  # Workers are ready after this.
        for name, (path, selector) in screens.items():
            urls = (f"{client.base_url}/#/{path.format(n * 1999 % count)}" for n in range(VISITS))
            seconds = [visit(browser, url, selector) for url in urls]
            found[name] = f"{statistics.median(seconds):.2f} ({max(seconds):.2f})"
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--series", type=int, default=10_000)
    given = parser.parse_args()
    address = locate(f"{given.folder / f'{given.series}.db'}#fleet")
    if places.existing(address) is None:
        build(address, given.series)
    copy_checks(address)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        table = {"Checked": timed(browser, address, given.series)}
        with connection.transaction(address, writes=True) as db:
            db.execute(sa.update(schema.status).values(due=datetime.now(UTC)))
        table["While checking"] = timed(browser, address, given.series)
    print(
        f"Seconds, the median of {VISITS} visits and (the slowest):", pd.DataFrame(table), sep="\n"
    )


if __name__ == "__main__":
    main()
