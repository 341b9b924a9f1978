"""Other weather, for the share of a forecast that comes from experts who do not read it."""

from foreload.arrays import Floats
from foreload.forecasting.experts.registry import WEATHER_BLIND
from foreload.forecasting.model.latest_baseline import latest_batch
from foreload.forecasting.model.series_model import SeriesModel
from foreload.forecasting.results.series_forecast import SeriesForecast


def with_unseen_effect(base: SeriesModel, case: SeriesModel) -> SeriesForecast:
    """The latest forecast of the `case`, in which such experts move as the baseline does."""
    forecast, method = case.latest, case.learned()
    assert forecast is not None
    shares = method.weights
    blind = 1 - sum(share for name, share in shares.items() if name not in WEATHER_BLIND)
    if not shares or blind < 1e-6 or not method.baseline_model or forecast.support is not None:
        return forecast
    factor = case.adjustments.at(forecast.positions)[0]
    return forecast.rescaled(1.0, blind * factor * (_anchor(case) - _anchor(base)))


def _anchor(model: SeriesModel) -> Floats:
    """The baseline's forecast at the load's recent level."""
    baseline = model.learned().baseline_model
    assert baseline is not None
    return baseline.scale.inverse(latest_batch(model, baseline).features.anchor[0])
