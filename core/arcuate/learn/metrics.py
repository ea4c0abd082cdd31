"""Metrics with intervals from a bootstrap of patients. Each takes weights [resamples, eyes] and gives [resamples]."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from arcuate.card import LEVEL, Estimate

K = TypeVar("K")
Statistic = Callable[[np.ndarray], np.ndarray]
Metric = Callable[[np.ndarray, np.ndarray], Statistic]  # (outcomes, predictions)
HIGHER_IS_BETTER = {"auc", "r", "accuracy"}
_RESAMPLED_REPEATS = 10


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


def _percentage_error(y: np.ndarray, p: np.ndarray) -> Statistic:
    """The mean of |error| / |outcome|, over the outcomes that are not zero."""
    relative = 100 * np.abs(y - p) / np.where(y == 0, np.inf, np.abs(y))
    return lambda weights: weights @ relative / (weights @ (y != 0)).clip(1e-12)


def share(_: np.ndarray, p: np.ndarray) -> Statistic:
    return mean_of(p)


PAPER_METRICS: dict[str, dict[str, Metric]] = {
    "number": {"percentage_error": _percentage_error},
    "yes-no": {"accuracy": lambda y, p: mean_of(((p > 0.5) == y).astype(float))},
}


def over_repeats(metric: Metric, y: np.ndarray, predictions: np.ndarray) -> Statistic:
    """The mean of a metric over [repeats, eyes], each on the eyes that it tested.

    The value uses every repeat. Its spread comes from the first few, which is as good and does not grow in cost.
    """
    kept: list[tuple[Statistic, np.ndarray | slice]] = []
    values = []
    for p in predictions:
        rows = np.flatnonzero(np.isfinite(p))
        statistic = metric(y[rows], p[rows].astype(float))
        values.append(statistic(np.ones((1, len(rows))))[0])
        if len(kept) < _RESAMPLED_REPEATS:
            kept.append((statistic, rows if len(rows) < len(y) else slice(None)))
    shift = np.nanmean(values) - np.nanmean(values[: len(kept)])

    def mean(weights: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # a resample may miss a small test set, or one of its classes
            each = np.array([statistic(weights[:, rows]) for statistic, rows in kept])
            return np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0) + shift

    return mean


def across(values: Sequence[float]) -> Estimate:
    """The mean of separate runs, and the range that holds most of them."""
    return estimate(np.array([np.nanmean(values), *values]))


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


def holm(p: np.ndarray) -> np.ndarray:
    """p-values adjusted for their number."""
    order = np.argsort(p)
    return np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)[np.argsort(order)]
