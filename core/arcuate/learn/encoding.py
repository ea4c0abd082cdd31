"""Inputs as the models see them. A missing value becomes the training mean, which is zero here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from arcuate.card import Input

BINS = 8
_REACH = 8.0  # SDs; keeps one wild value from swamping the rest


@dataclass(frozen=True, eq=False)
class Encoding:
    """C columns: one for each number, and one for each level of a category. The first N are numbers with bins."""

    owner: Tensor  # [C], the input behind each column
    level: Tensor  # [C], the level that a column marks; -1 for a number
    centre: Tensor  # [C, 1]
    gain: Tensor  # [C, 1]; 0 for an input that is left out
    edges: Tensor  # [N, BINS + 1, 1], quantiles in standardised units
    bin_centre: Tensor  # [N, BINS, 1]

    @classmethod
    def fit(cls, inputs: Sequence[Input], x: Tensor, used: Tensor) -> Self:
        """x [n, inputs] holds training rows only; `used` [inputs] is false for those left out."""
        numbers = [(i, -1) for i, entry in enumerate(inputs) if not entry.levels]
        levels = [(i, k) for i, entry in enumerate(inputs) for k in range(len(entry.levels) == 2, len(entry.levels))]
        owner, level = torch.tensor(numbers + levels, device=x.device).T
        columns = _columns(x, owner, level)
        centre = columns.nanmean(dim=1, keepdim=True).nan_to_num()
        spread = (columns - centre).square().nanmean(dim=1, keepdim=True).sqrt().nan_to_num()
        varies = spread > 1e-5 * centre.abs()
        # A rare yes-or-no column has a tiny SD; dividing by it would let a handful of eyes dominate.
        flags = ((columns == 0) | (columns == 1) | columns.isnan()).all(dim=1, keepdim=True)
        gain = torch.where(varies & used[owner, None], 1 / torch.where(flags, 0.5, spread), 0)
        z = ((columns - centre) * gain).clamp(-_REACH, _REACH)[: len(numbers)]
        shares = torch.linspace(0, 1, BINS + 1, device=x.device)
        quantiles = [column.nanquantile(shares).nan_to_num() for column in z]
        edges = (torch.stack(quantiles) if quantiles else z.new_zeros(0, BINS + 1))[..., None]
        return cls(owner, level, centre, gain, edges, _ramps(z, edges).nanmean(dim=2, keepdim=True).nan_to_num())

    @property
    def owners(self) -> Tensor:
        """The input behind each row of the full encoding."""
        return torch.cat([self.owner, self.owner[: len(self.edges)].repeat_interleave(BINS)])

    def standardised(self, x: Tensor) -> Tensor:
        """[n, inputs] -> [C, n]"""
        return self._z(x).nan_to_num_()

    def full(self, x: Tensor) -> Tensor:
        """[n, inputs] -> [C + N * BINS, n]: the standardised columns, then how far each number is through each bin."""
        z = self._z(x)
        ramps = _ramps(z[: len(self.edges)], self.edges).sub_(self.bin_centre)
        return torch.cat([z, ramps.flatten(0, 1)]).nan_to_num_()

    def _z(self, x: Tensor) -> Tensor:
        return ((_columns(x, self.owner, self.level) - self.centre) * self.gain).clamp_(-_REACH, _REACH)


def _columns(x: Tensor, owner: Tensor, level: Tensor) -> Tensor:
    values = x.T[owner]
    return torch.where((level[:, None] < 0) | values.isnan(), values, values == level[:, None])


def _ramps(z: Tensor, edges: Tensor) -> Tensor:
    widths = edges.diff(dim=1)
    return (z[:, None] - edges[:, :-1]).mul_(torch.where(widths > 1e-6, 1 / widths, 0)).clamp_(0, 1)
