"""The slow course of the load: trend, season and a wandering level, learned together.

With a year or two of readings a season cannot be told from a drift. Learning them in one process
carries that doubt into the intervals.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.methods.long_range.gaussian_process import (
    Part,
    Process,
    constant,
    fading,
    mirrored,
    sloping,
    yearly,
)
from foreload.forecasting.numerics.target_transform import Scale

# What to expect before the readings say more, as shares of the load: growth in a year, the swing
# of seasons not yet seen, and the most that a single year's swing is put down to drift.
USUAL_GROWTH, UNSEEN_SEASON, USUAL_DRIFT = 0.015, 0.13, 0.06
# How far coming growth may lie from past growth: a share of the load a year, and of the growth.
GROWTH_DOUBT, TREND_DOUBT = 0.008, 0.3
# A short history has seldom shown the level's rare steps. After a year of it or less, the level
# may move this much more than it has; over so many days the other doubts take the place of this.
UNSEEN_STEPS, UNSEEN_STEP_DAYS = 0.8, 120
# Paths are drawn at no more than so many times, and joined by straight lines.
MOST_NODES = 160
ROUNDS = 12  # Of learning the variances: more cost time, and change little.

# For a `course`, before the readings say more: a season's own growth in a year, and the slow drift.
SEASONAL_GROWTH, YEARS_DRIFT = 0.003, 0.015

_DRIFT, _OWN = 5, 7  # Of `_parts`: the slow drift, and how many there are. The last is noise.
_TREND, _SIGNAL, _COURSE = (0,), range(_OWN - 1), (0, _DRIFT, _OWN)


@dataclass(frozen=True, eq=False)
class Level:
    """Times are days from the last reading. `load_size` is as `whole_load` gives it."""

    process: Process
    load_size: float

    @classmethod
    def fit(
        cls, days: Floats, values: Floats, load_size: float, extra: Sequence[Part] = ()
    ) -> "Level":
        """From scaled weekly or coarser `values`. `extra` parts are not carried ahead."""
        if np.ptp(values) < 1e-9 * load_size:
            load_size *= 1e-9
        return cls(
            Process.fit([*_parts(days, values, load_size), *extra], days, values, ROUNDS), load_size
        )

    @classmethod
    def with_seasonal_trend(
        cls, days: Floats, values: Floats, load_size: float, with_weather: bool
    ) -> "Level":
        """For years ahead, with a trend that may differ from season to season, and with a `course`.

        Scatter from week to week is a sign that the level drifts over years, unless the `values`
        still have the weather in them.
        """
        parts = _parts(days, values, load_size)
        drift = parts[_DRIFT].variance
        if with_weather:
            drift = min(drift, (YEARS_DRIFT * load_size) ** 2)
        parts[_DRIFT] = Part(parts[_DRIFT].kernel, drift)
        variance = min((SEASONAL_GROWTH * load_size) ** 2, drift)
        parts.append(Part(lambda a, b: sloping(a, b) * yearly(1.0)(a, b), variance))
        return cls(Process.fit(parts, days, values, ROUNDS), load_size)

    def course(self, days: Floats) -> Floats:
        """The trends and the slow drift alone: what sets one year apart from another."""
        return self.process.mean(days, _COURSE)

    def course_error(self, day: float) -> float:
        """The standard error of the course on `day`, against its mean over the readings."""
        times = self.process.times[:: 1 + len(self.process.times) // MOST_NODES]
        contrast = np.r_[1, np.full(len(times), -1 / len(times))]
        variance = contrast @ self.process.covariance(np.r_[day, times], _COURSE) @ contrast
        return float(np.sqrt(max(variance, 0)))

    @property
    def growth_error(self) -> float:
        """How far the coming rise in a year may lie from the past one."""
        return self.load_size * float(np.hypot(GROWTH_DOUBT, TREND_DOUBT * self.growth))

    @property
    def growth(self) -> float:
        """The trend, as a share of the load a year."""
        return float(self.process.mean(np.array([YEAR_DAYS]), _TREND)[0]) / self.load_size

    @property
    def extra(self) -> tuple[Part, ...]:
        return self.process.parts[_OWN:]

    def mean(self, days: Floats) -> Floats:
        return self.process.mean(days, _SIGNAL)

    def paths(self, days: Floats, count: int, rng: np.random.Generator, noisy: bool) -> Floats:
        """`count` × `days`; if `noisy`, with the scatter of single readings about the level."""
        nodes = days[np.unique(np.linspace(0, len(days) - 1, MOST_NODES).astype(int))]
        drawn = self.process.departures(nodes, count, rng, _SIGNAL)
        years = max(-self.process.times[0] / YEAR_DAYS, 1)
        drawn *= 1 + UNSEEN_STEPS / years * np.exp(-nodes / UNSEEN_STEP_DAYS)
        paths = self.mean(days) + np.array([np.interp(days, nodes, path) for path in drawn])
        paths += self.growth_error * mirrored(rng, count, 1) * days / YEAR_DAYS
        if noisy:
            paths += self.process.parts[_OWN - 1].variance ** 0.5 * mirrored(rng, count, len(days))
        return paths


def whole_load(scale: Scale, load: Floats) -> float:
    """The size of the load on its scale: what a share of the load is multiplied by."""
    size = np.array([np.abs(load).mean()])
    return float((scale.forward(1.01 * size) - scale.forward(size))[0]) * 100 + 1e-9


def _parts(days: Floats, values: Floats, load_size: float) -> list[Part]:
    """The kernels with their prior variances: trend, constant, a broad and a fine season, a quick
    and a slow drift of the level, and noise."""
    scatter = np.diff(values).var() / 2
    changes = np.diff(values - np.interp(days - YEAR_DAYS, days, values, left=np.nan))
    if np.isfinite(changes).sum() > 3:
        scatter = min(scatter, np.nanvar(changes) / 4)
    scatter += (1e-3 * load_size) ** 2
    years = max(-days[0] / YEAR_DAYS, 1)
    drift = min(values.var(), (USUAL_DRIFT * load_size) ** 2) / years**2
    season = (
        values.var() + scatter + (UNSEEN_SEASON * load_size) ** 2 * (days[0] > -0.9 * YEAR_DAYS)
    )
    return [
        Part(sloping, (USUAL_GROWTH * load_size) ** 2),
        Part(constant, load_size**2 + values.mean() ** 2),
        Part(yearly(1.0), season),
        Part(yearly(0.15), 0.5 * scatter + 0.05 * season / years**2),
        Part(fading(40), scatter + 0.4 * drift),
        Part(fading(1000), 2.5 * (scatter + drift)),
        Part(fading(0.1), 0.7 * scatter),
    ]
