"""What a forecast says of the drivers whose feed changed its unit or went wrong."""

from collections.abc import Iterable, Iterator

from foreload.forecasting.asof.data import AsOfData
from foreload.forecasting.config.schedule import IssueTimes
from foreload.notes import Note

# A conversion is a warning for so many days. By then it has proved right, and is only noted.
NEW_UNIT_DAYS = 14


def feed_notes(asof: AsOfData, issue: IssueTimes, drivers: Iterable[str]) -> Iterator[Note]:
    """For each of the `drivers`, the latest verdict that bears on one `issue`."""
    for name in dict.fromkeys(drivers):
        if not (repairs := asof.wrong_feeds(name, issue)):
            continue
        repair = max(repairs, key=lambda repair: (repair.masks, repair.start))
        since = f"{asof.series.grid.stamps([repair.start])[0]:%Y-%m-%d %H:%M}"
        if repair.change is None:
            text = f"{name} is left out from {since} ({repair.detail}). Check its source."
            yield Note("driver-left-out", text, "warning", driver=name, since=since)
            continue
        text = f"From {since}, {name} reads {repair.detail}, and is converted. Check its source."
        new = issue.cutoff[0] - repair.start < NEW_UNIT_DAYS * asof.per_day
        fields = {"driver": name, "since": since, **vars(repair.change)}
        yield Note("driver-unit", text, "warning" if new else "note", **fields)
