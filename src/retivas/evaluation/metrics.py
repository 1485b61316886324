"""Scores of a vessel map against labels, from counts that add up over images (section 1.3.7).

`score_map` scores one map. `evaluation.drawing.error_map` shows where it goes wrong.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from retivas.arrays import Array, Floats, Mask
from retivas.errors import InputError
from retivas.evaluation.ranking import Ranking, areas
from retivas.evaluation.skeleton import WIDTHS, Drawing
from retivas.models.threshold import dice_of_counts

type Scores = dict[str, float | None]

AREAS = ("auc", "average_precision")
METRICS = ("auc", "accuracy", "sensitivity", "specificity", "dice", "mcc")
"""The headline scores."""
SKELETON_METRICS = ("cldice", "skeleton_f1", "skeleton_recall", "skeleton_precision")
WIDTH_METRICS = tuple(f"sensitivity_width_{width}" for width in WIDTHS)
ALL_METRICS = (*METRICS, "precision", "average_precision", *SKELETON_METRICS, *WIDTH_METRICS)


@dataclass(frozen=True, eq=False)
class Tally:
    """All that the scores need to know of some pixels, in a size that does not depend on them."""

    counts: Array
    """See `count`."""
    ranking: Ranking
    areas: Array
    """The values of `AREAS`."""

    @classmethod
    def of(cls, probability: Floats, mask: Mask, labels: Mask, fov: Mask) -> Self:
        """Count the pixels inside the field of view. The probabilities must be from 0 to 1."""
        return cls.of_drawings(probability, Drawing(mask & fov), Drawing(labels & fov), fov)

    @classmethod
    def of_drawings(cls, probability: Floats, found: Drawing, truth: Drawing, fov: Mask) -> Self:
        """The same, for drawings whose skeletons serve in several comparisons."""
        return cls(count(found, truth, fov), *Ranking.of(probability, truth.mask, fov))

    @classmethod
    def empty(cls) -> Self:
        """The tally of no pixels."""
        ranking = Ranking(np.zeros(0, np.uint32), np.zeros((2, 0), np.int64), 0)
        return cls(np.zeros(10 + 2 * len(WIDTHS), np.int64), ranking, areas(ranking.counts))

    def __add__(self, other: Tally) -> Tally:
        if not self.counts.any():
            return other
        ranking = self.ranking + other.ranking
        return Tally(self.counts + other.counts, ranking, areas(ranking.counts))

    def scores(self) -> Scores:
        """Each of `ALL_METRICS`. `reasons` says why any is None."""
        return plain(dict(zip(AREAS, self.areas, strict=True)) | ratios(self.counts))

    def reasons(self) -> dict[str, str]:
        """For each score that has no value, why not."""
        labelled = self.counts[2:4].sum()

        def reason(name: str) -> str:
            if not labelled:
                return "no vessels are labelled inside the field of view"
            if name in WIDTH_METRICS:
                return "no labelled vessel has this width"
            if name in ("precision", "skeleton_precision"):
                return "no vessels were found"
            return "no background is labelled inside the field of view"

        return {name: reason(name) for name, value in self.scores().items() if value is None}


def score_map(
    probability: Array, labels: Mask, fov: Mask | None = None, threshold: float = 0.5
) -> Scores:
    """Score one vessel map against labels.

    Args:
        probability: (height, width) probabilities from 0 to 1, or a mask.
        labels: A mask of the vessels, of the same shape.
        fov: Only the pixels of this mask are scored. By default all are.
        threshold: Pixels with a higher probability are vessels.

    Returns:
        Each score by its name, or None where it has no value.

    Raises:
        InputError: The shapes differ, or a probability is out of range.

    Examples:
        >>> score_map([[0.9, 0.2]], [[True, False]])["dice"]
        1.0
    """
    values, truth = np.asarray(probability, np.float32), np.asarray(labels, np.bool_)
    inside = np.ones(truth.shape, np.bool_) if fov is None else np.asarray(fov, np.bool_)
    if truth.ndim != 2 or not values.shape == truth.shape == inside.shape:
        raise InputError("the map, the labels and the field of view need the same height and width")
    if not 0 <= values.min() <= values.max() <= 1:
        raise InputError("probabilities must be from 0 to 1")
    return Tally.of(values, values > threshold, truth, inside).scores()


def count(found: Drawing, truth: Drawing, fov: Mask) -> Array:
    """Pixels (tn, fp, fn, tp), the `centre_counts` of found and of truth, and `width_counts`."""
    tp, positive, labelled, pixels = map(
        np.count_nonzero, (found.mask & truth.mask, found.mask, truth.mask, fov)
    )
    confusion = pixels - positive - labelled + tp, positive - tp, labelled - tp, tp
    centres = *found.centre_counts(truth), *truth.centre_counts(found)
    return np.array([*confusion, *centres, *truth.width_counts(found.mask)], np.int64)


def ratios(counts: Array) -> dict[str, Array]:
    """The scores at the threshold, for counts along the last axis. NaN stands for no value."""
    columns = np.moveaxis(counts.astype(np.float64), -1, 0)
    tn, fp, fn, tp, drawn, drawn_near, drawn_inside, true, true_near, true_inside = columns[:10]
    missed, hit = columns[10::2], columns[11::2]

    def harmonic(of_drawn: Array, of_true: Array) -> Array:
        mean = 2 * of_drawn * of_true / (of_drawn * true + of_true * drawn)
        return np.where(drawn + true > 0, np.nan_to_num(mean), np.nan)

    with np.errstate(invalid="ignore"):
        mcc = (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
        return {
            "accuracy": (tp + tn) / (tp + tn + fp + fn),
            "sensitivity": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "dice": dice_of_counts(tp, tp + fp, tp + fn),
            # A map of one class says nothing about labels of two, so it correlates at 0.
            "mcc": np.where((tp + fn) * (tn + fp) > 0, np.nan_to_num(mcc), np.nan),
            "precision": tp / (tp + fp),
            "cldice": harmonic(drawn_inside, true_inside),
            "skeleton_f1": harmonic(drawn_near, true_near),
            "skeleton_recall": true_near / true,
            "skeleton_precision": drawn_near / drawn,
            **dict(zip(WIDTH_METRICS, hit / (missed + hit), strict=True)),
        }


def plain(values: Mapping[str, Array]) -> Scores:
    """Floats with None for NaN, in the order of `ALL_METRICS` and then in their own."""
    names = [name for name in (*ALL_METRICS, *values) if name in values]
    return {name: None if np.isnan(values[name]) else float(values[name]) for name in names}
