"""The distribution of a year's peak, from a few weather years.

Ten years hold no 1-in-20 peak to read off. So their peaks give the mean and the spread of an
extreme-value distribution, and what so few years leave open about both widens it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from foreload.arrays import Floats

# The shape of the generalised extreme-value distribution. Below zero its tail is shorter than
# Gumbel's, as that of temperatures is. It cannot be learned from a few years.
SHAPE = -0.15
# The highest spells of each year also tell of the spread. More steady it, and are less extreme.
SPELLS_A_YEAR, SPELL_DAYS = 3, 7
# What each year's spells are worth, in degrees of freedom of the variance.
SPELL_FREEDOM = 2.0
# Years that happen to be mild give both a low mean and a low spread: the correlation of the two
# errors. Lower leaves the true figure above its range more often than the range says.
MILD_YEARS = 0.5
DRAWS = 2**14
RANGE = (0.1, 0.9)


@dataclass(frozen=True, eq=False)
class AnnualPeak:
    """`members` has the peak of each path, and `draws` equally likely peaks in rising order.

    Each draw was made with one of the `means` and `spreads` that the history allows.
    """

    members: Floats
    draws: Floats
    means: Floats
    spreads: Floats

    @classmethod
    def fit(cls, daily_peaks: Floats, years: float, level_error: float) -> "AnnualPeak":
        """From paths × days, which come from so many `years` of weather.

        `level_error` is the standard error of the load's level in that year.
        """
        from scipy.special import gammaincinv, ndtr

        members = daily_peaks.max(axis=1).astype(float)
        years = max(years, 1)
        freedom = SPELL_FREEDOM * years
        squares = years * members.var() + freedom * _spread_of_spells(daily_peaks) ** 2
        spread = np.sqrt(squares / (years - 1 + freedom))
        weather, of_spread, own, of_level, _ = _scores()
        spreads = spread * np.sqrt(freedom / 2 / gammaincinv(freedom / 2, ndtr(-of_spread)))
        of_mean = MILD_YEARS * of_spread + np.sqrt(1 - MILD_YEARS**2) * own
        means = members.mean() + spreads / years**0.5 * of_mean + level_error * of_level
        return cls(members, np.sort(means + spreads * weather), means, spreads)

    def passed_with(self, chances: Floats) -> Floats:
        """The peaks that are passed with these yearly chances."""
        return np.quantile(self.draws, 1 - chances)

    def chance_above(self, limit: float) -> float:
        return float(np.mean(self.draws > limit))

    def range_of(self, chance: float, growth_error: float) -> Floats:
        """Where the peak that is passed with `chance` may truly lie, at the levels of `RANGE`."""
        weather, *_, growth = _scores()
        peaks = self.means + self.spreads * np.quantile(weather, 1 - chance)
        return np.quantile(peaks + growth_error * growth, RANGE)

    @property
    def shifts(self) -> Floats:
        """What to add to each path, so that the paths' peaks follow this distribution."""
        ranks = self.members.argsort(kind="stable").argsort()
        return np.quantile(self.draws, (ranks + 0.5) / len(ranks)) - self.members


def _spread_of_spells(daily_peaks: Floats) -> float:
    """The standard deviation of a year's peak that the peaks over a threshold imply (Coles, An
    Introduction to Statistical Modeling of Extreme Values, 2001, chapter 7)."""
    from scipy.ndimage import maximum_filter1d

    spells = daily_peaks[daily_peaks == maximum_filter1d(daily_peaks, SPELL_DAYS, axis=1)]
    highest = np.sort(spells)[-SPELLS_A_YEAR * len(daily_peaks) - 1 :].astype(float)
    excess = (highest[1:] - highest[0]).mean()
    scale = excess * (1 - SHAPE) * SPELLS_A_YEAR**SHAPE
    return float(scale * _extreme_values((np.arange(DRAWS) + 0.5) / DRAWS).std())


def _extreme_values(levels: Floats) -> Floats:
    return ((-np.log(levels)) ** -SHAPE - 1) / SHAPE


@cache
def _scores() -> tuple[Floats, ...]:
    """Evenly spread, independent draws: a standardised peak, and four normal ones."""
    from scipy.special import ndtri
    from scipy.stats.qmc import Sobol

    levels = Sobol(5, scramble=False).random(DRAWS).T + 0.5 / DRAWS
    peaks = _extreme_values(levels[0])
    return (peaks - peaks.mean()) / peaks.std(), *ndtri(levels[1:])
