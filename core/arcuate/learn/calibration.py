"""Blend an ensemble's families and calibrate it, on outputs for eyes that each member did not see."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from arcuate.card import LEVEL
from arcuate.learn.ensemble import LEVELS, Ensemble, Members
from arcuate.learn.linear import fit_linear
from arcuate.learn.optimisers import loss
from arcuate.learn.splits import FOLDS, patient_folds
from arcuate.model import Arrays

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
    affine = platt(output, y) if unit is None else x.new_tensor(unit)
    ensemble = replace(Ensemble.uncalibrated(members, binary, affine), blend=blend)
    if unit is not None:
        spread, quantiles = conformal(output * unit[0] + unit[1], (y - output).abs() * unit[0], patients)
        ensemble = replace(ensemble, spread=spread, quantiles=quantiles)
    return with_blanking(ensemble, x)


def with_intervals(ensemble: Ensemble, scores: Arrays) -> Ensemble:
    """With the intervals that these held-out predictions call for."""
    prediction, y = ensemble.tensor(scores["score"]), ensemble.tensor(scores["outcome"])
    spread, quantiles = conformal(prediction, (y - prediction).abs(), len(np.unique(scores["patient"])))
    return replace(ensemble, spread=spread, quantiles=quantiles)


def cross_coverage(ensemble: Ensemble, scores: Arrays) -> np.ndarray:
    """For each eye, whether its outcome lies in the interval that other patients' errors give it."""
    fold, covered = patient_folds(scores["patient"], None, FOLDS, 0), np.zeros(len(scores["score"]), bool)
    for test in (fold == k for k in range(FOLDS)):
        others = with_intervals(ensemble, {name: scores[name][~test] for name in ("score", "outcome", "patient")})
        half = others.half_width(np.zeros((test.sum(), len(ensemble.blanking))), scores["score"][test], LEVEL)
        covered[test] = np.abs(scores["outcome"] - scores["score"])[test] <= half
    return covered


def _blend(held_out: Tensor, y: Tensor, patients: int, binary: bool) -> Tensor:
    """The mean blend, each weighted by its held-out likelihood. Small cohorts so hedge, and large ones commit."""
    blends = y.new_tensor(_BLENDS)
    error = torch.stack([loss(blend @ held_out, y, binary).mean() for blend in blends])
    return torch.softmax(-patients * (error if binary else error.clamp(min=1e-12).log() / 2), dim=0) @ blends


def platt(logit: Tensor, y: Tensor) -> Tensor:
    """Slope and intercept of a logistic fit. The slope stays positive: chance must not turn a model upside down."""
    slope, intercept = fit_linear(logit[None], y, torch.ones_like(y)[None], 1.0, binary=True)[0]
    least = 0.05
    return torch.stack([slope.clamp(min=least), intercept - (least - slope).clamp(min=0) * logit.mean()])


def conformal(prediction: Tensor, error: Tensor, patients: int) -> tuple[Tensor, Tensor]:
    """Errors tend to grow toward the extremes of the prediction, so they are ranked relative to a line in that."""
    centre = prediction.median()
    distance = (prediction - centre).abs()
    slope = fit_linear(distance[None], error, torch.ones_like(error)[None], 1e-6, binary=False)[0, 0]
    slope = slope.clamp(min=0).minimum(error.mean() / 2 / distance.mean().clamp(min=1e-12))
    floor = (error.mean() - slope * distance.mean()).clamp(min=1e-12)
    ranked = (error / (floor + slope * distance)).sort().values
    ranks = np.ceil(LEVELS * (patients + 1) / patients * len(ranked)).astype(int).clip(max=len(ranked)) - 1
    return torch.stack([floor, slope, centre]), ranked[torch.tensor(ranks, device=ranked.device)]


def with_blanking(ensemble: Ensemble, x: Tensor) -> Ensemble:
    """With the matrix B such that m' B m is the mean squared change in output when the inputs m are missing."""
    x = x[:: math.ceil(len(x) / _BLANKED_ROWS)]
    blank = torch.eye(x.shape[1], dtype=torch.bool, device=x.device)[:, None]
    changes = ensemble.raw(x) - ensemble.raw(torch.where(blank, torch.nan, x).flatten(0, 1)).view(x.shape[1], -1)
    present = (~x.isnan()).sum(dim=0).clamp(min=1)
    changes = changes / present.sqrt()[:, None]
    return replace(ensemble, blanking=changes @ changes.T)
