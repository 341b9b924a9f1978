import numpy as np
import pandas as pd
import pytest
from meter_files import assert_reads, delivered, file_of, frame_of, one, refusal
from standard_files import mscons, mscons_line

FRAME = frame_of("2024-10-26", 73, tz="Europe/Berlin")
LINE = mscons_line(FRAME.time, FRAME.load)


@pytest.mark.parametrize(
    "text",
    [
        mscons(LINE),
        mscons(LINE)[9:].replace("'", "'\r\n"),
        mscons(mscons_line(FRAME.time, [str(v).replace(".", ",") for v in FRAME.load])),
        mscons(
            "DTM+163:202410260000?+02:303'DTM+672:60:806'LIN+1'PIA+5+1-1:1.29.0:SRW'",
            *(f"QTY+220:{value}'" for value in FRAME.load),
        ),
    ],
    ids=["plain", "lines without UNA", "decimal comma", "one start and a length"],
)
def test_a_load_profile(text):
    series = one(file_of(text), timezone="Europe/Berlin")
    assert_reads(series, FRAME.time, FRAME.load)
    assert (series.name, series.unit) == ("DE01", "kWh")


@pytest.mark.parametrize("substitute", [67, "Z18"])
def test_substitutes_are_estimates_and_unusable_values_are_gaps(substitute):
    parts = [
        mscons(mscons_line(FRAME.time[rows], FRAME.load[rows], status=status))
        for rows, status in ((slice(70), 220), (slice(70, 71), substitute), (slice(71, 72), 20))
    ]
    series = delivered(*map(file_of, parts))
    assert (series.end, list(np.flatnonzero(series.estimated))) == (71, [70])


def test_export_beside_import_is_asked_about_and_reactive_energy_is_not():
    export, reactive = (mscons_line(FRAME.time, [1] * 73, code=f"1-1?:{c}.29.0") for c in (2, 5))
    assert refusal(file_of(mscons(export, LINE))).suggested == {"target": ("import 1-1:1.29.0",)}
    assert_reads(one(file_of(mscons(reactive, LINE))), FRAME.time, FRAME.load)


def test_register_readings():
    days = pd.date_range("2024-01-01", periods=4, freq="MS")
    lines = [
        f"DTM+9:{day:%Y%m%d}:102'LIN+1'PIA+5+1-1?:1.8.0:SRW'QTY+220:{count}'"
        for day, count in zip(days, (100, 130, 150, 190), strict=True)
    ]
    text = mscons("LOC+172+DE01'".join(lines))
    assert refusal(file_of(text)).code == "may-be-register"
    assert_reads(one(file_of(text), cumulative=True), days[:3], [30, 20, 40])


def test_other_messages_and_cut_files_are_refused():
    assert "not MSCONS" in str(refusal(file_of(mscons(LINE).replace("MSCONS", "INVOIC"))))
    assert "cut short" in str(refusal(file_of(mscons(LINE)[:-300])))


def test_a_length_in_hours_and_the_energy_of_gas():
    head = "DTM+163:202410260000?+02:303'DTM+672:1:805'LIN+1'PIA+5+7-20?:99.33.17:SRW'"
    series = one(file_of(mscons(head, *(f"QTY+220:{value}'" for value in FRAME.load))))
    assert_reads(series, FRAME.time, FRAME.load)
    assert series.unit == "kWh"
