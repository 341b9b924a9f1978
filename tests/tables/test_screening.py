import numpy as np
import pandas as pd
import pytest

from foreload.errors import InputError
from foreload.tables.screening import screen
from foreload.tables.settings import LearnSettings


def screened(frame, target="use", **settings):
    examples, notes = screen(frame, target, LearnSettings(**settings))
    return examples, [column.name for column in examples.columns], " ".join(notes)


def test_useless_columns_are_left_out_and_named(buildings):
    rng = np.random.default_rng(0)
    extra = {
        "line": np.arange(200),
        "meter_id": rng.permutation(10_000)[:200],
        "remark": [f"visit {n}" for n in range(200)],
        "country": "ES",
        "blank": np.nan,
    }
    _, names, notes = screened(buildings().assign(**extra, rooms=rng.permutation(10_000)[:200]))
    assert names == ["area", "temperature", "kind", "noise", "rooms"]
    assert all(repr(name) in notes for name in extra)
    assert "line" in screened(buildings().assign(**extra), keep="line")[1]


def test_an_untidy_table_gives_the_examples_of_a_tidy_one(buildings):
    tidy = buildings()
    tidy.loc[[3, 4], "area"] = np.nan
    untidy = tidy.astype(object)
    untidy.loc[3, "area"], untidy.loc[4, "area"] = "unknown", np.inf
    untidy.loc[:20, "kind"] = [f" {kind.upper()}" for kind in tidy.kind[:21]]
    untidy.loc[200] = [80, 3, "home", 0, None]
    examples, _, notes = screened(untidy)
    pd.testing.assert_frame_equal(examples.to_frame(), screened(tidy)[0].to_frame())
    assert "not a usable number in 2 rows" in notes
    assert "1 row with no value" in notes


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([0, 1], ("0", "1")),
        ([2.0, 10.0, 3.0], ("2", "3", "10")),
        ([True, False], ("False", "True")),
        (["b", "a"], ("a", "b")),
        ([0.5, 1.5, 2.5], ()),
        (range(20), ()),
    ],
)
def test_the_task_is_told_from_the_target(buildings, values, classes):
    assert screened(buildings().assign(use=np.resize(values, 200)))[0].classes == classes


def test_dates_become_numbers_on_the_local_clock(buildings):
    times = pd.date_range("2024-01-01", periods=200, freq="7h", tz="Asia/Tokyo")
    examples, _, notes = screened(buildings().assign(at=times))
    assert examples.to_frame()["at (hour)"].tolist() == times.hour.tolist()
    assert "the latest are held out" in notes
    assert "at random" in screened(buildings().assign(at=times).sample(frac=1, random_state=0))[2]


def test_a_copy_of_the_target_is_pointed_out(buildings):
    assert "copy of 'bill'" in screened(buildings().assign(bill=lambda t: 0.2 * t.use))[2]


def test_copied_rows_share_a_fold_but_chance_repeats_need_not(buildings):
    folds = screened(pd.concat([buildings()] * 2, ignore_index=True))[0].folds(5, seed=0)
    assert (folds[:200] == folds[200:]).all()
    bits = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 4))).rename(columns=str)
    assert len(set(screened(bits.assign(use=bits.sum(axis=1) % 2))[0].originals())) == 200


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda t: t[:9], {}, "at least 10"),
        (lambda t: t.assign(use=np.nan), {}, "0 rows with a value"),
        (lambda t: t.assign(use=7), {}, "nothing to learn"),
        (lambda t: t[["use"]].assign(site="a"), {}, "No column is left"),
        (lambda t: t.assign(use=["a"] * 199 + ["b"]), {}, "another with two"),
        (lambda t: t.assign(use=t.kind), {"task": "regression"}, "holds text"),
        (lambda t: t, {"task": "classification"}, "limit is 50"),
        (lambda t: t.rename(columns={"use": "load"}), {}, "load"),
    ],
)
def test_what_cannot_be_learned_is_explained(buildings, change, settings, message):
    with pytest.raises(InputError, match=message):
        screened(change(buildings()), **settings)
