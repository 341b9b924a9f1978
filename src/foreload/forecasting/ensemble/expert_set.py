"""The experts of one series, fitted together. One that fails is set aside with a note."""

from collections.abc import Mapping
from copy import copy
from time import perf_counter
from typing import Any

import numpy as np

from foreload import serialization
from foreload.arrays import Bools, Floats
from foreload.errors import UnsuitableError
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.ensemble.extremes import flattened
from foreload.forecasting.experts import registry
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.features.batch import ForecastBatch
from foreload.forecasting.numerics.sampling import series_seed
from foreload.notes import Note

FALLBACK = "naive"
FAILED = "expert-failed"  # The code of an unexpected error, as against data that does not suit.
# Forecasts may leave the range of the training load by this many times its width.
RANGE_MARGIN = 1.0


class ExpertSet:
    """`members` are blended, and `challengers` may join them after the warm-up. The rest of
    `names` are references, which are only scored."""

    def __init__(self, series_name: str, settings: Settings, regressors: Mapping[str, Any]) -> None:
        self.members = registry.members(settings, regressors)
        self.challengers = registry.challengers(settings, self.members)
        references = registry.REFERENCES[settings.effort]
        self.names = tuple(dict.fromkeys([*self.members, *self.challengers, *references]))
        self.retired: list[str] = []  # Challengers that lost the race.
        self.experts: dict[str, Expert] = {}
        self.dropped: dict[str, Note] = {}  # Why each is out.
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
        by_reason: dict[Note, list[str]] = {}
        for name, reason in self.dropped.items():
            by_reason.setdefault(reason, []).append(name)
        notes = []
        for why, names in by_reason.items():
            text = f"Did without {', '.join(names)}: {why}."
            notes.append(Note("experts-dropped", text, why.severity, experts=names, cause=why.code))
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
        return flattened(batch, forecasts)

    def blend(self, forecasts: Floats, weights: Mapping[str, float]) -> Floats:
        """The mean of `predict`'s voting forecasts, with the `weights` of those still working."""
        shares = np.array([weights.get(name, 0) + 1e-9 for name in self.names])[self.voting]
        return forecasts[..., self.voting] @ (shares / shares.sum())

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

    def _drop(self, name: str, error: Exception) -> None:
        if name == FALLBACK:
            raise error
        del self.experts[name]
        if isinstance(error, UnsuitableError):
            self.dropped[name] = Note(error.code, str(error).rstrip("."))
        else:
            text = f"it failed ({type(error).__name__}: {error})"
            self.dropped[name] = Note(FAILED, text, "warning")
