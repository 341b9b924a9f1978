"""A series in a few sentences and a small chart, which a page can carry for a whole fleet."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from markupsafe import Markup

from foreload.plots.accuracy import replay
from foreload.plots.encoding import encoded
from foreload.plots.forecast import fan
from foreload.report import blocks, findings
from foreload.report.digest import Digest

# More points and digits make a finer chart, and a larger page for each series.
MOST_POINTS, DIGITS = 200, 4


@dataclass(frozen=True)
class Brief:
    text: str
    chart: str  # Encoded.
    caption: str

    @classmethod
    def of(cls, digest: Digest) -> "Brief":
        text = " ".join(line for line in findings.sentences(digest) if line not in digest.doubts)
        rows = digest.rows.filter(["time", "actual", "mean", "q0.1", "q0.9"])
        if digest.history is None:
            last = rows["actual"].last_valid_index()
            chart = replay(rows.loc[:last].tail(MOST_POINTS), digest.unit)
            return cls(text, encoded(chart, DIGITS), "The end of the backtest.")
        run = -(-len(rows) // MOST_POINTS)
        history = digest.history.tail(run * MOST_POINTS // 2)
        chart = fan(_highest(rows, "mean", run), _highest(history, "actual", run), digest.unit)
        return cls(
            text, encoded(chart, DIGITS), f"The highest of each {run} intervals." * (run > 1)
        )

    def block(self, with_chart: bool) -> Markup:
        chart = blocks.encoded_figure(self.chart, self.caption) if with_chart else None
        return blocks.join(blocks.paragraph(self.text), blocks.first_screen([], chart))


def _highest(rows: pd.DataFrame, column: str, run: int) -> pd.DataFrame:
    """Of each `run` rows, the one with the highest value."""
    if run == 1:
        return rows
    values = np.r_[rows[column].fillna(-np.inf), np.full(-len(rows) % run, -np.inf)]
    return rows.iloc[values.reshape(-1, run).argmax(axis=1) + np.arange(0, len(rows), run)]
