"""From a picture to its grade. docs/quality.md gives these rules with their evidence."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from retivas.eye.quality.detail import USUAL_TEXTURE, detail_of
from retivas.eye.quality.errors import LIMITS, RESPONSES, Faults
from retivas.eye.quality.hidden import Hidden
from retivas.eye.quality.lines import focus_and_contrast
from retivas.eye.quality.network import QualityModel, Reading
from retivas.eye.quality.record import Grade, Quality
from retivas.imaging.fundus import Fundus, View
from retivas.imaging.modality import green_channel
from retivas.imaging.pixels import is_mask
from retivas.imaging.resample import centiles
from retivas.io import hashing
from retivas.models.registry import load_model

LEAST_RETINA = 0.5
"""The probability below which a picture is taken for something else."""
LEAST_CLARITY = 1.55
"""Over half the field, vessels must be this clear: about three times as deep as the grain."""
MOST_BLUR = 6.0
"""In thousandths of a 45-degree field: about the width of a main artery."""
MOST_HIDDEN = 0.6
"""Of the field of view."""
FEWEST_PIXELS = 150
"""Across the field. With fewer, a main artery is under a pixel wide."""

_SURE_KIND = 0.6
_BLOCKY = 0.15  # Cameras' own JPEGs stay under this.
_OTHER_THINGS = {
    "not_a_retina": "this does not look like a retina: it may be an outer eye, a document or noise",
    "oct": "this looks like an OCT scan, not a photograph of the retina",
    "oct_angiography": "this looks like OCT angiography, which is not supported",
    "vessel_map": "this looks like a mask or a map of vessels, not a photograph",
}
_TOO = {
    "blurred": "the picture is too blurred",
    "faint": "the picture is too dark or hazy",
    "hidden": "too much of the retina is hidden",
    "low_resolution": "the picture has too few pixels",
    "grainy": "the picture is too grainy",
    "soft": "the picture is too blurred",
    "compressed": "the picture is too heavily compressed",
}
_PLAIN_BLUR, _SOFTNESS_OF_BLUR = 2.2, 0.06
"""Beyond this blur the only texture is rounding, which grows against the fading vessels. Such a
picture counts as at least this soft, so that more blur never seems less."""
_FLAG_OF = {"soft": "blurred", "hidden": ""}  # What hides the retina has a flag of its own.
_FAMILY_WORDS = {
    "calibre": "calibres",
    "width": "widths",
    "density": "densities",
    "counts": "counts and lengths",
    "fractal": "fractal dimensions",
}


def assess(fundus: Fundus, device: str = "cpu") -> Quality:
    """Grade a picture by the error to expect in its measurements.

    The grade depends on nothing but the picture, and takes a few milliseconds.

    Args:
        fundus: The picture, with its field of view.
        device: Where the quality network runs: "cpu" or "cuda".

    Returns:
        The grade, the flags, the readable area and the families of values to withhold.

    Examples:
        >>> assess(retivas.load_fundus(retivas.sample_path())).grade
        <Grade.GOOD: 'good'>
    """
    return graded(glance(fundus, device))


def graded(glanced: Glance) -> Quality:
    """The rest of `assess`."""
    seen, fundus = inspect(glanced), glanced.view.fundus
    lines = focus_and_contrast(seen.view.pixels, seen.view.fov)
    if other := _other_thing(seen.view, seen.reading):
        flags = tuple(dict.fromkeys((*fundus.flags, other[0])))
        return Quality(Grade.POOR, flags, other[1], False, *lines, visible_fraction=0.0)
    errors = {family: response.errors(seen.faults) for family, response in RESPONSES.items()}
    expected = {family: round(math.hypot(*parts.values()), 3) for family, parts in errors.items()}
    blamed = {
        f: _worst(parts, seen.faults) for f, parts in errors.items() if expected[f] > LIMITS[f]
    }
    fatal = seen.fatal or (blamed["fractal"] if len(blamed) == len(RESPONSES) else "")
    own = [_FLAG_OF.get(fault, fault) for fault in (fatal, *blamed.values())] + seen.hidden.flags
    own = list(filter(None, own))
    quality = Quality(
        Grade.FAIR if own else Grade.GOOD,
        tuple(dict.fromkeys((*fundus.flags, *own))),
        "",
        True,
        *lines,
        visible_fraction=max(0.0, 1 - seen.hidden.share),
        withheld={f: f"{_TOO[fault]} for {_FAMILY_WORDS.get(f, f)}" for f, fault in blamed.items()},
        expected_error=expected,
        hidden=seen.hidden.rows(),
    )
    if fatal:
        reason = f"{_TOO[fatal]} for the vessels to be followed"
        return replace(quality, grade=Grade.POOR, reason=reason, withheld={})
    return quality


class Glance(NamedTuple):
    """What the network sees, which is enough to tell whether any of the retina is hidden."""

    view: View
    reading: Reading
    hidden: Hidden


def glance(fundus: Fundus, device: str = "cpu") -> Glance:
    """Run the network."""
    model = quality_model().run_with(device=device)
    view = model.view(fundus)
    reading = model.read(view)
    return Glance(view, reading, Hidden.of(reading))


class Inspection(NamedTuple):
    """What is seen in a picture, before any verdict."""

    view: View
    reading: Reading
    hidden: Hidden
    faults: Faults

    @property
    def clarity(self) -> float:
        """What half of the field of view reaches."""
        inside = self.reading.inside
        return float(centiles(self.reading.clarity[inside >= inside.max() / 2], 0.5)[0])

    @property
    def fatal(self) -> str:
        """The fault, if any, that keeps even the main vessels from being followed."""
        faults = self.faults
        if faults.hidden > MOST_HIDDEN:
            return "hidden"
        if faults.low_resolution > 1000 / FEWEST_PIXELS:
            return "low_resolution"
        if self.clarity < LEAST_CLARITY:
            return "faint"
        return "blurred" if faults.blurred > MOST_BLUR else ""


def inspect(glanced: Glance) -> Inspection:
    """Size the picture's faults."""
    view, reading, hidden = glanced
    fundus = view.fundus
    readable = reading.inside * ~hidden.cells + 1e-6
    detail = detail_of(fundus, readable > 0.99, reading.vessels)
    # The network sees only a gross blur, and only where there are vessels.
    gross = float(np.average(reading.blur, weights=readable * (reading.vessels**2 + 1e-4)))
    blur = max(gross, detail.edge_blur)
    faults = Faults(
        blurred=blur,
        faint=float(np.average(2**-reading.clarity, weights=readable)),
        hidden=hidden.share,
        low_resolution=1000 / fundus.diameter,
        grainy=detail.texture,
        soft=max(_SOFTNESS_OF_BLUR * (blur > _PLAIN_BLUR), USUAL_TEXTURE - detail.texture),
        compressed=detail.blockiness,
    )
    return Inspection(view, reading, hidden, faults)


def quality_model() -> QualityModel:
    """The bundled network."""
    return cast(QualityModel, load_model("quality"))


@cache
def digest() -> str:
    """A short hash of the weights and the limits, which changes when grades may."""
    limits = LEAST_RETINA, LEAST_CLARITY, MOST_BLUR, MOST_HIDDEN, FEWEST_PIXELS, LIMITS, RESPONSES
    return hashing.digest(repr((quality_model().digest, limits)).encode())[:16]


def _other_thing(view: View, reading: Reading) -> tuple[str, str] | None:
    """The flag and the reason, if the picture is not of one retina."""
    fundus = view.fundus
    if is_mask(fundus.pixels):
        return "vessel_map", _OTHER_THINGS["vessel_map"]
    levels = green_channel(view.pixels)[view.fov]
    if levels.size and np.ptp(levels) <= 1 and np.ptp(view.pixels[view.fov], axis=0).max() <= 1:
        return "not_a_retina", "the picture is blank"
    if reading.kinds["retina"] < LEAST_RETINA:
        kind = next((k for k in _OTHER_THINGS if reading.kinds[k] > _SURE_KIND), "not_a_retina")
        return kind, _OTHER_THINGS[kind]
    return ("not_one_photograph", fundus.fault) if fundus.fault else None


def _worst(errors: dict[str, float], faults: Faults) -> str:
    """The fault to blame. Compression takes out fine texture, just as blur does."""
    fault = max(errors, key=errors.__getitem__)
    return "compressed" if fault == "soft" and faults.compressed > _BLOCKY else fault
