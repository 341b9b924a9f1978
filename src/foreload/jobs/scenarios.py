"""`whatif`: from a model file to the files in a folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from foreload.forecasting.forecaster import load
from foreload.forecasting.storage.address import Location
from foreload.forecasting.what_if import Case, WhatIf, what_if
from foreload.jobs.outputs import Content, check_writable, write_together

CASES, TOTALS, REPORT = "whatif.csv", "whatif_totals.csv", "whatif.html"


@dataclass(frozen=True, eq=False)
class Comparison:
    """`overall` is the summary of both cases over the whole horizon."""

    result: WhatIf
    overall: pd.DataFrame
    written: list[Path]


def run_what_if(
    model_file: Location,
    case: Case,
    out: Path,
    *,
    weather: Any = None,
    by: str | None = None,
    unit: str | None = None,
    report: bool = True,
) -> Comparison:
    """Write both cases by interval, their totals and peaks `by` period, and the page."""
    check_writable([out / name for name in (CASES, TOTALS, REPORT)], [model_file, weather])
    forecaster = load(model_file)
    result = what_if(forecaster, case, weather=weather)
    result.failures.update(forecaster.failures)
    periods = result.summary(by or result.base.usual_period, unit=unit)
    overall = result.summary("horizon", unit=unit)
    files: dict[Path, Content] = {out / CASES: result.to_frame(), out / TOTALS: periods}
    if report:
        from foreload.report.what_if import what_if_page

        files[out / REPORT] = what_if_page(result, overall, periods)
    return Comparison(result, overall, write_together(files))
