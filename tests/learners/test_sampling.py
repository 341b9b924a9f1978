import numpy as np

from foreload.learners.sampling import draw_split, screen_columns


def test_copies_of_a_row_stay_on_one_side_and_a_rare_class_is_always_drawn():
    strata, rng = np.array([0] * 98 + [1] * 2), np.random.default_rng(0)
    for _ in range(30):
        split = draw_split(strata, True, "held-out", rng)
        assert not set(split.fit) & set(split.check)
        assert (len(split.fit), len(split.check)) == (140, 60)
        assert strata[split.distinct].any() and len(split.distinct) < 100


def test_screening_keeps_a_weak_column_beside_many_copies_of_a_strong_one():
    rng = np.random.default_rng(0)
    strong, weak = rng.normal(size=(2, 300))
    features = np.vstack([strong + 0.01 * rng.normal(size=(40, 300)), weak])
    split = draw_split(np.zeros(300, int), False, "held-out", rng)
    assert 40 in screen_columns(features, strong + 0.2 * weak, split, limit=8)
