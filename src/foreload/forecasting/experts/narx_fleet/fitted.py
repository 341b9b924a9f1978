"""The fleet's trained network, as it is saved and as it forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.asof.judged import JudgedSeries
from foreload.forecasting.config.schedule import IssueTimes
from foreload.forecasting.experts.narx_fleet.inputs import input_rows
from foreload.forecasting.experts.narx_fleet.windows import WINDOW_DAYS, Windows
from foreload.forecasting.experts.quantile_network import Weights, quantiles
from foreload.forecasting.results.distribution import MEDIAN

NAME = "narx-fleet"
# Raise this whenever the inputs or the weights change their meaning: it is then trained again.
RECIPE = 1
LEAST_TO_RACE = 4  # With fewer series it knows little more than each one's own experts.
LEAD_POWER = 0.25  # Errors grow as this power of a lead that is longer than any learned from.
VALUES_AT_ONCE = 500_000  # Of lags, which bounds memory.


@dataclass(frozen=True, eq=False)
class Drivers:
    """The known drivers that the network takes, the main one first, as the fleet has seen them."""

    names: tuple[str, ...]
    means: Floats
    spreads: Floats
    lows: Floats
    highs: Floats


@dataclass(frozen=True)
class Training:
    """When a network was trained, and when it is to be again. Times are microseconds since 1970."""

    time: int
    due: int
    deliveries: int = 0  # The number of the last one that it could learn from...
    left_out: tuple[int, ...] = ()  # ...and those up to it that were held or undone.


@dataclass(frozen=True, eq=False)
class FleetNetwork:
    """The mean of a few small networks. `earlier` ones have not seen the weeks before the training.

    Their forecasts of those weeks are the network's out-of-sample record, and gave its `widening`.
    """

    digest: str  # Of all that was learned.
    training: Training
    series: int  # How many it learned from.
    drivers: Drivers
    members: list[Weights]
    earlier: list[Weights]
    widening: Floats  # For each level, a factor on its distance from the median.
    longest_hours: float  # Of the leads learned from.
    recipe: int = RECIPE

    @property
    def races(self) -> bool:
        """Whether it is worth a trial in the blend of a series that could do without it."""
        return self.series >= LEAST_TO_RACE

    def forecast(self, windows: Windows, micros: Ints) -> tuple[Floats, Bools]:
        """Issues × leads × `GRID_LEVELS` in the load's unit, and where no like day was read."""
        beyond = np.maximum(windows.lead_hours / self.longest_hours, 1)
        windows = Windows(**vars(windows) | {"lead_hours": windows.lead_hours / beyond})
        rows = input_rows(windows, self.drivers.means, self.drivers.spreads)
        standard = np.empty((*rows.usual.shape, len(self.widening)))
        is_late = micros >= self.training.time
        for members, chosen in ((self.members, is_late), (self.earlier, ~is_late)):
            # Issue by issue, as the rounding of a product depends on how many rows it has.
            for issue in np.flatnonzero(chosen):
                standard[issue] = mean_quantiles(members, rows.inputs[issue])
        median = standard[..., MEDIAN, None]
        spread = (standard - median) * self.widening * beyond[..., None] ** LEAD_POWER
        return rows.usual[..., None] + rows.scale[..., None] * np.sort(median + spread), rows.unseen


@dataclass(frozen=True, eq=False)
class FleetSeries(JudgedSeries):
    """A series with the network of its fleet."""

    network: FleetNetwork | None = None

    @classmethod
    def having(cls, series: JudgedSeries, network: FleetNetwork | None) -> "FleetSeries":
        return cls(**{f.name: getattr(series, f.name) for f in fields(series)}, network=network)


def mean_quantiles(members: Sequence[Weights], inputs: Floats) -> Floats:
    return np.asarray(sum(quantiles(weights, inputs) for weights in members) / len(members))


def in_parts(issues: IssueTimes, per_day: int, leads: int) -> list[slice]:
    """So many issues at a time that their lags fit in memory."""
    size = max(VALUES_AT_ONCE // (WINDOW_DAYS * max(per_day, leads)), 1)
    return [slice(at, at + size) for at in range(0, len(issues), size)]
