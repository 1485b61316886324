"""Making a good photograph look as if another eye, and another camera, had produced it.

Pictures here are planes from 0 to 1 in which vessels are dark, at the working scale.
"""

import cv2
import numpy as np
from numpy.random import Generator

from retivas.arrays import Array, Floats, Mask
from retivas.imaging.resample import blur, resize, scaled_shape
from retivas.networks.contrast import smooth_inside


def clouds(random: Generator, shape: tuple[int, ...], size: float) -> Floats:
    """Smooth noise of about unit deviation, whose features are `size` pixels across."""
    coarse = random.standard_normal([int(side / size) + 3 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC))


def _texture(light: Floats, fov: Mask) -> float:
    """The usual size of fine detail, against which added faults are sized."""
    return float(np.percentile(np.abs(light - blur(light, 3))[::5, ::5][fov[::5, ::5]], 72))


def other_eye(random: Generator, light: Floats, vessels: Floats, fov: Mask) -> Floats:
    """Change the background, the vessels' own contrast and reflex, and add disease."""
    if random.random() < 0.4:
        # Scanning lasers and inverted angiograms show a dark disc or a bright fovea.
        clear = (fov & (blur(vessels, 1.0) < 0.03)).astype(np.float32)
        background = smooth_inside(
            light, np.asarray(clear + np.float32(1e-3) * fov), 4
        ) + np.float32(0.02)
        level = np.float32(background[fov].mean())
        strength = np.exp(0.3 * clouds(random, light.shape, 120))
        detail = ((light + np.float32(0.02)) / background - 1) * strength + 1
        relative = np.clip(background / level, 0.3, 3)
        light = detail * level * relative ** np.float32(random.uniform(-0.9, 1.6))
    if random.random() < 0.25:
        # The bright line along the middle of wide vessels.
        wide = blur(vessels, random.uniform(1.5, 2.5))
        ridge = np.maximum(wide - blur(wide, 1.0), 0) * np.clip(5 * wide - 3, 0, 1)
        depth = np.abs(light - blur(light, 6))[vessels > 0.9].mean() if vessels.max() > 0.9 else 0
        light = light + ridge**2 * np.float32(random.uniform(100, 450) * depth)
    contrast = _texture(light, fov)
    if random.random() < 0.25:
        # The choroid: broad, soft, winding bands, usually brighter than their surroundings.
        bands = np.exp(
            -random.uniform(3, 12) * clouds(random, light.shape, random.uniform(18, 45)) ** 2
        )
        light = light + blur(bands, 2) * np.float32(contrast * random.uniform(-1, 5))
    if random.random() < 0.55:
        light = with_lesions(random, light, vessels, contrast)
    return light


def with_lesions(random: Generator, light: Floats, vessels: Floats, contrast: float) -> Floats:
    """Clusters of ragged spots: dark haemorrhages and pigment, bright exudates and drusen."""
    light = light.copy()
    for _ in range(random.integers(3, 14)):
        side = int(min(random.uniform(50, 260), *light.shape))
        top, left = (random.integers(extent - side + 1) for extent in light.shape)
        box = np.s_[top : top + side, left : left + side]
        grain = np.exp(random.uniform(np.log(4), np.log(36)))
        field = clouds(random, (side, side), grain)
        field += np.float32(random.uniform(0.1, 0.5)) * clouds(random, (side, side), grain / 2.7)
        edge = np.linspace(-1, 1, side, dtype=np.float32) ** 4 * 3
        is_bright = random.random() < 0.5
        level = np.float32(random.uniform(0.2 if is_bright else 0.5, 1.7))
        spots = np.clip((field - edge - edge[:, None] - level) * random.uniform(1, 6), 0, 1)
        spots = blur(spots, random.uniform(0.5, 1.6))
        if is_bright:
            light[box] += spots * (1 - 0.7 * vessels[box]) * (contrast * random.uniform(4, 30))
        else:
            depth = contrast * random.uniform(4, 20) / (float(light[box].mean()) + 0.02)
            light[box] *= 1 - spots * min(0.6, depth)
    return light


def other_camera(random: Generator, light: Floats, fov: Mask) -> tuple[Floats, float]:
    """Change the light, the optics, the sensor and the file.

    Also gives the size of the new camera's pixels, or 1 if its optics are what limits the detail.
    """
    shape = light.shape
    level = np.float32(light[fov].mean())
    if random.random() < 0.6:
        haze = np.clip(random.uniform(0, 0.5) + 0.2 * clouds(random, shape, 250), 0, 0.8)
        light = light + haze * (level - light)
    light = light * np.exp(
        random.uniform(0, 0.35) * clouds(random, shape, random.uniform(150, 400))
    )
    if random.random() < 0.3:
        # A rim that darkens, or flares.
        fall = np.clip(2 - 2 * blur(fov.astype(np.float32), random.uniform(2, 7)), 0, 1)
        light = light * (1 + fall * np.float32(random.uniform(-0.9, 0.5)))
    exposure = np.float32(np.exp(random.uniform(np.log(0.15), np.log(0.6))))
    light = (
        np.maximum(light / (level + 1e-3), 1e-4) ** np.float32(random.uniform(0.7, 1.4)) * exposure
    )

    sigma = random.uniform(0.3, 1.0) ** 2 * 2.2 if random.random() < 0.5 else 0.0
    if sigma:
        light = blur(light, sigma)
    is_thumbnail = random.random() < 0.08
    zoom = np.exp(random.uniform(np.log(0.33), 0) * random.uniform(0.5, 1))
    zoom = random.uniform(0.28, 0.45) if is_thumbnail else float(random.choice([zoom, 1]))
    contrast = _texture(light, fov)
    light = resize(light, scaled_shape(shape, zoom))
    if random.random() < 0.65:
        noise = random.standard_normal(light.shape, np.float32)
        if random.random() < 0.5:  # Film grain and demosaicking spread noise over several pixels.
            grain = random.uniform(0.5, 1.1)
            noise = blur(noise, grain) * np.float32(2.2 * grain)
        light = light + noise * np.float32(contrast * random.uniform(0, 1) ** 2)
    if random.random() < 0.08:
        light = light + _streaks(random, light.shape) * np.float32(contrast * random.uniform(0, 1))
    if random.random() < 0.12:
        light = light + (light - blur(light, 1.2)) * np.float32(random.uniform(0.3, 1.5))
    if zoom < 1 or random.random() < 0.4:
        stored = np.clip(light * 255 + 0.5, 0, 255).astype(np.uint8)
        if random.random() < 0.12:
            _burn_in_text(random, stored)
        if is_thumbnail or random.random() < 0.4:
            stored = _through_jpeg(random, stored)
        elif random.random() < 0.15:  # A palette keeps few levels.
            step = int(np.clip(255 * contrast * random.uniform(1, 5), 2, 16))
            stored = stored // step * step
        elif random.random() < 0.12:
            quality = [cv2.IMWRITE_WEBP_QUALITY, int(random.uniform(70, 95))]
            stored = _green_after(cv2.imencode(".webp", stored, quality)[1])
        light = stored * np.float32(1 / 255)
    return resize(np.clip(light, 0, 1), shape), float(1 / zoom) if sigma * zoom < 0.5 else 1.0


def _streaks(random: Generator, shape: tuple[int, ...]) -> Floats:
    """The fine lines that a scanner or a video signal leaves along rows or columns."""
    coarse = np.array(shape) / random.permutation([random.uniform(1, 3), random.uniform(15, 200)])
    noise = random.standard_normal(coarse.astype(int) + 2, np.float32)
    return np.asarray(cv2.resize(noise, shape[::-1]))


def _burn_in_text(random: Generator, picture: Array) -> None:
    """White letters, or the black ones of an inverted angiogram."""
    ink = int(random.choice([255, 255, 0]))
    for _ in range(random.integers(5, 25)):
        text = "".join(map(chr, random.integers(40, 123, random.integers(2, 14))))
        corner = [int(random.integers(side)) for side in picture.shape[::-1]]
        size = random.uniform(0.3, 1.1) * len(picture) / 768
        font, thickness = int(random.integers(4)), int(random.integers(1, 3))
        cv2.putText(picture, text, corner, font, size, (ink,), thickness, cv2.LINE_AA)


def _through_jpeg(random: Generator, green: Array) -> Array:
    """Colour is stored more coarsely than brightness, which leaves blocks in the green channel."""
    red = cv2.convertScaleAbs(cv2.blur(green, (5, 5)), alpha=random.uniform(1, 2.4))
    colours = cv2.merge([green // 3, green, red]) if random.random() < 0.6 else green
    _, data = cv2.imencode(".jpg", colours, [cv2.IMWRITE_JPEG_QUALITY, int(random.uniform(65, 98))])
    return _green_after(data)


def _green_after(encoded: Array) -> Array:
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))[..., 1]


def as_drawn(vessels: Floats, pixel: float) -> Floats:
    """Labels as drawn on a sharp picture whose pixels are `pixel` across.

    An observer marks whole pixels, and marks those that a vessel only partly darkens. Blur alone
    changes no label: the vessel is as wide as it was.
    """
    if pixel < 1.1:
        return vessels
    # Thumbnails are labelled as a small photograph would be, or fine vessels would merge.
    cover = resize(vessels, scaled_shape(vessels.shape, 1 / min(pixel, 1.8)))
    share = cover / np.maximum(cv2.dilate(cover, np.ones((3, 3), np.uint8)), 0.25)
    return np.asarray(np.clip(resize(np.clip(3 * share - 0.55, 0, 1), vessels.shape), 0, 1))
