"""Names for the array types that the packages pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float32]
type Mask = NDArray[np.bool_]
type Pixels = NDArray[np.uint8]
"""A picture: (height, width) grey or (height, width, 3) RGB."""
