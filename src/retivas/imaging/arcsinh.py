"""The arcsinh, which compresses large values. Without AVX-512, NumPy's is ten times as slow."""

import numpy as np

from retivas.arrays import Floats

_CACHED = 32_768  # Values that stay in the processor's cache between passes.


def arcsinh(values: Floats) -> Floats:
    """To about 1e-7. A contiguous array is overwritten."""
    flat = values.reshape(-1)
    for start in range(0, len(flat), _CACHED):
        part = flat[start : start + _CACHED]
        size = np.sqrt(part * part + 1)
        size += np.abs(part)
        np.copysign(np.log(size, out=size), part, out=part)
    return flat.reshape(values.shape)
