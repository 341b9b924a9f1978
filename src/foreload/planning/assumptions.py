"""What the planner's tables say of one series. A total takes in what they say of its parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from foreload.arrays import Floats
from foreload.errors import InputError
from foreload.forecasting.model.series_model import SeriesModel
from foreload.planning.additions import Addition
from foreload.planning.tables import Rating, Tables, rows_for
from foreload.weather.locations import Point

Totals = Mapping[str, Sequence[str]]  # The series at the bottom that sum to each.


@dataclass(frozen=True, eq=False)
class Other:
    """Another series that a plan has a share of. Without `growth`, it grows as the plan's own."""

    model: SeriesModel
    growth: Mapping[int, float]


@dataclass(frozen=True, eq=False)
class Assumptions:
    """Growth and ratings are by year, and may be empty."""

    years: range
    growth: Mapping[int, float]
    ratings: Mapping[int, Rating]
    additions: Sequence[Addition]
    shapes: Mapping[str, Floats]
    place: Point | None
    parts: tuple[str, ...]  # Of a total.
    unplanned: tuple[str, ...]  # Those of them that have no plan of their own.
    members: Mapping[str, Other]  # What it is made of, if they grow apart. It has then no `growth`.
    givers: Mapping[str, Other]  # Those that events move a share of.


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


def members_of(
    name: str,
    tables: Tables,
    totals: Totals,
    models: Mapping[str, SeriesModel],
    trends: Mapping[str, float],
) -> dict[str, Other]:
    """For a total without growth of its own, the series below it, if any of those has one.

    The others go on with their `trends`.
    """
    names, left = [], set(totals.get(name, ()))
    for other in below(name, totals):
        parts = set(totals.get(other, [other]))
        if other in models and parts <= left and (other in tables.growth or other not in totals):
            names.append(other)
            left -= parts
    if name in tables.growth or tables.growth.keys().isdisjoint(names):
        return {}
    return {n: Other(models[n], rows_for(tables.growth, n) or {0: trends.get(n, 0)}) for n in names}


def givers_of(
    name: str, tables: Tables, totals: Totals, models: Mapping[str, SeriesModel]
) -> dict[str, Other]:
    within = below(name, totals)
    return {
        other: Other(models[other], {} if other in within else rows_for(tables.growth, other))
        for other in models[name].giver_loads
        if other in models
    }
