"""Small synthetic loads whose right forecast is plain to see."""

import numpy as np
import pandas as pd

import foreload


def hourly(days=42, end="2025-06-02", zone="Europe/Berlin", step="1h", seed=0, noise=0.5):
    """A daily wave around 50 that rises by 0.8 with each degree of a wandering temperature."""
    stop = pd.Timestamp(end, tz=zone)
    time = pd.date_range(stop - pd.DateOffset(days=days), stop, freq=step, inclusive="left")
    rng = np.random.default_rng(seed)
    hour = np.asarray(time.hour + time.minute / 60)
    elapsed = np.asarray((time - time[0]).total_seconds()) / 86400
    spells = np.interp(elapsed, np.arange(days + 2), rng.normal(0, 4, days + 2))
    temperature = 15 + spells + 3 * np.sin(2 * np.pi * (hour - 9) / 24)
    load = 38 + 10 * np.sin(2 * np.pi * (hour - 12) / 24) + 0.8 * temperature
    load = load + rng.normal(0, noise, len(time))
    return pd.DataFrame({"time": time, "load": load, "temperature": temperature})


def hidden(frame, rows):
    """The frame with its last `rows` readings blank, and its weather kept."""
    return frame.assign(load=frame["load"].where(np.arange(len(frame)) < len(frame) - rows))


def fitted(frame, *, now=None, weather=None, **options):
    options = {"effort": "fast", "target": "load", "horizon": "24h"} | options
    return foreload.Forecaster(**options).fit(frame, now=now, weather=weather)


def rows_of(frame, **options):
    return fitted(frame, **options).predict().to_frame()


def width(rows):
    return (rows["q0.9"] - rows["q0.1"]).to_numpy()


def quantiles(rows):
    return rows.filter(regex=r"^q0\.").to_numpy()


def said(forecaster, series=None):
    return " ".join([*forecaster.notes, *forecaster.assumptions(series)])
