"""Finding the disc, the fovea and the side, in a few looks at a scale that is found on the way."""

import math
from dataclasses import dataclass

import numpy as np

from retivas.anatomy.inputs import LANDMARK_DISC, has_colour
from retivas.anatomy.look import FOVEA_DISTANCE, Look, Network, take_look, window_around
from retivas.anatomy.outline import redrawn
from retivas.anatomy.record import Side
from retivas.arrays import Array
from retivas.imaging.ellipse import Ellipse
from retivas.imaging.fundus import Fundus, View
from retivas.networks.model import towards_left

FIRST_DIAMETER = 208
"""Of the FOV at the first look. In a field of 45 degrees, the disc is then about 32 pixels wide."""
_DIAMETERS = (48, 1100)  # Of the FOV: from a crop that is all disc, to an ultra-wide field.
_WIDEST_SEARCH = 720  # The FOV's diameter, in a look at the whole picture.
_OTHER_ZOOMS = (2.2, 0.45, 3.4)  # Tried in turn, until a look shows a plain disc.
_RIGHT_SIZE = 1.45  # A look is repeated if the eye is further than this factor from its best size.
_CLOSE_DISC = 42.0  # The disc's diameter in the last look.
_CLOSE_REACH = 1.3  # How far that look reaches beyond each landmark, in disc diameters.
_CLOSE_ENOUGH = 1.2  # It is repeated if the disc turns out this factor larger or smaller.
_SURE_EVIDENCE = 0.7  # Of a disc, with which the search stops.
_LEAST_IN_VIEW, _WHOLE = 0.15, 0.98  # Of the disc's area.
_LEAST_FOVEA = 0.25  # Of the evidence for a fovea.
_FOVEA_MARGIN = 0.2  # From the edge of the FOV, in disc diameters.
_LEAST_SIDEWAYS = 0.4  # Of the axis's x, which is 1 when the network is sure and the eye upright.


@dataclass(frozen=True)
class Landmarks:
    """What was found, in the picture's pixels, and why each of the rest was not."""

    scale: float
    """The diameter of a usual disc in an eye of this size. It is known even without a disc."""
    disc: Ellipse | None = None
    fovea: tuple[float, float] | None = None
    laterality: Side | None = None
    fovea_note: str = ""


def find_landmarks(network: Network, outliner: Network, fundus: Fundus) -> Landmarks:
    """Search the whole picture, then look closely, also upside down, at what was found.

    `outliner` redraws a disc that is whole and in colour, as were those that it learnt from.
    """
    close = _close_look(network, _search(network, fundus))
    for _ in range(2):
        if _is_settled(close) or not (again := _close_look(network, close)).has_disc:
            break
        close = again
    has_disc = close.has_disc and close.in_view >= _LEAST_IN_VIEW
    scale, axis = close.diameter if has_disc else close.size, close.axis
    fovea, fovea_note = _fovea(close, has_disc)
    if has_disc and fovea is not None:
        offset = fovea - close.centre
        distance = float(np.hypot(*offset))
        # The two landmarks stay about as far apart in all adults, while discs differ in size.
        scale, axis = math.sqrt(scale * distance / FOVEA_DISTANCE), offset / distance
    is_sided = has_disc and abs(axis[0]) >= _LEAST_SIDEWAYS
    x, y = (0, 0) if fovea is None else close.to_picture(fovea).tolist()
    disc = close.ellipse if has_disc else None
    if disc and close.in_view >= _WHOLE and has_colour(fundus):
        disc = redrawn(outliner, fundus, disc)
    return Landmarks(
        scale=scale * fundus.diameter / close.view.diameter,
        disc=disc,
        fovea=None if fovea is None else (x, y),
        laterality=("left" if axis[0] > 0 else "right") if is_sided else None,
        fovea_note=fovea_note,
    )


def _search(network: Network, fundus: Fundus) -> Look:
    """The look at the whole picture that shows a disc best, or else has the right scale."""
    looks: list[Look] = []

    def look_at(diameter: float) -> Look:
        view = _view(fundus, min(diameter, _WIDEST_SEARCH))
        for look in looks:
            if abs(math.log(look.view.diameter / view.diameter)) < math.log(1.2):
                return look
        window = window_around(view, np.zeros((1, 2)), np.inf)
        looks.append(take_look(network, view, window, flips=1, step=towards_left(view)))
        return looks[-1]

    def misfit(look: Look) -> float:
        return abs(math.log(look.diameter / LANDMARK_DISC)) / math.log(_RIGHT_SIZE)

    def settled(look: Look) -> Look:
        for _ in range(2):
            if misfit(look) > 1 and (misfit(look) > 2 or look.evidence < _SURE_EVIDENCE):
                look = look_at(look.view.diameter * LANDMARK_DISC / look.diameter)
        return look

    first = settled(look_at(FIRST_DIAMETER))
    if first.evidence >= _SURE_EVIDENCE:
        return first
    for zoom in _OTHER_ZOOMS:
        other = look_at(zoom * FIRST_DIAMETER)
        if other.has_disc and settled(other).evidence >= _SURE_EVIDENCE:
            break
    best = max(looks, key=lambda look: look.evidence / max(1, misfit(look)))
    return best if best.has_disc else first


def _close_look(network: Network, earlier: Look) -> Look:
    view = _close_view(earlier)
    centres = view.from_picture(earlier.to_picture(_places(earlier)))
    window = window_around(view, centres, _CLOSE_REACH * _CLOSE_DISC)
    return take_look(network, view, window, flips=2, step=earlier.step)


def _close_view(look: Look) -> View:
    return _view(look.view.fundus, look.view.diameter * _CLOSE_DISC / look.diameter)


def _places(look: Look) -> Array:
    """(1 or 2, 2): the disc and the fovea, or else the two places where the fovea may be."""
    if not look.has_disc:
        return look.fovea_guess[None]
    if look.fovea_evidence >= _LEAST_FOVEA:
        return np.array([look.centre, look.fovea_guess])
    # The network takes the side on which it is shown more of the retina for the fovea's.
    return np.array([look.usual_fovea, 2 * look.centre - look.usual_fovea])


def _is_settled(look: Look) -> bool:
    """Whether a close look had the right size, and took in both landmarks."""
    if not look.has_disc:
        return True
    start, stop = window_around(look.view, _places(look) + look.corner, look.diameter / 3)
    is_covered = (start >= look.corner).all() and (stop <= look.corner + look.fov.shape[::-1]).all()
    zoom = _close_view(look).diameter / look.view.diameter
    return bool(is_covered) and 1 / _CLOSE_ENOUGH < zoom < _CLOSE_ENOUGH


def _fovea(look: Look, has_disc: bool) -> tuple[Array | None, str]:
    """Its x and y in a look, or why it has none."""
    # Without a disc to bear it out, the spot has to be plainer.
    is_plain = look.fovea_evidence >= _LEAST_FOVEA * (1 if has_disc else 2)
    point = look.fovea_guess if is_plain or not has_disc else look.usual_fovea
    # At the very edge, the dark rim is as likely to be what was found.
    x, y = (point + look.corner).tolist()
    around = Ellipse(x, y, *[_FOVEA_MARGIN * look.diameter] * 2).outline(8).round().astype(int)
    fov = look.view.fov
    is_in_view = ((around >= 0) & (around < fov.shape[::-1])).all() and fov[*around.T[::-1]].all()
    if has_disc and not is_in_view:
        return None, "the fovea is out of view"
    return (point, "") if is_plain and is_in_view else (None, "the fovea was not found")


def _view(fundus: Fundus, diameter: float) -> View:
    return fundus.view(float(np.clip(diameter, *_DIAMETERS)), exact=True)
