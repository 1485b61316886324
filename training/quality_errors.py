"""Fit the errors to expect from a picture's faults: python training/quality_errors.py DATA

It degrades training photographs, measures them whatever they can bear, and prints `RESPONSES` for
src/retivas/eye/quality/errors.py. Run it again whenever a network or a measurement changes.
"""

import sys
from pathlib import Path

import numpy as np
from degradations import FAULTS, Shot, defocus, low_resolution
from scipy.optimize import minimize
from splits import landmark_rows, training_sets

import retivas
from retivas.eye.quality.errors import FAMILY_COLUMNS, Faults, Response, changes
from retivas.eye.quality.grading import glance, inspect
from retivas.imaging.resample import resize, resize_mask

LARGEST = 1100
"""Wider fields are reduced to this, to save time."""
COPIES = 18
CENTILE = 0.9
FLOOR = 0.06
"""The most error that is put down to no fault."""
USUAL = Faults(1.5, 0.14, 0, 1.1, 0.14, 0.025, 0.11)
"""Most good photographs have faults up to these sizes, so errors are counted from there."""
MILD = Faults(1.8, 0.2, 0, 1.5, 0.17, 0.055, 0.13)
"""The same in a 600-pixel field, under a blur of 1/700, or with half the light as JPEG 85."""
STURDY = ("calibre", "density", "tortuosity", "fractal")
"""The families that are made to bear those mild changes."""
_UNITS = np.array(
    Faults(
        blurred=2, faint=0.2, hidden=0.1, low_resolution=2, grainy=0.15, soft=0.03, compressed=0.2
    )
)


def photographs(data):
    sets = training_sets(data)
    steps = {"CHASE_DB1": 3, "HRF": 5, "FIVES": 7}
    yield from (case.image for name, step in steps.items() for case in sets[name][::step])
    yield from (path for path, *_ in landmark_rows(data, "validate")[1::6])


def observe(pixels):
    """The faults and the row of a picture, or None if its vessels cannot be followed."""
    eye = retivas.analyse(pixels, despite_quality=True)
    seen = inspect(glance(eye.fundus))
    return None if seen.fatal else (seen.faults, eye.row())


def pictures(path, random):
    """A photograph as it is, then with one or two faults at a time."""
    fundus = retivas.load_fundus(path)
    shape = [round(side * min(1, LARGEST / fundus.diameter)) for side in fundus.fov.shape]
    clean = retivas.Fundus.of(resize(fundus.pixels, shape))
    pixels, fov = (np.ascontiguousarray(part[clean.box]) for part in (clean.pixels, clean.fov))
    yield pixels
    faults = [*FAULTS, defocus, low_resolution]
    for _ in range(COPIES):
        shot = Shot(np.float32(pixels), float(pixels[fov][::99, 1].mean()))
        chosen = {faults[n] for n in random.choice(len(faults), 1 + (random.random() < 0.25))}
        for fault in filter(chosen.__contains__, FAULTS):
            fault(random, shot)
        stored, _ = shot.develop(random)
        yield stored * resize_mask(fov, stored.shape)[..., None]


def fitted(faults, errors, usual):
    """The response under which `CENTILE` of the errors lie, by quantile regression.

    No fault does harm below its `usual` size. The last parameter is the error that any change
    causes, which no grade can prevent.
    """

    typical = np.repeat([0.2, 0.7], len(usual))

    def response(values):
        sizes, slopes = np.abs(values[:-1]).reshape(2, -1)
        return usual + sizes * _UNITS, slopes / _UNITS / 10

    def loss(values):
        harmless, slopes = response(values)
        parts = np.maximum(faults - harmless, 0) * slopes
        expected = np.sqrt(np.einsum("ij,ij->i", parts, parts) + min(values[-1] ** 2, FLOOR**2))
        # What matters is which side of the limit an error lies, not how far a gross one goes.
        miss = np.minimum(errors, 0.3) - np.minimum(expected, 0.3)
        # Where the pictures say nothing, a fault is taken to do moderate harm.
        prior = 1e-4 * np.square(np.abs(values[:-1]) - typical).sum()
        return np.maximum(CENTILE * miss, (CENTILE - 1) * miss).mean() + prior

    starts = ([*size * typical, 0.05] for size in (0.5, 2))
    best = min((minimize(loss, start, method="Powell") for start in starts), key=lambda r: r.fun)
    parts = (Faults(*(float(f"{v:.2g}") for v in part)) for part in response(best.x))
    return Response(*parts)


def report(eyes):
    """`eyes` has what `observe` gave for the pictures of each photograph."""
    for family, columns in FAMILY_COLUMNS.items():
        pairs = [
            (faults, change)
            for clean, *degraded in eyes
            if clean
            for faults, row in filter(None, [clean, *degraded])
            for change in changes(clean[1], row, columns).values()
        ]
        usual = np.array(MILD if family in STURDY else USUAL)
        harmless, slopes = fitted(*map(np.array, zip(*pairs, strict=True)), usual)
        print(f'"{family}": _response({tuple(harmless)}, {tuple(slopes)}),')


def main(data):
    random = np.random.default_rng(0)
    report([list(map(observe, pictures(path, random))) for path in photographs(data)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
