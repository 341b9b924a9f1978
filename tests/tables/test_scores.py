import numpy as np
import pytest
from sklearn import metrics

from foreload.tables.scores import score


@pytest.mark.parametrize("classes", [2, 4])
def test_class_scores_match_scikit_learn(classes):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=90)
    answers = rng.integers(1, 5, (90, classes)) + 2.0 * np.eye(classes)[y]
    answers /= answers.sum(axis=1, keepdims=True)
    called = answers.argmax(axis=1)
    precision, recall, f, _ = metrics.precision_recall_fscore_support(y, called, average="macro")
    area = metrics.roc_auc_score(y, answers[:, 1] if classes == 2 else answers, multi_class="ovr")
    expected = [metrics.accuracy_score(y, called), precision, recall, f, area]
    assert list(score(y, answers).values()) == pytest.approx(expected)


def test_adjusted_r2_charges_for_inputs_and_needs_enough_rows():
    y, answers = np.arange(5.0), np.array([[1.0], [1], [2], [3], [4]])
    assert score(y, answers, inputs=2)["adjusted_r2"] == pytest.approx(0.8)
    assert np.isnan(score(y, answers, inputs=4)["adjusted_r2"])
