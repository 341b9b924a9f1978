"""The range that inputs, units and predictions are held within, so that no model diverges."""

from foreload.arrays import Floats

# How far past its training range an input, a unit or a prediction may go, as a share of that
# range. Wider follows a trend further; narrower keeps stacked polynomials tamer on unseen rows.
MARGIN = 0.25


def bounds(values: Floats) -> tuple[Floats, Floats]:
    """The range along the last axis, widened by `MARGIN`."""
    return with_margin(values.min(axis=-1), values.max(axis=-1))


def with_margin(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    margin = MARGIN * (high - low)
    return low - margin, high + margin
