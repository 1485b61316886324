"""The calibres of one eye: its columns, and the vessels that they rest on."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from retivas.arrays import Array, Mask
from retivas.morphometry import calibre
from retivas.morphometry.lookup import values_at
from retivas.morphometry.points import as_xy
from retivas.morphometry.records import Missing, Row
from retivas.morphometry.regions import ZONE_B
from retivas.morphometry.tracing import TYPE_NAMES, UNTYPED
from retivas.morphometry.trunks import Choice, Passages, Trunk, choose, passages
from retivas.morphometry.vessels import Vessels

TYPES_GIVEN = "the types were not found by a model"
_CIRCLE = 2.2
"""Disc radii. It is on this circle that zone B must be seen."""
_LEAST_IN_VIEW, _LEAST_READABLE = 0.75, 0.9
"""Of the circle, and of its part in view. A shadow any longer could hide a main vessel."""
_KINDS = {"artery": ("crae", "arteries"), "vein": ("crve", "veins")}
_COUNTED = 0.5
"""The share of the circles on which a vessel must be chosen, to be shown as one of the widest."""


@dataclass(frozen=True, eq=False)
class Calibres:
    vessels: Vessels
    is_left_out: Mask
    """For each whole vessel."""

    def row(self) -> Row:
        """Lengths are in pixels, and have no unit in their names."""
        row: Row = {}
        microns, size_note = self.vessels.pixel_size.microns, self.vessels.pixel_size.note
        for kind, (name, _) in _KINDS.items():
            for ending in ("", "_temporal"):
                found = self._enough(kind, temporal=bool(ending))
                formula = partial(calibre.knudtson, kind=kind)
                row[name + ending] = (
                    found if isinstance(found, Missing) else found.combined(formula)
                )
            choice, found = self._choices[kind, False], self._enough(kind, temporal=False)
            row[f"{name}_vessels"] = choice if isinstance(choice, Missing) else choice.count
            if microns is None or isinstance(found, Missing):
                row[f"{name}_hubbard_um"] = (
                    found if isinstance(found, Missing) else Missing(size_note)
                )
            else:
                scaled = [tuple(microns * width for width in series) for series in found.series]
                in_microns = Choice(found.count, scaled, found.shares)
                row[f"{name}_hubbard_um"] = in_microns.combined(partial(calibre.hubbard, kind=kind))
        for ending in ("", "_temporal", "_hubbard_um"):
            artery, vein = row["crae" + ending], row["crve" + ending]
            ratio = artery / vein if isinstance(artery, float) and isinstance(vein, float) else None
            row["avr" + ending.removesuffix("_um")] = ratio or (
                artery if isinstance(artery, Missing) else vein
            )
        return row | {"type_confidence": self._type_confidence(row["avr"])}

    @cached_property
    def trunks(self) -> list[Trunk]:
        """The arteries and then the veins, each from the widest."""
        trunks: dict[int, Trunk] = {}
        for (kind, temporal), choice in self._choices.items():
            if isinstance(choice, Missing):
                continue
            shares = np.bincount(self._passages.run, choice.shares)
            for run in np.flatnonzero(shares >= _COUNTED - 1e-9).tolist():
                if run not in trunks:
                    weights = choice.shares * (self._passages.run == run)
                    trunks[run] = self._trunk(kind, weights, temporal=temporal)
        return sorted(trunks.values(), key=lambda trunk: (trunk.kind, -trunk.width_px))

    @cached_property
    def confidences(self) -> Array | None:
        """At each point of the centrelines, from 0 to 1."""
        sure = self.vessels.anatomy.confidence
        return None if sure is None else values_at(sure, self.vessels.curves.points) / 255

    @cached_property
    def _passages(self) -> Passages:
        vessels = self.vessels
        is_allowed = (vessels.trees.whole_types != UNTYPED) & ~self.is_left_out
        return passages(vessels.trees, vessels.widths, vessels.landmarks, is_allowed)

    @cached_property
    def _choices(self) -> dict[tuple[str, bool], Choice | Missing]:
        choices: dict[tuple[str, bool], Choice | Missing] = {}
        for temporal in (False, True):
            reason = self._obstacle(temporal=temporal)
            for kind in _KINDS:
                if reason:
                    choices[kind, temporal] = Missing(reason)
                else:
                    types = self.vessels.trees.whole_types[self._passages.vessel]
                    is_of_type = types == TYPE_NAMES.index(kind)
                    choices[kind, temporal] = choose(self._passages, is_of_type, temporal=temporal)
        return choices

    def _enough(self, kind: str, *, temporal: bool) -> Choice | Missing:
        choice = self._choices[kind, temporal]
        if isinstance(choice, Missing) or choice.series:
            return choice
        fewest = calibre.FEWEST_TEMPORAL if temporal else calibre.FEWEST_VESSELS
        return Missing(f"fewer than {fewest} {_KINDS[kind][1]} cross {_place(temporal)}")

    def _obstacle(self, *, temporal: bool) -> str:
        vessels, landmarks = self.vessels, self.vessels.landmarks
        untyped = "" if vessels.trees.whole_types.any() else vessels.type_note
        if reason := vessels.untraced or landmarks.disc_note or untyped:
            return reason
        if temporal and landmarks.side_note:
            return landmarks.side_note
        ways = landmarks.direction(np.arange(-90, 91) if temporal else np.arange(360))
        centre, radius = ZONE_B.frame(landmarks)
        in_view, readable = vessels.sight.at(centre + ways * _CIRCLE * radius)
        if in_view.mean() < _LEAST_IN_VIEW:
            return f"too much of {_place(temporal)} is out of view for CRAE and CRVE"
        if readable.sum() < _LEAST_READABLE * in_view.sum():
            return f"too much of {_place(temporal)} cannot be read for CRAE and CRVE"
        return ""

    def _trunk(self, kind: str, shares: Array, *, temporal: bool) -> Trunk:
        found, curves = self._passages, self.vessels.curves
        weights = found.weights(shares)
        at = found.points[weights > 0.05 * weights.max()]
        across = 0.5j * curves.tangents[at] * self.vessels.widths.at_points[at]
        sure, middle = self.confidences, curves.points[at]
        lines = as_xy(np.array([middle, middle - across, middle + across]))
        return Trunk(
            kind,
            int(found.vessel[shares.argmax()]),
            sorted(set(curves.owner[at].tolist())),
            float(shares @ found.width / shares.sum()),
            min(float(shares.sum()), 1.0),
            None if sure is None else float(weights @ sure[found.points]),
            temporal,
            lines[0],
            lines[1:],
        )

    def _type_confidence(self, avr: object) -> float | Missing:
        sure = [
            (t.confidence, t.share * t.width_px**2) for t in self.trunks if t.confidence is not None
        ]
        if not sure:
            return avr if isinstance(avr, Missing) else Missing(TYPES_GIVEN)
        values, weights = np.transpose(sure)
        return float(np.clip(np.average(values, weights=weights), 0, 1))


def _place(temporal: bool) -> str:
    return "the temporal side of zone B" if temporal else "zone B"
