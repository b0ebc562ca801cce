"""Draws both kinds of report's figures: curves with bands, and estimates with intervals."""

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
from .tables import Point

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
# Okabe and Ito's colours, and then Tol's. The counts are coprime, so 132 styles differ.
_COLOURS = (
    *("#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00"),
    *("#56B4E9", "#882255", "#999933", "#332288", "#44AA99", "#AA4499"),
)
_MARKERS = "osD^vP<X>*h"


Estimate = tuple[float, float | None, float | None]  # a value, and its low and high bounds
Panels = dict[str, dict[str, object]]  # by statistic: the keywords for its panel's `Axes.set`


class Series(NamedTuple):
    """A method, a setting or a reference agent, with all that can be drawn of it, by statistic."""

    label: str
    curves: Mapping[str, Sequence[Point]] = {}
    estimates: Mapping[str, Estimate] = {}
    style: Mapping[str, Any] = {"color": GREY, "ls": ":", "lw": 0.8}  # keywords for `Line2D`

    def has(self, statistic: str) -> bool:
        return bool(self.curves.get(statistic)) or statistic in self.estimates


def line_style(number: int, dashes: str = "-", *, bold: bool = True) -> dict[str, object]:
    """The style of series `number`. Its marker differs too, so that it reads in grey print."""
    weight = {"lw": 1.5, "ms": 3.5, "zorder": 3} if bold else {"lw": 0.9, "ms": 2.5}
    colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
    return {"color": colour, "marker": marker, "ls": dashes, **weight}


def wrapped(label: str, width: int = 36) -> str:
    """`label` on up to six lines, since two settings' labels may differ in any part."""
    return textwrap.fill(printable(label), width, break_on_hyphens=False, max_lines=6)


def figure(
    series: Sequence[Series], panels: Panels, extra_legend: Sequence[Series] = ()
) -> Figure | None:
    """A panel for each statistic in `panels` that any series has, or None if there is none.

    In a panel with curves, an estimate is a labelled horizontal line. In one without, each estimate
    gets a row with its interval.
    """
    drawn = {name: some for name in panels if (some := [s for s in series if s.has(name)])}
    if not drawn:
        return None
    n_rows, height = (len(drawn) + 1) // 2, 2.8 if len(drawn) < 5 else 1.9
    fig = Figure(layout="constrained")
    for index, (name, some) in enumerate(drawn.items(), 1):
        axes = fig.add_subplot(n_rows, min(2, len(drawn)), index)
        if any(name in each.curves for each in some):
            _draw_curves(axes, some, name, panels[name])
        else:
            _draw_intervals(axes, some, name, panels[name])
            height = max(height, 0.6 + _height(some))
    with_curves = [each for each in series if any(name in each.curves for name in drawn)]
    if legend := [*with_curves, *extra_legend]:
        handles = [Line2D([], [], **each.style) for each in legend]
        labels = [wrapped(each.label) for each in legend]
        fig.legend(handles, labels, loc="outside lower center", ncols=3)
    fig.set_size_inches(WIDTH, n_rows * height + _height(legend) / 3)
    return fig


def _height(rows: Sequence[Series]) -> float:
    """The inches that these labels take, one below another."""
    return len(rows) * (0.17 + 0.09 * max((len(row.label) // 36 for row in rows), default=0))


def _draw_curves(
    axes: Axes, series: Sequence[Series], name: str, settings: Mapping[str, object]
) -> None:
    levels = []
    for label, curves, estimates, style in series:
        if name in curves:
            x, y, low, high = np.array(curves[name], float).T  # None becomes NaN, and is not drawn
            axes.fill_between(x, low, high, color=style["color"], alpha=0.12 * style["lw"], lw=0)
            axes.plot(x, y, markevery=1 + len(x) // 15, **style)
        else:
            axes.axhline(estimates[name][0], color=GREY, ls=":", lw=0.8, zorder=1)
            levels.append((estimates[name][0], label))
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


def _draw_intervals(
    axes: Axes, series: Sequence[Series], name: str, settings: Mapping[str, object]
) -> None:
    for row, (_, _, estimates, style) in enumerate(series):
        value, low, high = np.array(estimates[name], float)
        axes.hlines(row, low, high, style["color"], lw=6, alpha=0.45)
        axes.plot(value, row, "|", color=style["color"], ms=9, mew=1.5)
    axes.set_yticks(range(len(series)), [wrapped(each.label, 44) for each in series], size="small")
    axes.grid(color="#e8e8e8")
    axes.set(ylim=(len(series) - 0.5, -0.5), axisbelow=True, **settings)
