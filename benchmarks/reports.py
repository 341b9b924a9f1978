"""The size of a fleet's report, and the time to write, open and search it.

    python benchmarks/reports.py --series 2000

Twenty simulated feeders are fitted, and stand in for the rest. It needs `chromium` on the PATH.
"""

import argparse
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

from foreload import Forecaster
from foreload.data.examples import simulate_feeder
from foreload.jobs.results import of_forecast
from foreload.report.blocks import MAX_DETAILED
from foreload.report.fleet import Run
from foreload.report.forecast import forecast_page
from foreload.report.page import write_page


def fleet_page(count: int) -> tuple[str, float]:
    """The page, and the CPU seconds that it took once each series was forecast."""
    feeder = simulate_feeder(days=60, future_hours=48).frame[["time", "load", "temperature"]]
    parts = (
        feeder.assign(series=f"Feeder {n}", load=feeder["load"] + n) for n in range(MAX_DETAILED)
    )
    model = Forecaster(effort="fast", unit="MW").fit(pd.concat(parts))
    outputs = [of_forecast(one, report=True) for one in model]
    statuses = [output.summary.status for output in outputs]
    statuses += [
        replace(statuses[n % MAX_DETAILED], series=f"Feeder {n}")
        for n in range(MAX_DETAILED, count)
    ]
    run = Run(statuses, [output.digest for output in outputs], [], (), {})
    start = time.process_time()
    return forecast_page(run, model.__getitem__), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=2000)
    count = parser.parse_args().series
    html, seconds = fleet_page(count)
    print(f"{count:,} series: {len(html.encode()) / 1e6:.1f} MB, written in {seconds:.2f} CPU s")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_page(html, path := Path(folder) / "report.html")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page()
        devtools = tab.context.new_cdp_session(tab)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        tab.goto(path.as_uri(), timeout=0)
        opened = busy()
        tab.get_by_role("searchbox").fill(f"Feeder {count - 1}")
        tab.click(f"button[data-panel='{count - 1}']")
        print(
            f"Chromium: {opened:.2f} CPU s to open, {busy() - opened:.2f} to show the last series"
        )


if __name__ == "__main__":
    main()
