"""How far the default model's mask moves when a picture changes: python training/steadiness.py DATA

Every test image is used, without its labels.
"""

import io
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from splits import test_sets

import retivas
from retivas.imaging.resample import resize, resize_mask


def found(pixels):
    return retivas.segment(pixels).mask


def padded(pixels):
    return found(cv2.copyMakeBorder(pixels, 37, 90, 121, 15, cv2.BORDER_CONSTANT))[37:-90, 121:-15]


def enlarged(pixels):
    height, width = pixels.shape[:2]
    return resize_mask(found(resize(pixels, (2 * height, 2 * width))), (height, width))


def through_webp(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "WEBP", quality=80)
    return found(np.asarray(Image.open(file)))


def through_palette(pixels):
    reduced = Image.fromarray(pixels).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    return found(np.asarray(reduced.convert("RGB")))


CHANGES = {
    "flipped": lambda pixels: found(pixels[:, ::-1])[:, ::-1],
    "turned": lambda pixels: np.rot90(found(np.rot90(pixels)), -1),
    "padded": padded,
    "enlarged": enlarged,
    "WebP": through_webp,
    "palette": through_palette,
}


def dice(a, b) -> float:
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def agreements(pixels) -> dict[str, float]:
    mask, grey = found(pixels), pixels if pixels.ndim == 2 else pixels[..., 1]
    negative = retivas.segment(255 - grey, modality="angiogram").mask
    scores = {name: dice(mask, change(pixels)) for name, change in CHANGES.items()}
    return scores | {"negative": dice(found(grey), negative)}


if __name__ == "__main__":
    cases = [case for rows in test_sets(Path(sys.argv[1])).values() for case in rows]
    results = [agreements(case.load().pixels) for case in cases]
    for name in results[0]:
        scores = [result[name] for result in results]
        worst = cases[np.argmin(scores)].name
        print(f"{name:<9} median Dice {np.median(scores):.3f}, least {min(scores):.3f} ({worst})")
