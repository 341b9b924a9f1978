"""The days on which something happens: steps, events, habits, revisions and portfolios."""

import numpy as np
import pandas as pd
import pytest
from loads import fitted, hidden, hourly, quantiles, width

import foreload
from foreload import Event
from foreload.data.cleaning import find_repairs, standing
from foreload.data.examples import simulate_feeder
from foreload.monitoring import check

DAY = pd.Timedelta(days=1)
CALM = hourly(80)
START = 70 * 24 + 9  # Of most incidents here: 09:00, with ten days to follow.


def changed(frame, start=START, hours=None, factor=1.0, offset=0.0):
    rows = np.arange(len(frame)) - start
    during = (rows >= 0) & (rows < (hours or len(frame)))
    return frame.assign(load=frame["load"].mask(during, frame["load"] * factor + offset))


def after(frame, hours, start=START, **options):
    """The model fitted so many hours after `start`, its rows, and the load that followed."""
    rows = frame.iloc[: start + hours + 24]
    model = fitted(hidden(rows, 24), **options)
    return model, model.predict().to_frame(), rows["load"].to_numpy()[-24:]


def error(rows, load):
    return np.abs(rows["mean"] - load).mean() / np.abs(load).mean()


def codes(model):
    return {note.code for note in model.predict().notes}


def verdicts(frame):
    [series] = foreload.read(frame)
    return [each for each in standing(find_repairs(series)) if each.column is None]


@pytest.mark.one_quick_case
@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 40))]
)
def test_any_incident_is_covered_while_unsure_and_followed_once_known(seed):
    rng = np.random.default_rng(seed)
    calm, start = hourly(75, seed=seed), 60 * 24 + int(rng.integers(24))
    size = rng.choice([rng.uniform(0.15, 0.65), rng.uniform(1.5, 4)])
    change = {"factor": size} if size < 1 or rng.random() < 0.5 else {"offset": 50 * (size - 1)}
    hours = [None, int(rng.integers(5, 20)), int(rng.integers(60, 170))][seed % 3]
    frame = changed(calm, start, hours, **change)

    model, rows, _ = after(frame, 4, start)
    both = [
        each["load"].to_numpy()[start + 4 : start + 28]
        for each in (calm, changed(calm, start, **change))
    ]
    inside = [(rows["q0.05"] <= 1.1 * load) & (0.9 * load <= rows["q0.95"]) for load in both]
    assert inside[0][2:].mean() > 0.9 and inside[1][:6].all()
    assert "event-under-way" in codes(model) and rows["credibility"].max() < 0.5

    _, rows, load = after(frame, (hours or 0) + 50, start)
    _, calm_rows, calm_load = after(calm, (hours or 0) + 50, start)
    assert error(rows, load) < 2 * error(calm_rows, calm_load) + 0.01
    assert width(rows).mean() / load.mean() < 2 * width(calm_rows).mean() / calm_load.mean()
    kinds = [["step"], ["event"], ["step", "return"]][seed % 3]
    assert [each.kind for each in verdicts(frame)] == kinds
    assert abs(verdicts(frame)[0].start - start) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("effort", ["fast", pytest.param("standard", marks=pytest.mark.slow)])
def test_a_backtest_through_a_step_and_its_return_is_the_live_path(effort, tmp_path):
    frame = changed(CALM, hours=100, factor=0.4)
    days = pd.date_range(frame["time"][69 * 24].normalize(), periods=8)
    options = {"effort": effort, "horizon": "24h", "known": "temperature", "issue_at": "00:00"}
    replayed = foreload.backtest(
        frame, foreload.Forecaster(**options), start=days[0].date(), end=days[-1].date()
    )

    def known_at(now):
        rows = frame[frame["time"] < now + DAY]
        return rows.assign(load=rows["load"].where(rows["time"] < now))

    model = foreload.Forecaster(**options).fit(known_at(days[0]), now=days[0])
    live = [model.predict().to_frame()]
    for now in days[1:]:
        model.save(tmp_path / "m.foreload")
        model = foreload.load(tmp_path / "m.foreload")
        live.append(model.update(known_at(now).tail(72), now=now).to_frame())
    np.testing.assert_allclose(
        quantiles(replayed.to_frame()), quantiles(pd.concat(live)), rtol=2e-3
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_verdicts_at_a_cutoff_owe_nothing_to_later_readings(seed):
    rng, frame = np.random.default_rng(seed), hourly(120, end="2025-01-20", seed=seed)
    for start in rng.integers(20 * 24, 115 * 24, 6):
        frame = changed(
            frame, start, rng.choice([2, 2, 9, 30, 90, 5000]), rng.choice([0.3, 0.7, 2])
        )
    [series] = foreload.read(frame)
    whole = find_repairs(series, country="DE")
    turns = {
        turn - back
        for each in whole
        for turn in (each.known_at, each.withdrawn_at)
        if turn
        for back in (0, 1)
    }

    def said(repairs, cutoff):
        return [(r.kind, r.start, min(r.stop, cutoff), r.change) for r in standing(repairs, cutoff)]

    for cutoff in sorted(turns):
        [known] = foreload.read(frame[:cutoff])
        assert said(find_repairs(known, country="DE"), cutoff) == said(whole, cutoff)


def test_a_change_of_unit_is_followed_from_the_third_day():
    _, rows, load = after(changed(CALM, factor=1000), 40)
    assert error(rows, load) < 0.03


@pytest.mark.parametrize("horizon", ["24h", "2mo"])
def test_a_step_serves_the_long_range_too(horizon):
    means = [
        fitted(frame.drop(columns="temperature"), horizon=horizon)
        .predict()
        .to_frame()["mean"]
        .mean()
        for frame in (CALM, changed(CALM, factor=2.5))
    ]
    assert means[1] / means[0] == pytest.approx(2.5, rel=0.08)


def test_paths_keep_to_one_case_and_leave_an_event_for_good():
    model, _, _ = after(changed(CALM, offset=200), 5)
    high = model.predict()[None].scenarios(1000) > 150
    assert 0.3 < high[:, -1].mean() < high[:, 0].mean()
    assert (np.diff(high.astype(int), axis=1) > 0).any(axis=1).mean() < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("value", [0.0, 4.0])
def test_a_site_that_shuts_is_covered_both_ways_then_followed_and_forecast_on_its_return(value):
    calm = hourly(170)
    frame = changed(calm, hours=90 * 24, factor=0, offset=value)
    _, rows, _ = after(frame, 20)
    assert (rows["q0.05"] == value).all() and (rows["q0.95"][1:] > 25).all()
    assert (after(frame, 48)[1]["q0.5"] == value).all()
    model, rows, _ = after(frame, 60 * 24)
    assert (rows["q0.95"] == value).all() and "flat-readings" in codes(model)
    back = frame.iloc[: START + 90 * 24 + 6 + 24]
    assert error(model.update(hidden(back, 24)).to_frame(), back["load"][-24:].to_numpy()) < 0.06


@pytest.mark.slow
def test_a_site_that_returns_from_months_of_standby_gets_its_pattern_back():
    frame = hourly(170)
    standby = slice(START, START + 90 * 24 - 1)
    frame.loc[standby, "load"] = 4 + np.random.default_rng(0).normal(0, 0.1, 90 * 24)
    model, rows, _ = after(frame, 80 * 24)
    assert rows["mean"].mean() == pytest.approx(4, rel=0.1)
    soon, later = (frame.iloc[: START + 90 * 24 + hours + 24] for hours in (5, 36))
    rows = model.update(hidden(soon, 24)).to_frame()
    assert rows["q0.05"].max() < 6 and rows["q0.95"].min() > 25
    assert error(model.update(hidden(later, 24)).to_frame(), later["load"][-24:].to_numpy()) < 0.05


def test_the_users_event_overrules_a_judged_step():
    frame, time = changed(CALM, factor=2), CALM["time"][START].isoformat()
    model, rows, _ = after(frame, 72, events=[Event(time, None, "ignore")])
    assert rows["mean"].mean() == pytest.approx(50, rel=0.15)
    model, rows, load = after(frame, 72, events=[Event(time, None, "scale", 2)])
    assert error(rows, load) < 0.02 and not model[None].repairs()


def test_a_change_that_a_known_driver_makes_is_left_to_it():
    shifts = 1.0 * np.isin(np.arange(len(CALM)) // 24, [10, 11, 12, 44, 45, 46, 77, 78, 79])
    frame = CALM.assign(shifts=shifts, load=CALM["load"] + 40 * shifts)
    model = fitted(hidden(frame, 24))
    assert not [each for each in model[None].repairs() if each.kind != "spike"]
    assert error(model.predict().to_frame(), frame["load"][-24:].to_numpy()) < 0.08


@pytest.mark.slow
def test_a_pumps_runs_are_real_load_with_a_chance_in_every_hour():
    frame, rng = CALM.copy(), np.random.default_rng(1)
    for start in rng.choice(np.arange(0, len(frame) - 30, 6), 27, replace=False):
        frame.loc[start : start + 1, "load"] += 200
    model = fitted(frame.drop(columns="temperature"), horizon="7d")
    forecast = model.predict()[None]
    running = forecast.scenarios(2000) > 150
    assert running.mean() == pytest.approx(2 / 72, rel=0.3)
    assert running.any(axis=1).mean() == pytest.approx(1 - np.exp(-7 / 3), abs=0.1)
    assert forecast.mean.mean() - np.median(forecast.quantiles([0.5])) == pytest.approx(
        200 / 36, abs=3
    )
    scored = foreload.backtest(frame, foreload.Forecaster(effort="fast", horizon="24h")).scores()
    assert scored["rows"][0] == len(
        foreload.backtest(CALM, foreload.Forecaster(effort="fast", horizon="24h")).to_frame()
    )


def test_after_a_revision_an_update_gives_what_a_new_fit_gives():
    model, revised = fitted(hidden(CALM[:-24], 24)), changed(CALM, 45 * 24, factor=1.2)
    updated = model.update(hidden(revised, 24).tail(36 * 24)).to_frame()
    anew = fitted(hidden(revised, 24)).predict().to_frame()
    np.testing.assert_allclose(quantiles(updated), quantiles(anew), rtol=1e-6)


def test_one_corrected_reading_keeps_what_was_learned():
    model = fitted(hidden(CALM[:-24], 24))
    fitted_at = model[None].method.fitted_at
    model.update(hidden(changed(CALM, 78 * 24 - 3, 1, factor=1.1), 24).tail(96))
    assert model[None].method.fitted_at == fitted_at


@pytest.mark.one_quick_case
@pytest.mark.parametrize("regularly", [True, False])
def test_readings_that_always_arrive_short_are_corrected_by_their_age(regularly):
    model = fitted(CALM[: 60 * 24])
    for day in range(61, 72):
        rows = CALM[(day - 4) * 24 : day * 24]
        short = np.repeat([1, 1, 0.96, 0.9], 24) if regularly or day == 69 else 1
        model.update(rows.assign(load=rows["load"] * short))
    np.testing.assert_allclose(model[None].judged.readings, CALM["load"][: 71 * 24], rtol=0.002)
    assert ("provisional" in {note.code for note in model.assumptions()}) == regularly


def test_a_portfolio_is_forecast_for_each_customer():
    customers = np.interp(
        np.arange(len(CALM)), [0, len(CALM) - 13, len(CALM) - 12], [100, 500, 900]
    ).round()
    frame = CALM.assign(customers=customers, load=CALM["load"] * customers)
    rows = fitted(hidden(frame, 24), per="Customers", min=1000).predict().to_frame()
    assert error(rows, frame["load"][-24:].to_numpy()) < 0.02
    with pytest.raises(foreload.InputError, match="`per`"):
        fitted(frame, per="clients")
    with pytest.raises(foreload.InputError, match="counts from 0"):
        fitted(frame.assign(customers=-customers), per="customers")


def test_a_small_return_is_found_because_one_is_expected():
    frame = simulate_feeder(days=400).frame
    start = int(np.flatnonzero(frame["time"].dt.strftime("%Y-%m-%d") == "2024-01-16")[0])
    found = verdicts(changed(frame, start, 72, offset=-1.5))
    assert [each.kind for each in found if each.start >= start] in (["step", "return"], ["event"])


@pytest.mark.slow
def test_weather_sent_again_in_another_unit_is_learned_afresh():
    model = fitted(hidden(CALM[:-24], 24))
    revised = hidden(CALM.assign(temperature=CALM["temperature"] * 1.8 + 32), 24)
    updated, anew = model.update(revised).to_frame(), fitted(revised).predict().to_frame()
    np.testing.assert_allclose(quantiles(updated), quantiles(anew), rtol=1e-6)


def at(row):
    return f"{CALM['time'][row]:%Y-%m-%d %H:%M}"


@pytest.mark.slow
@pytest.mark.parametrize(("first", "second", "hours"), [(30, 60, 8), (40, 50, 14), (90, -60, 12)])
def test_a_step_in_two_stages_is_followed_at_its_latest_size(first, second, hours):
    frame = changed(changed(CALM, offset=first), START + hours, offset=second)
    _, rows, load = after(frame, hours + 4)
    assert np.abs(rows["q0.5"] / load - 1)[:4].max() < 0.1

    _, rows, load = after(frame, 75)
    assert error(rows, load) < 0.04
    found = [(each.kind, each.start - START) for each in verdicts(frame)]
    assert found == [("event", 0), ("step", hours)]
    assert "lasting step" in " ".join(check(after(frame, 50)[0]).alarms)


def test_a_burst_that_grows_for_hours_is_a_step_once_it_holds():
    growth = np.clip(40 + 6 * (np.arange(len(CALM)) - START), None, 130)
    frame = changed(CALM, offset=growth)
    assert "event-under-way" in codes(after(frame, 30)[0])
    model, rows, load = after(frame, 55)
    assert "step" in codes(model) and error(rows, load) < 0.03


@pytest.mark.parametrize("export", [0, 1], ids=["home", "net load"])
def test_a_rough_load_whose_unit_changes_takes_one_step(export):
    noise = np.random.default_rng(1).lognormal(0, 0.7, len(CALM))
    rough = CALM.assign(load=(CALM["load"] / CALM["load"].mean()) * noise - export)
    frame = changed(rough, factor=1000)
    [step] = [each for each in verdicts(frame) if each.kind == "step"]
    assert 500 < step.change.factor < 2000
    _, rows, load = after(frame, 60)
    assert ((rows["q0.05"] <= load) & (load <= rows["q0.95"])).mean() > 0.7


def test_daily_readings_whose_unit_changes_are_scaled_not_shifted():
    days = hourly(140).set_index("time")[["load"]].resample("D").mean().reset_index()
    for start in range(120, 127):
        steps = [
            each for each in verdicts(changed(days, start, factor=1000)) if each.kind == "step"
        ]
        assert steps[0].change.factor == pytest.approx(1000, rel=0.15)


def test_a_load_that_exports_for_the_first_time_is_not_held_at_zero():
    frame = changed(CALM, offset=-2 * CALM["load"].max())
    _, rows, load = after(frame, 6)
    assert rows["q0.5"][0] == pytest.approx(load[0], rel=0.1)
    assert after(frame, 6, min=0)[1]["q0.05"].min() == 0


def test_only_the_latest_step_is_said_to_be_followed():
    model, _, _ = after(changed(CALM, hours=72, factor=2), 90)
    assert codes(model) & {"step", "return"} == {"return"}


def test_monitoring_reports_a_return_from_a_spell_in_another_pattern():
    standby = (
        5 + np.random.default_rng(0).normal(0, 0.1, len(CALM)) + 3 * (CALM["time"].dt.hour < 6)
    )
    rows = np.arange(len(CALM))
    frame = CALM.assign(load=CALM["load"].mask((rows >= START - 480) & (rows < START), standby))
    assert "a spell in another pattern" in [each.detail for each in verdicts(frame)]
    health = check(after(frame, 26)[0])
    assert "went back to an earlier level" in str(health.findings)


def test_a_long_event_hides_no_incident_inside_it():
    planned = Event(at(START - 40 * 24), at(START + 200), "add", 1)
    model, _, _ = after(changed(CALM, factor=2), 6, events=[planned])
    assert "event-under-way" in codes(model)


@pytest.mark.one_quick_case
@pytest.mark.parametrize(
    ("said", "came", "doubted"), [(1.5, 1, True), (0, 1, True), (1.1, 1.8, True), (1.5, 1.5, False)]
)
def test_an_event_that_the_readings_contradict_makes_the_forecast_doubtful(said, came, doubted):
    events = [Event(at(START), None, "scale", said)]
    model, _, _ = after(changed(CALM, factor=came), 8, events=events)
    assert ("event-contradicted" in codes(model)) == doubted == bool(model.predict().doubts)


def test_a_bound_that_the_readings_pass_makes_the_forecast_doubtful():
    top = float(CALM["load"].max())
    assert not after(CALM, 60, max=top)[0].predict().doubts
    model, rows, _ = after(changed(CALM, factor=2), 60, max=top)
    assert rows["q0.95"].max() <= top
    assert "bound-contradicted" in [note.code for note in model.predict().doubts]


def test_an_amount_for_each_customer_is_worded_so():
    frame = changed(CALM, offset=80).assign(customers=40.0)
    model, _, _ = after(frame, 30, per="customers")
    [note] = [note for note in model.predict().notes if note.code == "step"]
    assert note.fields["offset"] == pytest.approx(2, rel=0.1) and "for each of customers" in note


@pytest.mark.one_quick_case
@pytest.mark.parametrize("change", [{"offset": 150}, {"factor": 1.7}, {"factor": 0.55}])
def test_a_cold_front_hides_no_large_incident(change):
    front = -8.0 * (np.arange(len(CALM)) >= START)
    frame = CALM.assign(temperature=CALM["temperature"] + front, load=CALM["load"] + 0.8 * front)
    assert "event-under-way" not in codes(after(frame, 6)[0])
    assert "event-under-way" in codes(after(changed(frame, **change), 6)[0])


@pytest.mark.one_quick_case
@pytest.mark.parametrize("factor", [1000, 0.001])
@pytest.mark.parametrize(("since", "until"), [(-35 * 24, 0), (-24 * 24, 0), (2, 8 * 24)])
def test_a_change_of_unit_is_found_beside_a_long_gap(factor, since, until):
    calm = hourly(90)
    rows = np.arange(len(calm)) - START
    gapped = calm.assign(load=calm["load"].mask((rows >= since) & (rows < until)))
    _, rows, load = after(changed(gapped, factor=factor), until + 55)
    _, calm_rows, calm_load = after(gapped, until + 55)
    assert error(rows, load) < 2 * error(calm_rows, calm_load) + 0.02
    assert width(rows).mean() / factor == pytest.approx(width(calm_rows).mean(), rel=0.7)


@pytest.mark.slow
@pytest.mark.parametrize("days", [5, 18])
def test_a_flow_that_another_district_gave_up_is_no_leak(days):
    start = len(CALM) - days * 24

    def leaks(given):
        parts = {"east": -given, "west": 20}
        frame = pd.concat(
            changed(hourly(80, seed=seed), start, offset=offset).assign(series=name)
            for seed, (name, offset) in enumerate(parts.items())
        )
        return [f.subject for f in check(fitted(frame, unit="L/s")).findings if f.check == "leak"]

    assert leaks(given=0) == ["west"] and leaks(given=20) == []


def test_the_size_of_a_step_does_not_depend_on_how_many_readings_follow():
    noise = np.random.default_rng(0).normal(0, 0.2 + 2 * (CALM["time"].dt.hour > 12))
    frame = changed(CALM.assign(load=CALM["load"] + noise), factor=2)
    sizes = {verdicts(frame[: START + hours])[0].change for hours in (29, 40, 200)}
    assert len(sizes) == 1


def test_the_time_before_a_meter_was_in_service_is_not_learned_from():
    frame = hourly(60)
    frame.loc[: 45 * 24 + 8, "load"] = 0.0
    _, rows, load = after(frame, 12 * 24, 45 * 24 + 9)
    _, own_rows, _ = after(frame[45 * 24 + 9 :], 12 * 24, 0)
    assert error(rows, load) < 1.1 * error(own_rows, load)
    assert verdicts(frame)[0].detail == "the meter was not yet in service"


@pytest.mark.parametrize("hours", [1, 2])
def test_a_jump_just_before_a_long_gap_is_judged_after_it(hours):
    frame = changed(hourly(90), 60 * 24 + 9, factor=3)
    frame.loc[60 * 24 + 9 + hours : 72 * 24, "load"] = np.nan
    _, rows, load = after(frame, 28 * 24, 60 * 24 + 9)
    assert error(rows, load) < 0.1
