"""How a stable eye's fields vary from test to test, and the event analysis that rests on it."""

import numpy as np

from arcuate.fields import fitted
from arcuate.fields.indices import pattern_deviation

SENSITIVITIES = np.arange(41.0)  # dB; the rows of the tables here
SHARES = (np.arange(100) + 0.5) / 100
POINTS = 3  # that must be worse on consecutive fields


def _near(level: np.ndarray, values: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
    """For each of SENSITIVITIES, quantiles of `values` among the points whose `level` is near it."""
    order = np.argsort(values, axis=None)
    level, values = level.ravel()[order], values.ravel()[order]
    widths = np.interp(SENSITIVITIES, [0, 5, 18, 24], [0.8, 2.5, 2.5, 1])  # few points have middling sensitivities
    kernels = (
        np.exp(-0.5 * ((level - at) / width) ** 2) for at, width in zip(SENSITIVITIES.clip(0, 33), widths, strict=True)
    )
    return np.array([values[np.searchsorted(own.cumsum(), shares * own.sum())] for own in kernels])


def fit_noise(sensitivity: np.ndarray) -> np.ndarray:
    """[SENSITIVITIES, SHARES], the quantiles of a test's error, from stable series [eyes, fields, 52]."""
    seen, length = sensitivity.clip(0), sensitivity.shape[1]
    level = np.broadcast_to(seen.mean(axis=1, keepdims=True), seen.shape)
    return _near(level, (seen - level) * np.sqrt(length / (length - 1)), SHARES)


def _from_baseline(sensitivity: np.ndarray, td: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean sensitivity of the first two fields [eyes, 1, 52], and each later field's change in PD from them."""
    pd = pattern_deviation(td)
    return sensitivity[:, :2].clip(0).mean(axis=1, keepdims=True), pd[:, 2:] - pd[:, :2].mean(axis=1, keepdims=True)


def fit_limits(sensitivity: np.ndarray, td: np.ndarray) -> np.ndarray:
    """The 5th percentile of change, for each of SENSITIVITIES at baseline. Every pair of neighbours is a baseline."""
    turns = range(td.shape[1])
    level, change = _from_baseline(*(np.vstack([np.roll(own, k, axis=1) for k in turns]) for own in (sensitivity, td)))
    return _near(np.broadcast_to(level, change.shape), change, 0.05)


def runs(sensitivity: np.ndarray, td: np.ndarray, limits: np.ndarray | None = None) -> np.ndarray:
    """[eyes, 52]: on how many of the latest fields in a row each point was worse than its limit; NaN where the baseline
    is too low to show such a fall."""
    level, change = _from_baseline(sensitivity, td)
    limit = np.interp(level, SENSITIVITIES, fitted.shipped("retest")["limits"] if limits is None else limits)
    count = (change < limit)[:, ::-1].cumprod(axis=1).sum(axis=1)
    return np.where((level + limit)[:, 0] > 0, count, np.nan)


def alert(run: np.ndarray) -> np.ndarray:
    """What the device calls likely progression is worsening here."""
    return np.select([(run >= fields).sum(axis=1) >= POINTS for fields in (3, 2)], ["worsening", "possible"], "stable")
