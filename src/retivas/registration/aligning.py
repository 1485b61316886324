"""Searching for the transform between two eyes, and deciding whether to believe it."""

import os
from dataclasses import replace
from functools import cached_property, partial
from itertools import product, starmap

from retivas.errors import RegistrationError
from retivas.eye.api import analyse
from retivas.eye.eye import Eye
from retivas.eye.inputs import Subject
from retivas.imaging.fundus import Fundus
from retivas.imaging.modality import Modality
from retivas.models.registry import load_model
from retivas.registration.centrelines import DIAMETER, Centrelines
from retivas.registration.matching import guesses
from retivas.registration.refining import Alignment, grow
from retivas.registration.textures import Patches, Texture, overlays, patches
from retivas.registration.transform import Transform

type Photograph = Subject | Eye

_COARSE = 456
"""Pixels across the field, about half of what the network is made for. At that size it takes a
quarter of the time, and sees through noise and haze that hide vessels from it at full size."""
_CHANCE, _PROOF = 0.3, 180
"""A fit is real if its length in working pixels, times its agreement beyond chance, is this."""
_LEAST_AGREEMENT = 0.45
_FEW_VESSELS = 800
"""Working pixels of centreline. A clear picture has several thousand."""
_PLAIN_AGREEMENT = 0.75
"""With this much, no other guess is tried."""
_FIRM = 1.2
"""An error in working pixels, above which the texture counts too. The vessels alone are better
where they suffice, since the choroid lies deeper, and shifts against them with the viewpoint."""
_FEWEST_PATCHES, _MOST_PATCHES = 20, 0.5
"""Texture proves a fit if so many patches bear it out, and this share of those tried."""
_SPARSE = 600
"""Working pixels of centreline in the overlap. Any fewer cannot gainsay the texture."""
_GOOD_ENOUGH = 2.0
"""An error in the picture's own pixels, above which the finer vessels are tried as well."""
_LARGEST_ERROR = 4.0
"""In working pixels: half a percent of the field of view."""
_OPPOSITE = {Modality.RED_FREE: Modality.ANGIOGRAM, Modality.ANGIOGRAM: Modality.RED_FREE}


class Sketch:
    """An eye's centrelines at two scales, each found when it is first needed.

    Args:
        role: What messages call a picture that has no file.
    """

    def __init__(self, photograph: Photograph, role: str = "a picture") -> None:
        self.eye = photograph if isinstance(photograph, Eye) else analyse(photograph)
        self.fundus = self.eye.fundus  # A bare mask has none, and is refused here.
        self.name = os.fspath(self.eye.path or role)

    @cached_property
    def coarse(self) -> Centrelines:
        return _traced(self.fundus)

    @cached_property
    def texture(self) -> Texture:
        return Texture.of(self.fundus)

    @cached_property
    def polarities(self) -> list[Centrelines]:
        """`coarse` and, for a grey picture, the same with dark and bright exchanged.

        Large lesions can make an angiogram pass for a red-free picture, and the reverse.
        """
        fundus = self.fundus
        other = _OPPOSITE.get(fundus.modality)
        return [self.coarse, *([_traced(replace(fundus, modality=other))] if other else [])]

    @cached_property
    def fine(self) -> Centrelines:
        """From the eye's own segmentation, with any corrections."""
        view = self.fundus.view(DIAMETER, exact=True)
        return Centrelines.of(view, view.take(self.eye.segmentation.probability))


def align(fixed: Sketch, moving: Sketch) -> Alignment:
    """The transform from `moving` to `fixed`, or a `RegistrationError` that says why not."""
    fit = best_fit(fixed, moving)
    if fit is None or not is_accurate(fit):
        reason = refusal(fixed, moving, fit)
        raise RegistrationError(f"{moving.name} cannot be aligned with {fixed.name}: {reason}")
    return fit


def best_fit(fixed: Sketch, moving: Sketch, *, persist: bool = True) -> Alignment | None:
    """A fit that chance cannot explain, however inexact.

    Args:
        persist: Whether to search all other centrelines, if the coarse ones have no match.
    """
    seek = partial(_patches, fixed, moving)
    fit = _search(fixed.coarse, moving.coarse) or _overlay(fixed, moving)
    if fit is None:
        return _search_further(fixed, moving) if persist else None
    source = moving.coarse.grid[fixed.coarse.shows(fit.transform(moving.coarse.grid))]
    if fit.error > _FIRM * fit.unit and not fit.patches[1]:
        pinned = grow(fixed.coarse, moving.coarse, source, fit.transform(source), seek)
        fit = _better(fit, pinned)
    if fit.error <= _GOOD_ENOUGH and is_accurate(fit):
        return fit
    start = source, fit.transform(source)
    return _better(fit, grow(fixed.fine, moving.fine, *start, seek if fit.patches[1] else None))


def is_accurate(fit: Alignment) -> bool:
    """Whether a fit holds over the whole overlap."""
    return fit.error <= _LARGEST_ERROR * fit.unit


def refusal(fixed: Sketch, moving: Sketch, fit: Alignment | None) -> str:
    """Why two pictures have no accurate fit. Only here is their anatomy looked at."""
    if fit:
        return (
            "they are of one eye, but have too little overlap with clear vessels "
            f"(the error would be about {fit.error:.0f} pixels)"
        )
    for picture in (moving, fixed):
        fault = picture.eye.quality.reason
        if fault or max(len(picture.coarse.points), len(picture.fine.points)) < _FEW_VESSELS:
            return f"too few vessels can be seen in {picture.name}" + (fault and f" ({fault})")
    ours, theirs = moving.eye.anatomy, fixed.eye.anatomy
    is_same_side = ours.laterality is not None and ours.laterality == theirs.laterality
    if not is_same_side and _search(fixed.coarse, moving.coarse.mirrored()):
        return "they are of one eye, but one of them is mirrored"
    if ours.laterality and theirs.laterality and not is_same_side:
        return f"it shows a {ours.laterality} eye, and the other a {theirs.laterality} eye"
    if ours.ellipse and theirs.ellipse:
        return "both show an optic disc but the vessels do not match, as in different eyes"
    return "the vessels do not match: these are different eyes, or have too little overlap"


def _traced(fundus: Fundus) -> Centrelines:
    view = fundus.view(_COARSE, exact=True)
    return Centrelines.of(view, load_model().predict(view))


def _search_further(fixed: Sketch, moving: Sketch) -> Alignment | None:
    _, *others = product(fixed.polarities, moving.polarities)
    return next(filter(None, starmap(_search, [(fixed.fine, moving.fine), *others])), None)


def _search(fixed: Centrelines, moving: Centrelines) -> Alignment | None:
    best = None
    for source, target in guesses(fixed, moving):
        fit = grow(fixed, moving, source, target)
        if fit and _is_real(fit) and (best is None or fit.length > best.length):
            best = fit
            if fit.agreement >= _PLAIN_AGREEMENT:
                break
    return best


def _overlay(fixed: Sketch, moving: Sketch) -> Alignment | None:
    if min(len(fixed.coarse.points), len(moving.coarse.points)) < _FEW_VESSELS / 2:
        return None
    seek = partial(_patches, fixed, moving)
    starts = overlays(fixed.texture, moving.texture)
    fits = (grow(fixed.coarse, moving.coarse, *start, seek) for start in starts)
    return next((fit for fit in fits if fit and _is_real(fit)), None)


def _patches(fixed: Sketch, moving: Sketch, transform: Transform) -> Patches:
    return patches(fixed.texture, moving.texture, transform)


def _better(fit: Alignment, other: Alignment | None) -> Alignment:
    return other if other and _is_real(other) and other.error < fit.error else fit


def _is_real(fit: Alignment) -> bool:
    is_agreed, (borne_out, tried) = fit.agreement >= _LEAST_AGREEMENT, fit.patches
    if tried:
        is_alike = borne_out >= max(_FEWEST_PATCHES, _MOST_PATCHES * tried)
        return is_alike and (is_agreed or fit.length <= _SPARSE * fit.agreement)
    return is_agreed and fit.length * (fit.agreement - _CHANCE) >= _PROOF
