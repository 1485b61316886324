"""The plots of an evaluation, as SVG. Runs differ in dashes as well as in colour."""

import warnings
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from retivas.arrays import Array
from retivas.evaluation.metrics import WIDTH_METRICS, Scores
from retivas.evaluation.ranking import rates
from retivas.evaluation.results import Evaluation
from retivas.evaluation.statistics import BAND_RATES
from retivas.report.evaluation_words import LABELS

type Runs = Sequence[Evaluation]
type Panel = Callable[[Axes, Runs], None]

MOST_BANDS = 4
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
"""Okabe and Ito's palette."""
_DASHES = ((1, 0), (5, 1.5), (1.2, 1.2), (6, 1.5, 1.2, 1.5), (2.5, 2.5))
_POINTS = 600
_DOT: dict[str, Any] = {"marker": "o", "linestyle": "", "markeredgecolor": "white", "markersize": 7}
_CROSS: dict[str, Any] = _DOT | {"marker": "X", "color": "black", "markersize": 10}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "retivas",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#566273",
    "axes.grid": True,
    "grid.color": "#e6eaee",
}


def plots(runs: Runs) -> dict[str, bytes]:
    """By name, each plot that can be drawn for some runs on the same images."""
    drawn = {}
    if runs[0].pooled["auc"] is not None:
        marks = {"Operating point": _DOT | {"color": "#566273"}}
        marks |= {"Second observer": _CROSS} if runs[0].second_observer else {}
        drawn["roc"] = _svg(runs, [_roc, _roc_corner], marks)
        drawn["precision-recall"] = _svg(runs, [_precision_recall], marks)
        observer = {name: mark for name, mark in marks.items() if mark is _CROSS}
        drawn["widths"] = _svg(runs, [_widths], observer)
    if any(run.likelihoods for run in runs):
        panels = [_likelihoods("vessel"), _likelihoods("background")]
        drawn["likelihood"] = _svg(runs, panels, {}, lambda run: bool(run.likelihoods))
    return drawn


def _svg(
    runs: Runs,
    panels: Sequence[Panel],
    marks: dict[str, dict[str, Any]],
    is_shown: Callable[[Evaluation], bool] = lambda _: True,
) -> bytes:
    keys = [(r.name, Line2D([], [], **_line(n))) for n, r in enumerate(runs) if is_shown(r)]
    keys += [(name, Line2D([], [], **mark)) for name, mark in marks.items()]
    longest = max(len(name) for name, _ in keys)
    columns = max(1, min(4, 75 * len(panels) // (longest + 10)))
    height = 4.2 + 0.21 * -(-len(keys) // columns)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The reader's fonts draw the text.
        figure = Figure((5.6 * len(panels), height), layout="constrained")
        for number, panel in enumerate(panels, 1):
            panel(figure.add_subplot(1, len(panels), number), runs)
        names = [name.encode(errors="replace").decode() for name, _ in keys]
        layout: dict[str, Any] = {"ncols": columns, "frameon": False, "handlelength": 3}
        figure.legend([key for _, key in keys], names, loc="outside lower center", **layout)
        figure.savefig(file := BytesIO(), format="svg", metadata={"Date": None})
    return file.getvalue()


def _line(number: int) -> dict[str, Any]:
    colour, dashes = _COLOURS[number % len(_COLOURS)], _DASHES[number % len(_DASHES)]
    return {"color": colour, "dashes": dashes, "linewidth": 1.6}


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """Points at even steps along a curve. Both ends of any longer step are among them."""
    along = np.hypot(np.diff(x, prepend=0), np.diff(y, prepend=0)).cumsum()
    after = np.searchsorted(along, np.linspace(0, along[-1], _POINTS))
    kept = np.unique(np.clip([after - 1, after], 0, len(x) - 1))
    return x[kept], y[kept]


def _points(axes: Axes, runs: Runs, place: Callable[[Any], tuple[float, float]]) -> None:
    for number, run in enumerate(runs):
        axes.plot(*place(run.pooled), color=_line(number)["color"], **_DOT)
    observer = runs[0].second_observer
    if observer and None not in (observer["sensitivity"], observer["specificity"]):
        axes.plot(*place(observer), **_CROSS)


def _roc(axes: Axes, runs: Runs) -> None:
    for number, run in enumerate(runs):
        style = _line(number)
        axes.plot(*_thinned(*rates(run.tally.ranking.counts)), **style)
        if run.bootstrap and len(runs) <= MOST_BANDS:
            low, high = run.bootstrap.band
            axes.fill_between(BAND_RATES, low, high, color=style["color"], alpha=0.14, linewidth=0)
    _points(axes, runs, lambda scores: (1 - scores["specificity"], scores["sensitivity"]))
    axes.set(xlim=(0, 1), ylim=(0, 1.005), title="ROC")
    axes.set(xlabel="False positive rate", ylabel="True positive rate")


def _roc_corner(axes: Axes, runs: Runs) -> None:
    _roc(axes, runs)
    lowest = min(run.pooled["sensitivity"] or 0 for run in runs)
    widest = max(1 - (run.pooled["specificity"] or 0) for run in runs)
    axes.set(xlim=(0, min(1, max(0.15, 1.3 * widest))), ylim=(max(0, min(0.6, lowest - 0.1)), 1))
    axes.set(title="Its upper left corner, enlarged")


def _precision_recall(axes: Axes, runs: Runs) -> None:
    for number, run in enumerate(runs):
        false, true = run.tally.ranking.counts[:, ::-1].cumsum(1)
        recall, precision = _thinned(true / true[-1], true / (true + false))
        # Between two thresholds, precision does not follow a straight line.
        steps = np.append(0, recall), np.append(precision[0], precision)
        axes.plot(*steps, drawstyle="steps-pre", **_line(number))
    _points(axes, runs, lambda scores: (scores["sensitivity"], scores["precision"] or 0))
    axes.set(xlim=(0, 1), ylim=(0, 1.005), title="Precision and recall")
    axes.set(xlabel="Recall (sensitivity)", ylabel="Precision")


def _widths(axes: Axes, runs: Runs) -> None:
    present = [name for name in WIDTH_METRICS if runs[0].pooled[name] is not None]

    def draw(scores: Scores, **style: Any) -> None:
        values = np.array([scores[name] for name in present], float)
        axes.plot([LABELS[name] for name in present], values, **style)

    for number, run in enumerate(runs):
        draw(run.pooled, marker="o", markersize=4, **_line(number))
    if runs[0].second_observer:
        draw(runs[0].second_observer, **_CROSS)
    axes.set(ylim=(0, 1.03), title="Sensitivity by vessel width")
    axes.set(xlabel="Width of the labelled vessel", ylabel="Sensitivity")


def _likelihoods(label: str) -> Panel:
    def panel(axes: Axes, runs: Runs) -> None:
        for number, run in enumerate(runs):
            for curves in run.likelihoods[: 1 if runs[1:] else None]:
                values = curves[label]
                axes.plot(range(1, len(values) + 1), values, marker=".", **_line(number))
        axes.set(title=f"Mixture of the {label} class", xlabel="EM iteration")
        axes.set(ylabel="Mean log-likelihood")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    return panel
