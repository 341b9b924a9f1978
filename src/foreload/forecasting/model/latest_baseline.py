"""What the baseline expects over the latest forecast's horizon, solar and wind included."""

from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.baseline.fit import fit_baseline
from foreload.forecasting.baseline.model import BaselineComponents, BaselineModel
from foreload.forecasting.experts.narx_fleet.fitted import NAME as NARX_FLEET
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.features.training_sets import usable_positions
from foreload.forecasting.generation.fit import LEAST_DAYS, LEAST_PER_DAY
from foreload.forecasting.generation.output import Output
from foreload.forecasting.generation.spread import DRIFT_DAYS, UNKNOWN_WEATHER
from foreload.forecasting.model.series_model import SeriesModel

HISTORY_DAYS = 365  # Enough for the drivers' running means, and to show an irradiance's clear sky.


@dataclass(frozen=True, eq=False)
class ComingOutput:
    """The generation that the latest forecast holds, before `to_meter`."""

    output: Output
    variances: Floats  # Of gross load, solar and wind × intervals.


def latest_asof(model: SeriesModel) -> AsOfData:
    issue, per_day = model.latest_issue(), model.series.grid.step.per_day
    cutoff, stop = int(issue.cutoff[0]), int(issue.stop[0]) + 2 * per_day
    series = model.judged.at_level_of(cutoff)
    return AsOfData(series, model.settings, model.known, cutoff - HISTORY_DAYS * per_day, stop)


def latest_baseline(model: SeriesModel) -> BaselineModel | None:
    """The forecast's own. The fleet's network has none, so one is fitted to the last year, if the
    readings could show generation."""
    if (own := model.learned().baseline_model) or model.method_name != NARX_FLEET:
        return own
    asof, cutoff = latest_asof(model), int(model.latest_issue().cutoff[0])
    usable = usable_positions(asof, cutoff)
    if asof.per_day < LEAST_PER_DAY or len(usable) < LEAST_DAYS * asof.per_day:
        return None
    fast = replace(model.settings, effort="fast")
    asof = AsOfData(asof.series, fast, asof.known, asof.origin, asof.stop)
    return fit_baseline(asof, int(usable[0]), cutoff)


def latest_batch(model: SeriesModel, baseline: BaselineModel) -> ForecastBatch:
    issue, components = model.latest_issue(), BaselineComponents(baseline, latest_asof(model))
    return ForecastBatch(components, model.schedule, issue, issue.targets())


def to_meter(model: SeriesModel, baseline: BaselineModel) -> Floats:
    """The factor from the load that the `baseline` learned to the one at the meter."""
    assert model.latest is not None
    return model.adjustments.at(model.latest.positions)[0] * baseline.scale.change.factor


def coming_output(model: SeriesModel, baseline: BaselineModel) -> ComingOutput:
    """The output under the weather forecast. Without one, it has its share of what the experts add
    to the `baseline`, so that a sunny spell which they follow is not taken for less gross load."""
    assert baseline.spread is not None
    batch = latest_batch(model, baseline)
    [positions] = batch.targets
    output, lit = batch.baseline.generators.foreseen(batch.issues, positions)
    variances = baseline.spread.variances(output, batch.clock.slot(positions))
    unlit = ~lit & bool(baseline.generation.solar and baseline.generation.solar.irradiance)
    unknown = unlit, ~batch.has_weather("wind")[0]
    ranges = output.solar_range, output.wind_range
    for own, source, rows in zip(variances[1:], ranges, unknown, strict=True):
        np.maximum(own, UNKNOWN_WEATHER * source.most_variance, out=own, where=rows)
    if model.schedule.is_long:  # What is added there is a trend, and so gross load.
        return ComingOutput(output, variances)
    guessed = (~lit & (output.clear_sky != 0)) | unknown[1]
    surprise = guessed * (_implied_output(model, batch) - output.total)
    moves = surprise * variances[1:] / variances.sum(axis=0)
    solar, wind = (
        np.clip(own + move, source.highest.clip(max=0), source.highest.clip(min=0))
        for own, move, source in zip((output.solar, output.wind), moves, ranges, strict=True)
    )
    return ComingOutput(replace(output, solar=solar, wind=wind), variances)


def _implied_output(model: SeriesModel, batch: ForecastBatch) -> Floats:
    """The baseline's gross load at its recent level, less the forecast net load."""
    assert model.latest is not None
    latest, baseline, scale = model.latest, batch.baseline, batch.baseline.model.scale
    recent = batch.last_observed[0] - 1 - np.arange(DRIFT_DAYS * batch.per_day)
    errors = batch.residuals(recent[None])[0]
    variance = (baseline.deviations.take(recent, axis=1, mode="clip") ** 2).sum(axis=0)
    weights = ~np.isnan(errors) / variance
    expected = batch.expected[0] + np.nan_to_num(errors) @ weights / (weights.sum() + 1e-300)
    factor, addition, _ = model.adjustments.at(latest.positions, latest.cutoff)
    usual = (latest.without_adjustments().mean - addition) / np.where(factor, factor, 1)
    return batch.generated.total[0] + scale.spread * (expected - scale.forward(usual))
