from functools import reduce
from operator import add

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import morphology
from sklearn import metrics

from retivas import InputError
from retivas.evaluation.drawing import ERROR_COLOURS, error_map
from retivas.evaluation.metrics import Tally, score_map
from retivas.evaluation.ranking import MOST_LEVELS
from retivas.evaluation.thinning import thin

KINDS = {
    "smooth": lambda p: p,
    "ties": lambda p: p.round(1),
    "binary": lambda p: p > 0.5,
    "constant": lambda p: 0 * p,
    "sixteen bits": lambda p: np.rint(p * 65535) / 65535,
    "tiny": lambda p: p**25,
    "saturated": lambda p: 1 - (1 - p) ** 12,
    "narrow": lambda p: 0.5 + 1e-4 * (p - 0.5),
}


def maps(seed, kind, shape):
    random = np.random.default_rng(seed)
    labels, fov = random.random(shape) < 0.2, random.random(shape) < 0.8
    probability = KINDS[kind](0.7 * random.random(shape) + 0.3 * labels).astype(np.float32)
    return probability, probability > 0.5, labels, fov


def areas_by_scikit_learn(truth, probability):
    probability = probability.astype(np.float64)  # Given float32, it may work in float32.
    return {
        "auc": metrics.roc_auc_score(truth, probability),
        "average_precision": metrics.average_precision_score(truth, probability),
    }


def assert_close(scores, expected, tolerance):
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=tolerance)


@given(st.integers(0, 10_000), st.sampled_from(list(KINDS)))
def test_pooled_scores_agree_with_scikit_learn(seed, kind):
    probability, mask, labels, fov = maps(seed, kind, (3, 30, 40))
    truth, decision = labels[fov], mask[fov]
    expected = areas_by_scikit_learn(truth, probability[fov]) | {
        "accuracy": metrics.accuracy_score(truth, decision),
        "sensitivity": metrics.recall_score(truth, decision),
        "specificity": metrics.recall_score(~truth, ~decision),
        "dice": metrics.f1_score(truth, decision),
        "mcc": metrics.matthews_corrcoef(truth, decision),
    }
    assert_close(
        reduce(add, map(Tally.of, probability, mask, labels, fov, strict=True)).scores(),
        expected,
        1e-12,
    )


@pytest.mark.parametrize("kind", ["smooth", "tiny", "saturated", "narrow", "sixteen bits"])
def test_many_levels_are_exact_for_one_image_and_bounded_when_pooled(kind):
    probability, mask, labels, fov = maps(0, kind, (2, 350, 350))
    first, second = map(Tally.of, probability, mask, labels, fov, strict=True)
    alone = areas_by_scikit_learn(labels[0][fov[0]], probability[0][fov[0]])
    assert_close(first.scores(), alone, 1e-12)
    both, expected = first + second, areas_by_scikit_learn(labels[fov], probability[fov])
    assert len(both.ranking.levels) <= MOST_LEVELS
    assert both.scores()["auc"] == pytest.approx(expected["auc"], abs=1e-6)
    assert_close(both.scores(), expected, 1e-12 if kind == "sixteen bits" else 1e-4)


@pytest.mark.parametrize(("label", "cause"), [(False, "no vessels are"), (True, "no background")])
def test_one_class_gives_empty_values_with_a_reason(label, cause):
    labels = np.full((4, 4), label)
    tally = Tally.of(labels.astype(np.float32), labels, labels, np.ones((4, 4), bool))
    scores, reasons = tally.scores(), tally.reasons()
    assert (scores["auc"], scores["mcc"], scores["accuracy"]) == (None, None, 1)
    assert set(reasons) == {name for name, value in scores.items() if value is None}
    assert cause in reasons["auc"]


def bars(*rows):
    """Horizontal vessels, each given by its top row and its width."""
    mask = np.zeros((80, 400), bool)
    for top, width in rows:
        mask[top : top + width] = True
    return mask


@pytest.mark.parametrize(("shift", "matched"), [(0, 1), (3, 1), (4, 0)])
def test_skeletons_match_within_three_pixels(shift, matched):
    scores = score_map(bars((10 + shift, 1)), bars((10, 1)))
    assert (scores["skeleton_f1"], scores["cldice"]) == (matched, shift == 0)


def test_a_missed_thin_vessel_costs_the_skeleton_scores_more_than_dice():
    scores = score_map(bars((30, 9)), bars((10, 1), (30, 9)))
    expected = {"dice": 18 / 19, "skeleton_recall": 0.5, "skeleton_precision": 1, "cldice": 2 / 3}
    assert_close(scores, expected, 0.01)


def test_sensitivity_by_width():
    labels = bars((2, 2), (10, 3), (20, 8), (40, 20))
    scores = score_map(bars((2, 1), (20, 6), (40, 20)), labels)
    widths = [value for name, value in scores.items() if name.startswith("sensitivity_width")]
    assert widths == [0.5, 0, 0.75, None, 1]


@pytest.mark.parametrize("wrong", [np.ones((3, 3)), bars() + 2.0, bars() + np.nan])
def test_a_map_that_does_not_fit_is_refused(wrong):
    with pytest.raises(InputError):
        score_map(wrong, bars())


def test_the_error_map_colours_each_outcome():
    mask, labels = np.array([[[1, 0, 1, 0]], [[1, 1, 0, 0]]], bool)
    picture = error_map(mask, labels, np.ones((1, 4), bool))
    assert list(map(tuple, picture[0])) == [*ERROR_COLOURS.values(), (0, 0, 0)]


@given(st.integers(0, 10_000), st.floats(0, 1))
def test_thinning_agrees_with_scikit_image(seed, density):
    mask = np.random.default_rng(seed).random((25, 30)) < density
    assert np.array_equal(thin(mask), morphology.thin(mask))
