import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from foreload.learners.c45 import C45Classifier

SUNNY, OVERCAST, RAIN = 0, 1, 2
# Quinlan's golf example: outlook, temperature, humidity, wind; whether to play.
GOLF = np.array(
    [
        [SUNNY, 75, 70, 1, 1], [SUNNY, 80, 90, 1, 0], [SUNNY, 85, 85, 0, 0],
        [SUNNY, 72, 95, 0, 0], [SUNNY, 69, 70, 0, 1], [OVERCAST, 72, 90, 1, 1],
        [OVERCAST, 83, 78, 0, 1], [OVERCAST, 64, 65, 1, 1], [OVERCAST, 81, 75, 0, 1],
        [RAIN, 71, 80, 1, 0], [RAIN, 65, 70, 1, 0], [RAIN, 75, 80, 0, 1],
        [RAIN, 68, 80, 0, 1], [RAIN, 70, 96, 0, 1],
    ],
    dtype=float,
)  # fmt: skip


@parametrize_with_checks([C45Classifier()])
def test_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.fixture
def golf():
    return C45Classifier(categorical_features=[0, 3]).fit(GOLF[:, :4], GOLF[:, 4])


def test_grows_the_textbook_tree(golf):
    root = golf.nodes_[0]
    sunny, overcast, rain = (golf.nodes_[child] for child in root.children)
    assert (root.feature, sunny.feature, rain.feature) == (0, 2, 3)
    assert 70 <= sunny.threshold < 85
    assert not overcast.children
    assert len(golf.nodes_) == 8


@pytest.mark.parametrize("outlook", [np.nan, 7])
def test_an_unknown_value_takes_every_branch(golf, outlook):
    # Humid and calm: the 5 sunny days say no; the 4 overcast and 5 rainy ones say yes.
    assert golf.predict_proba([[outlook, 70, 95, 0]])[0] == pytest.approx([5 / 14, 9 / 14])


def test_gain_ratio_prefers_a_real_cause_to_a_column_of_many_values():
    cause = np.arange(80) // 40
    X = np.c_[np.arange(80) // 2, cause, np.arange(80) % 2]
    assert C45Classifier(categorical_features=[0, 1, 2]).fit(X, cause).nodes_[0].feature == 1


def test_pruning_removes_branches_that_fit_noise():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (600, 6)).astype(float)
    truth = X[:, 0] == 1
    y = truth ^ (rng.random(600) < 0.1)
    X[:, 1:][rng.random((600, 5)) < 0.1] = np.nan
    grown, pruned = (C45Classifier(range(6), confidence=c).fit(X, y) for c in (None, 0.25))
    assert len(pruned.nodes_) < len(grown.nodes_) / 5
    assert np.mean(pruned.predict(X) == truth) > 0.99
