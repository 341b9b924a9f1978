import pandas as pd
import pytest
from meter_files import assert_reads, delivered, file_of, frame_of

from foreload.data.reading import read


def text_of(frame, form, meters=("north",)):
    rows = {name: frame.load.to_numpy() * (at + 1) for at, name in enumerate(meters)}
    wide = pd.DataFrame(rows, frame.time.dt.strftime(form).to_numpy()).T
    wide.insert(0, "unit", "kWh")
    return file_of(wide.to_csv(index_label="entity_id"))


@pytest.mark.parametrize(
    ("form", "freq", "zone"), [("%Y-%m-%dT%H:%M:%S.000Z", "h", "UTC"), ("%d.%m.%Y", "D", None)]
)
def test_a_meter_in_each_row_under_its_stamps(form, freq, zone):
    frame = frame_of(freq=freq, tz=zone)
    north, south = read(text_of(frame, form, ("north", "south")))
    assert (north.name, south.name, south.unit) == ("north", "south", "kWh")
    assert_reads(south, frame.time, 2 * frame.load)
    series = delivered(text_of(frame[:48], form), text_of(frame[48:], form))
    assert_reads(series, frame.time, frame.load)


@pytest.mark.parametrize("form", ["%H:%M", "%H"])
def test_a_day_in_each_column(form):
    frame = frame_of()
    keys = {"hour": frame.time.dt.strftime(form), "day": frame.time.dt.strftime("%Y-%m-%d")}
    text = frame.assign(**keys).pivot(index="hour", columns="day", values="load").to_csv()
    (series,) = read(file_of(text))
    assert_reads(series, frame.time, frame.load)
