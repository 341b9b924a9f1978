"""The unit of a capacity: a power, also where the readings are the energy of each interval."""

from foreload.data.series import LoadSeries
from foreload.data.units import parse_unit


def rating_unit(series: LoadSeries) -> tuple[str | None, float]:
    """The unit of a capacity, and the reading that one of it gives at its full output."""
    if series.unit is None or not (unit := parse_unit(series.unit)).is_amount:
        return series.unit, 1.0
    return unit.rate_name, 1 / float(unit.to_rate(1.0, series.grid.step.minutes / 60))
