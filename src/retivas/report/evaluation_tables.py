"""The scores of an evaluation as flat rows, for CSV files and for its pages."""

from collections.abc import Iterator, Mapping
from typing import Any

from retivas.evaluation.experiment import Experiment
from retivas.evaluation.results import Evaluation, Subject

type Row = dict[str, Any]


def tables(experiment: Experiment) -> dict[str, list[Row]]:
    """The rows of each CSV file, by its name. A table may be empty."""
    return {
        "summary": [_summary(run) for run in experiment.runs],
        "images": [_image(run, image) for run in experiment.runs for image in run.images],
        "observers": [row for run in experiment.runs for row in _observers(run)],
        "comparisons": experiment.comparisons,
        "published": list(_published(experiment)),
    }


def _summary(run: Evaluation) -> Row:
    subject: Subject = "vessels" if run.has("vessels") else "anatomy"
    row: Row = {"run": run.name, "protocol": run.protocol["name"]}
    row |= {"images": len(run.counted(subject)), "images_left_out": len(run.left_out(subject))}
    row |= {key: run.protocol.get(key) for key in ("dataset", "model_file", "threshold")}
    for name, value in run.pooled.items():
        low, high = run.intervals[name] or (None, None)
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    means = {f"mean_{name}": value for name, value in run.mean.items()}
    return row | means | {"reasons": _joined(run.reasons)}


def _image(run: Evaluation, image: Row) -> Row:
    flat = {key: value for key, value in image.items() if not key.endswith("second_observer")}
    return {"run": run.name} | flat | {"reasons": _joined(image["reasons"])}


def _joined(reasons: Mapping[str, str]) -> str:
    return "; ".join(dict.fromkeys(reasons.values()))


def _observers(run: Evaluation) -> Iterator[Row]:
    if run.against_second_observer and run.second_observer:
        yield {"run": run.name, "scored": "run", "against": "first observer"} | run.pooled
        against_second = run.against_second_observer
        yield {"run": run.name, "scored": "run", "against": "second observer"} | against_second
        observers = {"run": run.name, "scored": "second observer", "against": "first observer"}
        yield observers | run.second_observer


def _published(experiment: Experiment) -> Iterator[Row]:
    """Each figure of a paper beside ours. Ours for a quoted "Second observer" is the dataset's."""
    sources: list[tuple[str, Mapping[str, float], Mapping[str, float | None]]] = [
        (run.name, run.published, run.pooled | {f"mean_{k}": v for k, v in run.mean.items()})
        for run in experiment.runs
    ]
    for quoted in experiment.quoted:
        is_observer = quoted.name.casefold() == "second observer"
        observer = experiment.runs[0].second_observer if is_observer else None
        sources.append((quoted.name, quoted.published, observer or {}))
    for name, published, ours in sources:
        for metric, figure in published.items():
            yield {"run": name, "metric": metric, "published": figure, "measured": ours.get(metric)}
