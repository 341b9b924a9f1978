"""A typed table with no time axis."""

from pathlib import Path
from typing import Any

import pandas as pd

from foreload.data.options import ReadOptions
from foreload.errors import InputError


def read_table(source: Any, options: ReadOptions | None = None, **overrides: Any) -> pd.DataFrame:
    """A tidy CSV file, Parquet file or pandas frame, without the ignored columns."""
    options = (options or ReadOptions()).updated(**overrides)
    if isinstance(source, list | tuple):
        return pd.concat([read_table(part, options) for part in source], ignore_index=True)
    if not isinstance(source, pd.DataFrame | pd.Series):
        try:
            parquet = Path(source).suffix == ".parquet"
            source = pd.read_parquet(source) if parquet else pd.read_csv(source)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {source}: {error}") from None
    frame = pd.DataFrame(source)
    frame = frame.reset_index(drop=not isinstance(frame.index, pd.DatetimeIndex))
    return frame.rename(columns=str).drop(columns=list(options.ignore), errors="ignore")
