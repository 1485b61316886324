"""`compare`: the change between the visits of one eye."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from retivas.arrays import Array, Mask
from retivas.errors import RegistrationError, UsageError
from retivas.morphometry.columns import SUMMARY
from retivas.morphometry.points import pixels_at
from retivas.progress import Progress, silent, track
from retivas.registration.aligning import Photograph
from retivas.registration.centrelines import as_complex
from retivas.registration.following import FollowUp
from retivas.registration.repeatability import REPEATABILITY, vessel_repeatability
from retivas.registration.stations import SPACING
from retivas.registration.visits import Visit, line_up

type Fields = dict[str, Any]

_VERDICT = ("change_percent", "repeatability_percent", "exceeds_repeatability")
CHANGE_COLUMNS = (
    *("visit", "baseline_visit", "status", "measure", "unit", "value", "baseline_value", "change"),
    *(*_VERDICT, "overlap", "error_px", "message"),
)
VESSEL_COLUMNS = (
    *("visit", "baseline_visit", "vessel", "type", "x_px", "y_px", "length_px"),
    *("width_px", "baseline_width_px", "change_px", *_VERDICT),
)
_FEWEST_STATIONS, _NARROWEST = 6, 2.0
"""What a vessel needs for a row of its own. The width is in multiples of the blur."""
_SAME_SCALE = 1.1
"""Between pictures whose pixels differ by more than this, the camera or its setting is another."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """The visits of one eye, and how they differ. Lengths are in the baseline's pixels.

    A row's `index` is its visit's place among those given, from 0.
    """

    visits: list[Visit]
    baseline: Visit | None
    changes: list[Fields] = field(default_factory=list, repr=False)
    """The rows of `changes.csv`: one for each visit and measure, or for a visit that has none."""
    vessel_changes: list[Fields] = field(default_factory=list, repr=False)
    """The rows of `vessel_changes.csv`: one for each visit and vessel."""
    area: Mask | None = field(default=None, repr=False)
    """What every measured visit shows."""
    centrelines: dict[int, list[Array]] = field(default_factory=dict, repr=False)
    """Of each of those vessels within the area, as (n, 2) x and y."""

    def visit_rows(self) -> list[Fields]:
        """What became of each visit, and which of its measures exceed their repeatability."""
        exceeding = [row for row in self.changes if row.get("exceeds_repeatability") == "yes"]
        return [
            _about(self, index)
            | {"is_baseline": visit is self.baseline}
            | {"exceeding": [row["measure"] for row in exceeding if row["index"] == index]}
            for index, visit in enumerate(self.visits)
        ]


def compare(
    photographs: Sequence[Photograph],
    *,
    labels: Sequence[str] | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Measure the same stretches of the same vessels in several pictures of one eye.

    The disc, the scale and the types are the baseline's: the first picture that can be measured
    and that another aligns with. An `Eye` brings its corrections and its pixel size.

    Args:
        photographs: Paths, RGB or grey arrays, or `Eye`s, earliest first.
        labels: What to call the visits. By default they are numbered from 1.
        progress: Told of each step; see `progress_bars`.

    Returns:
        The `Comparison`. Each of its `visits` has a `status`, and a `message` unless that is "ok".

    Raises:
        RegistrationError: No two of the pictures align.
        UsageError: There are fewer than two, or not as many as labels.

    Examples:
        >>> for row in retivas.compare(["2021.jpg", "2024.jpg"]).changes:
        ...     print(row["visit"], row["measure"], row["change_percent"])
    """
    labels = labels or [str(number) for number in range(1, len(photographs) + 1)]
    if len(photographs) < 2 or len(labels) != len(photographs):
        raise UsageError("compare takes two or more photographs, and as many labels if any")
    named = track(list(zip(labels, photographs, strict=True)), "Finding vessels", progress)
    comparison = compare_visits([Visit.of(*pair) for pair in named], progress)
    if comparison.baseline is None:
        faults = [visit.message for visit in comparison.visits if visit.status != "ok"]
        raise RegistrationError(faults[-1])
    return comparison


def compare_visits(visits: Sequence[Visit], progress: Progress = silent) -> Comparison:
    """As `compare`, but whatever goes wrong is told in the rows."""
    visits, baseline = line_up(visits, progress)
    if baseline and baseline.status == "ok":
        visits = [_judged(visit, baseline) for visit in visits]
    measured = sorted(
        (index for index, visit in enumerate(visits) if visit.status == "ok"),
        key=lambda index: visits[index] is not baseline,
    )
    comparison = Comparison(list(visits), baseline)
    if len(measured) < 2:
        rows = [_about(comparison, index) for index in range(len(visits))]
        alone = "no other visit can be measured"
        return replace(comparison, changes=[r | {"message": r["message"] or alone} for r in rows])
    follow_up = FollowUp([visits[index] for index in measured])
    changes = [
        *_measure_rows(follow_up, [_about(comparison, index) for index in measured]),
        *(_about(comparison, index) for index in range(len(visits)) if index not in measured),
    ]
    vessels = list(_vessel_rows(follow_up, [_about(comparison, index) for index in measured]))
    return replace(
        comparison,
        changes=sorted(changes, key=lambda row: row["index"]),
        vessel_changes=sorted(vessels, key=lambda row: row["index"]),
        area=follow_up.area,
        centrelines=_centrelines(follow_up, {row["vessel"] for row in vessels}),
    )


def _judged(visit: Visit, baseline: Visit) -> Visit:
    """Whether a visit that aligns may also be measured against the baseline."""
    if visit.status != "ok" or not visit.registration:
        return visit
    if visit.is_angiogram != baseline.is_angiogram:
        why = "an angiogram shows vessels at other widths than a photograph does"
        return replace(visit, status="unusable", message=why)
    is_alike = visit.eye.fundus.modality is baseline.eye.fundus.modality
    if not (is_alike and 1 / _SAME_SCALE < visit.registration.transform.zoom < _SAME_SCALE):
        what = "scale" if is_alike else "kind of picture"
        doubt = f"the {what} differs from the baseline's; the repeatability is that of one camera"
        return replace(visit, message=doubt)
    return visit


def _about(comparison: Comparison, index: int) -> Fields:
    visit, baseline = comparison.visits[index], comparison.baseline
    pair = visit.registration
    return {
        "index": index,
        "visit": visit.label,
        "baseline_visit": baseline and baseline.label,
        "status": visit.status,
        "overlap": pair and round(pair.overlap, 3),
        "error_px": pair and round(pair.error_px, 2),
        "message": visit.message,
    }


def _measure_rows(follow_up: FollowUp, visits: list[Fields]) -> Iterator[Fields]:
    for column, quantity, values, reason in follow_up.courses():
        for number, visit in enumerate(visits):
            value, first = (None, None) if values is None else values[[number, 0]].tolist()
            change, verdict = _change(value if number else None, first, REPEATABILITY[quantity])
            cells = {"value": value, "baseline_value": first, "change": change, **verdict}
            named = {"measure": column, "unit": SUMMARY[column].unit}
            yield visit | named | cells | {"message": reason or visit["message"]}


def _vessel_rows(follow_up: FollowUp, visits: list[Fields]) -> Iterator[Fields]:
    if follow_up.withheld("width_px"):
        return
    stations = follow_up.stations
    counts = np.bincount(stations.vessels[stations.resolved(_NARROWEST)])
    for vessel in np.flatnonzero(counts >= _FEWEST_STATIONS).tolist():
        chosen = stations.vessels == vessel
        (changes, errors), count = stations.changes(chosen), int(counts[vessel])
        first, middle = (
            float(stations.widths[0, chosen].mean()),
            stations.points[chosen][count // 2],
        )
        about = {
            "vessel": vessel,
            "type": str(stations.types[chosen][0]),
            "x_px": round(float(middle.real), 1),
            "y_px": round(float(middle.imag), 1),
            "length_px": round(count * SPACING * follow_up.disc),
            "baseline_width_px": first,
        }
        for number, visit in enumerate(visits):
            width, limit = first * math.exp(changes[number]), vessel_repeatability(errors[number])
            change, verdict = _change(width if number else None, first, limit if number else None)
            names = {name: visit[name] for name in ("index", "visit", "baseline_visit")}
            yield names | about | {"width_px": width, "change_px": change} | verdict


def _change(value: Any, first: Any, limit: Any) -> tuple[float | None, Fields]:
    if value is None or not first:
        return None, dict.fromkeys(_VERDICT) | {"repeatability_percent": limit}
    percent = 100 * (value / first - 1)
    verdict = percent, limit, "yes" if abs(percent) > limit else "no"
    return value - first, dict(zip(_VERDICT, verdict, strict=True))


def _centrelines(follow_up: FollowUp, wanted: set[int]) -> dict[int, list[Array]]:
    measures, area = follow_up.measures, follow_up.area
    lines: dict[int, list[Array]] = {vessel: [] for vessel in wanted}
    for segment, line in zip(measures.segments, measures.centrelines, strict=True):
        if segment["vessel"] in wanted:
            inside = area[pixels_at(as_complex(line), area.shape)]
            cuts = np.flatnonzero(np.diff(inside)) + 1
            lines[segment["vessel"]] += np.split(line, cuts)[int(not inside[0]) :: 2]
    return lines
