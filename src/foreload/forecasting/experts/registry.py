"""The experts by name, and which of them each effort blends."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from foreload.errors import InputError
from foreload.forecasting.experts.adaptive import AdaptiveLinear
from foreload.forecasting.experts.arima import SeasonalArima
from foreload.forecasting.experts.base import Expert
from foreload.forecasting.experts.boosting import LightGBM
from foreload.forecasting.experts.naive import SeasonalNaive
from foreload.forecasting.experts.narx import DirectNarx, RecurrentNarx
from foreload.forecasting.experts.regression import Regressor
from foreload.forecasting.settings import Settings


@dataclass(frozen=True)
class Entry:
    description: str
    build: Callable[[], Expert]


EXPERTS = {
    "naive": Entry("The same local time a week ago", SeasonalNaive),
    "arima": Entry("Regression on drivers and holidays with seasonal ARIMA errors", SeasonalArima),
    "adaptive": Entry(
        "Linear corrections for each hour that remember about half a year",
        lambda: AdaptiveLinear(0.995, ((np.inf, 10), (2.0, 60))),
    ),
    "adaptive-slow": Entry(
        "The same with a long memory, learning the weather and calendar terms again",
        lambda: AdaptiveLinear(0.998, ((np.inf, 10), (1.0, 40)), structural=True),
    ),
    "adaptive-quick": Entry(
        "The same with a memory of weeks, for times of change",
        lambda: AdaptiveLinear(0.96, ((np.inf, 10), (4.0, 100))),
    ),
    "lightgbm": Entry("Gradient-boosted trees", LightGBM),
    "narx": Entry("Bayesian-regularised NARX networks, direct multistep", DirectNarx),
    "narx-closed": Entry("The same trained open loop and run closed loop", RecurrentNarx),
}
_STANDARD = ("adaptive", "adaptive-slow", "adaptive-quick", "lightgbm", "narx")
BLENDS = {
    "fast": ("adaptive",),
    "standard": _STANDARD,
    "thorough": (*_STANDARD, "narx-closed"),
}
# Run beside the blend to be compared with it. ARIMA's library takes too long to load for `fast`.
REFERENCES = {"fast": ("naive",), "standard": ("naive", "arima"), "thorough": ("naive", "arima")}


def members(settings: Settings, regressors: Mapping[str, Any]) -> tuple[str, ...]:
    """The names of the experts to blend: those asked for, or the effort's and the user's own."""
    names = tuple(dict.fromkeys(settings.models or (*BLENDS[settings.effort], *regressors)))
    if unknown := [name for name in names if name not in EXPERTS and name not in regressors]:
        raise InputError(
            f"There is no expert named {unknown[0]!r}. Choose from {', '.join(EXPERTS)}; "
            "a regressor of your own is passed in Python as regressors={name: estimator}."
        )
    return names


def build(name: str, regressors: Mapping[str, Any]) -> Expert:
    """A new expert. `regressors` holds the user's own: scikit-learn regressors, or experts."""
    if name not in regressors:
        return EXPERTS[name].build()
    own = regressors[name]
    return deepcopy(own) if isinstance(own, Expert) else Regressor(own)
