"""A field's summary figures, as R visualFields defines them. Points are the last axis."""

import numpy as np

from arcuate.cohort.grids import NUMBERS, X, Y

LEVELS = np.array([0.005, 0.01, 0.02, 0.05])  # a point at level 0.05 has p < 5%; an unflagged one has level 1
SEVERE_MD = -20.0  # dB; below it, too few points are healthy for pattern deviation to mean much
_CORTEX = 1 / (0.08 * (np.hypot(X, Y) + 0.8))  # each point's share of the visual cortex


def at(*numbers: int) -> np.ndarray:
    """[52], true at these points of the 24-2."""
    return np.isin(NUMBERS, numbers)


SECTORS = {  # Garway-Heath's: the field's region, its sector of the disc, and its points
    "central": ("temporal", at(23, 24, 25, 32, 33, 34)),
    "upper arcuate": ("inferotemporal", at(6, 7, 8, 11, 12, 13, 14, 15, 16, 19, 20, 21, 22)),
    "upper periphery": ("inferonasal", at(1, 2, 3, 4, 5, 9, 10, 17)),
    "lower arcuate": ("superotemporal", at(29, 30, 31, 38, 39, 40, 41, 42, 47, 48)),
    "lower periphery": ("superonasal", at(28, 37, 43, 45, 46, 49, 50, 51, 52, 53, 54)),
    "temporal": ("nasal", at(18, 27, 36, 44)),
}


def general_height(td: np.ndarray) -> np.ndarray:
    """The seventh highest total deviation."""
    return np.sort(td, axis=-1)[..., -7]


def pattern_deviation(td: np.ndarray) -> np.ndarray:
    return td - general_height(td)[..., None]


def weighted_mean(values: np.ndarray, healthy_sd: np.ndarray) -> np.ndarray:
    """Of total deviation, this is MD."""
    return values @ (1 / healthy_sd) / (1 / healthy_sd).sum()


def weighted_sd(values: np.ndarray, healthy_sd: np.ndarray) -> np.ndarray:
    """Of pattern deviation, this is PSD."""
    squares = (values - weighted_mean(values, healthy_sd)[..., None]) ** 2
    return np.sqrt(squares @ (1 / healthy_sd) / ((1 / healthy_sd).sum() - 1))


def levels(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The smallest of LEVELS whose limit, `limits[k]`, each value is below."""
    passed = sum((values >= limit).astype(np.int8) for limit in limits)
    return np.where(np.isnan(values), np.nan, np.append(LEVELS, 1)[passed])


def vfi(sensitivity: np.ndarray, td: np.ndarray, tdp: np.ndarray, pdp: np.ndarray, md: np.ndarray) -> np.ndarray:
    flagged = np.where(md[..., None] >= SEVERE_MD, pdp, tdp) <= LEVELS[-1]
    kept = (1 - flagged * np.abs(td) / np.maximum(sensitivity - td, 1)).clip(0) * (sensitivity >= 0)
    return (100 * kept @ _CORTEX / _CORTEX.sum()).round(9)


def sector_means(td: np.ndarray) -> dict[str, np.ndarray]:
    return {name: td[..., points].mean(axis=-1) for name, (_, points) in SECTORS.items()}
