"""A chart as the short JSON that a page carries."""

import json
from typing import Any

import numpy as np

from foreload.plots.theme import Chart, Trace


def encoded(chart: Chart, digits: int = 7) -> str:
    """Without the theme, which a page holds once, and with `digits` digits of an array's largest
    number. It has no `<`, and so cannot end its script element."""

    def plain(value: Any) -> Any:
        values = np.asarray(value)
        if values.dtype.kind != "f":
            return values.tolist()
        finite = np.isfinite(values)
        size = np.abs(values[finite]).max(initial=0) or 1
        rounded = values.astype(float).round(min(digits - 1 - int(np.floor(np.log10(size))), 22))
        return np.where(finite, rounded, np.array(None)).tolist()

    layout = {name: value for name, value in chart["layout"].items() if name != "template"}
    over_time = layout.get("xaxis", {}).get("type") == "date"
    short = {"data": [_stepped(t) if over_time else t for t in chart["data"]], "layout": layout}
    text = json.dumps(short, default=plain, separators=(",", ":"))
    if "NaN" in text or "Infinity" in text:  # From a plain list. JSON has neither.
        text = json.dumps(json.loads(text, parse_constant=lambda _: None), separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _stepped(trace: Trace) -> Trace:
    """Evenly spaced times as the first one and the step."""
    times = trace.get("x", ())
    if trace.get("type") not in ("scatter", "bar") or len(times) < 3:
        return trace
    if not isinstance(times[0], str):
        return trace
    steps = np.diff(np.array(times, "datetime64[ms]")).astype(np.int64)
    if (steps != steps[0]).any() or steps[0] <= 0:
        return trace
    rest = {name: value for name, value in trace.items() if name != "x"}
    return rest | {"x0": times[0], "dx": int(steps[0])}
