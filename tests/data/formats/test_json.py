import json

import pandas as pd
import pytest
from meter_files import assert_reads, delivered, file_of, frame_of, one, refusal

from foreload.data.reading import read

FRAME = frame_of(tz="UTC")
TIMES, LOADS = [time.isoformat() for time in FRAME.time], list(FRAME.load)
ROWS = [{"start": time, "value": load} for time, load in zip(TIMES, LOADS, strict=True)]
PAIRS = [[time.value // 10**6, load] for time, load in FRAME.to_numpy()]


@pytest.mark.parametrize(
    "document",
    [
        ROWS,
        [ROWS],
        {"count": 72, "next": None, "links": [{"self": "/"}], "response": {"data": ROWS}},
        {"hourly": {"time": TIMES, "load": LOADS}, "daily": {"time": TIMES[:3], "sum": [1, 2, 3]}},
        {"meta": {"version": 1}, "series": PAIRS},
        dict(zip(TIMES, LOADS, strict=True)),
        {"time": TIMES, "series": [{"name": "load", "data": LOADS}]},
        [{"period": {"from": row["start"]}, "load": {"value": row["value"]}} for row in ROWS],
        [{"day": day, "readings": ROWS[24 * day : 24 * day + 24]} for day in range(3)],
    ],
)
def test_rows_and_columns_at_any_depth(document):
    assert_reads(one(file_of(json.dumps(document, indent=1))), FRAME.time, FRAME.load)


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table", "lines"])
def test_as_pandas_writes_it(orient):
    frame = FRAME if orient in ("records", "lines") else FRAME.set_index("time")
    how = {"orient": "records", "lines": True} if orient == "lines" else {"orient": orient}
    assert_reads(one(file_of(frame.to_json(date_format="iso", **how))), FRAME.time, FRAME.load)


def test_meters_and_channels_are_series():
    for document in ([{"meter": name, "values": ROWS} for name in "ab"], dict.fromkeys("ab", ROWS)):
        assert [series.name for series in read(file_of(json.dumps(document)))] == ["a", "b"]


def test_a_unit_beside_the_rows_and_a_delivery_of_one_row():
    first, later = ({"unit": "kWh", "data": rows} for rows in (ROWS[:-1], ROWS[-1:]))
    series = delivered(file_of(json.dumps(first)), file_of(json.dumps(later)))
    assert_reads(series, FRAME.time, FRAME.load)
    assert series.unit == "kWh"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 100_000, "nesting"),
        ('{"a":' * 80 + "1" + "}" * 80, "nesting"),
        ('[{"a": 1}', "damaged"),
    ],
    ids=["endless", "deep", "cut"],
)
def test_json_that_is_refused(text, cause):
    assert cause in str(refusal(file_of(text)))


def test_pairs_with_the_time_last():
    document = [{"target": "power", "datapoints": [[load, ms // 1000] for ms, load in PAIRS]}]
    assert_reads(one(file_of(json.dumps(document))), FRAME.time, FRAME.load)


def test_a_market_document_is_read_by_its_positions():
    def point(day, hour):
        quality = {(0, 1): "A02", (0, 2): "A03"}.get((day, hour), "A04")
        value = {"quantity": str(LOADS[24 * day + hour]), "quality": quality}
        return {"position": str(hour + 1)} | {f"out_Quantity.{k}": v for k, v in value.items()}

    edges = pd.date_range(TIMES[0], periods=4).map(pd.Timestamp.isoformat)
    periods = [
        {
            "resolution": "PT1H",
            "timeInterval": {"start": edges[day], "end": edges[day + 1]},
            "Point": [point(day, hour) for hour in range(24)],
        }
        for day in range(3)
    ]
    meter = {"MarketEvaluationPoint": {"mRID": {"name": "57"}}, "measurement_Unit.name": "KWH"}
    document = {"result": [{"Data_MarketDocument": {"TimeSeries": [meter | {"Period": periods}]}}]}
    series = one(file_of(json.dumps(document)))
    assert_reads(series, FRAME.time.drop(1), FRAME.load.drop(1))
    assert (series.name, series.unit, list(series.estimated[:4])) == ("57", "kWh", [0, 0, 1, 0])
