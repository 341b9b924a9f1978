"""Whether a forecast as a whole is doubtful, and why."""

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.results.series_forecast import SeriesForecast
from foreload.notes import Note
from foreload.wording import counted, number

# A forecast is doubtful if this share of its intervals has a low credibility, or if its peak has
# a very low one. Most have a poor interval or two, and a warning that is always there goes unread.
LOW_CREDIBILITY, DOUBTFUL_SHARE, LOW_AT_PEAK = 0.5, 0.5, 0.25
# Besides warnings, these notes come with a loss of credibility.
_LOWERING = ("step", "return")
# These seldom take enough of it to be the only cause.
_SLIGHT = (*_LOWERING, "late-readings", "not-reconciled")


def doubts(forecast: SeriesForecast) -> tuple[Note, ...]:
    """Nothing, or the warning `low-credibility` followed by the notes that name its causes."""
    credibility, peak = forecast.credibility, int(forecast.mean.argmax())
    low = credibility < LOW_CREDIBILITY
    if low.mean() < DOUBTFUL_SHARE and credibility[peak] >= LOW_AT_PEAK:
        return ()
    causes = [note for note in forecast.notes if note.severity != "note" or note.code in _LOWERING]
    if all(note.code in _SLIGHT for note in causes):
        causes += _disagreement(forecast)
    where = f"for {low.sum():,} of {counted(len(low), 'interval')}" * (not low.all())
    where = where + ", the peak among them" * bool(where and low[peak]) or "throughout"
    lowest = float(credibility.min())
    heading = Note(
        "low-credibility",
        f"Credibility is low {where} (down to {lowest:.2f}).",
        "warning",
        lowest=lowest,
        intervals=int(low.sum()),
        causes=[note.code for note in causes],
    )
    return heading, *causes


def _disagreement(forecast: SeriesForecast) -> list[Note]:
    """The one cause that has no note of its own, as nearly every forecast has some of it."""
    row = int(forecast.credibility.argmin())
    values = [float(own[row]) for own in forecast.experts.values() if np.isfinite(own[row])]
    if len(values) < 2:
        return []
    low, high, time = min(values), max(values), f"{forecast.times[row]:%Y-%m-%d %H:%M}"
    text = (
        f"The models disagree: for {time} they give from {number(low)} to "
        f"{number(high, forecast.unit)}."
    )
    return [Note("experts-disagree", text, "warning", time=time, low=low, high=high)]


def cause_notes(factor: Floats, credibility: Floats, code: str, text: str) -> tuple[Note, ...]:
    """A warning, if a `factor` of the credibility is a main reason that it is low somewhere."""
    counts = (credibility < LOW_CREDIBILITY) & (factor < credibility ** (1 / 3))
    if not counts.any():
        return ()
    return (Note(code, text, "warning", intervals=int(np.count_nonzero(counts))),)
