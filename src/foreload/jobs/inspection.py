"""Read a source and find what is wrong with it, without fitting anything."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from foreload.data.cleaning import find_repairs, repairs_frame
from foreload.data.inspection import summary
from foreload.data.options import ReadOptions
from foreload.data.reading import read
from foreload.data.series import Dataset


@dataclass(frozen=True, eq=False)
class Inspection:
    data: Dataset
    repairs: pd.DataFrame

    def to_json(self) -> dict[str, Any]:
        """The content of `inspect --json`."""
        times = {
            edge: [time.isoformat() for time in self.repairs[edge]] for edge in ("start", "end")
        }
        return summary(self.data) | {"repairs": self.repairs.assign(**times).to_dict("records")}


def inspect_source(
    source: Any, reading: ReadOptions, weather: Any = None, clean: bool = True
) -> Inspection:
    data = read(source, reading, weather=weather)
    found = [
        repairs_frame(series, find_repairs(series, 0, reading.country) if clean else [])
        for series in data
    ]
    return Inspection(data, pd.concat(found, ignore_index=True))
