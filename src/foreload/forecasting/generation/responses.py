"""How a load follows the sunshine and the wind: with what delay, and through which power curve."""

from dataclasses import dataclass, replace

import numpy as np

from foreload.arrays import Floats
from foreload.forecasting.generation.model import Feed, power_curve
from foreload.forecasting.generation.sample import Sample

# The weather is taken from up to so many hours before, every so many hours. It is never taken from
# later, which an issue may not know.
MOST_DELAY_HOURS, LAG_HOURS = 8, 0.5
BLUR_HOURS = (0.25, 2.5)  # The range of the standard deviation of a feed's lags.
LEAST_LAG_WEIGHT = 0.02
# The power curve's middle and its width in mean speeds: the least, the usual and the most.
MIDDLES, WIDTHS = (0.6, 1.3, 2.2), (0.12, 0.3, 0.6)
ERROR_LIMIT = 4  # In standard deviations: an outage must not rule the fit.


@dataclass(frozen=True, eq=False)
class Response:
    """Over the sample's rows: the `values` of the lagged feed, and the `signal` made of them."""

    feed: Feed
    values: Floats
    signal: Floats
    curve: tuple[float, ...]  # Of wind: the middle and the width.
    slope: float = 0.0  # Of the load on the signal.
    correlation: float = 0.0  # With the load, once all else is removed from both.
    standard_errors: float = 0.0


class _Search:
    """The delay and blur of one feed, and for wind the middle and width of its curve."""

    def __init__(self, sample: Sample, name: str, wind: bool) -> None:
        hours = np.arange(0, MOST_DELAY_HOURS + LAG_HOURS, LAG_HOURS)
        self.lags = np.unique(np.round(hours * sample.asof.per_hour).astype(int))
        self.name, self.hours = name, self.lags / sample.asof.per_hour
        self.earlier = sample.earlier(name, self.lags)
        self.mean = float(np.abs(self.earlier[0]).mean()) + 1e-300
        lagged, load = sample.unexplained(self.earlier), sample.unexplained(sample.load)
        self.correlations = np.abs(lagged @ load) / (
            np.linalg.norm(lagged, axis=1) * np.linalg.norm(load) + 1e-300
        )
        delay = self.hours[self.correlations.argmax()]
        ranges = [(-1, delay, MOST_DELAY_HOURS + 1), (BLUR_HOURS[0], 1, BLUR_HOURS[1])]
        self.ranges = np.array(ranges + [MIDDLES, WIDTHS] * wind)

    def response(self, parameters: Floats, least_weight: float = 0.0) -> Response:
        delay, blur, *shape = parameters.tolist()
        weights = np.exp(-0.5 * ((self.hours - delay) / blur) ** 2)
        weights *= weights >= least_weight * weights.sum()
        weights /= weights.sum()
        values, curve = weights @ self.earlier, tuple(self.mean * share for share in shape)
        lags = zip(self.lags[weights > 0].tolist(), weights[weights > 0].tolist(), strict=True)
        signal = power_curve(values, *curve) if curve else values / self.mean
        return Response(Feed(self.name, tuple(lags)), values, signal, curve)


def responses(
    sample: Sample, columns: dict[str, list[str]], least_correlation: float
) -> dict[str, Response]:
    """For "sun" and "wind", the response to the best of their `columns`, fitted together.

    Nothing is fitted unless a column has the `least_correlation` with the load at some lag.
    """
    searches = {
        kind: max(
            (_Search(sample, name, kind == "wind") for name in names),
            key=lambda search: search.correlations.max(),
        )
        for kind, names in columns.items()
        if names
    }
    if all(search.correlations.max() < least_correlation for search in searches.values()):
        return {}
    from scipy.optimize import least_squares

    load = sample.unexplained(sample.load)
    size = load.std()
    load = np.clip(load / size, -ERROR_LIMIT, ERROR_LIMIT)
    ends = np.cumsum([len(search.ranges) for search in searches.values()])[:-1]

    def fitted(parameters: Floats, least: float = 0.0) -> tuple[list[Response], Floats, Floats]:
        own = zip(searches.values(), np.split(parameters, ends), strict=True)
        found = [search.response(part, least) for search, part in own]
        signals = sample.unexplained(np.array([response.signal for response in found]))
        return found, signals, np.linalg.lstsq(signals.T, load)[0]

    def errors(parameters: Floats) -> Floats:
        _, signals, slopes = fitted(parameters)
        return load - slopes @ signals

    low, start, high = np.vstack([search.ranges for search in searches.values()]).T
    best = least_squares(errors, start + 0.01, bounds=(low, high), diff_step=0.02, ftol=1e-3).x
    found, signals, slopes = fitted(best, LEAST_LAG_WEIGHT)
    results = {}
    for kind, response, signal, slope in zip(searches, found, signals, slopes, strict=True):
        own = load - slopes @ signals + slope * signal
        results[kind] = replace(
            response,
            slope=float(slope * size),
            correlation=float(signal @ own / np.linalg.norm([signal, own], axis=1).prod()),
            standard_errors=sample.standard_errors(signal, own),
        )
    return results
