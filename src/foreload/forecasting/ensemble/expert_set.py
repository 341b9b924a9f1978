"""The experts of one series, fitted together. One that fails is set aside with a note."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from foreload import serialization
from foreload.arrays import Bools, Floats
from foreload.errors import UnsuitableError
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.ensemble.extremes import flattened
from foreload.forecasting.experts import registry
from foreload.forecasting.experts.base import DistributionExpert, Expert
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.sampling import series_seed
from foreload.forecasting.results.distribution import GRID_LEVELS, MEDIAN
from foreload.notes import Note

FALLBACK = "naive"
FAILED = "expert-failed"  # The code of an unexpected error, as against data that does not suit.
# The codes of experts that most loads do not need.
WAITING = ("no-generation", "no-vendor", "not-needed")
# Forecasts may leave the range of the training load by this many times its width.
RANGE_MARGIN = 1.0
# A load is smooth if its residuals change by less than so many standard deviations from day to day.
# Higher saves the time of a race on more loads, and misses the trees' gain on rough ones.
SMOOTH = 0.2
# Generation that shows on fewer days may be gone at the warm-up's next fit.
SETTLED_DAYS = 180


@dataclass(frozen=True, eq=False)
class ExpertForecasts:
    """In the load's unit; NaN for an expert that is out."""

    points: Floats  # Issues × leads × `ExpertSet.names`.
    voting: Bools
    grids: Floats  # Issues × leads × `distributional` × `GRID_LEVELS`; none while all are out.
    voting_grids: Bools


class ExpertSet:
    """`members` are blended, and `challengers` may join them after the warm-up. The rest of
    `names` are references, which are only scored."""

    def __init__(self, series_name: str, settings: Settings, regressors: Mapping[str, Any]) -> None:
        self.members = registry.members(settings, regressors)
        self.challengers = registry.challengers(settings, self.members)
        references = registry.REFERENCES[settings.effort]
        self.names = tuple(dict.fromkeys([*self.members, *self.challengers, *references]))
        # Those that forecast quantiles, in the order in which the past forecasts hold them.
        self.distributional = tuple(
            name for name in self.names if registry.forecasts_quantiles(name, regressors)
        )
        self.retired: list[str] = []  # Challengers that lost the race.
        self.experts: dict[str, Expert] = {}
        self.dropped: dict[str, Note] = {}  # Why each is out.
        self.seconds: dict[str, float] = {}  # Training time in this process.
        self.unfitted: list[str] = []  # Restored without their state.
        self._regressors, self._effort = regressors, settings.effort
        self._seed = series_seed(settings.seed, series_name)

    @property
    def voting(self) -> Bools:
        """Which of `names` have their point forecasts blended."""
        working = [name for name in self.members if name in self.experts]
        points = [name for name in working if name not in self.distributional]
        return np.isin(self.names, points or working or [FALLBACK])

    @property
    def voting_distributions(self) -> Bools:
        """Which of `distributional` are blended."""
        return np.isin(self.distributional, [name for name in self.members if name in self.experts])

    @property
    def idle(self) -> list[str]:
        """Those for a case that most loads are not, such as solar. It needs no word."""
        waiting = [name for name, why in self.dropped.items() if why.code in WAITING]
        return waiting if len(waiting) < len(self.members) else []

    @property
    def notes(self) -> list[Note]:
        by_reason: dict[Note, list[str]] = {}
        for name, reason in self.dropped.items():
            if name not in self.idle:
                by_reason.setdefault(reason, []).append(name)
        notes = []
        for why, names in by_reason.items():
            text = f"Did without {', '.join(names)}: {why}."
            notes.append(Note("experts-dropped", text, why.severity, experts=names, cause=why.code))
        if not any(name in self.experts for name in self.members):
            text = "No chosen expert could run, so this is the seasonal naive fallback."
            notes.append(Note("naive-fallback", text, "warning"))
        return notes

    @property
    def fit_in_threads(self) -> list[str]:
        """Those that every later fit has, if they may be fitted beside other work. Other libraries'
        models and the user's own may share state between calls."""
        standard = (*registry.BLENDS["standard"], *registry.CHALLENGERS["standard"])
        safe = {*registry.BLENDS["fast"], *standard, *registry.REFERENCES["standard"]}
        lasting = [n for n in self.names if n in self.members or n not in self.challengers]
        return [name for name in lasting if name in safe and name not in self._regressors]

    def complete(self, fitted: "ExpertSet", batch: Callable[[], ForecastBatch]) -> None:
        """As `fit`, but with the experts that were already `fitted` on the same batch."""
        for name in (name for name in self.names if name not in self.retired):
            if name in fitted.experts:
                self.experts[name] = fitted.experts[name]
            elif name in fitted.dropped:
                self.dropped[name] = fitted.dropped[name]
            else:
                self.fit(batch(), [name])

    def fit(self, batch: ForecastBatch, names: list[str] | None = None) -> None:
        """Fit every expert afresh, or only `names`."""
        for name in [n for n in self.names if n not in self.retired] if names is None else names:
            self.dropped.pop(name, None)
            if self._cannot_win(name, batch):
                continue
            self.experts[name] = expert = registry.build(name, self._regressors)
            rng, began = np.random.default_rng([*self._seed, *name.encode()]), perf_counter()
            try:
                expert.fit(batch, rng)
            except Exception as error:  # Whatever went wrong, the others can still forecast.
                self._drop(name, error)
            self.seconds[name] = self.seconds.get(name, 0.0) + perf_counter() - began
        self.unfitted = []

    def successor(self) -> "ExpertSet":
        """The same experts, unfitted, so that this set can serve on while they are fitted."""
        expert_set = copy(self)
        expert_set.experts = {}
        expert_set.dropped = {n: why for n, why in self.dropped.items() if n in self.retired}
        return expert_set

    def end_race(self, retired: list[str]) -> None:
        """The challengers that are not `retired` join the blend."""
        self.retired = retired
        self.members += tuple(name for name in self.challengers if name not in retired)
        for name in retired:
            self.experts.pop(name, None)
            if name in self.dropped and self.dropped[name].code != FAILED:
                del self.dropped[name]  # Only a failure is worth a lasting note.

    def predict(self, batch: ForecastBatch) -> ExpertForecasts:
        baseline_model = batch.baseline.model
        margin = RANGE_MARGIN * (baseline_model.high - baseline_model.low)
        scale, scaled = baseline_model.scale, batch.features.anchor
        low = scale.inverse(np.minimum(baseline_model.low, scaled) - margin)
        high = scale.inverse(np.maximum(baseline_model.high, scaled) + margin)
        anchor = scale.inverse(scaled)
        points = np.full((*batch.targets.shape, len(self.names)), np.nan)
        sources = len(self.distributional) * any(n in self.experts for n in self.distributional)
        grids = np.full((*batch.targets.shape, sources, len(GRID_LEVELS)), np.nan)
        for name, expert in list(self.experts.items()):
            try:
                if isinstance(expert, DistributionExpert):
                    grid = np.clip(expert.quantile_grid(batch), low[..., None], high[..., None])
                    grids[:, :, self.distributional.index(name)] = grid = flattened(batch, grid)
                    load = np.where(np.isnan(grid[..., MEDIAN]), anchor, grid[..., MEDIAN])
                else:
                    scaled = expert.predict(batch)
                    if not np.isfinite(scaled[batch.wanted]).all():
                        raise UnsuitableError("its forecast was not finite")
                    load = np.clip(scale.inverse(scaled), low, high)
                points[..., self.names.index(name)] = np.where(batch.wanted, load, np.nan)
            except Exception as error:
                self._drop(name, error)
        voting_grids = self.voting_distributions[:sources]
        return ExpertForecasts(flattened(batch, points), self.voting, grids, voting_grids)

    def blend(self, batch: ForecastBatch, weights: Mapping[str, float]) -> Floats:
        """The mean of the point forecasts, with the `weights` of those still working."""
        points = self.predict(batch).points
        used = self.voting | np.isin(self.names, [name for name in weights if name in self.experts])
        shares = np.array([weights.get(name, 0) + 1e-9 for name in self.names])[used]
        return points[..., used] @ (shares / shares.sum())

    def shares(self, weights: Floats, of_sources: Floats) -> dict[str, float]:
        """Each member's share, from the point `weights` and the shares of the distributions."""
        shares = dict(zip(self.names, (weights * of_sources[0]).tolist(), strict=True))
        for name, share in zip(self.distributional, of_sources[1:].tolist(), strict=False):
            shares[name] += share
        return {n: own for n, own in shares.items() if n in self.members and n not in self.idle}

    def state(self) -> dict[str, Any]:
        learned = {name: expert.state() for name, expert in self.experts.items()}
        learned |= dict.fromkeys(self.unfitted)
        return {
            "experts": learned,
            "dropped": serialization.dump(self.dropped),
            "retired": self.retired,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.end_race(state["retired"])
        self.dropped = serialization.build(dict[str, Note], state["dropped"])
        for name, learned in state["experts"].items():
            if learned is None:
                self.unfitted.append(name)
            else:
                self.experts[name] = registry.build(name, self._regressors)
                self.experts[name].restore(learned)

    def _cannot_win(self, name: str, batch: ForecastBatch) -> bool:
        """Beside the expert for generation, no other that forecasts quantiles is admitted. On a
        smooth load, trees and small networks add nothing to the Gaussian process."""
        if name not in self.challengers or name in self.members:
            return False
        if name in self.distributional:
            is_needless = "generation" in self.experts
        else:
            is_needless = self._effort == "standard" and batch.features.volatility.mean() < SMOOTH
        return bool(is_needless) and batch.day_count(batch.targets) >= SETTLED_DAYS

    def _drop(self, name: str, error: Exception) -> None:
        if name == FALLBACK:
            raise error
        del self.experts[name]
        if isinstance(error, UnsuitableError):
            self.dropped[name] = Note(error.code, str(error).rstrip("."))
        else:
            text = f"it failed ({type(error).__name__}: {error})"
            self.dropped[name] = Note(FAILED, text, "warning")
