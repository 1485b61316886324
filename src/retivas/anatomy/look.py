"""One look of the landmark network, and the shapes and points that its maps show."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from retivas.anatomy.inputs import FOVEA_SPREAD, LANDMARK_DISC, colours, landmark_planes
from retivas.arrays import Array, Floats, Mask
from retivas.imaging.ellipse import Ellipse
from retivas.imaging.fundus import View
from retivas.networks.runtime import MIRRORS, logistic

type Network = Callable[[Floats, int], list[Floats]]
"""From input planes and a number of flips to the outputs for each flip."""

FOVEA_DISTANCE = 2.6
"""From the disc's centre, in disc diameters, in a usual eye."""
_SMALLEST_DISC = 1 / 36  # Of the FOV's diameter. In ultra-wide pictures it is about 1 / 22.
_MARGIN = 16  # Pixels added around a look, in which the network completes a disc that is cut.
_FOVEA_DISTANCES, _FOVEA_COSINE = (1.6, 4.6), 0.6  # Where a fovea can be, seen from the disc.
_LEAST_EVIDENCE = 0.3
_OUTLINE_SHIFT = 0.35  # Added to the logits, as the discs are otherwise 3% too small in area.
_SURE_AXIS = 0.7  # Its length, from which it rules out foveae elsewhere.


@dataclass(frozen=True, eq=False)
class Look:
    """The network's outputs for a window of a view. Lengths and points are in its pixels."""

    view: View
    corner: Array
    """The x and y of the window's first pixel in the view."""
    step: int
    """Along x, as the network was shown it: -1 if mirrored."""
    fov: Mask
    outputs: Floats
    """Logits of the disc and of the fovea's spot, the axis's x and y, and the log of the size."""

    def to_picture(self, points: Array) -> Array:
        return self.view.to_picture(points + self.corner)

    @cached_property
    def _disc(self) -> tuple[Floats, float]:
        """The share of each pixel that the likeliest disc covers, and the evidence for it."""
        logits = self.outputs[0]
        is_disc = logits > 0
        count, parts = cv2.connectedComponents(is_disc.view(np.uint8))
        if count == 1:
            return np.zeros_like(logits), 0.0
        totals = np.bincount(parts[is_disc], np.tanh(logits[is_disc] / 2))
        best = parts == totals.argmax()
        # A part that is much smaller than the discs of an eye of this size is weak evidence.
        usual = np.pi / 4 * (LANDMARK_DISC * math.exp(self.outputs[4][best].mean())) ** 2
        if 2 * math.sqrt(best.sum() / math.pi) < _SMALLEST_DISC * self.view.diameter:
            return np.zeros_like(logits), 0.0
        near = cv2.dilate(best.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        shares = np.zeros_like(logits)
        shares[near] = logistic(3 * (logits[near] + _OUTLINE_SHIFT))
        return shares, float(totals.max() / max(best.sum(), 0.6 * usual))

    @property
    def evidence(self) -> float:
        """From 0, for no disc, to 1."""
        return self._disc[1]

    @property
    def has_disc(self) -> bool:
        return self.evidence >= _LEAST_EVIDENCE

    @property
    def in_view(self) -> float:
        """The share of the disc that is inside the field of view."""
        return float(self._disc[0][self.fov].sum() / self._moments["m00"])

    @cached_property
    def _moments(self) -> dict[str, float]:
        return dict(cv2.moments(self._disc[0]))

    @property
    def centre(self) -> Array:
        return _centroid(self._moments)

    @property
    def ellipse(self) -> Ellipse:
        """In the picture's pixels, with the same moments as the disc's map."""
        return ellipse_in_picture(self._moments, self.view, self.corner)

    @cached_property
    def _opinions(self) -> Array:
        """Means of the outputs that every pixel gives, with most weight at the landmarks."""
        marks = self._disc[0] if self.has_disc else self.spot
        weights = cv2.blur(marks, (7, 7)) + np.float32(0.002) * self.fov + np.float32(1e-9)
        # BLAS would start threads for this, which then spin and slow whatever comes next.
        sums = np.einsum("kyx,yx->ky", self.outputs[2:], weights).sum(axis=1, dtype=float)
        return np.asarray(sums / weights.sum())

    @property
    def size(self) -> float:
        """The disc's diameter as the network guesses it from the retina."""
        return LANDMARK_DISC * math.exp(self._opinions[2])

    @property
    def diameter(self) -> float:
        """Of the disc, or `size` if there is none."""
        if not self.has_disc:
            return self.size
        return 2 * math.sqrt(self._moments["m00"] / math.pi)

    @property
    def axis(self) -> Array:
        """From the disc towards the fovea. It is shorter than 1 when the network is unsure."""
        return self._opinions[:2]

    @cached_property
    def spot(self) -> Floats:
        return logistic(self.outputs[1])

    @cached_property
    def possible_spot(self) -> Floats:
        """The fovea's spot, wherever the disc allows a fovea to be."""
        if not self.has_disc:
            return self.spot
        y, x = np.ogrid[: self.fov.shape[0], : self.fov.shape[1]]
        x, y = ((v - c).astype(np.float32) for v, c in zip((x, y), self.centre, strict=True))
        distance, sureness = np.sqrt(x * x + y * y), np.hypot(*self.axis)
        near, far = (limit * math.sqrt(self.diameter * self.size) for limit in _FOVEA_DISTANCES)
        allowed = (distance > near) & (distance < far)
        if sureness > _SURE_AXIS:
            across, down = (self.axis / sureness / _FOVEA_COSINE).tolist()
            allowed &= x * across + y * down > distance
        return np.asarray(self.spot * allowed)

    @cached_property
    def fovea_guess(self) -> Array:
        """The top of the spot, however faint."""
        side = 2 * round(0.6 * FOVEA_SPREAD * self.diameter) + 1
        smooth: Array = cv2.blur(cv2.blur(self.possible_spot, (side, side)), (side, side))
        _, height, _, peak = cv2.minMaxLoc(smooth)
        top = np.maximum(self._around(smooth, np.array(peak)) - 0.5 * height, 0)
        m = cv2.moments(top)
        return _centroid(m) if m["m00"] else np.array(peak, float)

    @cached_property
    def fovea_evidence(self) -> float:
        """The share of the whole spot that the network was taught to draw."""
        whole = 2 * math.pi * (FOVEA_SPREAD * self.diameter) ** 2
        return float(self._around(self.possible_spot, self.fovea_guess).sum() / whole)

    @property
    def usual_fovea(self) -> Array:
        """Where the disc and the axis put the fovea."""
        direction = self.axis / max(float(np.hypot(*self.axis)), 1e-6)
        return np.asarray(self.centre + FOVEA_DISTANCE * self.diameter * direction)

    def _around(self, plane: Floats, point: Array) -> Floats:
        """A plane, but only within 0.6 disc diameters of a point."""
        kept = np.zeros(plane.shape, np.uint8)
        cv2.circle(kept, point.round().astype(int).tolist(), round(0.6 * self.diameter), (1,), -1)
        return np.asarray(plane * kept)


def window_around(view: View, points: Array, reach: float) -> tuple[Array, Array]:
    """The first and the past-last x and y of what lies within reach of some points, and in view."""
    size = np.array(view.shape[::-1])
    inside = np.clip(points, 0, size - 1)
    start = np.maximum(inside.min(axis=0) - reach, -_MARGIN)
    stop = np.minimum(inside.max(axis=0) + reach + 1, size + _MARGIN)
    return start.round().astype(int), stop.round().astype(int)


def ellipse_in_picture(m: dict[str, float], view: View, corner: Array) -> Ellipse:
    """In the picture's pixels, from the moments `m` of a map of the window that has this corner."""
    centre, beside = view.to_picture(_centroid(m) + corner + np.array([[0], [1]]))
    (x, y), (wide, high) = centre.tolist(), (beside - centre).tolist()
    area = m["m00"] * wide * high
    spread = {"mu20": wide * wide, "mu11": wide * high, "mu02": high * high}
    scaled = {name: m[name] * factor * wide * high for name, factor in spread.items()}
    return Ellipse.of_moments(scaled | {"m00": area, "m10": x * area, "m01": y * area})


def window_planes(view: View, window: tuple[Array, Array]) -> tuple[Floats, Mask]:
    """The input planes and the FOV in a window, which may reach past the view."""
    (left, top), (width, height) = window[0], window[1] - window[0]
    box = np.s_[max(top, 0) : top + height, max(left, 0) : left + width]
    fov, light = np.zeros((height, width), bool), np.zeros((3, height, width), np.float32)
    shown, y, x = view.fov[box], max(-top, 0), max(-left, 0)
    inside = np.s_[..., y : y + shown.shape[0], x : x + shown.shape[1]]
    fov[inside], light[inside] = shown, colours(view, box)
    return landmark_planes(light, fov), fov


def take_look(
    network: Network, view: View, window: tuple[Array, Array], flips: int, step: int
) -> Look:
    """Run the network on a window of a view, mirrored if `step` is -1, and average its flips."""
    planes, fov = window_planes(view, window)
    results = network(planes[..., ::step], flips)
    outputs = np.zeros_like(results[0], order="C")
    for (down, across), result in zip(MIRRORS, results, strict=False):
        signs = np.array([1, 1, across * step, down, 1], np.float32) / flips
        outputs += signs[:, None, None] * result[..., ::step]
    return Look(view, window[0], step, fov, outputs)


def _centroid(moments: dict[str, float]) -> Array:
    return np.asarray(np.divide([moments["m10"], moments["m01"]], moments["m00"]))
