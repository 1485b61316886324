"""What the artery-vein network is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from retivas.anatomy.inputs import MULTIPLE, TYPE_DISC, type_planes
from retivas.anatomy.overlaps import overlapped
from retivas.anatomy.pyramid import Pyramid, random_pose
from retivas.anatomy.type_maps import type_view
from retivas.arrays import Array, Floats, Mask
from retivas.imaging.fundus import Fundus, View
from retivas.imaging.resample import blur
from retivas.networks.augment import clouds
from retivas.networks.colour import other_colour_camera, other_pigment, per_channel
from retivas.networks.contrast import smooth_inside

_SIDE = 3.5  # Of a patch, in disc diameters.
_SMALLEST, LARGEST = 0.72, 1.35
"""The range of sizes shown, as multiples of an example's `size`."""
_NEAR = 0.018  # The deviation by which a vessel spreads, in disc diameters.
_SMALLER = 0.98  # The second size at which pictures are kept.


@dataclass(frozen=True)
class TypeExample:
    """A picture, the vessels found in it, and its arteries, veins and crossings."""

    pyramid: Pyramid
    size: float
    """About which it is shown, as a multiple of the working size."""
    places: Array
    """(n, 2) x and y of some labelled pixels."""
    overlap: float = 0
    """The chance that one of its trees is moved onto the other."""

    @classmethod
    def of(cls, view: View, maps: Sequence[Floats], stem: Path, size: float = 1) -> Self:
        """`view` is at `LARGEST` times `size`, and `maps` are those four, in it."""
        pyramid = Pyramid.of(view, maps, (1, _SMALLER / LARGEST), stem)
        places = np.argwhere(np.sum(maps[1:], axis=0) > 0)[:, ::-1]
        return cls(pyramid, size, places[:: len(places) // 500 + 1].copy())

    @classmethod
    def labelled(
        cls,
        fundus: Fundus,
        scale: float,
        vessels: Mask,
        arteries: Mask,
        veins: Mask,
        stem: Path,
        size: float = 1,
    ) -> Self:
        """From masks of the picture's size, of which the last two are both true at crossings."""
        view = type_view(fundus, scale, LARGEST * size)
        masks = vessels, arteries & ~veins, veins & ~arteries, arteries & veins
        return cls.of(view, [view.coverage(mask) for mask in masks], stem, size)


def type_patches(
    random: Generator, examples: Sequence[TypeExample], augment: float
) -> list[Floats]:
    """One patch: the inputs, then the target and weight of the type, and those of the crossings.

    `augment` is the chance that it is made to look like another eye and camera.
    """
    example = examples[int(random.integers(len(examples)))]
    size = float(np.exp(random.uniform(np.log(_SMALLEST), np.log(LARGEST))))
    disc = size * example.size * TYPE_DISC
    side = MULTIPLE * round(_SIDE * example.size * TYPE_DISC / MULTIPLE)
    centre = 0.75 * random.choice(example.places) + 0.25 * example.places.mean(axis=0)
    pose = random_pose(random, centre, size / LARGEST, side, float(random.choice([0.4, np.pi])))
    planes = example.pyramid.patch(pose, side)
    colours, fov, maps = planes[:3], planes[3] > 0.5, planes[4:]
    if random.random() < example.overlap:
        background = _background(colours, fov, blur(maps[0], _NEAR * disc))
        colours, maps = overlapped(random, colours, background, fov, maps, disc / 2)
    vessels, arteries, veins, crossings = maps
    if random.random() < augment:
        colours = _other_vessels(random, colours, fov, vessels, arteries, disc)
        if random.random() < 0.3:
            colours = _over_a_disc(random, colours, vessels, disc)
        colours = other_pigment(random, colours, vessels, disc)
        colours = other_colour_camera(random, colours, fov, grey=0.04)
        vessels = _as_found(random, vessels)
    typed = arteries + veins
    labelled = typed + crossings
    # Thin vessels and the edges of wide ones count for more than their area.
    weight, crossing_weight = np.minimum(1.6 * typed, 1), np.minimum(1.6 * labelled, 1)
    labels = [arteries / (typed + 1e-6), weight, crossings / (labelled + 1e-6), crossing_weight]
    return [np.concatenate([type_planes(colours, fov, vessels), labels])]


def _other_vessels(
    random: Generator, colours: Floats, fov: Mask, vessels: Floats, arteries: Floats, disc: float
) -> Floats:
    """Change how much darker veins are than arteries, and the bright line along wide vessels."""
    near = blur(vessels, _NEAR * disc)
    arterial = np.minimum(blur(arteries, _NEAR * disc) / (near + np.float32(0.02)), 1)
    background = _background(colours, fov, near)
    gain = np.exp(random.uniform(0, 0.3) * clouds(random, fov.shape, random.uniform(25, 100)))
    if random.random() < 0.5:
        strength = np.clip(random.uniform(0.6, 1) + 0.4 * clouds(random, fov.shape, 50), 0, 1)
        core = np.clip((near - random.uniform(0.6, 0.8)) * 5, 0, 1) ** 2 * strength
        gain *= 1 - core * (random.uniform(0, 0.55) + random.uniform(0, 0.4) * arterial)
    darker = per_channel(random, -0.12, 0.12) + np.float32(random.uniform(-0.15, 0.3))
    # The difference also varies along a vessel, so that only the rest of its tree tells its type.
    darker = darker + random.uniform(0, 0.2) * clouds(random, fov.shape, random.uniform(30, 90))
    return np.asarray(background + (colours - background) * gain * (1 + darker * arterial))


def _background(colours: Floats, fov: Mask, near: Floats) -> Floats:
    """The retina without its vessels, of which `near` is a blurred map."""
    return smooth_inside(colours, (fov * np.maximum(1 - 6 * near, 0.002)).astype(np.float32), 6)


def _over_a_disc(random: Generator, colours: Floats, vessels: Floats, diameter: float) -> Floats:
    """Put a pale disc behind some wide vessels, since those on the real one are seldom labelled."""
    side = len(vessels)
    busy = blur(vessels[::4, ::4].copy(), 3) * random.uniform(0, 1, (side // 4,) * 2)
    top, left = (4 * int(index) for index in np.unravel_index(busy.argmax(), busy.shape))
    y, x = np.ogrid[-top : side - top, -left : side - left]
    reach = np.hypot(x, y, dtype=np.float32) * (2 / diameter / random.uniform(0.7, 1.1))
    rim = np.clip((1 - reach) * random.uniform(3, 10), 0, 1)
    cup = np.clip((random.uniform(0.3, 0.7) - reach) * 5, 0, 1) * (1 - 0.7 * vessels)
    paler = np.array([0.5, 1, 1], np.float32)[:, None, None] * random.uniform(0.3, 1.1)
    return np.asarray(colours * (1 + paler * (rim * (1 - 0.3 * vessels) + 0.6 * cup)))


def _as_found(random: Generator, vessels: Floats) -> Floats:
    """The vessels as they are found in a poorer picture: wider, and without the finest."""
    if random.random() < 0.5:
        return vessels
    soft = blur(vessels, random.uniform(0.5, 1.0))
    least = random.uniform(0.05, 0.45) + 0.1 * clouds(random, vessels.shape, 30)
    kept = np.clip((cv2.dilate(soft, np.ones((3, 3), np.uint8)) - least) * 8, 0, 1)
    return np.asarray(np.clip(soft * random.uniform(1.2, 2.2) - 0.15, 0, 1) * kept, np.float32)
