"""Attention from ragged rows, of nodes or of words, to the nodes of their own photo."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

HEADS = 4


@dataclass(frozen=True)
class Layout:
    """Where M rows lie in a padded (B, Q) grid. Only attention needs the grid."""

    places: Tensor
    shape: tuple[int, int]

    @classmethod
    def of(cls, photos: np.ndarray, device: torch.device) -> Self:
        """`photos` (M,) has each row's photo; rows keep their order within it."""
        counts = np.bincount(photos)
        ranks = np.empty_like(photos)
        ranks[np.argsort(photos, kind="stable")] = np.concatenate([np.arange(n) for n in counts])
        longest = int(counts.max())
        return cls(torch.from_numpy(photos * longest + ranks).to(device), (len(counts), longest))

    @property
    def _is_grid(self) -> bool:
        return self.shape == (1, len(self.places))

    def spread(self, rows: Tensor) -> Tensor:
        """(M, ...) → (B, Q, ...) with zeros for padding."""
        cells = self.shape[0] * self.shape[1]
        if not self._is_grid:
            rows = rows.new_zeros(cells, *rows.shape[1:]).index_copy_(0, self.places, rows)
        return rows.view(*self.shape, *rows.shape[1:])

    def gather(self, grid: Tensor) -> Tensor:
        """(B, Q, ...) → (M, ...)."""
        rows = grid.flatten(0, 1)
        return rows if self._is_grid else rows.index_select(0, self.places)


def _by_head(grid: Tensor) -> Tensor:
    return grid.unflatten(2, (HEADS, -1)).transpose(1, 2)


class Block(nn.Module):
    """A pre-norm Transformer layer whose attention logits also depend on marks on the nodes."""

    def __init__(self, size: int, marks: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size)
        self.query, self.key_value = nn.Linear(size, size), nn.Linear(size, 2 * size)
        self.marks = nn.Linear(marks, HEADS, bias=False)
        self.merge = nn.Linear(size, size)
        self.mlp = nn.Sequential(
            nn.LayerNorm(size),
            nn.Linear(size, 2 * size),
            nn.ReLU(inplace=True),
            nn.Linear(2 * size, size),
        )

    def memory(self, nodes: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        """Keys and values (B, heads, N, d / heads) of normalised nodes (M, d)."""
        keys, values = layout.spread(self.key_value(nodes)).chunk(2, -1)
        return _by_head(keys).contiguous(), _by_head(values).contiguous()

    def forward(
        self,
        rows: Tensor,
        layout: Layout,
        memory: tuple[Tensor, Tensor],
        marks: Tensor,
        padding: Tensor,
    ) -> Tensor:
        """Rows (M, d) → (M, d), given marks (B, Q, N, ·) and `padding` (B, N) of 0 or −10⁴."""
        keys, values = memory
        queries = _by_head(layout.spread(self.query(self.norm(rows))))
        bias = 4 * self.marks(marks).permute(0, 3, 1, 2) + padding[:, None, None]
        weights = torch.add(bias, queries @ keys.mT, alpha=keys.shape[-1] ** -0.5).softmax(-1)
        read = layout.gather((weights @ values).transpose(1, 2).flatten(2))
        rows = rows + self.merge(read)
        return rows + self.mlp(rows)
