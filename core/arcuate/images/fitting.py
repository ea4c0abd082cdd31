"""Fit a model without each fold in turn, and then on all the images."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from arcuate.card import LEVEL, ImageModel
from arcuate.device import best_device, in_parallel
from arcuate.errors import InputError
from arcuate.images import descent, kernels, scorer, views
from arcuate.images.problem import Problem
from arcuate.learn.calibration import conformal, platt
from arcuate.learn.linear import fit_linear
from arcuate.learn.splits import FOLDS
from arcuate.model import Arrays
from arcuate.progress import Progress


@dataclass(frozen=True, eq=False)
class Fit:
    weights: Arrays
    held_out: np.ndarray  # each image's probability or prediction, from a model that did not see its patient
    covered: np.ndarray | None  # for a number: whether it lay in the interval that other folds' errors give
    epochs: int | None


def fit(problem: Problem, name: ImageModel, pretrained: Path | None, progress: Progress) -> Fit:
    x, y = views.planes(problem.pixels, scorer.input_side(name), best_device()), problem.y
    epochs = None
    if name in ("svm", "knn"):
        if len(y) > kernels.MAX_IMAGES:
            raise InputError(f"This model takes at most {kernels.MAX_IMAGES:,} images. Train a network on these.")
        vectors = kernels.vectors(x)
        apart = kernels.distances(vectors, vectors)
    else:
        epochs = problem.request.epochs or descent.default_epochs(name, x.shape[1], len(y))
        start = descent.read_pretrained(pretrained, x.shape[1]) if pretrained else None

    def one(fold: int, report: Progress) -> tuple[np.ndarray, Arrays]:
        """The fold's outputs, as logits or in the outcome's unit. The last is no fold: it gives the weights."""
        train, test = np.flatnonzero(problem.fold != fold), np.flatnonzero(problem.fold == fold)
        centre, spread = (0.0, 1.0) if problem.binary else (y[train].mean(), y[train].std() or 1.0)
        target = (y - centre) / spread
        if epochs is None:
            kept, weights = kernels.fit_kernel(name, apart[np.ix_(train, train)], target[train], problem.binary)
            output = kernels.kernel_output(weights, apart[np.ix_(test, train[kept])])
            weights["images"] = vectors[train[kept]].cpu().numpy()
        else:
            network = descent.fit_network(
                name,
                x,
                torch.tensor(target, dtype=torch.float32, device=x.device),
                torch.from_numpy(train).to(x.device),
                binary=problem.binary,
                epochs=epochs,
                seed=problem.request.seed * (FOLDS + 1) + fold,
                start=start,
                progress=report,
            )
            output = scorer.network_output(network, x[test]) if len(test) else np.empty(0)
            weights = {} if len(test) else scorer.network_arrays(network)
        return output * spread + centre, weights | {"affine": np.array([spread, centre])}

    results = in_parallel(one, range(FOLDS, -1, -1), progress)[::-1]  # the longest first
    raw = np.empty(len(y))
    for fold, (output, _) in enumerate(results):
        raw[problem.fold == fold] = output
    return _calibrated(problem, raw, results[-1][1] | {"typical": _typical(problem)}, epochs)


def _typical(problem: Problem) -> np.ndarray:
    """The mean of the healthy images, or for a number of all, with each patient counting once."""
    rows = np.flatnonzero(problem.y == 0) if problem.binary else np.arange(len(problem.y))
    rows = rows[np.unique(problem.patient[rows], return_index=True)[1]]
    if problem.modality == "photograph":  # it stands in for a photograph in trials, and in nothing else
        return np.full_like(problem.pixels[0], 128)
    images = torch.from_numpy(problem.pixels[rows]).float()
    return (images.sum(dim=0) / images.sign_().sum(dim=0).clamp(min=1)).numpy()


def _calibrated(problem: Problem, raw: np.ndarray, weights: Arrays, epochs: int | None) -> Fit:
    """Each fold is calibrated on the others, and the final model on them all."""
    y, binary = torch.tensor(problem.y), problem.binary
    centre, spread = raw.mean(), raw.std() or 1.0  # so that the fit's penalty means the same for every model
    z = torch.from_numpy((raw - centre) / spread)

    def calibration(rows: np.ndarray) -> Arrays:
        if binary:
            return {"line": platt(z[rows], y[rows]).numpy()}
        line = fit_linear(z[rows][None], y[rows], torch.ones(1, len(y[rows])), 1e-6, binary=False)[0]
        line = torch.stack([line[0].clamp(min=0), line[1]])  # chance must not turn a model upside down
        fitted = line[0] * z[rows] + line[1]
        widths = conformal(fitted, (y[rows] - fitted).abs(), len(set(problem.patient[rows])))
        return {"line": line.numpy(), "spread": widths[0].numpy(), "quantiles": widths[1].numpy()}

    held_out, covered = np.empty(len(raw)), np.zeros(len(raw))
    for test in (problem.fold == fold for fold in range(FOLDS)):
        others = calibration(~test)
        held_out[test] = np.polyval(others["line"], z[test].numpy())
        if not binary:
            covered[test] = np.abs(problem.y - held_out)[test] <= scorer.half_width(others, held_out[test], LEVEL)
    final = calibration(np.ones(len(raw), bool))
    slope, intercept = final.pop("line")
    final["affine"] = (weights["affine"] - [0, centre]) * slope / spread + [0, intercept]
    if binary:
        return Fit(weights | final, torch.from_numpy(held_out).sigmoid().numpy(), None, epochs)
    return Fit(weights | final, held_out, covered, epochs)
