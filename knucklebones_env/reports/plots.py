"""Draws any report's lines: curves with bands, values with intervals, and labelled levels."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator

from ..views.scene import printable

WIDTH = 7  # inches: the two columns of a paper
GREY = "#666666"
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": "small",
    "legend.handlelength": 3.5,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "savefig.dpi": 200,
    "text.parse_math": False,  # a $ in a name stays a $
}
# Okabe and Ito's colours, and then Tol's. The counts are coprime, so 132 pens differ.
_COLOURS = (
    *("#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00"),
    *("#56B4E9", "#882255", "#999933", "#332288", "#44AA99", "#AA4499"),
)
_MARKERS = "osD^vP<X>*h"


class Line(NamedTuple):
    """A method, a setting or a reference agent, with all that can be drawn of it.

    `data` is by statistic: a curve is a list of (x, y, low, high), and a value is one tuple
    (y, low, high). Bounds may be None.
    """

    label: str
    data: Mapping[str, Any]
    pen: Mapping[str, Any] = {"color": GREY, "ls": ":", "lw": 0.8}  # in Matplotlib's terms


def pen(number: int, dashes: str = "-", *, bold: bool = True) -> dict[str, Any]:
    """A colour and a marker of its own, so that the line can be found in grey print too."""
    weight = {"lw": 1.5, "ms": 3.5, "zorder": 3} if bold else {"lw": 0.9, "ms": 2.5}
    colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
    return {"color": colour, "marker": marker, "ls": dashes, **weight}


def wrapped(label: str, width: int = 36) -> str:
    """On several lines and not cut short, since two settings may differ in any part of it."""
    return textwrap.fill(printable(label), width, break_on_hyphens=False, max_lines=6)


def figure(
    lines: Sequence[Line], panels: Mapping[str, Mapping[str, Any]], key: Sequence[Line] = ()
) -> Figure | None:
    """A panel for each statistic that any line has, with the axes' settings that it is given.

    Values are levels among curves, and get a row each where there is no curve. `key` adds to the
    legend.
    """
    drawn = {name: some for name in panels if (some := [x for x in lines if x.data.get(name)])}
    if not drawn:
        return None
    down, height = (len(drawn) + 1) // 2, 2.8 if len(drawn) < 5 else 1.9
    made = Figure(layout="constrained")
    for place, (name, some) in enumerate(drawn.items(), 1):
        axes = made.add_subplot(down, min(2, len(drawn)), place)
        if any(isinstance(line.data[name], list) for line in some):
            _curves(axes, some, name, panels[name])
        else:
            _rows(axes, some, name, panels[name])
            height = max(height, 0.6 + _height(some))
    curved = [x for x in lines if any(isinstance(x.data.get(name), list) for name in drawn)]
    if listed := [*curved, *key]:
        handles = [Line2D([], [], **x.pen) for x in listed]
        labels = [wrapped(x.label) for x in listed]
        made.legend(handles, labels, loc="outside lower center", ncols=3)
    made.set_size_inches(WIDTH, down * height + _height(listed) / 3)
    return made


def _height(rows: Sequence[Line]) -> float:
    return len(rows) * (0.17 + 0.09 * max((len(row.label) // 36 for row in rows), default=0))


def _curves(axes: Axes, lines: Sequence[Line], name: str, settings: Mapping[str, Any]) -> None:
    levels = []
    for label, data, style in lines:
        if isinstance(data[name], list):
            x, y, low, high = np.array(data[name], float).T
            axes.fill_between(x, low, high, color=style["color"], alpha=0.12 * style["lw"], lw=0)
            axes.plot(x, y, markevery=1 + len(x) // 15, **style)
        else:
            axes.axhline(data[name][0], color=GREY, ls=":", lw=0.8, zorder=1)
            levels.append((data[name][0], label))
    axes.set(**settings)
    if axes.get_yscale() == "log":
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
    if axes.get_xlabel() in ("moves", "steps"):
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.minorticks_off()
    axes.autoscale_view()
    height = -1.0
    for level, label in sorted(levels):  # in the margin, and stacked where they would overlap
        height = max(height + 0.07, (axes.transScale + axes.transLimits).transform((1, level))[1])
        axes.text(1.01, height, label, transform=axes.transAxes, size=6, c=GREY, va="center")


def _rows(axes: Axes, lines: Sequence[Line], name: str, settings: Mapping[str, Any]) -> None:
    for row, (_, data, style) in enumerate(lines):
        value, low, high = np.array(data[name], float)
        axes.hlines(row, low, high, style["color"], lw=6, alpha=0.45)
        axes.plot(value, row, "|", color=style["color"], ms=9, mew=1.5)
    axes.set_yticks(range(len(lines)), [wrapped(line.label, 44) for line in lines], size="small")
    axes.grid(color="#e8e8e8")
    axes.set(ylim=(len(lines) - 0.5, -0.5), axisbelow=True, **settings)
