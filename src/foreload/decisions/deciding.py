"""Decisions for each series of a model, now or over a past period."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from foreload import wording
from foreload.decisions import bid, peak, peak_replay, phrases, reserve, storage
from foreload.decisions.history import History
from foreload.decisions.limits import Limits
from foreload.decisions.outcome import Decision, SeriesDecision
from foreload.decisions.profiles import Profiles
from foreload.decisions.settings import (
    BidSettings,
    DecisionSettings,
    PeakSettings,
    ReserveSettings,
    StorageSettings,
)
from foreload.decisions.window import live_window, replay_windows
from foreload.errors import InputError
from foreload.forecasting.backtest import backtest_fleet
from foreload.forecasting.evaluation.backtest import Day, SeriesBacktest, backtest_series
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.forecast import named
from foreload.forecasting.results.series_forecast import SeriesForecast

Subject: TypeAlias = SeriesModel | SeriesForecast | Iterable[SeriesModel | SeriesForecast]
"""A `Forecaster`, a `Forecast`, or any of their series. A bare forecast has no readings, and so
cannot tell the month's peak."""
Past: TypeAlias = SeriesModel | SeriesBacktest | Iterable[SeriesModel | SeriesBacktest]

_Settings = TypeVar("_Settings", bound=DecisionSettings)


def decide_reserve(model: Subject, **options: Any) -> Decision:
    """Upward and downward reserve. The options are the fields of `ReserveSettings`."""
    return decide(model, _settings(ReserveSettings, options))


def decide_bid(model: Subject, **options: Any) -> Decision:
    """What to buy for each market period. The options are the fields of `BidSettings`."""
    return decide(model, _settings(BidSettings, options))


def decide_peak(model: Subject, **options: Any) -> Decision:
    """The chance of passing a limit. The options are the fields of `PeakSettings`."""
    return decide(model, _settings(PeakSettings, options))


def decide_storage(model: Subject, **options: Any) -> Decision:
    """How to run a battery or a tank. The options are the fields of `StorageSettings`."""
    return decide(model, _settings(StorageSettings, options))


def decide(model: Subject, settings: DecisionSettings) -> Decision:
    """The decision that `settings` describes, on each series' latest forecast."""
    return _each(model, settings, _decide_series, is_replay=False)


def replay(model: Past, settings: DecisionSettings, start: Day = None, end: Day = None) -> Decision:
    """Decide on what was known and settle on what happened, from local day `start` to `end`.

    A `Backtest` in place of the model is replayed over its own period, without forecasting again.
    """
    if settings.start is not None or settings.end is not None:
        raise InputError(
            "`start` and `end` do not apply to `replay`, which has its own days.",
            {"start": None, "end": None},
        )
    if isinstance(model, Forecaster) and model.settings.hierarchy:
        with _days_of_replay():
            model = backtest_fleet(model.models, model.settings, start, end)
    return _each(model, settings, partial(_replay_series, start=start, end=end), is_replay=True)


def _decide_series(
    subject: SeriesModel | SeriesForecast, settings: DecisionSettings, inputs: Any
) -> SeriesDecision:
    forecast, history = subject, None
    if isinstance(subject, SeriesModel):
        if subject.latest is None:
            raise InputError(f"{subject.name} has no forecast yet. Run `foreload update`.")
        forecast = subject.latest
        history = History(subject, forecast.first + len(forecast.mean))
    assert isinstance(forecast, SeriesForecast)
    window, passed, caution = live_window(forecast, history, settings)
    match settings:
        case ReserveSettings():
            decision = reserve.decide(window, settings)
        case BidSettings():
            decision = bid.decide(window, settings, inputs)
        case PeakSettings():
            decision = peak.decide(window, settings, inputs)
        case StorageSettings():
            decision = storage.decide(window, settings, inputs)
    covered = phrases.span(*window.grid.shown(window.edges[[0, -1]]))
    basis = (
        f"Covers {covered} ({window.grid.zone or 'a clock without changes'}), from the forecast "
        f"issued {wording.moment(window.issued)}."
    )
    basis += " What has passed is left out." * bool(window.now and window.first > forecast.first)
    return replace(
        decision,
        advice="This period has passed; for the record only. " * passed + decision.advice,
        notes=(basis, *decision.notes, *forecast.notes),
        warnings=(*caution, *decision.warnings),
    )


def _replay_series(
    subject: SeriesModel | SeriesBacktest,
    settings: DecisionSettings,
    inputs: Any,
    start: Day,
    end: Day,
) -> SeriesDecision:
    if isinstance(subject, SeriesModel):
        with _days_of_replay():
            subject = backtest_series(subject, start, end)
    elif not isinstance(subject, SeriesBacktest):
        raise InputError(
            "A replay needs readings. Pass the forecaster or a backtest, not a forecast."
        )
    windows = replay_windows(subject, settings)
    actual = [window.actual()[: window.superseded - window.first] for window in windows]
    unread = np.isnan(np.concatenate([[], *actual]))
    if unread.all():
        raise InputError(f"{subject.model.name} has no readings on the days to replay.")
    match settings:
        case ReserveSettings():
            decision = reserve.replay(windows, settings)
        case BidSettings():
            decision = bid.replay(windows, settings, inputs)
        case PeakSettings():
            decision = peak_replay.replay(windows, settings, inputs)
        case StorageSettings():
            from foreload.decisions import storage_replay  # Its solver is slow to import.

            decision = storage_replay.replay(windows, settings, inputs)
    notes = [
        *subject.assumptions(),
        "Each period is decided on the latest forecast that covers it.",
    ]
    notes += [f"No sound reading for {wording.counted(unread.sum(), 'interval')}."] * bool(
        unread.any()
    )
    return replace(decision, notes=(*notes, *decision.notes))


@contextmanager
def _days_of_replay() -> Iterator[None]:
    try:
        yield
    except InputError as error:  # Here the days are not called --from and --to.
        message = str(error).replace("`start`", "`replay` from").replace("`end`", "`replay` to")
        raise type(error)(message) from None


def _each(
    source: Any, settings: DecisionSettings, work: Callable[..., SeriesDecision], is_replay: bool
) -> Decision:
    """A series that fails is listed as unassessed. If all do, the first error is raised."""
    inputs = Limits(settings) if isinstance(settings, PeakSettings) else Profiles(settings)
    decisions, errors, names = [], {}, []
    for name, subject in _by_name(source):
        names.append(name)
        if not settings.series or name in settings.series:
            try:
                decisions.append(work(subject, settings, inputs))
            except InputError as error:
                errors[name] = error
    for name in settings.series:
        named(dict.fromkeys(names), name)
    if not decisions:
        raise next(iter(errors.values()), InputError("There is no series to decide for."))
    unassessed = {name: str(error) for name, error in errors.items()}
    if not settings.series:
        absent = inputs.others(names) if isinstance(inputs, Limits) else []
        unassessed |= dict.fromkeys(absent, "It has a limit, but the model has no such series.")
        unassessed |= getattr(source, "failures", {})
    ranked = sorted(decisions, key=lambda decision: -decision.urgency)
    return Decision(settings, tuple(ranked), unassessed, is_replay)


def _by_name(source: Any) -> Iterator[tuple[str, Any]]:
    kinds = SeriesModel | SeriesForecast | SeriesBacktest
    for subject in source if isinstance(source, Iterable) else [source]:
        if not isinstance(subject, kinds):
            raise InputError("Pass a fitted Forecaster; `foreload.load` opens a model file.")
        yield subject.model.name if isinstance(subject, SeriesBacktest) else subject.name, subject


def _settings(kind: type[_Settings], options: dict[str, Any]) -> _Settings:
    names = [option.name for option in fields(kind)]
    if unknown := [name for name in options if name not in names]:
        raise InputError(f"{unknown[0]!r} is not an option. The options are {', '.join(names)}.")
    return kind(**options)
