"""Finding the photograph in a file that holds more: a window, a halo, or other photographs."""

from dataclasses import replace

import cv2
import numpy as np

from retivas.arrays import Array, Mask, Pixels
from retivas.imaging import flags
from retivas.imaging.aperture import THUMBNAIL, Aperture, find_aperture, with_shadows
from retivas.imaging.fields import SEVERAL
from retivas.imaging.modality import green_channel
from retivas.imaging.resample import sparse, sparse_step, thumbnail

_WINDOW_THUMBNAIL = 640
_GRID = 64
_FLAT_RUN = 11  # Thumbnail pixels of exactly one colour in a row, which no sensor gives.
_LEAST_AREA = 0.01  # The share of a picture below which a patch is an icon or a label.
_LEAST_FLAT = 0.1  # The share of a screenshot that is flat.
_OTHER_COLOUR, _BLACK = 6, 24  # Levels.
_PALETTE, _MANY_SHADES = 256, 16  # Colours. A window is drawn in fewer than the second.
_SPANNING = 0.6  # Of a picture's longer side. An aperture this wide is most of the picture.
_RINGING = 16  # Pixels beside a photograph that JPEG leaves uneven, and so take into its box.
_RIVAL = 0.4  # A photograph with less of the largest one's area is a thumbnail or an inset.
_BURNT = 40  # Levels from mid-grey, on average along the halo.
_HALO = 16  # Levels above or below the grey.


def locate(pixels: Pixels) -> Aperture:
    """The aperture of the photograph that a picture holds."""
    found = _in_halo(pixels) or find_aperture(pixels)
    grid = sparse(np.atleast_3d(pixels), _GRID)
    is_outside = np.ones(grid.shape[:2], bool)
    if found.aspect:  # Dark or burnt-out retina is flat too.
        is_outside = ~found.zoomed(np.full(2, 1 / sparse_step(pixels, _GRID))).mask(grid.shape)
    if _shows_window(grid, is_outside, is_round=found.aspect is not None):
        is_whole = found.ellipse and found.diameter > _SPANNING * max(pixels.shape[:2])
        if not (is_whole and _is_posterised(pixels)):
            found = _in_window(pixels) or found
    return with_shadows(found, pixels)


def _in_window(pixels: Pixels) -> Aperture | None:
    """What a program draws is flat, in several colours. The photograph is what is not."""
    step = sparse_step(pixels, _WINDOW_THUMBNAIL)
    small = np.ascontiguousarray(np.atleast_3d(pixels[::step, ::step]))
    boxes = _photographs(small)
    if not boxes:
        return None
    is_outside = np.ones(small.shape[:2], bool)
    is_outside[boxes[0]] = False
    if not _shows_window(small, is_outside, is_round=False):
        return None  # What seemed flat was dark or burnt-out retina.
    found = []
    for rows, columns in boxes:
        top, left = rows.start * step, columns.start * step
        part = pixels[top : (rows.stop - 1) * step + 1, left : (columns.stop - 1) * step + 1]
        aperture = _in_halo(part) or find_aperture(part)
        if not aperture.aspect and min(part.shape[:2]) > 8 * _RINGING:
            inner = find_aperture(part[_RINGING:-_RINGING, _RINGING:-_RINGING])
            aperture = inner.moved(_RINGING, _RINGING) if inner.aspect else aperture
        found.append(aperture.moved(left, top))
    chosen = [aperture for aperture in found if aperture.aspect] or found
    fault = SEVERAL if len(chosen) > 1 else chosen[0].fault
    # The window's frame may cut the aperture, so no shadow is sought beyond it.
    return replace(chosen[0], ellipse=None, flags=(flags.SCREENSHOT, *chosen[0].flags), fault=fault)


def _shows_window(picture: Pixels, where: Mask, *, is_round: bool) -> bool:
    """Whether part of a picture has several flat colours, or a light one and no plain aperture."""
    codes, is_flat = _flat_colours(picture, _GRID)
    kinds, counts = np.unique(codes[is_flat & sparse(where, _GRID)], return_counts=True)
    # Smooth retina is flat here and there, but never in one colour for long.
    shares = np.where(counts > _LEAST_AREA / 2 * codes.size, counts / codes.size, 0)
    if shares.sum() < _LEAST_FLAT:
        return False
    colours = kinds[:, None] >> np.array([0, 8, 16]) & 255
    is_other = np.abs(colours - colours[shares.argmax()]).max(axis=1) > _OTHER_COLOUR
    is_light = colours.max(axis=1) > _BLACK
    is_plain_window = not is_round and shares[is_light].sum() > _LEAST_FLAT
    return bool(shares[is_other].sum() > _LEAST_AREA or is_plain_window)


def _is_posterised(picture: Pixels) -> bool:
    """Whether a palette has made the photograph flat too, in many shades."""
    codes, is_flat = _flat_colours(np.atleast_3d(picture), 4 * _GRID)
    shades = np.unique_counts(codes[is_flat]).counts > _LEAST_AREA / 10 * codes.size
    return len(np.unique_values(codes)) <= _PALETTE and int(shades.sum()) >= _MANY_SHADES


def _flat_colours(picture: Pixels, across: int) -> tuple[Array, Mask]:
    """A number for the colour at each point of a grid, and whether two neighbours share it."""
    codes = sparse(picture, across) @ (256 ** np.arange(picture.shape[2], dtype=np.int32))
    is_flat = np.zeros(codes.shape, bool)
    is_flat[1:-1] = (codes[1:-1] == codes[:-2]) & (codes[1:-1] == codes[2:])
    is_flat[:, 1:-1] |= (codes[:, 1:-1] == codes[:, :-2]) & (codes[:, 1:-1] == codes[:, 2:])
    return codes, is_flat


def _photographs(small: Pixels) -> list[tuple[slice, slice]]:
    """The boxes of the largest patch that is nowhere flat, and of its rivals."""
    flat = np.zeros(small.shape[:2], np.uint8)
    nothing = np.zeros(small.shape[2])
    for run in (np.ones((1, _FLAT_RUN), np.uint8), np.ones((_FLAT_RUN, 1), np.uint8)):
        change = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, run)
        flat |= np.asarray(cv2.dilate(cv2.inRange(change, nothing, nothing), run), np.uint8)
    solid = cv2.morphologyEx(~flat, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    _, _, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    patches = [
        (area, np.s_[top : top + height, left : left + width])
        for left, top, width, height, area in stats[1:].tolist()
        if area > max(_LEAST_AREA * flat.size, 0.4 * width * height)
    ]
    patches.sort(key=lambda patch: -patch[0])
    return [box for area, box in patches if area > _RIVAL * patches[0][0]]


def _in_halo(pixels: Pixels) -> Aperture | None:
    """Subtracting a blurred copy leaves all grey, but bright inside the edge and dark outside."""
    grid = np.atleast_3d(sparse(pixels, 16))
    if grid[[0, 0, -1, -1], [0, -1, 0, -1]].mean() < 2 * _HALO:
        return None
    grey = np.median(grid, axis=(0, 1))
    if np.abs(grey - 128).max() > 2 * _HALO:
        return None
    small = np.atleast_3d(thumbnail(pixels, 2 * THUMBNAIL))
    signed = np.atleast_3d(cv2.blur(small, (3, 3))).mean(axis=2, dtype=np.float32) - grey.mean()
    bright = cv2.morphologyEx((signed > 0).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    near = np.ones((7, 7), np.uint8)
    is_edge = (cv2.dilate(signed, near) > _HALO) & (cv2.erode(signed, near) < -_HALO)
    rims, _ = cv2.findContours(bright * is_edge, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    long = [rim for rim in rims if len(rim) > min(signed.shape) / 4]
    if not long:
        return None
    inside = cv2.fillConvexPoly(np.zeros_like(bright), cv2.convexHull(np.vstack(long)), (1,))
    found = find_aperture(np.asarray(inside * 255, np.uint8))
    if found.ellipse is None:
        return None
    if not found.aspect:  # Where the retina was dim there is little halo, and the hull cuts across.
        outline = np.clip(found.ellipse.outline(THUMBNAIL), 0, np.array(signed.shape[::-1]) - 1)
        found = replace(found, outline=outline.astype(np.float32), aspect=1.0)
        inside = found.mask(signed.shape).view(np.uint8)
    beyond = cv2.dilate(inside, near) > inside
    if not beyond.any() or np.median(signed[beyond]) > -_HALO:
        return None
    found = found.zoomed(np.divide(pixels.shape[1::-1], signed.shape[::-1]))
    return replace(found, ellipse=None, flags=(flags.PREPROCESSED,))


def without_halo(pixels: Pixels, fov: Mask) -> Mask:
    """The field of view less the band along its edge that background subtraction burnt out."""
    small = green_channel(thumbnail(pixels, 2 * THUMBNAIL))
    inside = cv2.resize(fov.view(np.uint8), small.shape[::-1])
    if inside.all() or not inside.any():
        return fov
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 5)
    ring = depth[inside > 0].astype(np.int32)
    counts = np.bincount(ring)
    excess = np.bincount(ring, small[inside > 0] - 128.0) / np.maximum(counts, 1)
    width = np.flatnonzero(np.abs(excess[: len(counts) // 4]) > _BURNT).max(initial=-1) + 1
    kept = cv2.resize((depth >= width).view(np.uint8), fov.shape[::-1]).view(bool)
    return np.asarray(fov & kept)
