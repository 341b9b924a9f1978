"""Time a year ahead with 1,000 paths beside a day-ahead forecast, as whole processes.

    python benchmarks/long_range.py spain.parquet

The file holds one hourly series: `time` in its local zone, `load` and the drivers.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from speed import FORELOAD, measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--drivers", default="temperature,cloud_cover")
    parser.add_argument("--country", default="ES")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frame = pd.read_parquet(given.file, columns=["time", "load", *given.drivers.split(",")])
        # The last day's weather stands in for a weather forecast.
        frame.assign(load=frame["load"][:-24]).to_parquet(source := folder / "input.parquet")
        forecast = [*FORELOAD, "forecast", source, "--target", "load", "--country", given.country]
        forecast += ["--out", folder]
        paths = [*FORELOAD, "scenarios", folder / "model.foreload", "--paths", "1000"]
        paths += ["--out", folder / "paths.parquet"]
        print("report  day ahead  year ahead  its paths  ratio  peak MB")
        for label, options in (("with", []), ("none", ["--no-report"])):
            day = measure([*forecast, "--horizon", "24h", *options])[0]
            year, year_mb, _ = measure([*forecast, "--horizon", "1y", *options])
            drawn, drawn_mb, _ = measure(paths)
            print(
                f"{label:<6}{day:9.1f} s{year:10.1f} s{drawn:9.1f} s"
                f"{(year + drawn) / day:7.2f}{max(year_mb, drawn_mb):9.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
