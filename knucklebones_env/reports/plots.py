"""What every figure is made of: curves with bands, points with intervals, and labelled levels."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from ..views.scene import printable

Pen = dict[str, Any]  # a line's properties, in Matplotlib's terms
WIDTH = 7  # inches: the two columns of a paper
GREY = "#666666"
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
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


class Series(NamedTuple):
    label: str
    pen: Pen
    points: Any = ()  # [point]: x, y, and the low and high ends of its band, or None for none


def pen(number: int, linestyle: str = "-", *, bold: bool = True) -> Pen:
    """A colour and a marker of its own, so that the line can be found in grey print too."""
    weight = {"lw": 1.5, "ms": 3.5, "zorder": 3} if bold else {"lw": 0.9, "ms": 2.5}
    colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
    return {"color": colour, "marker": marker, "linestyle": linestyle, **weight}


def over_seeds(seeds: Iterable[Sequence[tuple[float, float]]]) -> Any:
    """The mean of each seed's (x, y) points, inside their range. A seed counts as far as it got."""
    known = [np.array(points, float).T for points in seeds if points]
    if not known:
        return ()
    x = np.unique(np.concatenate([xs for xs, _ in known]))
    y = np.array([np.interp(x, xs, ys, np.nan, np.nan) for xs, ys in known])
    return np.column_stack([x, np.nanmean(y, 0), np.nanmin(y, 0), np.nanmax(y, 0)])


def wrapped(label: str, width: int = 36) -> str:
    """On several lines and not cut short, since two settings may differ in any part of it."""
    return textwrap.fill(printable(label), width, break_on_hyphens=False, max_lines=6)


def grid(
    panels: int, height: float, across: int = 2, key: Sequence[Series] = ()
) -> tuple[Figure, list[Axes]]:
    """Panels of that height in inches, above a legend of `key`."""
    across, labels = min(across, panels), [wrapped(series.label) for series in key]
    down, key_height = -(-panels // across), 0.055 * sum(2 + s.count("\n") for s in labels)
    figure = Figure((WIDTH, down * height + key_height / 2), layout="constrained")
    if key:
        handles = [Line2D([], [], **series.pen) for series in key]
        figure.legend(handles, labels, loc="outside lower center", ncols=3, fontsize="small")
    return figure, [figure.add_subplot(down, across, k + 1) for k in range(panels)]


def curves(
    axes: Axes, series: Iterable[Series], levels: Mapping[str, float] = {}, **settings: Any
) -> None:
    """Lines in their bands, and a dotted line at each of `levels`, named in the margin."""
    for _, style, points in series:
        x, y, low, high = np.array(points, float).reshape(-1, 4).T
        axes.fill_between(x, low, high, color=style["color"], alpha=0.13, lw=0)
        axes.plot(x, y, **style)
    for level in levels.values():
        axes.axhline(level, color=GREY, linestyle=":", lw=0.8, zorder=1)
    axes.set(**settings)
    for axis, subs in ((axes.xaxis, (1,)), (axes.yaxis, (1, 2, 5))):
        if axis.get_scale() == "log":
            axis.set(major_locator=LogLocator(subs=subs), minor_locator=NullLocator())
            axis.set_major_formatter("{x:g}")
    if settings.get("xlabel") in ("moves", "steps"):
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))

    axes.autoscale_view()
    free, to_height = 0.0, axes.transScale + axes.transLimits
    for name, level in sorted(levels.items(), key=lambda item: item[1]):
        height = max(free, to_height.transform((1, level))[1])
        place: Any = {"xycoords": axes.get_yaxis_transform(), "textcoords": axes.transAxes}
        axes.annotate(name, (1, level), (1.01, height), size=6, c=GREY, va="center", **place)
        free = height + 0.065  # names that would overlap are stacked


def intervals(axes: Axes, series: Sequence[Series], **settings: Any) -> None:
    """A row for each series' one point, on a bar from its low to its high."""
    for row, (_, style, points) in enumerate(series):
        ((_, value, low, high),) = np.array(points, float)
        axes.plot(
            [low, high], [row, row], color=style["color"], lw=6, alpha=0.35, solid_capstyle="butt"
        )
        axes.plot(value, row, **style | {"ms": 4})
    axes.set_yticks(range(len(series)), [wrapped(each.label, 48) for each in series], size="small")
    axes.grid(color="#eeeeee")
    axes.set(ylim=(len(series) - 0.5, -0.5), axisbelow=True, **settings)


def rows_height(series: Sequence[Series]) -> float:
    """In inches, of a panel of `intervals`."""
    lines = max(wrapped(each.label, 48).count("\n") for each in series)
    return 0.7 + len(series) * (0.17 + 0.09 * lines)
