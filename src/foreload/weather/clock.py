"""The time as fetching sees it. A simulation puts its own two functions here."""

import time

import pandas as pd


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC").as_unit("us")


def sleep(seconds: float) -> None:
    time.sleep(seconds)
