"""Reading an image at many points."""

import numpy as np

from retivas.arrays import Array
from retivas.morphometry import kernels


def values_at(image: Array, points: Array, origin: complex = 0j, zoom: float = 1.0) -> Array:
    """The pixels nearest to some points. The image is enlarged by `zoom` from `origin` on."""
    at, (height, width) = np.empty(points.size, np.intp), image.shape
    kernels.nearest(np.ravel(points), complex(origin), float(zoom), height, width, at)
    return image.take(at).reshape(points.shape)
