"""Metrics with intervals from a bootstrap of patients. Each takes weights [resamples, eyes] and gives [resamples]."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import numpy as np

from arcuate.card import LEVEL, Estimate

K = TypeVar("K")
Statistic = Callable[[np.ndarray], np.ndarray]
Metric = Callable[[np.ndarray, np.ndarray], Statistic]  # (outcomes, predictions)
HIGHER_IS_BETTER = {"auc", "r"}


def mean_of(values: np.ndarray) -> Statistic:
    return lambda weights: weights @ values / weights.sum(axis=1)


def rmse(y: np.ndarray, p: np.ndarray) -> Statistic:
    squared = mean_of((y - p) ** 2)
    return lambda weights: np.sqrt(squared(weights))


def correlation(y: np.ndarray, p: np.ndarray) -> Statistic:
    y, p = y - y.mean(), p - p.mean()
    moments = np.column_stack([y, p, y * y, p * p, y * p])

    def statistic(weights: np.ndarray) -> np.ndarray:
        my, mp, yy, pp, yp = (weights @ moments).T / weights.sum(axis=1)
        return (yp - my * mp) / np.sqrt(np.maximum((yy - my**2) * (pp - mp**2), 1e-300))

    return statistic


def auc(y: np.ndarray, p: np.ndarray) -> Statistic:
    cases, controls = np.flatnonzero(y == 1), np.flatnonzero(y == 0)
    controls = controls[np.argsort(p[controls])]
    below, up_to = (np.searchsorted(p[controls], p[cases], side=side) for side in ("left", "right"))

    def statistic(weights: np.ndarray) -> np.ndarray:
        passed = np.pad(weights[:, controls].cumsum(axis=1), ((0, 0), (1, 0)))
        wins = (weights[:, cases] * (passed[:, below] + passed[:, up_to])).sum(axis=1) / 2
        with np.errstate(invalid="ignore"):  # a resample may hold one class only
            return wins / (weights[:, cases].sum(axis=1) * passed[:, -1])

    return statistic


def _log_loss(y: np.ndarray, p: np.ndarray) -> Statistic:
    return mean_of(-np.log(np.where(y == 1, p, 1 - p).clip(1e-7)))


METRICS: dict[str, dict[str, Metric]] = {  # the first of each kind is its headline
    "number": {"rmse": rmse, "mae": lambda y, p: mean_of(np.abs(y - p)), "r": correlation},
    "yes-no": {"auc": auc, "brier": lambda y, p: mean_of((y - p) ** 2), "log_loss": _log_loss},
}


def _resamples(patient: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Blocks of weights. The first row of the first block is the cohort itself."""
    rng, patients = np.random.default_rng(seed), int(patient.max()) + 1
    count = 1000 if len(patient) <= 20_000 else 200
    block = max(1, min(count, 2_000_000 // len(patient)))
    yield np.ones((1, len(patient)))
    for _ in range(count // block):
        draws = [np.bincount(rng.integers(patients, size=patients), minlength=patients) for _ in range(block)]
        yield np.array(draws, dtype=float)[:, patient]


def bootstrap(statistics: Mapping[K, Statistic], patient: np.ndarray, seed: int) -> dict[K, np.ndarray]:
    """Each statistic on the cohort, then on the same resamples, so that differences between them are paired."""
    blocks = [[statistic(weights) for statistic in statistics.values()] for weights in _resamples(patient, seed)]
    return {key: np.concatenate(parts) for key, parts in zip(statistics, zip(*blocks, strict=True), strict=True)}


def estimate(draws: np.ndarray) -> Estimate:
    lower, upper = np.nanquantile(draws[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(
        value=round(draws[0], 6), lower=round(min(lower, draws[0]), 6), upper=round(max(upper, draws[0]), 6)
    )
