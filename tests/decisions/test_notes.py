"""What a decision says is data, and its result shows itself briefly."""

import json
from dataclasses import fields, replace
from inspect import signature

import pytest

from foreload import decisions
from foreload.decisions import BidSettings, PeakSettings, ReserveSettings, StorageSettings
from foreload.errors import InputError
from foreload.notes import Note
from foreload.report.decisions import decision_page

KINDS = [
    ReserveSettings(period="30min", reliability=0.99999),
    BidSettings(shortfall_cost=30, surplus_cost=10),
    PeakSettings(),
    StorageSettings(capacity=8, level=0, min_level=1, power=2, prices=50, peak_charge=100),
]


@pytest.mark.one_quick_case
@pytest.mark.parametrize("settings", KINDS, ids=lambda settings: settings.kind)
def test_every_note_has_a_code_and_plain_fields(forecaster, settings):
    live = decisions.decide(forecaster, settings)
    past = decisions.replay(forecaster, settings, "2023-03-30", "2023-04-01")
    for decision in (live, past):
        assert {note.severity for note in decision.warnings} <= {"warning"}
        for note in (*decision.notes, *decision.warnings):
            assert Note.from_dict(json.loads(json.dumps(note.to_dict()))).fields == note.fields
    assert (live.notes[0].code, past.notes[0].code) == ("period", "replayed")


def test_a_doubtful_forecast_warns_in_its_decision_under_its_series(normal):
    doubt = Note("late-readings", "The readings are late.", "warning", hours=30)
    forecasts = [normal([5] * 24, 1, name="a"), normal([5] * 24, 1, name="b", notes=(doubt,))]
    [warning] = decisions.decide_reserve(forecasts, reliability=0.9).warnings
    assert warning == "b: The readings are late."
    assert (warning.code, warning.fields) == ("late-readings", {"hours": 30, "series": "b"})


@pytest.mark.parametrize("settings", KINDS, ids=lambda settings: settings.kind)
def test_the_shortcuts_name_their_options(settings):
    shortcut = getattr(decisions, f"decide_{settings.kind}")
    assert list(signature(shortcut).parameters) == ["model", *(f.name for f in fields(settings))]
    with pytest.raises(InputError, match="'colour' is not an option"):
        shortcut([], colour="red")


def test_a_notebook_and_a_page_show_a_name_as_text(normal):
    decision = decisions.decide_bid(replace(normal([5] * 24, 1), name="<b>north"))
    assert repr(decision) == "<Decision: bid for 1 series, 0 warnings>"
    page = decision_page(decision)
    for html in (decision._repr_html_(), decision[None]._repr_html_(), page.partition("<body>")[2]):
        assert "&lt;b&gt;north" in html and "<b>north" not in html
    assert "see “Ratio”" in page


def test_a_price_file_is_refused_without_the_readers_options(normal, tmp_path):
    (tmp_path / "prices.csv").write_text("price\n1\n2\n3\n")
    with pytest.raises(InputError, match=r"^`prices`: [^`]*always understood\.$"):
        decisions.decide_storage(
            normal([5] * 24), capacity=8, level=4, power=2, prices=tmp_path / "prices.csv"
        )


@pytest.mark.parametrize(
    ("column", "code", "cause"),
    [("", "no-time", "No column holds dates"), ("#cost", "no-such-column", "no column 'cost'")],
)
def test_a_price_file_is_refused_with_its_cause(normal, tmp_path, column, code, cause):
    time = "time," * bool(column)
    rows = (f"{f'2025-01-01 0{hour}:00,' * bool(column)}{hour + 5}" for hour in range(3))
    (tmp_path / "prices.csv").write_text("\n".join([f"{time}price", *rows]))
    with pytest.raises(InputError, match=rf"^`prices`: [^`]*{cause}[^`]*$") as raised:
        decisions.decide_storage(
            normal([5] * 24), capacity=8, level=4, power=2, prices=f"{tmp_path}/prices.csv{column}"
        )
    assert raised.value.code == code
