"""The one way in which hot loops are compiled."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, keep the machine code on disk if possible, and run without the GIL.

    Sums may be reordered so that loops vectorise; infinities and NaN keep their meaning.
    """
    relaxed = {"reassoc", "contract", "arcp", "nsz"}
    compiled = numba.njit(nogil=True, fastmath=relaxed, error_model="numpy")(function)
    # Numba raises this if neither the install nor the user's cache folder can be written into.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


class _NoLinearAlgebra:
    """An import hook by which `scipy.linalg` is missing, once, for the thread that made it."""

    def __init__(self) -> None:
        self._thread: int | None = threading.get_ident()

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "scipy.linalg" and self._thread == threading.get_ident():
            self._thread = None
            raise ModuleNotFoundError(name, name=name)


@kernel
def _nothing() -> None:
    pass


def _start() -> None:
    """Start Numba without its optional import of SciPy's BLAS, which is a quarter of its start.

    It asks only to choose a loop for `np.correlate`, and asks again for code that needs BLAS.
    """
    sys.meta_path.insert(0, hook := _NoLinearAlgebra())
    try:
        _nothing()
    finally:
        sys.meta_path.remove(hook)


_start()
