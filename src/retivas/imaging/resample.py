"""Resampling. Pixel centres map to pixel centres, so nothing shifts."""

import cv2
import numpy as np

from retivas.arrays import Array, Floats, Mask, Pixels

type Box = tuple[slice, slice]
"""Rows and columns."""

ROWS_AT_ONCE = 64
"""Few enough rows of a picture to stay in the processor's cache between passes."""


def resize(image: Array, shape: tuple[int, ...], *, out: Array | None = None) -> Array:
    """Resize to (height, width): by area when shrinking, and bicubic when enlarging."""
    height, width = shape[:2]
    if image.shape[:2] == (height, width) and out is None:
        return image
    method = cv2.INTER_AREA if height * width < image.shape[0] * image.shape[1] else cv2.INTER_CUBIC
    return cv2.resize(image, (width, height), out, interpolation=method)


def halve(image: Array) -> Array:
    """Average each two by two pixels. An odd last row or column is dropped."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    even = image[: 2 * height, : 2 * width]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)


def resize_floats(image: Array, shape: tuple[int, ...], halvings: int = 0) -> Floats:
    """Like `resize`, but without rounding, and four times as fast if it shrinks by 2 or less.

    An image that went through `halve` several times comes out as sharp as the whole one would.
    """
    factors = [have / want for have, want in zip(image.shape[:2], shape[:2], strict=True)]
    if image.dtype not in (np.uint8, np.float32) or np.prod(factors) <= 1 or max(factors) > 2.5:
        return resize(image.astype(np.float32), shape)
    # Three taps make up the variance by which averaging by area exceeds halving and interpolating.
    sides = [(max(1, factor) ** 2 + 2 / 4**halvings - 3) / 24 for factor in factors]
    down, across = (np.array([side, 1 - 2 * side, side], np.float32) for side in sides)
    smooth = cv2.sepFilter2D(image, cv2.CV_32F, across, down, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(smooth, (shape[1], shape[0])), np.float32)


def blur(image: Floats, sigma: float) -> Floats:
    """Smooth with a Gaussian whose deviation is `sigma` pixels."""
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma))


def coverage(mask: Mask, shape: tuple[int, ...]) -> Floats:
    """The fraction of each resized pixel that the mask covers."""
    return np.asarray(resize(mask.view(np.uint8) * np.uint8(255), shape) / np.float32(255))


def resize_mask(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """Resize to (height, width), keeping the pixels that are at least half covered."""
    return mask if mask.shape == shape[:2] else coverage(mask, shape) >= 0.5


def scaled_shape(shape: tuple[int, ...], factor: float) -> tuple[int, int]:
    """A height and width multiplied by a factor, and never zero."""
    return max(1, round(shape[0] * factor)), max(1, round(shape[1] * factor))


def thumbnail(pixels: Pixels, longest: int) -> Pixels:
    """A quick copy whose longer side is at most `longest`, averaging four samples to a pixel."""
    factor = longest / max(pixels.shape[:2])
    if factor >= 1:
        return np.ascontiguousarray(pixels)
    height, width = scaled_shape(pixels.shape, factor)
    sampled = cv2.resize(pixels, (2 * width, 2 * height)) if factor < 0.5 else pixels
    return np.asarray(cv2.resize(sampled, (width, height)), np.uint8)


def sparse(image: Array, across: int = 128) -> Array:
    """Evenly spaced pixels, at least `across` along the longer side. None is averaged or copied."""
    step = sparse_step(image, across)
    return image[::step, ::step]


def picked(pixels: Pixels, height: int, width: int) -> Pixels:
    """A copy of that many evenly spaced pixels. It is much quicker than copying a strided slice."""
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_NEAREST))


def centiles(values: Array, *shares: float) -> Array:
    """The values at these ranks, from 0 to 1, along the first axis.

    On a few thousand values, sorting takes a fraction of the time of `np.percentile`.
    """
    return np.sort(values, axis=0)[[round(share * (len(values) - 1)) for share in shares]]


def sparse_step(image: Array, across: int) -> int:
    """How far apart the pixels of `sparse` are."""
    return int(max(1, max(image.shape[:2]) // across))


def bounding_box(mask: Mask) -> Box:
    """The rows and columns that hold all of a mask."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(top, top + height), slice(left, left + width)
