"""The next hours: an autoregression for each lead, and a network for the quantiles around it."""

from dataclasses import replace

import numpy as np

from foreload.arrays import Bools, Floats, Ints
from foreload.forecasting.config.schedule import is_intraday
from foreload.forecasting.experts import quantile_network
from foreload.forecasting.experts.base import DistributionExpert, training_rows
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.latest_readings import LatestReadings, latest_readings
from foreload.forecasting.numerics.ridge import grouped_gram, solve_slots
from foreload.forecasting.numerics.robust import huber_weights
from foreload.forecasting.numerics.sampling import evenly_kept
from foreload.forecasting.results.distribution import MEDIAN

LEAST_DAYS, TRAINING_DAYS, HALF_LIFE_DAYS = 7, 730, 365
# The most issues learned from, and the most intervals that they may span, a day back included.
# Twice as many gain under 1% at the first lead.
MOST_ISSUES, MOST_INTERVALS = 5000, 1_000_000
ISSUE_DENSITY = (0.2, 1.0)  # Its square runs from the oldest issue to the newest.
# Intervals into the horizon at which a new regression begins: the first leads differ most.
GROUP_STARTS = np.unique(np.geomspace(1, 2**14, 36).astype(int))
# Each has slopes for so many parts of the day, under these ridge penalties in rows.
PARTS, LEVELS = 12, ((np.inf, 2), (3.0, 40))
HUBER_LIMIT, REWEIGHTINGS = 1.1, 3
# The network, as in `narx_quantile`, but on more rows and so in fewer passes.
HIDDEN, PASSES, STEPS, RATE, DECAY, INPUT_LIMIT = (32,), 8, (60, 600), 0.007, 1.0, 4.0
# Its move of the median is half believed after so many days. Fewer follows noise.
DOUBT_DAYS = 90
OUT_OF_SAMPLE = 1.1  # Errors ahead are larger by this factor than those that the fit has seen.


class Intraday(DistributionExpert):
    """The other experts share their slopes among a day's leads, and learn from a few issues a day.

    That suits tomorrow. The next interval, though, is mostly the last reading, and its error is as
    large as the load has just been rough.
    """

    def fit(self, batch: ForecastBatch, rng: np.random.Generator) -> None:
        training_rows(batch, LEAST_DAYS)
        batch = _at_every_lead(_at_every_hour(batch))
        rows, latest = training_rows(batch, 1), latest_readings(batch)
        self.groups_ = int(_lead_group(np.array(batch.schedule.steps - 1))) + 1
        age = (batch.targets.max() - batch.targets[rows]) / batch.per_day
        recency = 0.5 ** (age / HALF_LIFE_DAYS)
        errors, typical = self._regress(batch, latest, rows, recency)

        inputs, _, spread = (own[rows] for own in self._inputs(batch, latest))
        self.mean_, self.deviation_ = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-6)
        self.size_ = float(np.abs(errors).sum() / spread.sum()) + 1e-6
        days = batch.day_count(batch.targets[rows])
        self.belief_ = days / (days + DOUBT_DAYS)
        importance = recency * spread / typical  # Each lead counts alike.
        self.weights_ = quantile_network.trained(
            quantile_network.initial_weights(inputs.shape[1], HIDDEN, rng),
            self._scaled(inputs),
            (errors / (self.size_ * spread)).astype(np.float32),
            (importance / importance.mean()).astype(np.float32),
            int(np.clip(PASSES * len(errors) / quantile_network.BATCH_ROWS, *STEPS)),
            rng,
            RATE,
            DECAY,
        )

    def quantile_grid(self, batch: ForecastBatch) -> Floats:
        inputs, centre, spread = self._inputs(batch, latest_readings(batch))
        grid = quantile_network.quantiles(self.weights_, np.concatenate(self._scaled(inputs)))
        grid = self.belief_ * grid[:, [MEDIAN]] + OUT_OF_SAMPLE * (grid - grid[:, [MEDIAN]])
        errors = self.size_ * spread[..., None] * grid.reshape(*centre.shape, -1)
        return batch.baseline.model.scale.inverse(centre[..., None] + errors)

    def _regress(
        self, batch: ForecastBatch, latest: LatestReadings, rows: Bools, recency: Floats
    ) -> tuple[Floats, Floats]:
        """Fit the slopes. Returns each row's error, and the mean error at its lead."""
        table = np.c_[latest.changes[rows], (batch.outcomes - latest.last)[rows]]
        cells, errors = self._cells(batch)[rows], table[:, -1]
        groups = cells // PARTS
        # Errors far ahead overlap with those of the next issues, and so say less.
        evidence = recency / (1 + batch.leads[rows] / batch.asof.per_hour)
        for _ in range(REWEIGHTINGS):
            typical = np.bincount(groups, np.abs(errors))[groups] / np.bincount(groups)[groups]
            typical += 1e-6
            weights = evidence * huber_weights(errors, typical, HUBER_LIMIT) / typical**2
            grams = np.split(
                grouped_gram(table, weights, cells, self.groups_ * PARTS), self.groups_
            )
            self.slopes_ = np.vstack([solve_slots(g, LEVELS) for g in grams], dtype=np.float32)
            errors = table[:, -1] - np.einsum("rk,rk->r", table[:, :-1], self.slopes_[cells])
        return errors, typical

    def _cells(self, batch: ForecastBatch) -> Ints:
        """Each target's regression and part of the day. Missing readings put it further ahead."""
        missing = batch.cutoffs - batch.last_observed
        group = _lead_group(batch.targets - (batch.issues.first - missing)[:, None])
        part = batch.clock.slot(batch.targets) * PARTS // batch.clock.slots
        return np.minimum(group, self.groups_ - 1) * PARTS + part

    def _inputs(self, batch: ForecastBatch, latest: LatestReadings) -> tuple[Floats, ...]:
        """The network's inputs, and the centre and spread by which its outputs are measured."""
        change = np.einsum("ilk,ilk->il", latest.changes, self.slopes_[self._cells(batch)])
        centre, spread = latest.last + change, latest.scatters[..., :1]
        angle = 2 * np.pi * batch.clock.slot(batch.targets) / batch.clock.slots
        columns = [
            np.arcsinh(np.dstack([latest.changes, change]) / spread),
            np.log(latest.scatters[..., 1:] / spread),
            *(np.log(spread), np.log(batch.leads), 1 / batch.leads),
            *(wave(turns * angle) for wave in (np.sin, np.cos) for turns in (1, 2)),
            *(batch.workday_weight(batch.targets), centre),
        ]
        table = np.concatenate(np.atleast_3d(*columns), axis=-1, dtype=np.float32)
        return table, centre, spread[..., 0]

    def _scaled(self, inputs: Floats) -> Floats:
        return np.clip((inputs - self.mean_) / self.deviation_, -INPUT_LIMIT, INPUT_LIMIT)


def _lead_group(offsets: Ints) -> Ints:
    return np.searchsorted(GROUP_STARTS, offsets, "right")


def _at_every_hour(batch: ForecastBatch) -> ForecastBatch:
    """The training batch with an issue at least every hour, if its routine is an intraday one."""
    schedule, issues = batch.schedule, batch.issues
    if is_intraday(schedule.settings):
        minutes = max(min(schedule.every.minutes, 60), schedule.grid.step.minutes)
        hourly = replace(schedule, settings=replace(schedule.settings, every=f"{minutes}min"))
        first = max(issues.cutoff[0], issues.cutoff[-1] - TRAINING_DAYS * batch.per_day)
        issues = hourly.covering(int(first), int(batch.latest.last_observed[0]))
        issues = issues[issues.cutoff >= first]
    most = min(MOST_ISSUES, MOST_INTERVALS // (schedule.steps + batch.per_day))
    if len(issues) > most:
        density = np.linspace(*ISSUE_DENSITY, len(issues)) ** 2
        issues = issues[evenly_kept(len(issues), density * most / density.sum())]
    return replace(batch, issues=issues)


def _at_every_lead(batch: ForecastBatch) -> ForecastBatch:
    """One target for each regression, its leads taking turns from issue to issue."""
    groups = _lead_group(np.arange(batch.schedule.steps))
    _, starts, sizes = np.unique(groups, return_index=True, return_counts=True)
    offsets = starts + np.arange(len(batch.issues))[:, None] % sizes
    return batch.aimed_at(batch.issues.first[:, None] + offsets)
