"""The central retinal artery and vein equivalents: the formulas."""

import math
from collections.abc import Callable, Iterable

from retivas.errors import UsageError, unknown

_KNUDTSON = {"artery": 0.88, "vein": 0.95}
_HUBBARD = {"artery": (0.87, 1.01, -0.22, -10.76), "vein": (0.72, 0.91, 0.0, 450.05)}
"""The factors of the narrower squared, the wider squared, their product, and 1."""
MOST_VESSELS, FEWEST_VESSELS = 6, 4
MOST_TEMPORAL, FEWEST_TEMPORAL = 4, 2


def knudtson(widths: Iterable[float], kind: str) -> float:
    """Combine the six widest of some vessels of one kind into one trunk.

    Args:
        widths: In any unit.
        kind: "artery" or "vein".

    Returns:
        The trunk's width, in the same unit.

    Raises:
        UsageError: The kind is unknown, or there are no widths.

    Examples:
        >>> round(knudtson([100, 90, 80, 70, 60, 50], "artery"), 2)
        134.42

    References:
        Knudtson et al. 2003, https://doi.org/10.1076/ceyr.27.3.143.16049
    """
    factor = _KNUDTSON[_checked(kind)]
    return _paired(sorted(widths)[-MOST_VESSELS:], lambda a, b: factor * math.hypot(a, b))


def hubbard(widths_um: Iterable[float], kind: str) -> float:
    """Combine all of some vessels of one kind into one trunk, by Parr's and Hubbard's formulas.

    Args:
        widths_um: In microns. The formulas have constant terms, so no other unit will do.
        kind: "artery" or "vein".

    Returns:
        The trunk's width in microns.

    Raises:
        UsageError: The kind is unknown, or there are no widths.

    Examples:
        >>> round(hubbard([80, 100], "vein"), 2)
        118.99

    References:
        Hubbard et al. 1999, https://doi.org/10.1016/S0161-6420(99)90525-0
    """
    p, q, r, s = _HUBBARD[_checked(kind)]
    return _paired(widths_um, lambda a, b: math.sqrt(max(p * a * a + q * b * b + r * a * b + s, 0)))


def equivalent(widths: Iterable[float], kind: str) -> float | None:
    """`knudtson` of four or more widths, `completed` to six. With fewer it is None."""
    found = sorted(widths)
    return knudtson(completed(found, MOST_VESSELS), kind) if len(found) >= FEWEST_VESSELS else None


def completed(widths: Iterable[float], count: int) -> list[float]:
    """The widest of two or more widths, with any that are lacking made up.

    Those continue the series at its mean ratio, so that a vessel which is just too faint to be
    found is not counted as nothing.
    """
    series = sorted(widths, reverse=True)[:count]
    ratio = (series[-1] / series[0]) ** (1 / (len(series) - 1))
    return series + [series[-1] * ratio**step for step in range(1, count - len(series) + 1)]


def _checked(kind: str) -> str:
    if kind not in _KNUDTSON:
        raise UsageError(unknown("kind of vessel", kind, list(_KNUDTSON)))
    return kind


def _paired(widths: Iterable[float], trunk: Callable[[float, float], float]) -> float:
    """Pair the narrowest with the widest, carry any odd one, and begin again until one is left."""
    left = sorted(widths)
    if not left:
        raise UsageError("there are no widths to combine")
    while len(left) > 1:
        half = len(left) // 2
        pairs = [trunk(left[i], left[-1 - i]) for i in range(half)]
        left = sorted(pairs + left[half : len(left) - half])
    return float(left[0])
