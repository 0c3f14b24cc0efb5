"""Whether a score predicts being right: rows of (score, right), binned."""

from collections.abc import Sequence

import numpy as np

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
