"""The charts of `evaluate`."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from fairslate.offline.evaluate.compare import Comparison
    from fairslate.offline.evaluate.tradeoff import TradeoffRow

PANELS = {"ndcg": "nDCG", "mrr": "MRR", "exposure": "Exposure", "count": "Count"}
MARKERS = "osD^vPX"  # so that colour is not the only thing that tells lines apart
STYLE: Any = {
    "text.parse_math": False,  # a group's name is text, dollar signs included
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}


class Point(NamedTuple):
    label: str
    exposure: float
    ndcg: float


def tradeoff_chart(
    curves: Mapping[str, Sequence[Point]], path: Path, x_label: str = "Exposure", y_label: str = "nDCG"
) -> None:
    """Draw nDCG against exposure, one line a method. The path's suffix picks the format."""
    with rc_context(STYLE):
        figure = Figure(figsize=(7, 4.5), layout="constrained")
        _draw_tradeoff(figure.subplots(), curves, x_label, y_label)
        figure.savefig(path, dpi=150)


def sweep_chart(rows: Sequence[TradeoffRow], file: IO[bytes], image_format: str) -> None:
    """Draw the trade-off of each group, and beside it each measure against alpha. Dashes mark the level without one."""
    by_group: dict[str, list[TradeoffRow]] = {}
    for row in rows:
        by_group.setdefault(row.group or "", []).append(row)
    shown = dict(sorted(by_group.items(), key=lambda entry: -_movement(entry[1]))[: len(MARKERS)])
    curves = {
        group: [Point("none" if row.alpha is None else f"{row.alpha:g}", row.exposure or 0, row.ndcg) for row in line]
        for group, line in shown.items()
    }
    with rc_context(STYLE):
        figure = Figure(figsize=(12, 5.5), layout="constrained")
        grid = figure.add_gridspec(2, 3, width_ratios=(2, 1, 1))
        _draw_tradeoff(figure.add_subplot(grid[:, 0]), curves, "Exposure, at the alpha shown", "nDCG")
        for place, (field, label) in enumerate(PANELS.items()):
            axes = figure.add_subplot(grid[place // 2, 1 + place % 2], xlabel="alpha", ylabel=label)
            of_all = field in ("ndcg", "mrr")
            for (plain, *line), marker in zip(shown.values(), MARKERS[:1] if of_all else MARKERS, strict=False):
                alphas, values = ([getattr(row, name) or 0 for row in line] for name in ("alpha", field))
                (drawn,) = axes.plot(alphas, values, marker=marker, markersize=4, color="0.25" if of_all else None)
                axes.axhline(getattr(plain, field) or 0, color=drawn.get_color(), linestyle="--", linewidth=0.8)
        figure.savefig(file, format=image_format, dpi=150)


def comparison_chart(comparison: Comparison, file: IO[bytes], image_format: str) -> None:
    """Draw each policy's utility kept, from its worst list to its best, and beside it the groups' gains and losses."""
    names = [row.policy for row in comparison.policies]
    with rc_context(STYLE):
        figure = Figure(figsize=(12, 5.5), layout="constrained")
        utility, groups = figure.subplots(1, 2)
        lines = []
        for kept, dashes in zip(comparison.kept, cycle(["-", "--", ":", "-."])):
            known, steps = kept[~np.isnan(kept)], np.linspace(0, 100, 201)
            lines += utility.plot(*((steps, np.percentile(known, steps)) if len(known) else ([], [])), linestyle=dashes)
        utility.set(xlabel="Percentile of lists, worst first", ylabel="Utility kept")
        utility.legend(lines, names, loc="lower right")
        rows = comparison.groups[::-1]
        colours = [f"C{names.index(row.policy)}" for row in rows]
        groups.barh(range(len(rows)), [100 * row.change for row in rows], 0.6, color=colours)
        groups.set_yticks(range(len(rows)), [row.group[:40] for row in rows])
        groups.axvline(0, color="0.25", linewidth=0.8)
        groups.set(xlabel=f"Share of exposure, in points above that under {names[0]}")
        figure.savefig(file, format=image_format, dpi=150)


def _movement(line: Sequence[TradeoffRow]) -> float:
    """Where there are too many groups to draw, those whose exposure changes most are chosen."""
    exposures = [row.exposure or 0 for row in line]
    return round(max(exposures) - min(exposures), 9)


def _draw_tradeoff(axes: Axes, curves: Mapping[str, Sequence[Point]], x_label: str, y_label: str) -> None:
    lines = []
    labels: dict[tuple[float, float], dict[str, None]] = {}  # points that coincide share one label
    for points, marker in zip(curves.values(), cycle(MARKERS)):
        lines += axes.plot([point.exposure for point in points], [point.ndcg for point in points], marker=marker)
        for point in points:
            labels.setdefault((point.exposure, point.ndcg), {})[point.label] = None
    for place, texts in labels.items():
        axes.annotate(", ".join(filter(None, texts)), place, xytext=(5, 5), textcoords="offset points", fontsize=8)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.margins(0.08)
    axes.legend(lines, list(curves))
