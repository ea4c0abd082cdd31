"""Simple measures of an image, each fitted alone on the model's folds. A map model should beat the scanner's own
figures. No model should be matched by a property that has nothing to do with the eye: that is a shortcut."""

import numpy as np
import torch

from arcuate.card import Estimate
from arcuate.images import maps
from arcuate.images.problem import Problem
from arcuate.learn.linear import fit_linear, linear_output
from arcuate.learn.splits import FOLDS

NAMES = {
    "trivial": "The same answer for all",
    "rnfl": "Mean RNFL",
    **{f"rnfl_{side}": f"{side.capitalize()} RNFL" for side in maps.QUADRANTS},
    "disc_area": "Disc size",
    "size": "Image size",
    "brightness": "Brightness",
    "colour": "Colour",
    "position": "Disc position",
    "signal": "Signal strength",
    "missing": "Missing area",
}
SHORTCUTS = ("size", "brightness", "colour", "position", "signal", "missing")
_COLUMNS = {
    "disc_area": ["disc_area"],
    "size": ["width", "height"],
    "brightness": ["brightness"],
    "colour": ["red", "green"],
    "position": ["off_centre"],
    "signal": ["signal_strength"],
    "missing": ["missing"],
}


def is_shortcut(figure: Estimate, metric: str) -> bool:
    """When the whole interval of its AUC, or of its correlation, shows more than a trace."""
    return figure.lower > (0.6 if metric == "auc" else 0.3)


def measures(problem: Problem) -> dict[str, np.ndarray]:
    """[images, columns] for each measure that most images have, and that is not the same for all."""
    found = {}
    if problem.modality == "map":
        quadrants = maps.sectors(maps.profile(problem.pixels), 4)
        found = {"rnfl": quadrants.mean(axis=1, keepdims=True)}
        found |= {f"rnfl_{side}": quadrants[:, [k]] for k, side in enumerate(maps.QUADRANTS)}
    table = problem.table
    found |= {name: table[columns].to_numpy(float) for name, columns in _COLUMNS.items()}
    return {name: x for name, x in found.items() if np.isfinite(x).mean() > 0.5 and np.nanstd(x, axis=0).any()}


def baselines(problem: Problem) -> dict[str, np.ndarray]:
    """Each measure's held-out predictions, by logistic or linear regression; the trivial answer first."""
    fold, y = problem.fold, problem.y
    train = fold != np.arange(FOLDS)[:, None]
    result = {"trivial": (train @ y / train.sum(axis=1))[fold]}
    for name, x in measures(problem).items():
        # The units are the whole set's, which the nearly unpenalised fits do not depend on.
        z = np.nan_to_num((x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0).clip(1e-9))
        columns = torch.from_numpy(np.hstack([z, z**2]).T if name in ("size", "brightness", "colour") else z.T)
        beta = fit_linear(columns, torch.from_numpy(y.copy()), torch.from_numpy(train), 0.01, problem.binary)
        output = linear_output(beta, columns)[fold, np.arange(len(y))]
        result[name] = (output.sigmoid() if problem.binary else output).numpy()
    return result
