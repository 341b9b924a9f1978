"""The experts by name, and which of them each effort blends."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from foreload.data.day_labels import parse_labels
from foreload.errors import InputError
from foreload.forecasting.config.schedule import is_intraday
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.experts.arima import SeasonalArima
from foreload.forecasting.experts.base import DistributionExpert, Expert
from foreload.forecasting.experts.boosted_trees import LightGBM
from foreload.forecasting.experts.recursive_ridge import AdaptiveLinear
from foreload.forecasting.experts.regression import UserRegressor
from foreload.forecasting.experts.untrained import SeasonalNaive, Tracker


@dataclass(frozen=True)
class Entry:
    description: str
    build: Callable[[], Expert]
    quantiles: bool = False  # Whether it is a `DistributionExpert`.


def _lazy(module: str, name: str) -> Callable[[], Expert]:
    """A builder from a module of this package, which is imported only if the expert is used."""
    return lambda: getattr(import_module(f"{__package__}.{module}"), name)()


EXPERTS = {
    "naive": Entry("The same local time a week ago", SeasonalNaive),
    "arima": Entry("Regression on drivers and holidays with seasonal ARIMA errors", SeasonalArima),
    "adaptive": Entry(
        "Linear corrections for each hour that remember about half a year",
        lambda: AdaptiveLinear(0.995, ((np.inf, 10), (2.0, 60)), update_days=4),
    ),
    "adaptive-slow": Entry(
        "Linear corrections with a memory of years, weather and calendar terms included",
        lambda: AdaptiveLinear(0.999, ((np.inf, 3), (1.0, 15)), baseline_terms=True, update_days=7),
    ),
    "adaptive-quick": Entry(
        "Linear corrections with a memory of seven weeks, for times of change",
        lambda: AdaptiveLinear(0.98, ((np.inf, 7), (3.0, 50)), update_days=2),
    ),
    "tracker": Entry("The usual pattern, shifted and resized to fit the last days", Tracker),
    "gaussian-process": Entry(
        "A Gaussian process over days for each time of day, with its own response to weather",
        _lazy("gaussian_process.expert", "GaussianProcess"),
    ),
    "autoregression": Entry(
        "A seasonal autoregression on the load itself; only with a year and no drivers",
        _lazy("autoregression", "Autoregression"),
    ),
    "generation": Entry(
        "Gross load less solar and wind, each with its own distribution; only where they show",
        _lazy("generation", "NetOfGeneration"),
        quantiles=True,
    ),
    "vendor": Entry(
        "A known driver that forecasts the load, corrected by its recent errors; only with one",
        _lazy("vendor", "VendorForecast"),
    ),
    "intraday": Entry(
        "An autoregression for each lead, with quantiles; blended in routines within the day",
        _lazy("intraday", "Intraday"),
        quantiles=True,
    ),
    "lightgbm": Entry("Gradient-boosted trees", LightGBM),
    "narx": Entry(
        "Bayesian-regularised NARX networks, direct multistep", _lazy("narx", "DirectNarx")
    ),
    "narx-quantile": Entry(
        "A NARX network that forecasts quantiles",
        _lazy("narx_quantile", "QuantileNarx"),
        quantiles=True,
    ),
    "narx-deep": Entry(
        "Wide NARX networks on plain readings, weather and calendar",
        _lazy("narx_deep", "DeepNarx"),
    ),
    "similar-times": Entry(
        "Quantiles of the readings at like times of recent days",
        _lazy("similar_times", "SimilarTimes"),
        quantiles=True,
    ),
    "size-trees": Entry(
        "Trees that learn the size of bursts from near zero, with their shape at each size",
        _lazy("size_trees", "SizeTrees"),
        quantiles=True,
    ),
    "narx-closed": Entry(
        "The same trained open loop and run closed loop", _lazy("narx", "RecurrentNarx")
    ),
    "narx-hybrid": Entry(
        "NARX with mined day types as inputs, and as gates over a network for each",
        _lazy("narx_hybrid", "HybridNarx"),
    ),
    "narx-tuned": Entry(
        "NARX with its size, depth and delays chosen on held-out days",
        _lazy("narx_tuned", "TunedNarx"),
    ),
    "narx-fleet": Entry(
        "One NARX for all the series of a fleet, with quantiles as its outputs",
        _lazy("narx_fleet.expert", "FleetExpert"),
        quantiles=True,
    ),
    "linear": Entry("Linear regression with a ridge penalty", _lazy("sklearn_models", "linear")),
    "tree": Entry("One regression tree", _lazy("sklearn_models", "tree")),
    "bagged-trees": Entry("Bagged regression trees", _lazy("sklearn_models", "bagged_trees")),
    "forest": Entry("Random forest", _lazy("sklearn_models", "forest")),
    "svr": Entry("Support vector regression", _lazy("sklearn_models", "svr")),
    "backprop": Entry("A network trained by backpropagation", _lazy("sklearn_models", "backprop")),
    "rbf": Entry("Radial basis function network", _lazy("sklearn_models", "rbf")),
    "esn": Entry("Echo state network", _lazy("echo_state", "EchoState")),
    "crbm": Entry("Conditional restricted Boltzmann machine", _lazy("sklearn_models", "crbm")),
    "hmm": Entry("Hidden Markov regimes with a regression for each", _lazy("hmm", "HiddenMarkov")),
    "gmdh": Entry("Self-organising polynomial networks (GMDH)", _lazy("sklearn_models", "gmdh")),
    "game": Entry("Evolved networks of mixed units (GAME)", _lazy("sklearn_models", "game")),
    "chronos2": Entry(
        "Chronos-2, pretrained; needs the `foundation` extra and runs only when named",
        _lazy("chronos", "Chronos2"),
    ),
}
WEATHER_BLIND = ("naive", "similar-times", "size-trees")  # The last reads only its ramps.
_SPECIAL = ("generation", "vendor")  # Idle unless the series has what they need.
_STANDARD = ("adaptive-slow", "tracker", "gaussian-process", "autoregression", *_SPECIAL)
_THOROUGH = (*_STANDARD, "narx-deep")
BLENDS = {"fast": ("adaptive", *_SPECIAL), "standard": _STANDARD, "thorough": _THOROUGH}
# Raced while warming up, each with one fit on a long history and at most four on a short one.
# Those that help join the blend, and the others are not fitted again.
CHALLENGERS = {
    "fast": (),
    "standard": ("lightgbm", "narx", "narx-quantile", "narx-fleet", "similar-times", "size-trees"),
    "thorough": tuple(
        n for n in EXPERTS if n not in (*_THOROUGH, "naive", "arima", "chronos2", "intraday")
    ),
}
# Run beside the blend to be compared with it. ARIMA's library takes too long to load for `fast`.
REFERENCES = {"fast": ("naive",), "standard": ("naive", "arima"), "thorough": ("naive", "arima")}


def members(settings: Settings, regressors: Mapping[str, Any]) -> tuple[str, ...]:
    """The names of the experts to blend: those asked for, or the effort's and the user's own."""
    for name, own in regressors.items():
        if isinstance(own, type) or not (hasattr(own, "fit") and hasattr(own, "predict")):
            raise InputError(
                f"`regressors` holds {name!r}, which is no regressor. Give an object with fit and "
                "predict, such as Ridge(), or an Expert."
            )
    labelled = ("narx-hybrid",) if parse_labels(settings.day_labels) else ()
    intraday = ("intraday",) if is_intraday(settings) else ()
    default = (*BLENDS[settings.effort], *intraday, *labelled, *regressors)
    names = tuple(dict.fromkeys(settings.models or default))
    if unknown := [name for name in names if name not in EXPERTS and name not in regressors]:
        raise InputError(
            f"There is no expert named {unknown[0]!r}. Choose from {', '.join(EXPERTS)}; "
            "a regressor of your own is passed in Python as regressors={name: estimator}."
        )
    return names


def challengers(settings: Settings, blended: tuple[str, ...]) -> tuple[str, ...]:
    """The experts that race for a place beside those that are `blended` anyway."""
    racing = () if settings.models else CHALLENGERS[settings.effort]
    return tuple(name for name in racing if name not in blended)


def build(name: str, regressors: Mapping[str, Any]) -> Expert:
    """A new expert. `regressors` holds the user's own: scikit-learn regressors, or experts."""
    if name not in regressors:
        return EXPERTS[name].build()
    own = regressors[name]
    return deepcopy(own) if isinstance(own, Expert) else UserRegressor(own)


def forecasts_quantiles(name: str, regressors: Mapping[str, Any]) -> bool:
    if name in regressors:
        return isinstance(regressors[name], DistributionExpert)
    return EXPERTS[name].quantiles
