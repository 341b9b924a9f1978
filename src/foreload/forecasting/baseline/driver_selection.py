"""Forward selection of drivers, by their gain on held-out fortnights."""

from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.data.calendars import weekdays
from foreload.data.units import driver_kind
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.asof.rest_days import is_usual_rest_day
from foreload.forecasting.baseline.driver_terms import DriverTerm, exponential_mean
from foreload.forecasting.generation.model import Feed
from foreload.learners.ridge import solve_gram

# A driver is kept if it removes this share of the held-out error; less lets noise columns in.
MIN_GAIN = 0.004
# Limits on drivers, on past-only covariates and on a text driver's labels: more cost time.
MOST_INPUTS, MOST_PAST_COVARIATES, MOST_LABELS = 8, 3, 12
# A driver needs values on this share of the rows.
LEAST_PRESENT = 0.3
# Columns count as stations measuring the same thing if they correlate this closely with the best
# one, and their spreads are within this ratio of it.
STATION_CORRELATION, STATION_SPREAD_RATIO = 0.8, 2
# Rounds of adding a station to the mean, and the fewest stations that stay in the running.
MOST_STATION_PICKS, LEAST_STATIONS_TRIED = 10, 8
# Sunshine or wind is taken for generation when it correlates with the load below minus this.
GENERATION = 0.4
# The trial regression: more rows are surer and slower; the ridge penalty is per row; the load is
# clipped at so many standard deviations.
SAMPLE_ROWS, TRIAL_PENALTY, LOAD_LIMIT = 6000, 1e-3, 4
# Its folds are alternate blocks of at most so many days, and at least so many blocks.
BLOCK_DAYS, LEAST_BLOCKS = 14, 6
# With fewer days than this, it tells only working days from rest days.
DAYS_FOR_WEEKDAYS = 28
# It sees a driver now and as a moving average over so many hours, each bent at these quantiles.
SLOW_HOURS, NOW_KNOTS, SLOW_KNOTS = 20, (0.25, 0.55, 0.85), (0.3, 0.7)


@dataclass(frozen=True)
class Selection:
    """The chosen drivers, strongest first, and the reason why each is in or out."""

    inputs: tuple[DriverTerm, ...]
    past_covariates: tuple[DriverTerm, ...]  # Not known ahead, but their last values help.
    reasons: dict[str, str]
    generation: bool = False  # Sunshine or wind lowers the load markedly.


def select_inputs(
    asof: AsOfData, rows: Ints, load: Floats, feeds: tuple[Feed, ...] = ()
) -> Selection:
    """The drivers for the scaled gross `load` at positions `rows`, and last the `feeds` that the
    generation behind the meter follows."""
    selection = _select(asof, rows, load, [feed.name for feed in feeds])
    fed = (DriverTerm({f.name: 1.0}, lags=f.lags).fitted(asof, rows, main=False) for f in feeds)
    reasons = {feed.name: "kept: generation behind the meter follows it" for feed in feeds}
    return replace(selection, inputs=(*selection.inputs, *fed), reasons=selection.reasons | reasons)


def _select(asof: AsOfData, rows: Ints, load: Floats, taken: list[str]) -> Selection:
    """Add drivers greedily, but none that is `taken`.

    Of the past-only drivers only weather is tried: its course can be carried forward, while
    another meter's cannot. The others inform the experts through their latest values.
    """
    reasons, candidates, past_only = {}, {}, {}
    for name in (name for name in asof.driver_names if name not in taken):
        values, real = asof.observed(name)
        present, values = values[rows][real[rows]], values[asof.origin :]
        if len(present) < LEAST_PRESENT * len(rows):
            reasons[name] = "dropped: too few values"
        elif np.ptp(present) == 0:
            reasons[name] = "dropped: it never changes"
        elif name in asof.known or driver_kind(name):
            candidates[name] = np.nan_to_num(values, nan=present.mean())
        else:
            past_only[name] = np.nan_to_num(values, nan=present.mean())
    if not candidates and not past_only:
        return Selection((), (), reasons)

    trial, rows_since_origin = _Trial(asof, rows, load), rows - asof.origin
    terms = {name: trial.terms(values, name) for name, values in candidates.items()}
    inputs: list[DriverTerm] = []
    generation = False
    while terms and len(inputs) < MOST_INPUTS:
        gains = {name: trial.gain(columns) for name, columns in terms.items()}
        best = max(gains, key=lambda name: gains[name])
        if gains[best] < MIN_GAIN:
            break
        weights = {best: 1.0}
        if not inputs:
            weights = _station_mean(best, candidates, gains, trial)
            terms[best] = trial.terms(
                np.sum([w * candidates[n] for n, w in weights.items()], axis=0), best
            )
        generation |= (
            driver_kind(best) in ("sun", "wind") and trial.slope(terms[best]) < -GENERATION
        )
        gain = trial.keep(terms[best])
        for name, weight in weights.items():
            share = f", as {weight:.0%} of a mean of stations" if len(weights) > 1 else ""
            reasons[name] = f"kept{share}: {gain:.1%} less held-out error"
        if best in asof.series.categories:
            labels, counts = np.unique(candidates[best][rows_since_origin], return_counts=True)
            common = labels[np.argsort(-counts, kind="stable")[1:MOST_LABELS]]
            inputs += [DriverTerm(weights, float(label)) for label in common]
        else:
            inputs.append(DriverTerm(weights))
        # A driver that is far from useful now will not become so; the first round is exempt, as
        # the main driver's effect drowns the others.
        hopeless = -MIN_GAIN if len(inputs) == 1 else 0
        terms = {n: t for n, t in terms.items() if n not in weights and gains[n] > hopeless}
    past_covariates = _past_covariate_gains(past_only, trial, rows, load)
    for name, gain in past_covariates.items():
        reasons[name] = f"kept for its latest values: {gain:.1%} less held-out error"
    for name in candidates | past_only:
        reasons.setdefault(name, "dropped: no gain on held-out days beyond the others")
    fitted = (item.fitted(asof, rows, main=not rank) for rank, item in enumerate(inputs))
    lagged = (DriverTerm({name: 1.0}).fitted(asof, rows, main=False) for name in past_covariates)
    return Selection(tuple(fitted), tuple(lagged), reasons, generation)


def _past_covariate_gains(
    past_only: dict[str, Floats], trial: "_Trial", rows: Ints, load: Floats
) -> dict[str, float]:
    """The gain of each driver whose values of a day ago add to the load's own."""
    if not past_only:
        return {}
    asof = trial.asof

    def day_old(values: Floats, name: str) -> Floats:
        return trial.terms(np.r_[values[: asof.per_day], values[: -asof.per_day]], name)

    trial.keep(day_old(np.interp(np.arange(asof.origin, asof.stop), rows, load), ""))
    gains = {name: trial.gain(day_old(values, name)) for name, values in past_only.items()}
    useful = [n for n in gains if gains[n] > 2 * MIN_GAIN and n not in asof.series.categories]
    best = sorted(useful, key=lambda name: -gains[name])[:MOST_PAST_COVARIATES]
    return {name: gains[name] for name in best}


def _station_mean(
    best: str, candidates: dict[str, Floats], gains: dict[str, float], trial: "_Trial"
) -> dict[str, float]:
    """Weights from adding, with repeats, whichever like column improves the mean most."""
    asof, reference = trial.asof, candidates[best][trial.rows]
    limit = STATION_SPREAD_RATIO
    stations = [
        name
        for name in sorted(candidates, key=lambda name: -gains[name])
        if name not in asof.series.categories
        and (name in asof.known) == (best in asof.known)
        and 1 / limit < candidates[name][trial.rows].std() / reference.std() < limit
        and np.corrcoef(candidates[name][trial.rows], reference)[0, 1] > STATION_CORRELATION
    ]
    picks, total, gain = [best], candidates[best], gains[best]
    while len(stations) > 1 and len(picks) < MOST_STATION_PICKS:
        tried = {n: trial.gain(trial.terms(total + candidates[n], n)) for n in stations}
        stations.sort(key=lambda name: -tried[name])
        if 1 - tried[stations[0]] > (1 - gain) * (1 - MIN_GAIN / 2):
            break
        picks.append(stations[0])
        total, gain = total + candidates[stations[0]], tried[stations[0]]
        stations = stations[: max(LEAST_STATIONS_TRIED, 3 * len(stations) // 4)]
    return {name: picks.count(name) / len(picks) for name in picks}


class _Trial:
    """A quick stand-in for the baseline model, scored on alternate fortnights.

    The weekly pattern and each fortnight's level are taken out of load and terms alike, so a
    driver gets no credit for merely following the season or a drift.
    """

    def __init__(self, asof: AsOfData, rows: Ints, load: Floats) -> None:
        clock = asof.clock
        thin = np.unique(np.linspace(0, len(rows) - 1, min(len(rows), SAMPLE_ROWS)).astype(int))
        self.asof, self.rows = asof, rows[thin] - asof.origin  # Drivers are given from there on.
        day, slot = clock.day(rows[thin]), clock.slot(rows[thin])
        kind = np.where(asof.holidays[day] == 1, 6, weekdays(clock.days[day]))
        if day[-1] - day[0] < DAYS_FOR_WEEKDAYS:
            kind = is_usual_rest_day(kind)
        block = (day - day[0]) // int(np.clip((day[-1] - day[0]) // LEAST_BLOCKS, 1, BLOCK_DAYS))
        hour = slot * min(24, clock.slots) // clock.slots
        self._groups = [np.unique(g, return_inverse=True)[1] for g in (kind * 24 + hour, block)]
        self._folds = [block % 2 == 0, block % 2 == 1]
        angle = 2 * np.pi * slot / clock.slots
        self._waves = [np.sin(angle), np.cos(angle)] if clock.slots > 2 else []
        centred = self._centred(load[thin][None])
        limit = LOAD_LIMIT * centred.std()
        self._kept = np.clip(centred, -limit, limit)
        self._error = self._held_out_error(self._kept)

    def terms(self, values: Floats, name: str) -> Floats:
        now = values[self.rows]
        if name in self.asof.series.categories:
            return self._centred(1.0 * (now == np.unique(now)[:MOST_LABELS, None]))
        span = values[None, self.rows[0] : self.rows[-1] + 1]
        steps = SLOW_HOURS * self.asof.per_hour
        slow = exponential_mean(span, steps, span[:, 0])[0, self.rows - self.rows[0]]
        terms = []
        for mean, levels in ((now, NOW_KNOTS), (slow, SLOW_KNOTS)):
            mean = (mean - now.mean()) / (now.std() or 1.0)
            terms += [mean, *(np.maximum(mean - knot, 0) for knot in np.quantile(mean, levels))]
        terms += [wave * terms[index] for wave in self._waves for index in (0, 2)]
        return self._centred(np.array(terms))

    def gain(self, terms: Floats) -> float:
        """The share of the present held-out error that these terms remove."""
        return 1 - self._held_out_error(np.vstack([terms, self._kept])) / self._error

    def slope(self, terms: Floats) -> float:
        """Correlation of a driver with the load, once what the kept terms explain is removed."""
        pair, others = np.array([terms[0], self._kept[-1]]), self._kept[:-1]
        if len(others):
            pair = pair - np.linalg.lstsq(others.T, pair.T, rcond=None)[0].T @ others
        return float(pair[0] @ pair[1] / (np.linalg.norm(pair, axis=1).prod() + 1e-12))

    def keep(self, terms: Floats) -> float:
        gain = self.gain(terms)
        self._kept, self._error = np.vstack([terms, self._kept]), self._error * (1 - gain)
        return gain

    def _centred(self, terms: Floats) -> Floats:
        for group in self._groups:
            sizes = np.bincount(group)
            terms = np.array([term - (np.bincount(group, term) / sizes)[group] for term in terms])
        return terms

    def _held_out_error(self, columns: Floats) -> float:
        """Squared error of predicting the last row from the others, each fold from the other."""
        halves = [columns[:, fold] for fold in self._folds]
        grams = [half @ half.T for half in halves]
        error = 1e-9
        for train, test in (grams, grams[::-1]):
            weights = np.r_[solve_gram(train, TRIAL_PENALTY * len(self.rows)), -1]
            error += weights @ test @ weights
        return float(error)
