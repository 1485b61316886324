"""How well a retina can be read in a picture, and which measurements it can bear."""

from retivas.eye.quality.doubts import Doubts, doubts
from retivas.eye.quality.grading import Glance, assess, digest, glance, graded
from retivas.eye.quality.record import FLAGS, Grade, Quality

__all__ = [
    "FLAGS",
    "Doubts",
    "Glance",
    "Grade",
    "Quality",
    "assess",
    "digest",
    "doubts",
    "glance",
    "graded",
]
