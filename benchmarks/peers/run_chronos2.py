"""Chronos-2, zero-shot with the known drivers and a workday flag."""

import timeit

import torch
from chronos import Chronos2Pipeline
from day_ahead import DECILES, run

CONTEXT = 2048


def quicker_precision():
    """bfloat16 is several times faster on processors that have it, and slower on the others."""

    def seconds(dtype):
        matrix = torch.ones(512, 512, dtype=dtype)
        return min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=3))

    return min((torch.bfloat16, torch.float32), key=seconds)


def forecast(task):
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", dtype=quicker_precision())
    load = task.frame["load"].to_numpy("float32")
    drivers = {name: task.frame[name].to_numpy("float32") for name in task.known}
    drivers["workday"] = task.workdays().astype("float32")
    issues = task.issues(task.days)
    made = {}
    # One batch has one horizon, and days with a clock change have their own.
    for steps in {issue.stop - issue.cutoff for issue in issues}:
        alike = [issue for issue in issues if issue.stop - issue.cutoff == steps]
        inputs = []
        for issue in alike:
            past = slice(max(issue.cutoff - CONTEXT, 0), issue.cutoff)
            future = slice(issue.cutoff, issue.stop)
            inputs.append(
                {
                    "target": load[past],
                    "past_covariates": {name: row[past] for name, row in drivers.items()},
                    "future_covariates": {name: row[future] for name, row in drivers.items()},
                }
            )
        quantiles, _ = pipeline.predict_quantiles(inputs, steps, DECILES, batch_size=32)
        made |= zip(alike, quantiles, strict=True)
    for issue in issues:
        yield made[issue][0, issue.start - issue.cutoff :].float().numpy()


if __name__ == "__main__":
    run(forecast)
