"""The chart of `evaluate contracts`."""

from collections.abc import Sequence
from typing import IO

from matplotlib import dates, rc_context
from matplotlib.figure import Figure

from fairslate.offline.evaluate.chart import STYLE
from fairslate.offline.evaluate.contracts import Curves

MOST_PANELS = 12
_COLUMNS = 3


def delivery_chart(accounts: Sequence[Curves], file: IO[bytes], image_format: str) -> None:
    """A panel for each account: its delivery beside the schedule, and beside what it gets by itself."""
    columns = min(len(accounts), _COLUMNS) or 1
    rows = -(-len(accounts) // columns) or 1
    with rc_context({**STYLE, "date.converter": "concise"}):
        figure = Figure(figsize=(max(4 * columns, 6), 0.6 + 2.8 * rows), layout="constrained")
        for place, curves in enumerate(accounts):
            axes = figure.add_subplot(rows, columns, place + 1, ylabel=curves.unit)
            axes.set_title(curves.title[:44], fontsize=10)
            step = len(curves.times) // 500 + 1
            times = (curves.times[::-step] * 1000).astype("datetime64[ms]")
            lines = axes.plot(times, curves.paced[::-step], label="Delivered")
            lines += axes.plot(times, curves.scheduled[::-step], "--", color="0.25", linewidth=1, label="Schedule")
            lines += axes.plot(times, curves.by_itself[::-step], ":", label="By itself")
            axes.xaxis.set_major_locator(dates.AutoDateLocator(minticks=3, maxticks=6))  # type: ignore[no-untyped-call]
            if not place:
                figure.legend(handles=lines, loc="outside upper center", ncols=3)
        figure.savefig(file, format=image_format, dpi=150)
