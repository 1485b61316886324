"""The one way in which hot loops are compiled."""

import hashlib
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, keep the machine code on disk if possible, and run without the GIL.

    Sums may be reordered so that loops vectorise; infinities and NaN keep their meaning.
    """
    relaxed = {"reassoc", "contract", "arcp", "nsz"}
    compiled = numba.njit(nogil=True, fastmath=relaxed, error_model="numpy")(function)
    # Numba raises this if neither the install nor the user's cache folder can be written into.
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's notices a change only in a kernel's own file, though it holds its callees' code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._imports = _imports_digest(function.__module__)

    def _index_key(self, *arguments: object) -> object:
        return super()._index_key(*arguments), self._imports


@cache
def _imports_digest(module: str) -> str:
    """Of the files in its package from which a module has imported a function or a class."""
    homes = {str(getattr(value, "__module__", "")) for value in vars(sys.modules[module]).values()}
    package, digest = module.partition(".")[0], hashlib.sha256()
    for home in sorted(home for home in homes if home.startswith(f"{package}.")):
        with suppress(OSError):  # A frozen program has no sources.
            digest.update(Path(sys.modules[home].__file__ or "").read_bytes())
    return digest.hexdigest()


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
