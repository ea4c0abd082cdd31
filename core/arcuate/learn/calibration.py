"""Blend an ensemble's families and calibrate it, on outputs for eyes that each member did not see."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from arcuate.learn.ensemble import LEVELS, Ensemble, Members
from arcuate.learn.linear import fit_linear
from arcuate.learn.networks import loss

_BLENDS = [(a / 10, b / 10, (10 - a - b) / 10) for a in range(11) for b in range(11 - a)]
_BLANKED_ROWS = 512


def calibrate(
    members: Members, x: Tensor, y: Tensor, fold: Tensor, patients: int, unit: tuple[float, float] | None
) -> Ensemble:
    """`unit` is the scale and centre of a numeric outcome, and None for a yes-or-no one."""
    binary = unit is None
    held_out = members(x).gather(1, fold.expand(3, 1, -1))[:, 0]
    blend = _blend(held_out, y, patients, binary)
    output = blend @ held_out
    if unit is None:
        affine, spread, quantiles = _platt(output, y), x.new_zeros(3), x.new_zeros(len(LEVELS))
    else:
        affine = x.new_tensor(unit)
        spread, quantiles = _conformal(output * unit[0] + unit[1], (y - output).abs() * unit[0], patients)
    ensemble = Ensemble(members, binary, blend, affine, x.new_zeros(0), spread, quantiles)
    return replace(ensemble, blanking=_blanking(ensemble, x[:: math.ceil(len(x) / _BLANKED_ROWS)]))


def _blend(held_out: Tensor, y: Tensor, patients: int, binary: bool) -> Tensor:
    """The mean blend, each weighted by its held-out likelihood. Small cohorts so hedge, and large ones commit."""
    blends = y.new_tensor(_BLENDS)
    error = torch.stack([loss(blend @ held_out, y, binary).mean() for blend in blends])
    return torch.softmax(-patients * (error if binary else error.clamp(min=1e-12).log() / 2), dim=0) @ blends


def _platt(logit: Tensor, y: Tensor) -> Tensor:
    """Slope and intercept of a logistic fit. The slope stays positive: chance must not turn a model upside down."""
    slope, intercept = fit_linear(logit[None], y, torch.ones_like(y)[None], 1.0, binary=True)[0]
    least = 0.05
    return torch.stack([slope.clamp(min=least), intercept - (least - slope).clamp(min=0) * logit.mean()])


def _conformal(prediction: Tensor, error: Tensor, patients: int) -> tuple[Tensor, Tensor]:
    """Errors tend to grow toward the extremes of the prediction, so they are ranked relative to a line in that."""
    centre = prediction.median()
    distance = (prediction - centre).abs()
    slope = fit_linear(distance[None], error, torch.ones_like(error)[None], 1e-6, binary=False)[0, 0]
    slope = slope.clamp(min=0).minimum(error.mean() / 2 / distance.mean().clamp(min=1e-12))
    floor = (error.mean() - slope * distance.mean()).clamp(min=1e-12)
    ranked = (error / (floor + slope * distance)).sort().values
    ranks = np.ceil(LEVELS * (patients + 1) / patients * len(ranked)).astype(int).clip(max=len(ranked)) - 1
    return torch.stack([floor, slope, centre]), ranked[torch.tensor(ranks, device=ranked.device)]


def _blanking(ensemble: Ensemble, x: Tensor) -> Tensor:
    """[inputs, inputs], such that m' B m is the mean squared change in output when the inputs m are missing."""
    blank = torch.eye(x.shape[1], dtype=torch.bool, device=x.device)[:, None]
    changes = ensemble.raw(x) - ensemble.raw(torch.where(blank, torch.nan, x).flatten(0, 1)).view(x.shape[1], -1)
    present = (~x.isnan()).sum(dim=0).clamp(min=1)
    changes = changes / present.sqrt()[:, None]
    return changes @ changes.T
