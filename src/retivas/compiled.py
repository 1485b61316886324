"""The one way in which hot loops are compiled."""

import hashlib
import sys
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
