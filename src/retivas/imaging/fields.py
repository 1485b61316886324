"""Outlines that hold more than one field of view: mosaics, and pictures set side by side."""

from typing import NamedTuple

import cv2
import numpy as np

from retivas.arrays import Array, Floats, Mask, Pixels

SEVERAL = "the file shows several pictures, such as both eyes or a stereo pair: crop it to one"

_NECK = 0.55  # Fields that are joined by less than this share of their width do not overlap.
_PANELS = 0.66  # Diameters from one centre to the next.
_LARGEST_HOLE = 0.015  # Of a picture. A smaller gap is a dark spot, and not between fields.
_ON_ARC = 0.7  # Thumbnail pixels.
_SHORTEST_ARC = 0.6  # Radians.
_SEAM_ROWS, _SEAM_COLUMNS = 48, 480
_SEAM_ALONE = 32  # Columns.
_LEAST_SEAM, _NEUTRAL = 3, 24  # Levels.


def are_apart(lit: Array, largest: Floats) -> bool:
    """Whether two patches, separate or joined by a neck, are nearly as wide as each other."""
    area = cv2.contourArea(largest)
    is_convex = area > 0.97 * cv2.contourArea(cv2.convexHull(largest))
    if is_convex and cv2.countNonZero(lit) < 1.2 * area:
        return False
    contours, _ = cv2.findContours(lit, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    holes = [each for each in contours if cv2.contourArea(each) < _LARGEST_HOLE * lit.size]
    filled = cv2.drawContours(lit.copy(), holes, -1, (1,), cv2.FILLED)
    depth = cv2.distanceTransform(np.pad(filled, 1), cv2.DIST_L2, 5)
    _, cores = cv2.connectedComponents((depth > _NECK * depth.max()).view(np.uint8))
    return len(np.unique(cores[depth > 1.15 * _NECK * depth.max()])) > 1


class Fields(NamedTuple):
    """Round fields of one size."""

    centres: Array
    """As x + iy."""
    diameter: float

    @property
    def are_panels(self) -> bool:
        """Whether they are set in line, and too far apart for a mosaic."""
        offsets = self.centres[1:] - self.centres[0]
        is_in_line = np.minimum(abs(offsets.real), abs(offsets.imag)) < 0.03 * self.diameter
        is_other = abs(offsets) > 0.1 * self.diameter
        return bool(is_in_line.all() and abs(offsets[is_other]).min() > _PANELS * self.diameter)


def find_fields(outline: Floats, free: Mask) -> Fields | None:
    """The fields, if the outline's `free` points follow several circles of one size."""
    points = outline @ np.array([1, 1j])
    extent = cv2.minEnclosingCircle(outline)[1]
    # Each point proposes the circle through itself and its neighbours on either side.
    reach = max(2, len(points) // 40)
    before, after = np.roll(points, reach) - points, np.roll(points, -reach) - points
    offsets = (abs(before) ** 2 * after - abs(after) ** 2 * before) / (
        2j * (before.conj() * after).imag + 1e-9
    )
    is_likely = free & (abs(offsets) > extent / 8) & (abs(offsets) < extent)
    misses = abs(abs(points - (points + offsets)[is_likely, None]) - abs(offsets[is_likely, None]))
    near, spacing = misses < _ON_ARC, float(np.median(abs(np.diff(points))))
    left, circles, lengths = free.copy(), [], []
    while len(near) and (inliers := near[(near & left).sum(axis=1).argmax()] & left).sum() > reach:
        for _ in range(2):
            centre, radius = _circle(points[inliers])
            left &= ~inliers
            inliers = inliers | (left & (abs(abs(points - centre) - radius) < _ON_ARC))
        left &= ~inliers
        is_inside = cv2.pointPolygonTest(outline, (centre.real, centre.imag), False) > 0
        if is_inside and inliers.sum() * spacing > _SHORTEST_ARC * radius:
            circles.append((centre, radius))
            lengths.append(inliers.sum())
    if not circles:
        return None
    centres, radii = np.array(circles).T
    alike = abs(radii.real / radii[0].real - 1) < 0.08
    is_spread = abs(centres[alike] - centres[0]).max() > 0.22 * radii[0].real
    if not is_spread or np.sum(lengths, where=alike) < 0.3 * len(points):
        return None
    return Fields(centres[alike], 2 * float(np.average(radii.real, weights=lengths * alike)))


def _circle(points: Array) -> tuple[complex, float]:
    """The centre and the radius, by least squares on the squared distances (Kåsa 1976)."""
    middle = complex(points.sum()) / len(points)
    z = points - middle
    spread, squash, skew = (complex(np.dot(z, w)) for w in (z.conj(), z, z * z.conj()))
    # Points on a line give no circle, and then the middle stands in.
    offset = (skew * spread - skew.conjugate() * squash) / (spread**2 - abs(squash) ** 2 + 1e-6)
    return middle + offset, float(abs(z - offset).sum()) / len(points)


def has_rule(pixels: Pixels, drawn: Mask) -> bool:
    """Whether a black, grey or white line was drawn from side to side. Scan lines are coloured."""
    for picture, marks in ((pixels, drawn), (pixels.swapaxes(0, 1), drawn.T)):
        middle = slice(len(marks) // 8, -len(marks) // 8)
        lines = np.atleast_3d(picture)[middle][marks[middle].mean(axis=1) > 0.95]
        if len(lines) and np.ptp(lines, axis=2).mean(axis=1).min() < _NEUTRAL:
            return True
    return False


def has_seam(pixels: Pixels, fov: Mask, *, is_round: bool) -> bool:
    """Whether the colour steps along a straight line right across a field of view.

    A round aperture is split only down its middle, by a stereo camera.
    """
    pixels = np.atleast_3d(pixels)
    if is_round:
        middle = np.s_[:, 2 * fov.shape[1] // 5 : 3 * fov.shape[1] // 5]
        return _seam(pixels[middle], fov[middle], _SEAM_COLUMNS // 2) > 2 * _LEAST_SEAM
    turns = (pixels, fov), (pixels.swapaxes(0, 1), fov.T)
    return any(_seam(*turn, _SEAM_COLUMNS) > _LEAST_SEAM for turn in turns)


def _seam(pixels: Pixels, fov: Mask, columns: int) -> float:
    """The levels by which the steepest upright step stands above those near it."""
    height, width = fov.shape
    probes = np.s_[
        :: max(1, height // _SEAM_ROWS), width // 8 : -width // 8 : max(1, width // columns)
    ]
    rows, inside = np.moveaxis(pixels[probes], -1, 0).astype(np.int16, order="C"), fov[probes]
    if min(inside.shape) < _SEAM_ROWS:
        return 0.0
    steps = np.abs(rows[..., 2:] - rows[..., :-2]).max(axis=0)
    steps *= inside[:, 2:] & inside[:, :-2]
    # What most of a column's rows reach, which no vessel does.
    usual = np.sort(steps, axis=0)[len(steps) // 2]
    # A seam stands alone, unlike the blocks of a JPEG or the bundle of vessels at the disc.
    away = np.abs(np.arange(len(usual)) - usual.argmax())
    return float(usual.max() - 1.6 * usual[(away > 2) & (away < _SEAM_ALONE)].max())
