"""All explanations of one series, and the reason for each that is not available."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from foreload import progress
from foreload.data.grid import Grid
from foreload.errors import InputError, UnsuitableError
from foreload.explain.associations import error_rules, peak_rules
from foreload.explain.days import day_types, similar_days
from foreload.explain.equation import LoadEquation, load_equation
from foreload.explain.generation import SplitLoad, behind_the_meter
from foreload.explain.history import MOST_DAYS, History
from foreload.explain.parts import forecast_parts
from foreload.explain.peak_chance import PeakNetwork, peak_network
from foreload.explain.reliance import Reliance, kept_inputs, network_reliance
from foreload.explain.responses import driver_responses
from foreload.explain.unusual import unusual_periods
from foreload.forecasting.features.day_types import DayTypes
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.doubts import doubts
from foreload.notes import Note
from foreload.threads import one_thread
from foreload.wording import Displayed, counted

# What a forecast's own report carries, and over how many days it lists unusual periods.
BRIEF, BRIEF_DAYS = ("parts", "generation", "responses", "unusual"), 90
# The topics that speak of the load as the model learns it, and not as it was metered.
_AS_LEARNED = {"equation", "day_types", "peak_rules", "error_rules", "peaks"}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Displayed):
    """A topic is None if it was not asked for, or if `missing` gives the reason.

    `doubts` say why the forecast cannot be relied on, and `notes` how to read the topics.
    """

    name: str
    unit: str | None
    grid: Grid
    missing: dict[str, Note]
    parts: pd.DataFrame | None = None
    generation: SplitLoad | None = None
    responses: pd.DataFrame | None = None
    inputs: pd.DataFrame | None = None
    network: Reliance | None = None
    equation: LoadEquation | None = None
    day_types: DayTypes | None = None
    similar_days: pd.DataFrame | None = None
    unusual: pd.DataFrame | None = None
    peak_rules: pd.DataFrame | None = None
    error_rules: pd.DataFrame | None = None
    peaks: PeakNetwork | None = None
    doubts: tuple[Note, ...] = ()
    notes: tuple[Note, ...] = ()

    def _overview(self) -> tuple[str, pd.DataFrame]:
        found = [topic for topic in TOPICS if getattr(self, topic) is not None]
        results = dict.fromkeys(found, "found") | self.missing
        table = pd.DataFrame(results.items(), columns=["topic", "result"])
        return f"{self.name}, {counted(len(found), 'topic')}", table


TOPICS = tuple(field.name for field in fields(Explanation) if field.default is None)


@one_thread()
def explain(
    model: Forecaster | SeriesModel, topics: Collection[str] = TOPICS, days: int = MOST_DAYS
) -> Explanation:
    """Explain one series' latest forecast and its history.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.
        topics: Names of attributes of `Explanation`; all by default.
        days: How far back unusual periods are listed.

    Returns:
        The result of each topic, and under `missing` the reason for each that has none.

    Examples:
        >>> explain(model, ["parts", "unusual"]).parts
    """
    topics = checked_topics(topics)
    model = model[None] if isinstance(model, Forecaster) else model
    heading = model.name, model.series.unit, model.series.grid
    try:
        history = History(model)
    except UnsuitableError as error:
        return Explanation(*heading, dict.fromkeys(topics, error.note))
    found: dict[str, Any] = {}
    makers: dict[str, Callable[[History], Any]] = {
        "parts": forecast_parts,
        "generation": behind_the_meter,
        "responses": driver_responses,
        "inputs": kept_inputs,
        "network": network_reliance,
        "equation": load_equation,
        "day_types": day_types,
        "similar_days": lambda history: similar_days(history, types=found.get("day_types")),
        "unusual": lambda history: unusual_periods(history, days=days),
        "peak_rules": peak_rules,
        "error_rules": error_rules,
        "peaks": peak_network,
    }
    missing = {}
    for done, topic in enumerate(topics):
        progress.report("Explaining", done / len(topics))
        try:
            found[topic] = makers[topic](history)
        except UnsuitableError as error:
            missing[topic] = error.note
    progress.report("Explaining", 1)
    doubted = doubts(model.latest) if model.latest else ()
    notes = _basis(history) if found.keys() & _AS_LEARNED else ()
    return Explanation(*heading, missing, **found, doubts=doubted, notes=notes)


def _basis(history: History) -> tuple[Note, ...]:
    terms = ["for one customer"] * bool(history.model.settings.per)
    terms += ["at today's level, with the steps taken out"] * bool(history.series.steps)
    text = f"Loads in the equation, the types of day and the rules are {' and '.join(terms)}."
    return (Note("explained-load", text),) * bool(terms)


def brief_explanation(model: SeriesModel) -> Explanation | None:
    """For a forecast's report. None where it would take a further model to be fitted."""
    if model.learned().baseline_model is None:
        return None
    return explain(model, BRIEF, BRIEF_DAYS)


def checked_topics(topics: Collection[str], *others: str) -> tuple[str, ...]:
    """The topics named, in the order of `TOPICS` and then `others`. Commas may separate them."""
    text, known = topics if isinstance(topics, str) else ",".join(topics), (*TOPICS, *others)
    names = [name.strip().casefold().replace("-", "_") for name in text.split(",") if name.strip()]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no topic {unknown[0]!r}. Choose from {', '.join(known)}.")
    return tuple(topic for topic in known if topic in names)
