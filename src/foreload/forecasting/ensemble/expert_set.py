"""The experts of one series, fitted together. One that fails is set aside with a note."""

from collections.abc import Mapping
from copy import copy
from time import perf_counter
from typing import Any

import numpy as np

from foreload.arrays import Bools, Floats
from foreload.errors import UnsuitableError
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.experts import registry
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.seeds import series_seed
from foreload.notes import Note

FALLBACK, FAILED = "naive", "it failed"
# Forecasts may leave the range of the training load by this many times its width.
RANGE_MARGIN = 1.0


class ExpertSet:
    def __init__(self, series_name: str, settings: Settings, regressors: Mapping[str, Any]) -> None:
        self.members = registry.members(settings, regressors)
        self.challengers = registry.challengers(settings, self.members)
        references = registry.REFERENCES[settings.effort]
        self.names = tuple(dict.fromkeys([*self.members, *self.challengers, *references]))
        self.retired: list[str] = []  # Challengers that lost the race.
        self.experts: dict[str, Expert] = {}
        self.dropped: dict[str, str] = {}
        self.seconds: dict[str, float] = {}  # Training time in this process.
        self.unfitted: list[str] = []  # Restored without their state.
        self._regressors = regressors
        self._seed = series_seed(settings.seed, series_name)

    @property
    def voting(self) -> Bools:
        """Which of `names` are blended."""
        working = [name for name in self.members if name in self.experts]
        return np.isin(self.names, working or [FALLBACK])

    @property
    def notes(self) -> list[Note]:
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.dropped.items():
            by_reason.setdefault(reason, []).append(name)
        notes = [
            Note("experts-dropped", f"Did without {', '.join(names)}: {why}.", experts=names)
            for why, names in by_reason.items()
        ]
        if not any(name in self.experts for name in self.members):
            text = "No chosen expert could run, so this is the seasonal naive fallback."
            notes.append(Note("naive-fallback", text, "warning"))
        return notes

    def fit(self, batch: ForecastBatch, names: list[str] | None = None) -> None:
        """Fit every expert afresh, or only `names`."""
        for name in names or [name for name in self.names if name not in self.retired]:
            self.dropped.pop(name, None)
            self.experts[name] = expert = registry.build(name, self._regressors)
            rng, began = np.random.default_rng([*self._seed, *name.encode()]), perf_counter()
            try:
                expert.fit(batch, rng)
            except Exception as error:  # Whatever went wrong, the others can still forecast.
                self._drop(name, error)
            self.seconds[name] = self.seconds.get(name, 0.0) + perf_counter() - began
        self.unfitted = []

    def successor(self) -> "ExpertSet":
        """A panel of the same names, to be fitted while this one stays as it is."""
        expert_set = copy(self)
        expert_set.experts = {}
        expert_set.dropped = {
            name: why for name, why in self.dropped.items() if name in self.retired
        }
        return expert_set

    def end_race(self, retired: list[str]) -> None:
        """The challengers that are not `retired` join the blend."""
        self.retired = retired
        self.members += tuple(name for name in self.challengers if name not in retired)
        for name in retired:
            self.experts.pop(name, None)
            if not self.dropped.get(name, "").startswith(FAILED):  # That is worth a lasting note.
                self.dropped.pop(name, None)

    def predict(self, batch: ForecastBatch) -> Floats:
        """Issues × leads × `names`, in the load's unit; NaN for an expert that is out."""
        baseline_model = batch.baseline.model
        margin = RANGE_MARGIN * (baseline_model.high - baseline_model.low)
        low = np.minimum(baseline_model.low, batch.features.anchor) - margin
        high = np.maximum(baseline_model.high, batch.features.anchor) + margin
        forecasts = np.full((*batch.targets.shape, len(self.names)), np.nan)
        for name, expert in list(self.experts.items()):
            try:
                scaled = expert.predict(batch)
                if not np.isfinite(scaled[batch.wanted]).all():
                    raise UnsuitableError("its forecast was not finite")
                load = baseline_model.scale.inverse(np.clip(scaled, low, high))
                forecasts[..., self.names.index(name)] = np.where(batch.wanted, load, np.nan)
            except Exception as error:
                self._drop(name, error)
        return forecasts

    def blend(self, forecasts: Floats, weights: Mapping[str, float]) -> Floats:
        """The mean of `predict`'s voting forecasts, with the `weights` of those still working."""
        shares = np.array([weights.get(name, 0) + 1e-9 for name in self.names])[self.voting]
        return forecasts[..., self.voting] @ (shares / shares.sum())

    def state(self) -> dict[str, Any]:
        learned = {name: expert.state() for name, expert in self.experts.items()}
        learned |= dict.fromkeys(self.unfitted)
        return {"experts": learned, "dropped": self.dropped, "retired": self.retired}

    def restore(self, state: dict[str, Any]) -> None:
        self.end_race(state["retired"])
        self.dropped = state["dropped"]
        for name, learned in state["experts"].items():
            if learned is None:
                self.unfitted.append(name)
            else:
                self.experts[name] = registry.build(name, self._regressors)
                self.experts[name].restore(learned)

    def _drop(self, name: str, error: Exception) -> None:
        if name == FALLBACK:
            raise error
        del self.experts[name]
        expected = isinstance(error, UnsuitableError)
        reason = str(error) if expected else f"{FAILED} ({type(error).__name__}: {error})"
        self.dropped[name] = reason.rstrip(".")
