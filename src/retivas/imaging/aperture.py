"""Finding the camera's aperture: the outline of the field of view, and its diameter.

An aperture is an ellipse, usually a circle, that straight edges may cut. The retina is first told
from its surround by colour, on a thumbnail. That outline is moved onto the steepest part of the
edge, and an ellipse is fitted to it, which removes notches, text and the bays left by shadows.
"""

from dataclasses import dataclass, replace
from functools import reduce

import cv2
import numpy as np

from retivas.arrays import Array, Floats, Mask, Pixels
from retivas.imaging import flags
from retivas.imaging.ellipse import Ellipse, fit_ellipse
from retivas.imaging.fields import SEVERAL, are_apart, find_fields
from retivas.imaging.flags import Flags
from retivas.imaging.resample import centiles, picked, thumbnail

THUMBNAIL = 352

_SHARP = 0.5  # The share of the contrast that is lost at an aperture's edge.
_PLAINLY_ROUND = 0.85  # The share of an outline that must lie on its ellipse.
_OUTLINE_POINTS = 240
_MARGIN_PROBES = 48
_REACH = 6  # How far the edge is sought on each side of the outline, in thumbnail pixels.
_FLAT = 3  # The grey levels over which compression spreads a plain colour.
_DARK = 64  # The lightest that an uneven black surround may be.
_SUBPIXEL_BITS = 3
_SHADOW_PROBES = (-0.012, 0.012, 0.12)  # How far inside the outline, as shares of the diameter.
_LEVELS = (0.14, 0.02, 0.28, 0.42)
"""Thresholds on contrast, as shares of the retina's: usual, dim rim, and glow in the surround."""


@dataclass(frozen=True)
class Aperture:
    """A field of view, in the picture's pixels."""

    outline: Floats
    """(points, 2) corners of a polygon, as x and y."""
    diameter: float
    """Across the whole aperture, including any part that the frame cuts off."""
    fills_frame: bool = False
    """Whether the retina ends only at straight edges, so that `diameter` is their diagonal."""
    aspect: float | None = None
    """Its width over its height, if it is plainly an ellipse."""
    ellipse: Ellipse | None = None
    """The whole aperture, if the outline may lack a part of it that is in shadow."""
    flags: Flags = ()
    fault: str = ""

    def zoomed(self, zoom: Array) -> Aperture:
        """In a picture whose width and height are `zoom` times as large."""
        outline = ((self.outline + 0.5) * zoom - 0.5).astype(np.float32)
        whole = self.ellipse
        if whole:
            x, y = (whole.centre + 0.5) * zoom - 0.5
            whole = Ellipse(x, y, whole.radius_x * zoom[0], whole.radius_y * zoom[1])
        diameter = self.diameter * float(zoom.mean())
        return replace(self, outline=outline, diameter=diameter, ellipse=whole)

    def moved(self, right: int, down: int) -> Aperture:
        """In a picture with more pixels to the left and above."""
        whole = self.ellipse
        whole = whole and replace(whole, x=whole.x + right, y=whole.y + down)
        return replace(self, outline=self.outline + np.array([right, down], "f4"), ellipse=whole)

    def mask(self, shape: tuple[int, ...]) -> Mask:
        """The pixels inside the outline."""
        return fill_outline(self.outline, shape)


def fill_outline(outline: Array, shape: tuple[int, ...]) -> Mask:
    """The pixels inside a polygon of (points, 2) x and y, which need not be whole numbers."""
    canvas = np.zeros(shape[:2], np.uint8)
    corners = np.round(outline * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(canvas, [corners], (1,), shift=_SUBPIXEL_BITS)
    return canvas.view(bool)


def find_aperture(pixels: Pixels) -> Aperture:
    """The aperture of a grey or RGB picture with a black, white or plain surround, or with none."""
    rows, columns = _inside_plain_margins(pixels)
    content = pixels[rows, columns]
    size = np.array(content.shape[1::-1], np.float32)
    # Rounding must not give a picture and its negative different outlines.
    is_light = content[[0, 0, -1, -1], [0, -1, 0, -1]].mean() > 127.5
    small = thumbnail(~content if is_light else content, THUMBNAIL)
    found = _best_outline(small)
    if found is None:
        frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * (size - 1)
        found = Aperture(frame, float(np.hypot(*size)), fills_frame=True)
    else:
        found = found.zoomed(size / np.array(small.shape[1::-1], np.float32))
    return found.moved(columns.start, rows.start)


def with_shadows(aperture: Aperture, pixels: Pixels) -> Aperture:
    """Add the part of the ellipse into which the retina fades. A camera's own cuts are sharp."""
    whole, size = aperture.ellipse, np.array(pixels.shape[1::-1]) - 1
    if whole is None:
        return aperture
    corners = cv2.convexHull(aperture.outline)[:, 0] @ np.array([1, 1j])
    corners = np.append(corners, corners[0])
    along = np.append(0, np.abs(np.diff(corners)).cumsum())
    points = np.interp(np.linspace(0, along[-1], _OUTLINE_POINTS, endpoint=False), along, corners)
    xy = np.stack([points.real, points.imag], axis=1)
    depth = 1 - np.hypot(*((xy - whole.centre) / (whole.radius_x, whole.radius_y)).T)
    is_cut = (depth > 0.02) & ((xy > 2) & (xy < size - 2)).all(axis=1)
    if is_cut.mean() < 0.04:
        return aperture
    inward = 1j * (np.roll(points, -2) - np.roll(points, 2))
    probes = points + np.outer(_SHADOW_PROBES, inward / np.abs(inward)) * aperture.diameter
    x, y = np.clip(np.stack([probes.real, probes.imag]), 0, size[:, None, None]).astype(int)
    outside, near, far = np.atleast_3d(pixels)[y, x].sum(axis=2, dtype=np.float32)
    is_soft = is_cut & (np.abs(near - outside) < 0.3 * (far - outside))
    if is_soft.mean() < 0.04:
        return aperture
    limits = np.array([xy.min(axis=0), xy.max(axis=0)])
    for end, axis in np.ndindex(2, 2):
        on_side = np.abs(xy[:, axis] - limits[end, axis]) < 0.02 * aperture.diameter
        if is_soft[on_side].mean() > 0.5:
            limits[end, axis] = end * (size[axis] + 1) - 0.5
    outline = np.clip(whole.outline(_OUTLINE_POINTS), *limits).astype(np.float32)
    return replace(aperture, outline=outline)


def _best_outline(small: Pixels) -> Aperture | None:
    """Try thresholds until an outline is plainly an ellipse; else take the most believable one."""
    contrast = _contrast_with_surround(small, max(1, min(small.shape[:2]) // 24))
    if contrast is None:  # A close crop leaves only the tips of the corners.
        contrast = _contrast_with_surround(small, 1)
    if contrast is None:
        return None
    typical = float(centiles(contrast[::4, ::4].astype(np.int32).ravel(), 0.9)[0])
    size = np.array(contrast.shape[::-1], np.float32)
    best, best_merit = None, 0.0
    for level in _LEVELS:
        lit = _lit(contrast > max(1, level * typical))
        points = _trace(lit)
        free = ~_on_frame(points, size)
        if free.sum() < 8:
            continue
        outward = points[free] - points.mean(axis=0)
        outward /= np.maximum(np.hypot(*outward.T), 1)[:, None]
        shift, sharpness = _steepest_fall(contrast, points[free], outward)
        points[free] = np.clip(points[free] + outward * shift[:, None], 0, size - 1)
        candidate, roundness = _regularise(points, free, size)
        if sharpness > _SHARP and (mosaic := _as_mosaic(candidate, points, free)):
            candidate, roundness = mosaic, 1.0
        if (roundness > _PLAINLY_ROUND or sharpness > _SHARP) and are_apart(lit, points):
            return replace(candidate, fault=SEVERAL)
        if roundness > _PLAINLY_ROUND:
            return candidate
        # Shading within the retina also gives an outline, but one that is neither round nor sharp.
        merit = roundness + 0.2 * (sharpness > _SHARP)
        if merit > best_merit + 0.02:
            best, best_merit = candidate, merit
    return best


def _as_mosaic(single: Aperture, points: Floats, free: Mask) -> Aperture | None:
    if single.aspect == 1:
        return None
    # The two ends of a mosaic can pass for an oval, though not to a quarter of a pixel.
    if single.aspect and fit_ellipse(_curved(points, free), tolerance=0.25)[1] > 0.6:
        return None
    if (fields := find_fields(points, free)) is None:
        return None
    if fields.are_panels:
        return Aperture(points, fields.diameter, fault=SEVERAL)
    return Aperture(points, fields.diameter, flags=(flags.MOSAIC,))


def _inside_plain_margins(pixels: Pixels) -> tuple[slice, slice]:
    """The rows and columns left once padding of any one colour is trimmed from each side."""
    height = len(pixels)
    columns = cv2.transpose(picked(pixels, height, _MARGIN_PROBES))
    rows, spans = pixels[:: max(1, height // _MARGIN_PROBES)], []
    for probes, lines in ((columns, pixels), (rows, pixels.swapaxes(0, 1))):
        count, spread = len(lines), np.ptp(probes.reshape(len(probes), -1), axis=0)
        varied = np.flatnonzero((spread > _FLAT).reshape(count, -1).any(axis=1))
        is_enough = len(varied) >= max(8, count // 16)
        start, stop = (int(varied[0]), int(varied[-1]) + 1) if is_enough else (0, count)
        # The probes can pass beside the tip of a circle, depending on the padding.
        while start > 0 and not _is_flat(lines[start - 1]):
            start -= 1
        while stop < count and not _is_flat(lines[stop]):
            stop += 1
        spans.append(slice(start, stop))
    return spans[0], spans[1]


def _is_flat(line: Pixels) -> bool:
    return bool(np.ptp(np.ascontiguousarray(line.T), axis=-1).max() <= _FLAT)


def _contrast_with_surround(small: Pixels, side: int) -> Pixels | None:
    """How far each pixel's colour is from the surround's, or None if no corner shows a surround.

    The surround is sought in squares `side` pixels across.
    """
    image = np.atleast_3d(cv2.medianBlur(small, 3))
    height, width, channels = image.shape
    ends = (slice(side // 2, side // 2 + side), slice(-side - side // 2, -(side // 2) or None))
    patches = np.stack([image[y, x].reshape(-1, channels) for y in ends for x in ends], axis=1)
    low, colours, high = centiles(patches.astype(np.float64), 0.15, 0.5, 0.85)
    alike = np.abs(colours[:, None] - colours).max(axis=2) <= 1
    is_plain = ((high - low).max(axis=1) <= 1) & (alike.sum(axis=1) >= 3)
    middle = image[height // 4 : 1 + 3 * height // 4 : 6, width // 4 : 1 + 3 * width // 4 : 6]
    (retina,) = centiles(middle.reshape(-1, channels).astype(np.float32), 0.5)
    lightness, darkness = colours.max(axis=1), 255 - colours.min(axis=1)
    if is_plain.any():
        difference = cv2.absdiff(image, np.resize(colours[is_plain][0], 4))
    elif lightness.min() < min(_DARK, 0.5 * retina.max()):
        surround = np.median(colours[lightness < lightness.min() + 20], axis=0)
        difference = cv2.subtract(image, np.resize(surround, 4))
    elif darkness.min() < min(_DARK, 0.5 * (255 - retina.min())):
        surround = np.median(colours[darkness < darkness.min() + 20], axis=0)
        difference = cv2.subtract(255 - image, np.resize(255 - surround, 4))
    else:
        return None
    return np.asarray(reduce(np.maximum, cv2.split(difference)), np.uint8)


def _lit(above: Mask) -> Array:
    """Closing bridges retina that happens to match the surround; opening parts it from text."""
    closed = cv2.morphologyEx(above.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    return cv2.morphologyEx(closed, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))


def _trace(lit: Array) -> Floats:
    """Points around the largest patch; none if it is too small to be a retina."""
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=cv2.contourArea, default=None)
    if contour is None or cv2.contourArea(contour) < 0.02 * lit.size:
        return np.zeros((0, 2), np.float32)
    return contour[:: max(1, len(contour) // _OUTLINE_POINTS), 0].astype(np.float32)


def _on_frame(points: Floats, size: Floats) -> Mask:
    return np.asarray(((points < 0.5) | (points > size - 1.5)).any(axis=1))


def _steepest_fall(contrast: Pixels, points: Floats, outward: Floats) -> tuple[Floats, float]:
    """How far along each ray the contrast drops fastest, and the usual share of it lost there."""
    steps = np.arange(-_REACH, _REACH + 0.1, 0.5, dtype=np.float32)
    x, y = (points[:, i, None] + outward[:, i, None] * steps for i in (0, 1))
    profiles = cv2.remap(
        contrast.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    fall = np.maximum(profiles[:, :-2] - profiles[:, 2:], 0)
    at_peak = np.abs(steps[1:-1] - steps[1:-1][fall.argmax(axis=1), None]) <= 1.5
    weights = fall**2 * at_peak
    shift = (weights * steps[1:-1]).sum(axis=1) / (weights.sum(axis=1) + 1e-6)
    # A vessel's side is as steep as an aperture's edge, but the contrast comes back beyond it.
    lasting = profiles[:, :4].min(axis=1) - profiles[:, -4:].max(axis=1)
    lost = np.minimum(lasting, (fall * at_peak).sum(axis=1) / 2)
    return shift, float(np.median(lost / (profiles.max(axis=1) + 8)))


def _curved(points: Floats, free: Mask) -> Floats:
    """The points that are on neither the frame nor a straight cut."""
    low, high = points.min(axis=0), points.max(axis=0)
    return np.asarray(points[free & ((points > low + 2) & (points < high - 2)).all(axis=1)])


def _regularise(points: Floats, free: Mask, size: Floats) -> tuple[Aperture, float]:
    """Trim an outline's hull to the ellipse that it follows, or keep a shape that follows none.

    Also returns the share of the outline, frame and straight cuts aside, that is on the ellipse.
    """
    points = np.where(points < 0.5, -0.5, np.where(points > size - 1.5, size - 0.5, points))
    low, high = points.min(axis=0), points.max(axis=0)
    extent = float((high - low).max())
    ellipse, support = fit_ellipse(_curved(points, free), tolerance=0.75)
    if ellipse is not None:
        ring = ellipse.outline(_OUTLINE_POINTS)
        area, trimmed = cv2.intersectConvexConvex(cv2.convexHull(points), ring.astype(np.float32))
        diameter = 2 * ellipse.radius
        if area > 0.95 * cv2.contourArea(points) and diameter < 2.5 * extent:
            outline = np.asarray(trimmed, np.float32).reshape(-1, 2)
            aspect = ellipse.radius_x / ellipse.radius_y if support > _PLAINLY_ROUND else None
            whole = ellipse if aspect or ellipse.radius_x == ellipse.radius_y else None
            return Aperture(outline, diameter, aspect=aspect, ellipse=whole), support
    if cv2.contourArea(points) > 0.99 * (high - low).prod():
        return Aperture(points, float(np.hypot(*high - low)), fills_frame=True), 0.0
    return Aperture(points, extent), 0.0
