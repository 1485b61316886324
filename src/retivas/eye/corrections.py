"""All that a person has chosen, drawn and decided for one picture."""

import os
from bisect import bisect_left
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from retivas.errors import InputError, naming
from retivas.eye.findings import Findings
from retivas.eye.packing import Document
from retivas.eye.steps import CHANGES, Edit, Forget, Step
from retivas.imaging.modality import Modality
from retivas.io.atomic import write_atomically


class Corrections(Document):
    """Steps in order, with the findings that they were made on. They never change in place.

    Because the findings are kept, the same corrections give the same vessels, types and landmarks
    whatever the models have become since. Get them from `Eye.corrections`.

    Examples:
        >>> eye = retivas.analyse("eye.jpg").corrected({"action": "fovea", "point": (310, 355)})
        >>> eye.corrections.save("eye.json")
        >>> retivas.analyse("eye.jpg", corrections="eye.json").anatomy.fovea
        (310.0, 355.0)
    """

    FORMAT: ClassVar[int] = 2
    KIND: ClassVar[str] = "corrections"

    picture: tuple[str, ...] = ()
    """Short hashes of the picture's file and of its pixels. Either one identifies it."""
    name: str = Field("", max_length=1000)
    """The picture's name, for messages."""
    width: int = 0
    height: int = 0

    model: str | None = None
    """The name of the vessel model, if one was chosen for this picture."""
    modality: Modality | None = None
    threshold: float | None = Field(None, gt=0, lt=1)
    from_nothing: bool = False
    """Whether strokes teach a blank model."""
    despite_quality: bool = False

    steps: tuple[Step, ...] = ()
    joined: tuple[Annotated[int, Field(ge=1)], ...] = ()
    """The numbers of the steps that were added together with the one before."""
    undone: int = Field(0, ge=0)
    """The last so many steps do not count, but can be redone."""

    review: Literal["", "accepted", "excluded"] = ""
    reason: str = Field("", max_length=1000)
    """Why it was excluded."""
    findings: Findings | None = Field(None, repr=False)

    @property
    def done(self) -> tuple[Step, ...]:
        return self.steps[: max(0, len(self.steps) - self.undone)]

    @property
    def live(self) -> dict[int, Edit]:
        """The steps that count, by number."""
        live: dict[int, Edit] = {}
        for number, step in enumerate(self.done):
            if isinstance(step, Forget):
                for earlier in step.steps:
                    live.pop(earlier, None)
            else:
                live[number] = step
        return live

    def edits(self, *changes: str) -> tuple[Edit, ...]:
        """The steps that count and that change one of some things, as `changes` names them."""
        return tuple(step for step in self.live.values() if CHANGES[step.action] in changes)

    @property
    def changes(self) -> tuple[str, ...]:
        """What is corrected: some of mask, types, disc, fovea, side, pixel_size and leave_out."""
        changed = {CHANGES[step.action] for step in self.live.values()}
        changed |= {"mask"} if self.threshold or self.from_nothing else set()
        return tuple(word for word in dict.fromkeys(CHANGES.values()) if word in changed)

    @property
    def is_settled(self) -> bool:
        """Whether a person has worked on the result, so that no model may change it unasked."""
        return bool(self.steps or self.changes or self.review == "accepted")

    @property
    def is_untouched(self) -> bool:
        """Whether nothing was done for this picture, unless it was to choose its model."""
        return not (self.is_settled or self.review or self.modality or self.despite_quality)

    def changed(self, **changes: Any) -> Self:
        """With other choices or another review.

        The findings and the threshold suit only the model that they came from, so they go with it.
        """
        new = self.checked(dict(self) | changes)
        stale: dict[str, None] = {}
        if (new.model, new.modality) != (self.model, self.modality):
            stale["findings"] = None
        if new.from_nothing != self.from_nothing or (
            new.model != self.model and not new.from_nothing
        ):
            stale["threshold"] = None
        return new.model_copy(update={name: None for name in stale if name not in changes})

    def with_steps(self, *steps: object) -> Self:
        """With more steps, each a step or a dict of one, which are undone together.

        They replace any that were undone.
        """
        if not steps:
            return self
        first = len(self.done)
        joined = (*(n for n in self.joined if n < first), *range(first + 1, first + len(steps)))
        return self.changed(steps=(*self.done, *steps), joined=joined, undone=0)

    def rewound(self, steps: int) -> Self:
        """Undo some steps, or redo them if the number is negative."""
        # Steps that were added together are undone and redone together.
        stops = [
            n for n in range(len(self.steps) + 1) if n not in self.joined or n == len(self.steps)
        ]
        at = bisect_left(stops, len(self.done)) - steps
        return self.changed(undone=len(self.steps) - stops[min(max(at, 0), len(stops) - 1)])

    def merged(self, other: Corrections) -> Self:
        """With the steps that count in some others, as one step to undo. None is added twice."""
        own = list(self.live.values())
        return self.with_steps(*(step for step in other.live.values() if step not in own))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write them as one JSON file."""
        write_atomically(path, self.encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` or the app wrote, in this or an earlier release."""
        with naming(os.fspath(path)):
            try:
                return cls.decode(Path(path).read_bytes())
            except OSError as error:
                raise InputError(error.strerror or str(error)) from error

    @classmethod
    def migrated(cls, values: dict[str, Any], version: int) -> dict[str, Any]:
        if version > 1:
            return values
        return values | {"steps": [_from_format_1(step) for step in values.get("steps", ())]}


def _from_format_1(step: dict[str, Any]) -> dict[str, Any]:
    """A disc was a circle in a canvas's coordinates, and paint lay over all teaching strokes."""
    if step["action"] == "teach":
        return step | {"under_paint": True}
    if step["action"] != "disc":
        return step
    if (circle := step["circle"]) is None:
        return {"action": "disc", "ellipse": None}
    radii = dict.fromkeys(("radius_x", "radius_y"), circle["radius"])
    return {"action": "disc", "ellipse": {"x": circle["x"] - 0.5, "y": circle["y"] - 0.5, **radii}}
