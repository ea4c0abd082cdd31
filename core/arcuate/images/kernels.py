"""The support vector machine and nearest neighbours. Both need only the distances between images, found once."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from arcuate.images import maps, views
from arcuate.model import Arrays

SIDE = 40
MAX_IMAGES = 8000  # the distances take the square of this


def vectors(x: Tensor) -> Tensor:
    """[n, channels, SIDE, SIDE] -> [n, values]. A map is taken relative to its own mean, which then counts once more:
    thick and thin healthy eyes lie close, and a notch sets an eye apart."""
    if x.shape[1] == 3:
        return views.standardised(x).flatten(1).half()
    tissue = functional.avg_pool2d(x, 3, 1, 1, count_include_pad=False)
    level = x.mean(dim=(1, 2, 3), keepdim=True)
    shape = ((tissue + 5) / level).log() * torch.from_numpy(_outside_disc()).to(x.device)
    return torch.cat([shape.flatten(1), 10 * level.log().flatten(1)], dim=1).half()


def _outside_disc() -> np.ndarray:
    return (maps.polar(SIDE, SIDE)[0] > 1.2).astype(np.float32)


def distances(first: Tensor, second: Tensor) -> np.ndarray:
    """Squared."""
    centre = second.float().mean(dim=0)
    return torch.cdist(first.float() - centre, second.float() - centre).square_().cpu().numpy()


def fit_kernel(name: str, apart: np.ndarray, y: np.ndarray, binary: bool) -> tuple[np.ndarray, Arrays]:
    """From the training images' distances: which of them the model keeps, and what it keeps beside them."""
    typical = max(float(np.median(apart[:500, :500])), 1e-6)
    if name == "knn":
        count = np.clip(round(len(y) ** 0.5), 3, 50)
        return np.arange(len(y)), {"outcomes": y, "settings": np.array([count, typical / 10])}
    from sklearn import svm

    machine = svm.SVC(kernel="precomputed", C=3) if binary else svm.SVR(kernel="precomputed", C=3)
    machine.fit(np.exp(apart / -(2 * typical)), y)
    settings = np.array([machine.intercept_[0], 2 * typical])
    return machine.support_, {"coefficients": machine.dual_coef_[0], "settings": settings}


def kernel_output(fitted: Arrays, apart: np.ndarray) -> np.ndarray:
    """From the distances [n, kept images]: the margin, or the neighbours' outcome, the nearer counting more."""
    first, reach = fitted["settings"]
    if "coefficients" in fitted:
        return np.exp(apart / -reach) @ fitted["coefficients"] + first
    nearest = np.argsort(apart, axis=1, kind="stable")[:, : int(first)]
    near = np.take_along_axis(apart, nearest, axis=1)
    weights = np.exp((near[:, :1] - near) / reach)
    return (weights * fitted["outcomes"][nearest]).sum(axis=1) / weights.sum(axis=1)
