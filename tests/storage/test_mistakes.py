"""Ordinary mistakes cost no reading, wherever the model is."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from fleets import meters, readings
from loads import fitted, hourly

import foreload
from foreload.forecasting.storage import connection, schema
from foreload.forecasting.storage.address import locate
from foreload.jobs.deliveries import settle_delivery
from foreload.jobs.forecasting import store_rows
from foreload.jobs.monitoring import run_monitor
from foreload.running.routine import progress

ROWS, NOW = hourly(21), "2025-06-02"
OLD, NEW = ROWS[:-48], ROWS[-48:]


@pytest.fixture
def update(cli, place):
    def run(rows=None, *words, status=0):
        if rows is not None:
            rows.to_csv("new.csv", index=False)
        files = ["new.csv"] * (rows is not None)
        options = "--out", "out", "--now", NOW, "--no-report", "--jobs", 1
        return cli("update", place, *files, *options, *words, status=status)

    return run


def assert_holds(place, rows, name=None):
    found = readings(foreload.load(place), name)
    assert found.index.tolist() == rows["time"].tolist()
    np.testing.assert_allclose(found, rows["load"], rtol=1e-12)


def deliveries(cli, place, *words):
    return json.loads(cli("deliveries", place, "--json", *words).stdout)


@pytest.mark.slow
def test_saving_from_python_never_drops_what_another_writer_added(place, update):
    fitted(OLD).save(place)
    model = foreload.load(place)
    update(NEW[:24])
    model.update(NEW[24:])
    for stale in (model, fitted(OLD)):
        with pytest.raises(foreload.ConflictError, match="would be lost"):
            stale.save(place)
    assert_holds(place, ROWS[:-24])
    model = foreload.load(place)
    for rows in (NEW[24:], NEW.tail(1).assign(load=50.0)):
        model.update(rows)
        model.save(place)
    assert readings(foreload.load(place)).iloc[-1] == 50
    fitted(OLD).save(place, overwrite=True)
    assert_holds(place, OLD)


@pytest.mark.one_quick_case
@pytest.mark.parametrize("options", [{}, {"series": "meter_id"}])
def test_the_file_of_a_meter_with_another_name_replaces_nothing(place, update, options):
    fitted(OLD.assign(meter_id="A"), **options).save(place)
    assert "'B'" in update(ROWS.assign(meter_id="B", load=ROWS["load"] + 1), status=2).stderr
    assert_holds(place, OLD)
    update(NEW.assign(meter_id="A"))
    assert_holds(place, ROWS)


@pytest.mark.one_quick_case
def test_a_history_of_other_values_is_held_until_confirmed_and_can_be_undone(cli, place, update):
    fitted(OLD).save(place)
    other = ROWS.assign(load=3 * ROWS["load"])
    for _ in range(2):
        assert "Delivery 2 to 'load' is held" in update(other, status=2).stderr
    assert [(d["delivery"], d["state"]) for d in deliveries(cli, place)] == [
        (1, "taken"),
        (2, "held"),
    ]
    assert_holds(place, OLD)
    waiting = pd.DataFrame(deliveries(cli, place, "--show", 2)).dropna(subset="before")
    np.testing.assert_allclose(waiting["after"], 3 * OLD["load"])
    last = deliveries(cli, place, "--confirm", 2)[-1]
    assert (last["source"], last["added"], last["revised"]) == ("new.csv", 48, len(OLD))
    assert_holds(place, other)
    update()
    assert "undone" in cli("deliveries", place, "--undo", 2).stdout
    assert "undone already" in cli("deliveries", place, "--undo", 2).stderr
    assert_holds(place, OLD)
    update(NEW)
    assert pd.read_csv("out/forecast.csv")["mean"].between(30, 70).all()
    assert "fitted on" in cli("deliveries", place, "--undo", 1, status=2).stderr


def test_a_plain_correction_stands_beside_what_it_revised_and_is_stored_once(cli, place, update):
    fitted(OLD).save(place)
    corrected = OLD.assign(load=1.2 * OLD["load"])
    update(corrected), update(corrected)
    assert_holds(place, corrected)
    assert [d["revised"] for d in deliveries(cli, place)] == [None, len(OLD)]
    values = pd.DataFrame(deliveries(cli, place, "--show", 2))
    np.testing.assert_allclose(values[["before", "after"]].T, [OLD["load"], corrected["load"]])


def test_error_codes_replace_nothing(place, update):
    fitted(OLD).save(place)
    assert "error code" in update(OLD.tail(72).assign(load=-9999, temperature=-9999)).stderr
    assert_holds(place, OLD)
    assert foreload.load(place)[None].series.drivers["temperature"].min() > -50


@pytest.mark.one_quick_case
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"north": 1.0, "south": 2.0, "east": 3.0}, {"north": 1, "south": 2, "east": 3}),
        ({"north": 1.0, "south 2": 2.0}, {"north": 1, "south 2": 2}),
        ({"North": 1.0, "SOUTH": 2.0}, {"north": 1, "south": 2}),
        ({"north": 1.0, "North": 3.0}, {"north": 1, "North": 3}),
        ({"east": 3.0}, {"east": 3}),
    ],
)
def test_no_meters_column_is_dropped(place, update, columns, expected):
    wide = OLD[["time"]].assign(north=OLD["load"], south=2 * OLD["load"])
    fitted(wide, target="*").save(place)
    new = NEW[["time"]].assign(**{name: size * NEW["load"] for name, size in columns.items()})
    update(new, status=0 if expected.keys() <= {"north", "south"} else 4)
    model = foreload.load(place)
    for name, size in expected.items():
        np.testing.assert_allclose(readings(model, name).tail(48), size * NEW["load"])


@pytest.mark.one_quick_case
def test_undoing_the_delivery_that_brought_a_meter_withdraws_it(cli, place, update):
    fleet = meters("ab", 14)
    fitted(fleet).save(place)
    update(fleet.tail(5).assign(series="typo"), status=4)
    assert "no longer forecast" in cli("deliveries", place, "--undo", 2).stderr
    update()
    saved = foreload.load(place)
    assert [model.name for model in saved] == ["a", "b"]
    assert set(saved.predict().to_frame()["series"]) == {"a", "b"}
    assert set(saved.update().to_frame()["series"]) == {"a", "b"}
    assert not saved.failures
    saved.confirm(2)
    assert len(saved["typo"].series.read_positions) == 5
    assert "typo" not in str(run_monitor(locate(place)).findings)
    assert progress(locate(place)).end == saved["a"].series.grid.wall([saved["a"].series.end])[0]
    cli("deliveries", place, "--confirm", 2)
    assert len(foreload.load(place)["typo"].series.read_positions) == 5


@pytest.mark.parametrize("with_others", [0, 48])
def test_a_reading_from_1970_is_left_out(place, update, with_others):
    fitted(OLD).save(place)
    stray = pd.DataFrame({"time": [pd.Timestamp("1970-01-01 01:00+01:00")], "load": [50.0]})
    assert "left out 1 r" in update(pd.concat([stray, NEW[:with_others]])).stderr
    assert len(foreload.load(place)[None].series.readings) == len(OLD) + with_others


def flip_a_bit(place):
    """In the readings of the second series."""
    address = locate(place)
    if isinstance(address, Path):
        content = bytearray(address.read_bytes())
        with zipfile.ZipFile(address) as archive:
            content[archive.getinfo("2/0.npy").header_offset + 500] ^= 1
        return address.write_bytes(content)
    blocks = schema.blocks
    with connection.transaction(address, writes=True) as db:
        number = db.scalar(sa.select(schema.series.c.id).where(schema.series.c.name == "b"))
        own = blocks.c.series == number, blocks.c.part == "series"
        row = db.execute(blocks.select().where(*own)).first()
        flipped = row.content[:-9] + bytes([row.content[-9] ^ 1]) + row.content[-8:]
        return db.execute(
            blocks.update().where(*own, blocks.c.key == row.key), {"content": flipped}
        )


@pytest.mark.one_quick_case
def test_a_damaged_series_is_named_and_the_others_go_on(cli, place, update):
    fitted(meters("abc", 14), now="2025-06-01").save(place)
    cli("copy", place, "backup.foreload")
    flip_a_bit(place)
    for _ in range(2):
        assert "Failed: b: " in update(status=4).stderr
        assert set(pd.read_csv("out/forecast.csv")["series"]) == {"a", "c"}
    assert foreload.load(place).failures["b"].code == "damaged-series"
    assert "'b'" in cli("monitor", place, "--now", NOW, status=3).stdout
    words = "--now", NOW, "--reliability", 0.9, "--out", "out", "--no-report"
    assert "Not assessed: b" in cli("decide", "reserve", place, *words, status=4).stderr
    assert "#" in place or Path(f"{place}.damaged").exists()
    assert "holds 'b'" in cli("copy", place, "later.foreload", status=2).stderr
    assert "would be lost" in cli("copy", "backup.foreload", place, "--only", "a", status=2).stderr
    cli("copy", "backup.foreload", place, "--only", "b")
    update()
    assert set(pd.read_csv("out/forecast.csv")["series"]) == {"a", "b", "c"}


def test_replaced_events_are_named_and_come_back_and_one_can_be_added(cli, place, update):
    first, second, third = (
        foreload.Event(f"2025-05-{d}", f"2025-05-{d}", "ignore") for d in (20, 21, 22)
    )
    fitted(OLD, events=[first]).save(place)
    for name, event in {"second.csv": second, "third.csv": third}.items():
        Path(name).write_text(f"start,end,action\n{event.start},{event.end},ignore\n")
    assert f"No longer an event: {first}" in update(None, "--events", "second.csv").stderr
    update(None, "--add-events", "third.csv")
    assert foreload.load(place).settings.events == (second, third)
    cli("deliveries", place, "--undo", 2)
    assert foreload.load(place).settings.events == (third, first)


@pytest.mark.slow
def test_a_forecast_and_a_backtest_in_one_folder_keep_both_reports(cli):
    ROWS.to_csv("rows.csv", index=False)
    words = "rows.csv", "--effort", "fast", "--horizon", "24h", "--out"
    cli("forecast", *words, "one")
    report = Path("one/report.html").read_bytes()
    for out in ("one", "two"):
        cli("backtest", *words, out, "--from", "2025-06-01")
    cli("forecast", *words, "two")
    for out in ("one", "two"):
        assert Path(out, "report.html").read_bytes() == report
        assert "Replayed 2025-06-01" in Path(out, "backtest.html").read_text()


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_only_its_owner_can_read_a_new_model(cli):
    OLD.to_csv("rows.csv", index=False)
    cli("forecast", "rows.csv", "--effort", "fast", "--no-report", "--out", "out")
    foreload.load("out").save("saved")
    cli("copy", "out", "ops.db#feeder")
    for name in ("out/model.foreload", "saved", "ops.db", "ops.db-wal"):
        assert Path(name).stat().st_mode & 0o077 == 0


def post(place, rows):
    return store_rows(locate(place), rows, None, {}, "test")


@pytest.mark.one_quick_case
@pytest.mark.parametrize("kind", ["register", "summed", "averaged", "converted", "read already"])
def test_error_codes_replace_nothing_in_a_series_that_is_worked_out_from_its_rows(kind):
    rows, options = hourly(14, step="15min"), {}
    if kind in ("register", "read already"):
        rows, options = rows.assign(load=rows["load"].cumsum()), {"cumulative": True, "unit": "kWh"}
    elif kind == "converted":
        rows = rows.assign(unit="kW")
    else:
        options = {"resample": "1h", "unit": "kWh" if kind == "summed" else "kW"}
    again = rows.tail(96).copy()
    again.loc[again.index[10:50], ["load", "temperature"]] = -9999
    if kind == "converted":
        watts = again["load"].mask(again["load"] > 0, 1000 * again["load"])
        again = again.assign(load=watts, unit="W")
    elif kind == "read already":
        again = foreload.read(again, target="load", **options)
    model = fitted(rows, **options)
    before = model[None].series
    model.update(again)
    np.testing.assert_allclose(model[None].series.readings, before.readings)
    assert model[None].series.drivers["temperature"].min() > -50
    assert "codes-ignored" in [note.code for note in model.notes]


@pytest.mark.one_quick_case
@pytest.mark.parametrize("change", ["weather", "held", "undo", "event"])
def test_saving_from_python_keeps_what_came_without_a_reading(place, change):
    fitted(OLD).save(place)
    post(place, NEW[:3])
    stale = foreload.load(place)
    stale.update()
    stale.save(place)
    if change == "undo":
        settle_delivery(locate(place), 2, undo=True)
    elif change == "event":
        other = foreload.load(place)
        other.update(add_events=[foreload.Event("2025-05-20", "2025-05-20", "ignore")])
        other.save(place)
    else:
        post(place, NEW.drop(columns="load") if change == "weather" else OLD.assign(load=500.0))
    with pytest.raises(foreload.ConflictError, match="would be lost"):
        stale.save(place)


def test_two_objects_that_take_turns_do_not_save_over_one_another(place):
    fitted(OLD).save(place)
    first, second = foreload.load(place), foreload.load(place)
    for model, rows in ((first, NEW[:1]), (second, NEW)):
        model.update(rows, now=NOW)
        model.save(place)
    with pytest.raises(foreload.ConflictError):
        first.save(place)
    assert_holds(place, ROWS)


def test_undoing_a_confirmed_file_of_another_meter_restores_the_meters_name(place):
    fitted(OLD.assign(meter_id="A")).save(place)
    post(place, NEW.assign(meter_id="B"))
    for undo, own, other in ((False, "B", "A"), (True, "A", "B"), (False, "B", "A")):
        settle_delivery(locate(place), 2, undo)
        row = NEW.tail(1).assign(load=60.0 + undo)
        assert post(place, row.assign(meter_id=other)).errors
        assert not post(place, row.assign(meter_id=own)).errors


def test_a_delivery_that_is_confirmed_late_gives_way_to_later_ones(place):
    fitted(OLD).save(place)
    tripled = OLD.assign(load=3 * OLD["load"])
    post(place, tripled)
    post(place, OLD.tail(1).assign(load=77.0))
    settle_delivery(locate(place), 2, undo=False)
    assert_holds(place, pd.concat([tripled[:-1], OLD.tail(1).assign(load=77.0)]))
    settle_delivery(locate(place), 3, undo=True)
    assert_holds(place, tripled)


def test_a_backup_is_renewed_after_a_part_of_a_total_was_revised(tmp_path):
    fleet, live, backup = meters("ab", 14), tmp_path / "live", tmp_path / "backup"
    model = fitted(fleet, hierarchy={"total": ["a", "b"]})
    for load in (100.0, 110.0):
        model.update(fleet.tail(1).assign(load=load))
        model.save(live)
        foreload.copy_model(live, backup)
    assert readings(foreload.load(backup), "b").iloc[-1] == 110


def test_a_url_that_lost_a_slash_is_neither_shown_nor_made_a_file(cli, tmp_path):
    for use in (foreload.load, fitted(OLD).save):
        with pytest.raises(foreload.InputError) as refusal:
            use(Path("postgresql://user:hunter2@127.0.0.1/db#feeder"))
        assert "hunter2" not in str(refusal.value)
    assert "hunter2" not in cli("update", "postgresql:/user:hunter2@host/db#a", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_copy_to_a_folder_that_is_not_there_yet_goes_into_it(cli):
    fitted(OLD).save("ops.db#feeder")
    cli("copy", "ops.db#feeder", "backup/")
    assert_holds("backup/model.foreload", OLD)


def test_undone_rows_complete_no_interval_of_a_resampled_series(place):
    rows = hourly(14, step="15min")
    fitted(rows[:-8], resample="1h", unit="kWh").save(place)
    post(place, rows[-8:-7].assign(load=500.0))
    post(place, rows[-7:-5])
    settle_delivery(locate(place), 2, undo=True)
    post(place, rows[-5:-3])
    assert readings(foreload.load(place)).max() < 400
    post(place, rows[-8:-7])
    post(place, rows[-3:])
    sums = rows["load"].to_numpy().reshape(-1, 4).sum(axis=1)
    np.testing.assert_allclose(readings(foreload.load(place)), sums)


def test_days_of_readings_from_a_clock_that_was_reset_are_held():
    model = fitted(OLD)
    with pytest.raises(foreload.HeldError, match="over a year before"):
        model.update(NEW.assign(time=NEW["time"] - pd.DateOffset(years=3)))
    assert len(model[None].series.readings) == len(OLD)
    model.confirm(2)
    assert len(readings(model)) == len(ROWS)


def test_readings_of_a_summed_total_are_refused_and_not_dropped_later(place):
    fleet = meters("ab", 14)
    fitted(fleet, hierarchy={"total": ["a", "b"]}).save(place)
    rows = fleet.tail(1).assign(load=90.0)
    intake = post(place, pd.concat([rows, rows.assign(series="total")]))
    assert (intake.stored, list(intake.errors)) == ({"b": 1}, ["total"])


@pytest.mark.one_quick_case
def test_a_renamed_column_of_meters_that_were_named_one_by_one_is_refused(place, update):
    wide = ROWS.rename(columns={"load": "north"}).assign(south=2 * ROWS["load"])
    fitted(wide[:-48], target=["north", "south"]).save(place)
    renamed = wide[-48:].rename(columns={"south": "south 2"})
    assert "no column 'south', but 'south 2'" in update(renamed, status=4).stderr
    assert_holds(place, ROWS, "north")
    update(renamed.drop(columns="south 2").assign(remark="none"))
