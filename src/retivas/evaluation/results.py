"""The scores of one run: pooled, by image, and with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import numpy as np

from retivas.arrays import Array
from retivas.evaluation import anatomy_metrics
from retivas.evaluation.anatomy_metrics import anatomy_ratios, labelled_metrics
from retivas.evaluation.drawing import PICTURES
from retivas.evaluation.metrics import ALL_METRICS, METRICS, Scores, Tally, plain
from retivas.evaluation.statistics import Bootstrap, draws, interval
from retivas.models.cache import Cache

FORMAT = 2
_MOST_NAMED = 10
_ALL_SEEN = "the model was trained on every image"

type Subject = Literal["vessels", "anatomy"]
"""Each has its own model, and so its own training images."""


@dataclass(frozen=True, eq=False)
class ScoredImage:
    """The few kilobytes that are remembered of each image."""

    row: dict[str, Any]
    person: str
    sums: dict[Subject, Array]
    """The `metrics.count` and the `anatomy_sums`, of whichever were scored."""
    left_out: frozenset[Subject]
    """Those that stay out of the headline scores."""
    quantiles: Array | None
    record: Path | None
    labels: str
    """What a message calls them."""


@dataclass(eq=False)
class Evaluation:
    """Scores inside the field of view, against the first observer unless a name says otherwise.

    Images that the model was trained on have their rows in `images` and are pooled in `seen`.
    They are in no other score, unless `include_seen` was set. A score is None if it has no value,
    and `reasons` says why.
    """

    name: str
    protocol: dict[str, Any]
    tally: Tally = field(repr=False)
    seen_tally: Tally = field(repr=False)
    against_second_observer: Scores | None
    """Pooled over the images that a second observer labelled."""
    second_observer: Scores | None
    """The second observer's labels, scored as if they were a method's."""
    likelihoods: list[dict[str, list[float]]] = field(repr=False)
    """The EM curves of the first few models."""
    _images: list[ScoredImage] = field(repr=False)
    _cache: Cache = field(repr=False)
    """Held because a temporary one, with the pictures in it, lasts only as long as it is held."""
    published: dict[str, float] = field(default_factory=dict)

    def counted(self, subject: Subject) -> list[ScoredImage]:
        """The images that make the headline scores."""
        return [i for i in self._images if subject in i.sums and subject not in i.left_out]

    def left_out(self, subject: Subject) -> list[ScoredImage]:
        """The images that were scored, but do not count."""
        return [image for image in self._images if subject in image.left_out]

    def has(self, subject: Subject) -> bool:
        """Whether any image was scored on it."""
        return any(subject in image.sums for image in self._images)

    @cached_property
    def anatomy_metrics(self) -> tuple[str, ...]:
        """The names of the scores of types, disc and fovea that this run has."""
        images = [image for image in self._images if "anatomy" in image.sums]
        return labelled_metrics(_anatomy_sums(images).sum(axis=0)) if images else ()

    @property
    def headline(self) -> list[str]:
        """The names of the main scores."""
        anatomy = [n for n in anatomy_metrics.ANATOMY_HEADLINE if n in self.anatomy_metrics]
        return [*(METRICS if self.has("vessels") else ()), *anatomy]

    @cached_property
    def pooled(self) -> Scores:
        """Over the pixels of all images together. Those of discs and foveas are means."""
        return self.tally.scores() | self._anatomy_scores(self.counted("anatomy"))

    @cached_property
    def seen(self) -> Scores | None:
        """Pooled over the images that are left out, if any are."""
        if not any(image.left_out for image in self._images):
            return None
        return self.seen_tally.scores() | self._anatomy_scores(self.left_out("anatomy"))

    def _anatomy_scores(self, images: Sequence[ScoredImage]) -> Scores:
        scores = plain(anatomy_ratios(_anatomy_sums(images).sum(axis=0))) if images else {}
        return {name: scores.get(name) for name in self.anatomy_metrics}

    @cached_property
    def reasons(self) -> dict[str, str]:
        """For each pooled score that has no value, why not."""
        vessels, anatomy = self.tally.reasons(), anatomy_metrics.REASONS
        if not self.counted("vessels"):
            why = _ALL_SEEN if self.has("vessels") else "vessels were not scored"
            vessels = dict.fromkeys(vessels, why)
        counted = self.counted("anatomy")
        possible = labelled_metrics(_anatomy_sums(counted).sum(axis=0)) if counted else ()
        anatomy = {name: why if name in possible else _ALL_SEEN for name, why in anatomy.items()}
        return {n: (vessels | anatomy)[n] for n, value in self.pooled.items() if value is None}

    @cached_property
    def images(self) -> list[dict[str, Any]]:
        """Each image's name, facts and scores, in order of name."""
        return [image.row for image in self._images]

    def by_image(self, metric: str) -> list[tuple[ScoredImage, float]]:
        """The images that count and have this score, with it."""
        images = self.counted("vessels" if metric in ALL_METRICS else "anatomy")
        return [(image, image.row[metric]) for image in images if image.row.get(metric) is not None]

    @cached_property
    def mean(self) -> Scores:
        """The mean of the images' own scores, of those that have one."""
        columns = {name: [value for _, value in self.by_image(name)] for name in self.pooled}
        return {name: fmean(values) if values else None for name, values in columns.items()}

    @cached_property
    def bootstrap(self) -> Bootstrap | None:
        """That of the vessel scores. There is none for a single person."""
        people = [image.person for image in self.counted("vessels")]
        if len(set(people)) < 2:
            return None
        counts = np.array([image.sums["vessels"] for image in self.counted("vessels")])
        quantiles = np.array([image.quantiles for image in self.counted("vessels")])
        return Bootstrap.of(counts, quantiles, self.pooled, people)

    @cached_property
    def resampled(self) -> dict[str, Array]:
        """Each pooled score that can be resampled, in each resample."""
        scores = dict(self.bootstrap.scores) if self.bootstrap else {}
        people = [image.person for image in self.counted("anatomy")]
        if len(set(people)) > 1:
            sums = _anatomy_sums(self.counted("anatomy"))
            scores |= anatomy_ratios(np.vstack([weights @ sums for weights in draws(people)]))
        return scores

    @cached_property
    def intervals(self) -> dict[str, list[float] | None]:
        """The 95% confidence interval of each pooled score."""
        resampled = self.resampled
        return {n: interval(resampled[n]) if n in resampled else None for n in self.pooled}

    @property
    def warnings(self) -> list[str]:
        """Reasons not to take the scores at face value."""
        auc, levels, found = self.pooled["auc"], self.tally.ranking.levels, self.pooled["precision"]
        counted = self.counted("vessels")
        blank = [image.labels for image in counted if image.row["sensitivity"] is None]
        more = f" and {len(blank) - _MOST_NAMED} more" if blank[_MOST_NAMED:] else ""
        doubts = {
            f"No vessels are labelled in the scored part of {', '.join(blank[:_MOST_NAMED])}"
            f"{more}, so all that is found there counts as false.": blank,
            "The maps rank vessels below the background: are they dark on light?": (
                auc is not None and auc < 0.4
            ),
            "The maps are binary, so the AUC is only the mean of sensitivity and specificity.": (
                len(levels) == 2
            ),
            "No pixel is above the threshold.": counted and found is None,
        }
        seen = self._about_seen("vessels", "model") + self._about_seen("anatomy", "anatomy model")
        return [*seen, *(doubt for doubt, applies in doubts.items() if applies)]

    def _about_seen(self, subject: Subject, model: str) -> list[str]:
        flag, left_out = SEEN_FLAGS[subject], self.left_out(subject)
        if flattering := sum(image.row[flag] for image in self.counted(subject)):
            return [
                f"The {model} was trained on {flattering} of these images, so the scores "
                "flatter it."
            ]
        if not left_out:
            return []
        is_own = all(image.row[flag] for image in left_out)
        return [
            f"The {model}{'' if is_own else ' of this or another run'} was trained on "
            f"{len(left_out)} of these images, which would flatter it. They are scored apart, "
            f"which leaves {len(self.counted(subject))} for the headline scores. "
            "--include-seen counts them all."
        ]

    def pictures(self, image: int) -> dict[str, bytes]:
        """The encoded `PICTURES` of one of `images`, if they were asked for."""
        if (path := self._images[image].record) is None:
            return {}
        with np.load(path) as record:
            return {name: record[name].tobytes() for name in PICTURES if name in record}

    def as_json(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        return {
            "format": FORMAT,
            "name": self.name,
            "protocol": self.protocol,
            "pooled": self.pooled,
            "reasons": self.reasons,
            "intervals": self.intervals,
            "mean": self.mean,
            "seen": self.seen,
            "against_second_observer": self.against_second_observer,
            "second_observer": self.second_observer,
            "published": self.published,
            "warnings": self.warnings,
            "images": self.images,
        }


SEEN_FLAGS: dict[Subject, str] = {
    "vessels": "seen_in_training",
    "anatomy": "anatomy_seen_in_training",
}
"""The keys of an image's row that say whether each model was trained on it."""


def _anatomy_sums(images: Sequence[ScoredImage]) -> Array:
    return np.array([image.sums["anatomy"] for image in images])
