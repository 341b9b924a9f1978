"""Read a source and find what is wrong with it, without fitting anything."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from foreload.data.cleaning import find_repairs, repairs_frame, standing
from foreload.data.cleaning.transfers import find_transfers, steps_of
from foreload.data.inspection import summary, tidy_frame
from foreload.data.options import ReadOptions
from foreload.data.reading import read
from foreload.data.series import Dataset
from foreload.wording import Displayed, counted


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Displayed):
    """How a source was read, and what is wrong with it.

    Attributes:
        data: The series as they came, with notes on how they were understood.
        repairs: A row for each gap, fault, event or step: where it is, and what is done.
    """

    data: Dataset
    repairs: pd.DataFrame

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return f"{len(self.data):,} series, {counted(len(self.repairs), 'repair')}", self.repairs

    def to_frame(self) -> pd.DataFrame:
        """A row for each series and interval, as read: `series`, `time`, `load` and the rest."""
        return tidy_frame(self.data)

    def to_json(self) -> dict[str, Any]:
        """What each series covers, the notes and the repairs, as JSON values."""
        times = {
            edge: [time.isoformat() for time in self.repairs[edge]] for edge in ("start", "end")
        }
        return summary(self.data) | {"repairs": self.repairs.assign(**times).to_dict("records")}


def inspect(
    source: Any,
    options: ReadOptions | None = None,
    weather: Any = None,
    clean: bool = True,
    **overrides: Any,
) -> Inspection:
    """Read a source and list its gaps and faults, without fitting anything.

    Args:
        source: Anything that `read` takes.
        options: How to read it.
        weather: A second source, with drivers.
        clean: Whether to look for faults.
        **overrides: Fields of `ReadOptions`, such as `timezone="Europe/Rome"`.

    Returns:
        The series and their repairs.

    Examples:
        >>> found = foreload.inspect(foreload.example("water"), country="IT")
        >>> faults = found.repairs.query("kind != 'gap'")
    """
    reading = (options or ReadOptions()).updated(**overrides)
    data = read(source, reading, weather=weather)
    found = [
        (one, standing(find_repairs(one, 0, reading.country)) if clean else []) for one in data
    ]
    transfers = find_transfers(step for series, own in found for step in steps_of(series, own))
    table = pd.concat([repairs_frame(series, own) for series, own in found], ignore_index=True)
    return Inspection(replace(data, notes=(*data.notes, *transfers)), table)
