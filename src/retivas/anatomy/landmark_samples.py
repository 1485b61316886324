"""What the landmark network is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from retivas.anatomy.inputs import FOVEA_SPREAD, LANDMARK_DISC, landmark_planes
from retivas.anatomy.landmarks import Landmarks
from retivas.anatomy.pyramid import Pyramid, random_pose
from retivas.arrays import Array, Floats, Mask
from retivas.imaging.fundus import Fundus
from retivas.imaging.resample import blur
from retivas.networks.augment import clouds
from retivas.networks.colour import other_colour_camera, other_pigment
from retivas.networks.contrast import smooth_inside

_SIDE = 192
_SIZES = ((0.24, 0.72), (0.72, 1.8), (1.8, 4.2))
"""Ranges of size, as multiples of the working size: wide fields, usual ones, and crops."""
_SIZE_SHARES = (0.2, 0.72, 0.08)
_STORED_SIZES = (2.3, 1.5, 1.0, 0.65, 0.4)
_WIDEST = 800  # The largest FOV that is kept, in pixels.
_Y, _X = np.mgrid[:_SIDE, :_SIDE].astype(np.float32)


@dataclass(frozen=True)
class LandmarkExample:
    """A picture and what is known of its landmarks. Points are x and y in the pyramid's pixels."""

    pyramid: Pyramid
    """Its colours and FOV, and the disc's mask if `is_outlined`."""
    disc: Array
    disc_diameter: float
    is_outlined: bool
    fovea: Array | None
    axis: Array | None
    """The direction from the disc towards the fovea, which may be known when the fovea is not."""

    @classmethod
    def of(cls, fundus: Fundus, known: Landmarks, outline: Mask | None, stem: Path) -> Self:
        """`known.disc` gives the disc's place, and its rough size if there is no `outline`."""
        assert known.disc is not None
        diameter = 2 * known.disc.radius
        largest = _STORED_SIZES[0] * LANDMARK_DISC
        view = fundus.view(min(fundus.diameter * largest / diameter, _WIDEST), exact=True)
        diameter *= view.diameter / fundus.diameter
        zooms = [size * LANDMARK_DISC / diameter for size in _STORED_SIZES]
        maps = [] if outline is None else [view.coverage(outline)] * 4
        pyramid = Pyramid.of(view, maps, sorted({min(zoom, 1) for zoom in zooms}), stem)
        disc = view.from_picture(known.disc.centre)
        fovea = None if known.fovea is None else view.from_picture(np.array(known.fovea))
        sideways = {"left": np.array([1, 0]), "right": np.array([-1, 0]), None: None}
        axis = sideways[known.laterality] if fovea is None else fovea - disc
        return cls(pyramid, disc, diameter, outline is not None, fovea, axis)


def landmark_patches(
    random: Generator, examples: Sequence[LandmarkExample], augment: float
) -> list[Floats]:
    """A patch and its mirror image: the inputs, then the planes that `losses.landmark_loss` names.

    `augment` is the chance that it is made to look like another eye and camera.
    """
    example = examples[int(random.integers(len(examples)))]
    size = float(np.exp(random.uniform(*np.log(_SIZES[random.choice(3, p=_SIZE_SHARES)]))))
    diameter = size * LANDMARK_DISC
    zoom = diameter / example.disc_diameter
    other = np.divide(example.pyramid.shape[::-1], 2) if example.fovea is None else example.fovea
    along = random.uniform(-0.1, 1.1) * (size < 1.8 or random.random() < 0.3)
    centre = example.disc + along * (other - example.disc) + random.normal(0, 20 / zoom, 2)
    pose = random_pose(random, centre, zoom, _SIDE, np.pi if random.random() < 0.06 else 0.35)
    planes = example.pyramid.patch(pose, _SIDE)
    colours, fov, disc = planes[:3], planes[3] > 0.5, pose @ [*example.disc, 1]
    to_disc = _distance(disc) / np.float32(diameter)
    to_fovea = _distance(pose @ [*other, 1]) / np.float32(diameter)
    retina = fov
    if random.random() < augment:
        if size < 0.8 and random.random() < 0.6:
            colours, fov = _in_wider_field(random, colours, fov)
        elif random.random() < 0.4:
            retina = fov = _narrower(random, fov, disc, diameter)
        colours = _other_eye(random, colours, fov, to_disc, to_fovea, diameter)
        colours = other_colour_camera(random, colours, fov, grey=0.22)

    # A large disc counts for little more than a small one, and the background for less than either.
    area = np.float32(min(size**-1.5, 4))
    mask = planes[4] if example.is_outlined else (to_disc < 0.5).astype(np.float32)
    mask_weight = np.full_like(mask, area)
    if not example.is_outlined:
        mask_weight *= np.where(to_disc < 0.36, np.float32(0.5), to_disc > 0.66)
    if mask[fov].sum() < 0.1 * diameter**2:  # Too little is in view to outline it.
        mask_weight *= to_disc > 0.7
    spot = np.exp(-(np.minimum(to_fovea / FOVEA_SPREAD, 9) ** 2) / 2)
    spot_weight = np.full_like(spot, area)
    if example.fovea is None:  # It lies two to four disc diameters from the disc.
        spot, spot_weight = 0 * spot, spot_weight * ((to_disc < 1.3) | (to_disc > 5.5))
    direction = pose[:, :2] @ (np.ones(2) if example.axis is None else example.axis)
    constants = [*direction / np.hypot(*direction), np.log(size)]
    central = (retina & (to_disc < 4)).astype(np.float32)
    axis_weight = central * (0.3 + (to_disc < 1)) * (example.axis is not None)
    labels = [mask, mask_weight, spot, spot_weight, axis_weight, np.maximum(central, 0.1 * fov)]
    filled = [np.full_like(mask, value) for value in constants]
    patch = np.stack([*landmark_planes(colours, fov), *labels, *filled], dtype=np.float32)
    upturned = patch[:, ::-1].copy()  # Making a patch costs as much as learning from it.
    upturned[-2] *= -1
    return [patch, upturned]


def _distance(point: Array) -> Floats:
    return np.asarray(np.sqrt((_X - np.float32(point[0])) ** 2 + (_Y - np.float32(point[1])) ** 2))


def _narrower(random: Generator, fov: Mask, disc: Array, diameter: float) -> Mask:
    """An aperture whose edge passes by or through the disc, or a crop around the disc."""
    if random.random() < (0.6 if diameter < 1.8 * LANDMARK_DISC else 0.1):
        inward = _SIDE / 2 - disc + random.normal(0, 10, 2)
        radius = diameter * random.uniform(2, 3.6)
        reach = radius + diameter * random.uniform(-0.9, 0.7)
        kept = _distance(disc + reach * inward / np.hypot(*inward)) < radius
    else:
        half = diameter * (0.65 + 1.7 * random.random() ** 2)
        x, y = disc + random.normal(0, 0.12 * half, 2)
        is_square = random.random() < 0.6
        kept = np.maximum(abs(_X - x), abs(_Y - y)) < half if is_square else _distance(disc) < half
    return np.asarray(fov & kept) if (fov & kept).sum() > 1000 else fov


def _in_wider_field(random: Generator, colours: Floats, fov: Mask) -> tuple[Floats, Mask]:
    """Surround the photograph with a mottled periphery, lashes and the glare of a lid."""
    inside = np.clip(2 * blur(fov.astype(np.float32), random.uniform(2, 6)) - 1, 0, 1) ** 2
    mottle = random.uniform(0, 0.25) * clouds(random, fov.shape, random.uniform(15, 60))
    mottle += random.uniform(0, 0.04) * clouds(random, fov.shape, random.uniform(2, 6))
    marks = np.full(fov.shape, 100, np.uint8)
    for _ in range(random.integers(14)):
        start = random.integers(_SIDE, size=2)
        end = start + random.integers(-45, 45, 2)
        shade, width = int(random.uniform(30, 220)), int(1 + 12 * random.random() ** 4)
        cv2.line(marks, start.tolist(), end.tolist(), (shade,), width, cv2.LINE_AA)
    periphery = np.exp(mottle) * blur(marks * np.float32(0.01), 0.8)
    level = np.array([cv2.mean(plane, fov.view(np.uint8))[0] for plane in colours], np.float32)
    colours = inside * colours + (1 - inside) * periphery * level[:, None, None]
    if random.random() < 0.6:  # Two lasers show the choroid and its pigment in glaring colours.
        patchy = [clouds(random, fov.shape, random.uniform(12, 50)) for _ in range(3)]
        colours *= np.exp(np.stack(patchy) * random.uniform(0.05, 0.3))
    return colours, _distance(np.full(2, _SIDE / 2)) < random.uniform(90, 160)


def _other_eye(
    random: Generator, colours: Floats, fov: Mask, to_disc: Floats, to_fovea: Floats, disc: float
) -> Floats:
    """Dim or invert the disc and the macula, and add patches that are neither."""
    inside = fov.astype(np.float32)
    if random.random() < 0.3:
        # Scanning lasers and inverted angiograms show a dark disc or a bright fovea.
        light = np.log(colours[1] + np.float32(0.02))
        if random.random() < 0.6:
            width = 2 * int(disc / 16) + 3
            light = cv2.morphologyEx(light, cv2.MORPH_CLOSE, np.ones((width, width), np.uint8))
        broad = smooth_inside(light, inside, max(1, disc * random.uniform(0.02, 0.08)))
        broad = np.clip(broad - cv2.mean(broad, fov.view(np.uint8))[0], -1.2, 1.2)
        colours = colours * np.exp(broad * np.float32(random.uniform(-2.2, 0.2)))
        if random.random() < 0.5:  # In an angiogram, the macula's pigment hides the dye.
            macula = np.exp(-(np.minimum(to_fovea / random.uniform(0.3, 0.9), 9) ** 2))
            colours = colours * (1 + macula * np.float32(random.uniform(0.1, 0.7)))
    if random.random() < 0.1:  # In infrared pictures the disc is dark, and the fovea too.
        dimmed = np.clip((0.55 - to_disc) * random.uniform(4, 15), 0, 1)
        colours = colours * (1 - dimmed * np.float32(random.uniform(0.2, 0.75)))
    if random.random() < 0.25:  # Disease can hide the fovea, so that only the vessels point to it.
        macula = np.clip(2 * (random.uniform(0.6, 1.4) - to_fovea), 0, 1)
        blotches = clouds(random, fov.shape, max(3, disc * random.uniform(0.2, 0.8)))
        blotches = np.exp(random.uniform(0, 0.15) * blotches)
        around = smooth_inside(colours, np.asarray(inside * (1.01 - macula)), disc / 2)
        colours = colours + macula * (around * blotches - colours) * random.uniform(0.5, 1)
    for _ in range(random.integers(1, 4) if random.random() < 0.35 else 0):
        reach = _distance(random.uniform(0, _SIDE, 2)) / (disc * random.uniform(0.2, 0.9))
        reach += random.uniform(0, 0.25) * clouds(random, fov.shape, max(3, disc / 3))
        patch = np.clip((1 - reach) * random.uniform(1, 6), 0, 1) * np.clip(4 * to_disc - 2, 0, 1)
        colours = np.asarray(colours * (1 + patch * random.uniform(-0.5, 1.2)))
    return other_pigment(random, colours, np.zeros_like(inside), disc)
