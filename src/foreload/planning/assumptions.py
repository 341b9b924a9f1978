"""What the planner's tables say of one series. A total takes in what they say of its parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats
from foreload.errors import InputError
from foreload.forecasting.model.series_model import SeriesModel
from foreload.planning.additions import Addition
from foreload.planning.results import SeriesPlan
from foreload.planning.tables import Rating, Tables, rows_for
from foreload.weather.locations import Point

Totals = Mapping[str, Sequence[str]]  # The series at the bottom that sum to each.


@dataclass(frozen=True, eq=False)
class Assumptions:
    """Growth and ratings are by year, and may be empty."""

    years: range
    growth: Mapping[int, float]
    ratings: Mapping[int, Rating]
    additions: Sequence[Addition]
    shapes: Mapping[str, Floats]
    place: Point | None
    parts: Sequence[SeriesModel] = ()  # Of a total.


def below(name: str, totals: Totals) -> list[str]:
    """The smaller totals within a series, the largest first, and then its parts."""
    parts = totals.get(name, ())
    within = [other for other in totals if set(totals[other]) < set(parts)]
    return [*sorted(within, key=lambda other: -len(totals[other])), *parts]


def ratings_of(name: str, tables: Tables, totals: Totals, first_year: int) -> Mapping[int, Rating]:
    """One figure for a fleet is that of its parts, and would say nothing of their sum."""
    ratings = tables.ratings.get(name, {}) if name in totals else rows_for(tables.ratings, name)
    if min(ratings, default=first_year) > first_year:
        raise InputError(
            f"{name} has a rating from {min(ratings)}, and none for {first_year}. Give today's in "
            "a row without a year.",
            code="rating-starts-later",
        )
    return ratings


def additions_of(name: str, tables: Tables, totals: Totals) -> list[Addition]:
    """A row without a series is added to each part."""
    named = [one for own in (name, *below(name, totals)) for one in tables.additions.get(own, ())]
    return named + [*tables.additions.get(None, ())] * len(totals.get(name, [name]))


def growth_of(
    name: str, tables: Tables, totals: Totals, planned: Mapping[str, SeriesPlan], on_trend: bool
) -> Mapping[int, float]:
    """For a total without its own, that of what is `planned` below it, in proportion to peaks."""
    members: list[SeriesPlan] = []
    left = set(totals.get(name, ()))
    for other in below(name, totals):
        parts = set(totals.get(other, [other]))
        if other in planned and parts <= left and (other in tables.growth or other not in totals):
            members.append(planned[other])
            left -= parts
    if name in tables.growth or not any(one.name in tables.growth for one in members):
        return rows_for(tables.growth, name)
    weights = [abs(one.peaks["peak"].iloc[0]) + 1e-12 for one in members]
    rates = [one.years["growth"] / 100 - on_trend * one.trend for one in members]
    return dict(zip(members[0].years["year"], np.average(rates, 0, weights), strict=True))
