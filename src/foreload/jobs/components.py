"""`components`: from a saved model to the table of its net and gross load, solar and wind."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from foreload.explain.generation import split_load
from foreload.forecasting.fleet.runner import each
from foreload.forecasting.forecaster import load
from foreload.forecasting.storage.address import Location
from foreload.notes import Note
from foreload.report.generation import installed_sentence


@dataclass(frozen=True, eq=False)
class Components:
    """`findings` has a sentence for each series on what is installed."""

    rows: pd.DataFrame
    findings: list[Note]
    failures: dict[str, Note]


def run_components(model: Location, series: Sequence[str] = ()) -> Components:
    forecaster = load(model, series=series)
    found, failures = each(list(forecaster), split_load)
    findings = [
        Note(
            "generation-found" if len(one.installed) else "no-generation",
            f"{name}: {installed_sentence(one)}",
            series=name,
        )
        for name, one in found.items()
    ]
    rows = pd.concat([one.components for one in found.values()], ignore_index=True)
    return Components(rows, findings, failures | forecaster.failures)
