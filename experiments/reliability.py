"""Whether a score predicts being right: rows of (score, right), binned and drawn."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

_EDGES = (0.2, 0.4, 0.6, 0.8)
Curve = list[dict[str, float]]


def binned(rows: Sequence[tuple[float, bool]], edges: Sequence[float] = _EDGES) -> Curve:
    table = np.array(rows)
    bins = np.digitize(table[:, 0], edges)
    return [
        dict(zip(("score", "right"), (100 * own.mean(0)).round(1).tolist(), strict=True))
        | {"count": len(own)}
        for own in (table[bins == index] for index in np.unique(bins))
    ]


def draw(curves: Mapping[str, Curve], path: Path) -> None:
    figure = Figure((4.4, 4), layout="constrained")
    axis = figure.subplots()
    axis.plot([0, 100], [0, 100], color="#b8bec6", lw=1)
    for name, rows in curves.items():
        axis.plot([row["score"] for row in rows], [row["right"] for row in rows], "o-", label=name)
    axis.set(xlabel="Score (%)", ylabel="Right (%)")
    axis.legend(loc="lower right")
    figure.savefig(path, dpi=100)
