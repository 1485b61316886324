"""How much each measure changes between two photographs taken one after the other.

The source is 54 eyes that were each photographed twice at one sitting, with one camera (Hughes
Cano, Olivares Pinto and Thebault). `benchmarks/registration.py` prints these values, each
from the 21 to 54 eyes in which both photographs gave the measure.
"""

import math

REPEATABILITY = {
    "crae": 4.6,
    "crve": 3.8,
    "avr": 4.7,
    "crae_temporal": 5.7,
    "crve_temporal": 6.1,
    "avr_temporal": 5.4,
    "artery_width": 4.0,
    "vein_width": 5.3,
    "density": 11.7,
    "fractal_dimension": 1.5,
    "winding_rad": 7.0,
    "curvature": 7.6,
}
"""In percent: 1.96 times the root mean square of the changes, within which 19 in 20 lie."""
VESSEL_FLOOR, VESSEL_ERRORS = 1.8, 1.9
"""In percent, what all of a vessel shares; and a multiple of the standard error of its stations.
Both are fitted so that about 1 in 20 of the 612 vessels of those eyes exceeds its limit."""


def vessel_repeatability(error: float) -> float:
    """In percent, for a vessel whose change has this relative standard error."""
    return math.hypot(VESSEL_FLOOR, VESSEL_ERRORS * 100 * error)
