"""How the load at one time of day varies together between any two days."""

import math
from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.calendars import days_from_easter, month_days, weekdays
from foreload.forecasting.baseline.calendar_terms import YEAR_DAYS
from foreload.forecasting.experts.gaussian_process.days import Days

# Sizes are standard deviations of the scaled load. These are the centre of the prior in tuning.
USUAL = {
    "noise": 0.06,
    "unusual": 2.5,  # The extra noise of a holiday, as a multiple of the ordinary.
    "spell": 0.07,  # A departure that passes in a few days.
    "spell_days": 1.8,
    "level": 0.15,
    "level_days": 200.0,
    "weekday": 0.025,  # Each weekday's own wandering level.
    "weekday_days": 90.0,
    "rest": 0.025,  # That of working days as a whole, and of rest days.
    "rest_days": 30.0,
    "calendar": 0.25,  # The effect of each calendar term.
    "response": 0.6,  # A smooth function of the conditions.
    "response_days": 10_000.0,
    "yearly": 0.08,  # What recurs at about the same date...
    "yearly_days": 15.0,  # ...to within so many days...
    "yearly_rest": 3.0,  # ...and how far rest days share it.
    "weeks": 0.05,  # The same for whole working weeks, as holidays begin and end at weekends.
    "weeks_days": 12.0,
    "feast": 0.12,  # What sets one holiday apart from the others.
}
# Those that only a second year can teach.
RECURRING = ("yearly", "yearly_days", "yearly_rest", "weeks", "weeks_days", "feast")
# The order of the values in a vector of parameters.
PARAMETERS = tuple(sorted(USUAL))
USUAL_REACH = 5.0  # The length scale of a standardised condition.
# Years further apart are less alike over so many days: shorter trusts the last year more.
YEARLY_FADING_DAYS = 3000.0
# The share of a holiday's own effect that it keeps between a weekday and a weekend.
FEAST_ACROSS_WEEK = 0.6
# In days from Easter: Carnival, Holy Week, Ascension, Whitsun and Corpus Christi.
MOVABLE = (-48, -47, *range(-7, 3), 39, 40, 49, 50, 60)
# Single precision factorises safely above this share of the response's variance as noise.
JITTER = 1e-4

# A covariance, and for each length that it has, the derivative of its log by the length's log.
Part = tuple[Floats, dict[str, Floats]]


@dataclass(frozen=True, eq=False)
class Kernel:
    """`values` has the keys of `USUAL`, and `reaches` each condition's length scale.

    Covariances are between all of days `a` and days `b`.
    """

    values: dict[str, float]
    reaches: Floats

    def noise(self, days: Days) -> Floats:
        own = self.values["noise"] ** 2 * (1 + (self.values["unusual"] * days.unusual) ** 2)
        return own + JITTER * (self.values["response"] ** 2 + self.values["level"] ** 2)

    def wandering(self, a: Days, b: Days) -> dict[str, Part]:
        """What is soon forgotten: Ornstein-Uhlenbeck processes."""
        lag, parts = _lag(a, b), {}
        alike: dict[str, Floats | float] = {
            "spell": 1.0,
            "level": 1.0,
            "weekday": a.kinds @ b.kinds.mT,
            "rest": a.alike(b),
        }
        for name, factor in alike.items():
            age = lag / self.values[f"{name}_days"]
            parts[name] = self.values[name] ** 2 * factor * np.exp(-age), {f"{name}_days": age}
        return parts

    def recurring(self, a: Days, b: Days) -> dict[str, Part]:
        """What the date alone brings back."""
        lag, values = _lag(a, b), self.values
        date = _within_year(lag) / values["yearly_days"]
        rest = (1 - a.alike(b)) / values["yearly_rest"]
        yearly = values["yearly"] ** 2 * np.exp(-date - rest - lag / YEARLY_FADING_DAYS)
        lag = np.abs(a.monday[:, None] - b.monday)
        week = _within_year(lag) / values["weeks_days"]
        weeks = np.outer(values["weeks"] ** 2 * a.working, b.working)
        weeks *= np.exp(-week - lag / YEARLY_FADING_DAYS)
        calendar = values["calendar"] ** 2 * a.terms.astype(float) @ b.terms.T
        return {
            "calendar": (calendar.astype(np.float32), {}),
            "yearly": (yearly, {"yearly_days": date, "yearly_rest": rest}),
            "weeks": (weeks, {"weeks_days": week}),
            "feast": (values["feast"] ** 2 * _same_feast(a, b), {}),
        }

    def ageing(self, a: Days, b: Days) -> Floats:
        """How far the response has changed from one day to the other."""
        return _lag(a, b) / self.values["response_days"]

    def response(self, a: Floats, b: Floats, ageing: Floats | float) -> tuple[Floats, Floats]:
        """Between conditions: the Matérn 3/2 covariance (1 + r) e⁻ʳ, and the same without 1 + r."""
        a, b = self.scaled(a), self.scaled(b)
        # |a − b|² as one product, in double precision because its terms cancel.
        left = np.concatenate([-2 * a, _squares(a), np.ones_like(a[..., :1])], axis=-1)
        right = np.concatenate([b, np.ones_like(b[..., :1]), _squares(b)], axis=-1)
        r = (left @ right.mT).astype(np.float32)
        np.sqrt(np.abs(r, out=r), out=r)
        fading = 2 * math.log(self.values["response"]) - r
        fading -= ageing
        np.exp(fading, out=fading)
        r += 1
        r *= fading
        return r, fading

    def scaled(self, conditions: Floats) -> Floats:
        return conditions * (3**0.5 / self.reaches)


def total(parts: dict[str, Part]) -> Floats:
    first, *others = (covariance for covariance, _ in parts.values())
    return sum(others, first)


def _within_year(lag: Floats) -> Floats:
    """About the days between two dates of the year, as the chord of its circle."""
    return np.abs(np.sin(np.pi / YEAR_DAYS * lag)) * (YEAR_DAYS / np.pi)


def _same_feast(a: Days, b: Days) -> Floats:
    """Between unusual days: whether they are the same feast."""
    rows, columns = np.flatnonzero(a.unusual), np.flatnonzero(b.unusual)
    covariance = np.zeros((len(a.number), len(b.number)), np.float32)
    if len(rows) and len(columns):
        days = [own.number[at].astype(np.int64) for own, at in ((a, rows), (b, columns))]
        same = np.equal.outer(*map(_feast, days))
        alike = np.equal.outer(*(weekdays(own) < 5 for own in days))
        shared = np.outer(a.unusual[rows], b.unusual[columns]) * same
        covariance[np.ix_(rows, columns)] = np.where(alike, shared, FEAST_ACROSS_WEEK * shared)
    return covariance


def _feast(days: Ints) -> Ints:
    """A number that a day shares with its counterparts in other years."""
    from_easter = days_from_easter(days)
    return np.where(np.isin(from_easter, MOVABLE), from_easter, month_days(days))


def _squares(rows: Floats) -> Floats:
    return (rows * rows).sum(axis=-1, keepdims=True)


def _lag(a: Days, b: Days) -> Floats:
    return np.abs(a.number[..., None] - b.number[..., None, :])
