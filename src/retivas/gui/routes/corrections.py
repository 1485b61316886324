"""Choosing, correcting and reviewing. Each answers with the image as it then is."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from retivas.errors import UsageError, naming
from retivas.eye.corrections import Corrections
from retivas.eye.eye import Eye
from retivas.eye.steps import NewTypes, Point, SetPixelSize
from retivas.gui import merging
from retivas.gui.layers import as_photographed
from retivas.gui.measured import shown_lines
from retivas.gui.routes.images import describe
from retivas.gui.routes.web import Call, route
from retivas.imaging.modality import Modality
from retivas.morphometry.api import check_pixel_size
from retivas.settings import Settings


class _Choices(Settings):
    model: str | None = None
    modality: Modality | None = None
    threshold: float | None = None
    from_nothing: bool = False
    despite_quality: bool = False


class _Retyping(Settings):
    kind: Literal["artery", "vein"]
    point: Point
    whole: bool


class _Review(Settings):
    review: Literal["", "accepted", "excluded"]
    reason: str = Field("", max_length=1000)
    version: str | None = None


def _change(
    call: Call, change: Callable[[Eye], Corrections], version: str | None = None
) -> dict[str, Any]:
    call.workspace.updater.give_way()
    call.workspace.eyes.change(call.image, change, version)
    return describe(call)


def choose(call: Call) -> object:
    choices = _Choices.checked(call.json()).model_dump(exclude_unset=True)
    if "model" in choices:
        opened, key = call.opened(), call.workspace.classifiers.require(choices["model"])
        if opened.earlier_model:
            choices |= {"findings": None, "threshold": None}
        elif key == opened.item.model:
            del choices["model"]  # Naming the run's model must not drop what was found with it.
    return _change(call, lambda eye: eye.corrections.changed(**choices))


def add_step(call: Call) -> object:
    step = call.json()

    def added(eye: Eye) -> Corrections:
        corrections, fundus = eye.corrections.with_steps(step), eye.inputs.fundus
        if isinstance(new := corrections.steps[-1], SetPixelSize):
            check_pixel_size(new.microns, fundus.diameter if fundus else None)
        return corrections

    return _change(call, added)


def retype(call: Call) -> object:
    """It also answers with the segment's new line, or a note if the measurements lack it."""
    asked = _Retyping.checked(call.json())

    def retyped(eye: Eye) -> Corrections:
        measures = eye.measures
        if (segment := _segment_at(eye, asked.point)) is None:
            raise UsageError("there is no longer a vessel there")
        vessel = measures.segments[segment]["vessel"]
        where = measures.pixels_of(measures.segments_of(vessel) if asked.whole else [segment])
        if not where.any():
            raise UsageError("That piece has no pixels of its own. Retype the whole vessel.")
        after = measures.retyped(segment, asked.kind, whole=asked.whole)
        masks = (as_photographed(eye, mask) for mask in (where, after.arteries, after.veins))
        return eye.corrections.with_steps(NewTypes.of(*masks))

    image, eye = _change(call, retyped), call.opened().eye
    segment = _segment_at(eye, asked.point)
    if segment is not None and eye.measures.segments[segment]["type"] == asked.kind:
        (line,) = shown_lines(eye, [eye.measures.centrelines[segment]])
        return {"image": image, "note": "", "line": line}
    note = "Its pixels have the new type, but it is too short to be measured as a segment."
    return {"image": image, "note": note, "line": None}


def _segment_at(eye: Eye, point: Point) -> int | None:
    fundus = eye.inputs.fundus
    return eye.measures.segment_at(*(fundus.points_to_square(point) if fundus else point))


def rewind(call: Call, steps: int) -> object:
    return _change(call, lambda eye: eye.corrections.rewound(steps))


def review(call: Call) -> object:
    """Accepting keeps what was seen. Excluding needs a reason, but no readable file."""
    asked = _Review.checked(call.json())
    verdict = {"review": asked.review, "reason": asked.reason.strip()}
    if asked.review == "accepted":
        return _change(call, lambda eye: eye.corrections.changed(**verdict), asked.version)
    if asked.review and not verdict["reason"]:
        raise UsageError("give a reason for excluding it")
    call.workspace.eyes.change_unopened(call.image, lambda chosen: chosen.changed(**verdict))
    return describe(call)


def open_saved(call: Call) -> object:
    """Those of another picture are applied only if the user insists, and then only their steps."""
    opened, content = call.opened(), call.content()
    own, name = opened.eye.corrections, opened.item.file
    with naming(call.name):
        saved = Corrections.decode(content)
        merging.require_size(saved, own, name)
    if merging.is_of(saved, own, name):
        models = call.study.model_keys()
        image = _change(call, lambda eye: merging.restored(saved, eye.corrections, models))
    elif "insist" in call.query:
        image = _change(call, lambda eye: eye.corrections.merged(saved))
    else:
        return {
            "question": f"Apply another picture's corrections to {name}?",
            "consequence": f"{call.name} was made on {saved.name}. One Undo takes all of it back.",
        }
    now, note = call.opened().eye.corrections, ""
    if now == own:
        note = f"{name} already has all that is in {call.name}."
    elif not merging.have_one_start(saved, now):
        note = (
            f"{call.name} was drawn with another model, image type or threshold than this image "
            "has, so the mask may differ from the one that was saved."
        )
    return {"image": image, "note": note}


ROUTES = [
    route("PATCH", "/images/{image}", choose),
    route("POST", "/images/{image}/steps", add_step),
    route("POST", "/images/{image}/retype", retype),
    route("POST", "/images/{image}/undo", lambda call: rewind(call, 1)),
    route("POST", "/images/{image}/redo", lambda call: rewind(call, -1)),
    route("PUT", "/images/{image}/review", review),
    route("POST", "/images/{image}/strokes", open_saved),
]
