"""The experts ranked by their out-of-sample error, each tested against ARIMA."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from foreload import metrics
from foreload.forecasting.evaluation.out_of_sample import out_of_sample
from foreload.forecasting.evaluation.scores import BLEND, COMPARED
from foreload.forecasting.experts.registry import EXPERTS
from foreload.forecasting.forecaster import Forecaster
from foreload.forecasting.model.series_model import SeriesModel

RIVAL = "arima"
COLUMNS = ("model", "days", "mae", "rmse", "vs_arima", "dm", "p_value", "weight", "seconds")


def leaderboard(model: Forecaster | SeriesModel) -> pd.DataFrame:
    """The ranking of a fitted model's experts over its recent out-of-sample forecasts.

    Args:
        model: A fitted `Forecaster` of one series, or one series of it.

    Returns:
        A row for each expert and for the blend, best first: its `mae` and `rmse` on the `days` that
        it forecast, that `mae` as a share of ARIMA's (`vs_arima`), and the Diebold-Mariano test of
        the two (`dm`, `p_value`). `weight` is the share in the latest blend. `seconds` is the
        training time in this process, and is blank for a model that was only loaded.

    Examples:
        >>> foreload.leaderboard(model)[["model", "mae", "weight"]]
    """
    model = model[None] if isinstance(model, Forecaster) else model
    method = model.learned()
    names = (*EXPERTS, *model.regressors)
    return ranking(out_of_sample(model), names, method.weights, method.training_seconds)


def ranking(
    rows: pd.DataFrame,
    names: tuple[str, ...] = tuple(EXPERTS),
    weights: Mapping[str, float] | None = None,
    seconds: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """The leaderboard of any scored rows, such as a backtest's; best first.

    Each model is judged on the `days` that it forecast. `vs_arima` is its mean absolute error as a
    share of ARIMA's on those. `dm` and the two-sided `p_value` are the Diebold-Mariano test of
    each issue's mean absolute error; a negative `dm` favours the model.
    """
    rows = rows[rows["scored"]].assign(**{BLEND: rows["mean"]})
    table = []
    for name in dict.fromkeys([BLEND, *names, COMPARED]):
        if name in rows and len(own := rows[rows[name].notna()]):
            table.append(
                {
                    "model": name,
                    "days": own["time"].dt.tz_localize(None).dt.normalize().nunique(),
                    "mae": metrics.mae(own["actual"], own[name]),
                    "rmse": metrics.rmse(own["actual"], own[name]),
                    **_against_rival(own, name),
                    "weight": (weights or {}).get(name, np.nan),
                    "seconds": (seconds or {}).get(name, np.nan),
                }
            )
    board = pd.DataFrame(table, columns=list(COLUMNS))
    return board.sort_values(["vs_arima", "mae"], kind="stable", ignore_index=True)


def _against_rival(rows: pd.DataFrame, name: str) -> dict[str, float]:
    if RIVAL not in rows or (rows := rows[rows[RIVAL].notna()]).empty:
        return {}
    errors = rows[[name, RIVAL]].sub(rows["actual"], axis=0).abs()
    own, rival = errors.groupby(rows["issued"]).mean().to_numpy().T
    if name == RIVAL:
        return {"vs_arima": 1.0}
    # Issues that forecast the same intervals share their errors, and so does the next one.
    overlap = -(-len(rows) // rows["time"].nunique()) + 1
    test = metrics.diebold_mariano(np.zeros(len(own)), own, rival, horizon=overlap)
    share = own.sum() / rival.sum() if rival.any() else np.nan
    return {"vs_arima": share, "dm": test.statistic, "p_value": test.p_value}
