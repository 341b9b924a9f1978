"""Decisions for each series of a model, now or over a past period."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial, wraps
from inspect import signature
from typing import Any, Concatenate, ParamSpec, TypeAlias

import numpy as np

from foreload import wording
from foreload.decisions import (
    bid,
    bid_replay,
    peak,
    peak_replay,
    phrases,
    reserve,
    storage,
    storage_replay,
)
from foreload.decisions.doubts import Basis, basis_of
from foreload.decisions.limits import Limits
from foreload.decisions.outcome import Decision, SeriesDecision
from foreload.decisions.profiles import Profiles
from foreload.decisions.pumps import plan as pump_plan
from foreload.decisions.pumps import replay as pump_replay
from foreload.decisions.settings import (
    BidSettings,
    DecisionSettings,
    PeakSettings,
    ReserveSettings,
    StorageSettings,
)
from foreload.decisions.window import live_window, readings_of, replay_windows
from foreload.errors import InputError
from foreload.forecasting.backtest import backtest_fleet
from foreload.forecasting.evaluation.backtest import Day, SeriesBacktest, backtest_series
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.doubts import doubts
from foreload.forecasting.results.forecast import named
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note
from foreload.threads import one_thread

Subject: TypeAlias = SeriesModel | SeriesForecast | Iterable[SeriesModel | SeriesForecast]
"""A `Forecaster`, a `Forecast`, or any of their series. A bare forecast has no readings, and so
cannot tell the month's peak."""
Past: TypeAlias = SeriesModel | SeriesBacktest | Iterable[SeriesModel | SeriesBacktest]

_Options = ParamSpec("_Options")
# For each kind: the live decision for one series, and its replay.
_KINDS: dict[str, tuple[Callable[..., SeriesDecision], Callable[..., SeriesDecision]]] = {
    ReserveSettings.kind: (reserve.decide, reserve.replay),
    BidSettings.kind: (bid.decide, bid_replay.replay),
    PeakSettings.kind: (peak.decide, peak_replay.replay),
    StorageSettings.kind: (storage.decide, storage_replay.replay),
}


def _options_of(
    kind: Callable[_Options, DecisionSettings],
) -> Callable[[Callable[..., Decision]], Callable[Concatenate[Subject, _Options], Decision]]:
    """Name a function's `**options` after the fields of `kind`, for `help` and type checkers."""
    known = signature(kind).parameters

    def decorate(function: Callable[..., Decision]) -> Any:
        @wraps(function)
        def checked(model: Subject, **options: Any) -> Decision:
            if unknown := [name for name in options if name not in known]:
                offered = ", ".join(known)
                raise InputError(f"{unknown[0]!r} is not an option. The options are {offered}.")
            return function(model, **options)

        own = signature(function)
        named_options = own.replace(parameters=[own.parameters["model"], *known.values()])
        checked.__signature__ = named_options  # type: ignore[attr-defined]
        return checked

    return decorate


@_options_of(ReserveSettings)
def decide_reserve(model: Subject, **options: Any) -> Decision:
    """Upward and downward reserve: `decide` with the fields of `ReserveSettings`.

    Args:
        model: A fitted `Forecaster`, a `Forecast`, or some of their series.
        **options: Fields of `ReserveSettings`.

    Returns:
        The advice and tables of each series.

    Examples:
        >>> decide_reserve(model, reliability=0.99).advice
    """
    return decide(model, ReserveSettings(**options))


@_options_of(BidSettings)
def decide_bid(model: Subject, **options: Any) -> Decision:
    """What to buy for each market period: `decide` with the fields of `BidSettings`.

    Args:
        model: A fitted `Forecaster`, a `Forecast`, or some of their series.
        **options: Fields of `BidSettings`.

    Returns:
        The advice and tables of each series.

    Examples:
        >>> decide_bid(model, ratio=3).advice
    """
    return decide(model, BidSettings(**options))


@_options_of(PeakSettings)
def decide_peak(model: Subject, **options: Any) -> Decision:
    """The chance of passing a limit: `decide` with the fields of `PeakSettings`.

    Args:
        model: A fitted `Forecaster`, a `Forecast`, or some of their series.
        **options: Fields of `PeakSettings`.

    Returns:
        The advice and tables of each series.

    Examples:
        >>> decide_peak(model, upper=12).advice
    """
    return decide(model, PeakSettings(**options))


@_options_of(StorageSettings)
def decide_storage(model: Subject, **options: Any) -> Decision:
    """How to run a battery or a tank: `decide` with the fields of `StorageSettings`.

    Args:
        model: A fitted `Forecaster`, a `Forecast`, or some of their series.
        **options: Fields of `StorageSettings`.

    Returns:
        The advice and tables of each series.

    Examples:
        >>> decide_storage(model, capacity=8, level=4, power=2, prices="40,07:00-23:00=90")
    """
    return decide(model, StorageSettings(**options))


@one_thread()
def decide(model: Subject, settings: DecisionSettings) -> Decision:
    """Take a decision on each series' latest forecast.

    If readings that came later contradict it, the decision is marked as doubtful and rests on a
    new forecast, which is not recorded.

    Args:
        model: A fitted `Forecaster`, a `Forecast`, or some of their series.
        settings: `ReserveSettings`, `BidSettings`, `PeakSettings` or `StorageSettings`.

    Returns:
        The advice and tables of each series. One that fails is listed as `unassessed`.

    Examples:
        >>> decide(model, PeakSettings(upper=40)).summary()
    """
    return _each(model, settings, _decide_series, is_replay=False)


@one_thread()
def replay(model: Past, settings: DecisionSettings, start: Day = None, end: Day = None) -> Decision:
    """Decide on what was known on past days, and settle on what happened.

    Args:
        model: A `Forecaster`, or a `Backtest`, which is replayed over its own period.
        settings: As for `decide`.
        start: The first local day; by default as in `backtest`.
        end: The last local day.

    Returns:
        A decision whose summary compares Foreload with the usual rule and perfect foresight.

    Examples:
        >>> replay(model, BidSettings(ratio=3), "2024-12-01", "2024-12-31").summary()
    """
    if settings.start is not None or settings.end is not None:
        raise InputError(
            "A replay has its own days, so the decision takes no start or end time.",
            {"start": None, "end": None},
        )
    if isinstance(model, Forecaster) and model.settings.hierarchy:
        model = backtest_fleet(model, start, end)
    return _each(model, settings, partial(_replay_series, start=start, end=end), is_replay=True)


def _functions(settings: DecisionSettings) -> tuple[Callable[..., SeriesDecision], ...]:
    if isinstance(settings, StorageSettings) and settings.pumps:
        return pump_plan.decide, pump_replay.replay
    return _KINDS[settings.kind]


def _decide_series(subject: Any, settings: DecisionSettings, inputs: Any) -> SeriesDecision:
    if isinstance(subject, SeriesModel):
        basis = basis_of(subject, settings.now)
        history = readings_of(subject, int(basis.forecast.positions[-1]) + 1)
    else:
        basis, history = Basis(subject, doubts(subject)), None
    forecast = basis.forecast
    window, warnings = live_window(forecast, history, settings)
    window = replace(window, doubtful=bool(basis.doubts))
    decision = _functions(settings)[0](window, settings, inputs)
    rows, span = decision.rows, list(window.grid.stamps([window.first, window.stop]))
    if "end" in rows and len(rows):  # Only whole periods are decided on.
        span = [rows["time"].iloc[0], rows["end"].iloc[-1]]
    zone, issued = window.grid.zone or "no time zone given", wording.moment(window.issued)
    text = f"Covers {phrases.span(*span)} ({zone}), from the forecast issued {issued}."
    text += " What has passed is left out." * bool(window.now and window.first > forecast.first)
    start, end = (time.isoformat() for time in span)
    passed = any(warning.code == "period-passed" for warning in warnings)
    others = [note for note in forecast.notes if note not in basis.doubts]
    notes = [note for note in others if note.severity == "note"]
    warnings += [note for note in others if note.severity != "note"]
    opening = ["This period has passed; for the record only."] * passed
    opening += ["On a forecast adjusted by hand."] * (forecast.unadjusted is not None)
    opening += ["Doubtful.", *basis.doubts] * window.doubtful
    return replace(
        decision,
        advice=" ".join([*opening, decision.advice]),
        notes=(Note("period", text, start=start, end=end), *decision.notes, *notes),
        warnings=(*basis.doubts, *basis.notes, *warnings, *decision.warnings),
        doubts=basis.doubts,
        expired=passed,
    )


def _replay_series(
    subject: Any, settings: DecisionSettings, inputs: Any, start: Day, end: Day
) -> SeriesDecision:
    if isinstance(subject, SeriesModel):
        subject = backtest_series(subject, start, end)
    elif not isinstance(subject, SeriesBacktest):
        raise InputError("A replay needs readings. Pass the forecaster or a backtest.")
    windows = replay_windows(subject, settings)
    actual = [window.actual()[: window.superseded - window.first] for window in windows]
    missing = np.isnan(np.concatenate([[], *actual]))
    if missing.all():
        message = f"{subject.model.name} has no readings on the days to replay."
        raise InputError(message, code="no-readings")
    decision = _functions(settings)[1](windows, settings, inputs)
    basis = Note("replay-basis", "Each period is decided on the latest forecast that covers it.")
    notes = [*subject.assumptions(), basis]
    if count := int(missing.sum()):
        text = f"No valid reading for {wording.counted(count, 'interval')}."
        notes.append(Note("missing-readings", text, intervals=count))
    return replace(decision, notes=(*notes, *decision.notes))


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
                decisions.append(_with_input_notes(work(subject, settings, inputs), inputs))
            except InputError as error:
                errors[name] = error
    for name in settings.series:
        named(dict.fromkeys(names), name)
    if not decisions:
        raise next(iter(errors.values()), InputError("There is no series to decide for."))
    unassessed: dict[str, str] = {name: error.note for name, error in errors.items()}
    if not settings.series:
        absent = inputs.others(names) if isinstance(inputs, Limits) else []
        note = Note("no-such-series", "It has a limit, but the model has no such series.", "error")
        unassessed |= dict.fromkeys(absent, note)
        unassessed |= getattr(source, "failures", {})
    ranked = sorted(decisions, key=lambda one: (-one.urgency, not one.doubts))
    return Decision(settings, tuple(ranked), unassessed, is_replay)


def _with_input_notes(decision: SeriesDecision, inputs: Limits | Profiles) -> SeriesDecision:
    notes = inputs.notes if isinstance(inputs, Profiles) else []
    return replace(
        decision,
        notes=(*decision.notes, *(note for note in notes if note.severity == "note")),
        warnings=(*decision.warnings, *(note for note in notes if note.severity != "note")),
    )


def _by_name(source: Any) -> Iterator[tuple[str, Any]]:
    kinds = SeriesModel | SeriesForecast | SeriesBacktest
    for subject in source if isinstance(source, Iterable) else [source]:
        if not isinstance(subject, kinds):
            raise InputError("Pass a fitted Forecaster; `foreload.load` opens a model file.")
        yield subject.model.name if isinstance(subject, SeriesBacktest) else subject.name, subject
