"""OpenSTEF 4's xgboost preset, untuned, without its experiment tracking."""

import logging
import warnings

import numpy as np
import pandas as pd
from day_ahead import DECILES, run
from openstef_core.datasets import TimeSeriesDataset
from openstef_core.types import LeadTime, Q
from openstef_models.presets import ForecastingWorkflowConfig, create_forecasting_workflow
from openstef_models.presets.forecasting_workflow import LocationConfig


def forecast(task):
    step = task.step.to_pytimedelta()
    config = ForecastingWorkflowConfig(
        model_id="benchmark",
        model="xgboost",
        quantiles=[Q(level) for level in DECILES],
        sample_interval=step,
        horizons=[LeadTime((pd.Timedelta(days=2) - task.issue_at).to_pytimedelta())],
        location=LocationConfig(country_code=task.country[:2]),
        mlflow_storage=None,
    )
    frame = task.frame.rename_axis("timestamp")
    context = config.predict_history // step
    for block in task.blocks():
        workflow = create_forecasting_workflow(config)
        workflow.fit(TimeSeriesDataset(frame.iloc[: block[0].cutoff], step))
        for issue in block:
            rows = frame.iloc[issue.cutoff - context : issue.stop].copy()
            rows.loc[frame.index[issue.cutoff] :, "load"] = np.nan
            made = workflow.predict(TimeSeriesDataset(rows, step), frame.index[issue.cutoff])
            yield made.quantiles_data.loc[frame.index[issue.start : issue.stop]].to_numpy()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    run(forecast)
