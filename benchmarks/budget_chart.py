"""The chart of score against flash: a panel for each table."""

import matplotlib
import numpy as np
from matplotlib.figure import Figure

_COLOURS = ("#0b62d6", "#d9730d", "#6b7280")
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "functree", "font.size": 10}


def _frontier(points):
    """The points that score higher than every smaller one."""
    sizes, scores = np.array(sorted(points)).T
    rising = np.diff(np.maximum.accumulate(scores), prepend=-np.inf) > 0
    return sizes[rising], scores[rising]


def _panel(axes, name, curves, widest):
    (ours, points), *peers = curves.items()
    axes.plot(*np.array(points).T, "o-", color=_COLOURS[0], lw=2.2, ms=4.5, label=ours, zorder=3)
    top, at_least = max(score for _, score in points), []
    for (peer, own), colour in zip(peers, _COLOURS[1:], strict=True):
        sizes, scores = _frontier([point for point in own if point[0] <= widest])
        axes.plot([*sizes, widest], [*scores, scores[-1]], color=colour, lw=1.5, label=peer)
        top = max(top, scores[-1])
        at_least.append(np.interp(512, sizes, scores))
    low = max(at_least) - 0.25 * (top - max(at_least))
    axes.set(xscale="log", xlim=(420, widest), ylim=(low, top + 0.06 * (top - low)))
    axes.set_title(name, loc="left", fontweight="bold")
    axes.set_xticks([2**9, 2**11, 2**13, 2**15], ["512 B", "2 KB", "8 KB", "32 KB"])
    axes.minorticks_off()
    axes.grid(color="#e5e7eb")
    axes.spines[["top", "right"]].set_visible(False)


def write_chart(path, tables, widest):
    """`tables` has, for each table, each learner's (bytes, score) points. Ours come first."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure((9, 5.4), layout="constrained", facecolor="white")
        for axes, table in zip(figure.subplots(2, 3).flat, tables.items(), strict=True):
            _panel(axes, *table, widest)
        figure.legend(
            *axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
        )
        figure.supxlabel("Flash on a Cortex-M (functree's includes its code)", fontsize=10)
        figure.supylabel("Test score: percent right, or 100 R²", fontsize=10)
        figure.savefig(path, metadata={"Date": None})
