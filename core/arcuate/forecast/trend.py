"""An eye's underlying rate of loss: the line through its recent fields, weighed against the rates seen in other eyes.

The forecast expects care to slow a fast loss. This does not: it says how fast the eye has been losing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from arcuate.forecast.series import Series

RECENT_YEARS, LEAST_FIELDS = 6.0, 6  # the fields that count: these years', and never fewer than these
_KNOTS = (-28.0, -16.0, -8.0, -2.0)  # dB
_EDGES = np.sinh(np.linspace(np.arcsinh(-15 / 0.2), np.arcsinh(5 / 0.2), 97)) * 0.2  # dB a year, finest near 0
_RATES = (_EDGES[1:] + _EDGES[:-1]) / 2
_FIRST_WEIGHT, _WILD = 0.7, 3.0  # a first test is often a learning one; a field so many dB off the line is discounted
_TAIL, _GAINS = 2.5, 0.6  # of the rates' t distribution: its degrees of freedom, and its upper side's relative width
_LEAST_WIDTH = 0.2  # dB a year: however quiet the fitted clinic was, the next one's eyes may not be
_SLOW_NOISE = 0.25  # of a field's noise, the part that lasts, and that a line mistakes for a rate
# At each knot, the logs of a field's noise and of the rates' spread; then the log of the noise's degrees of freedom.
START = np.array([0.0, 0.4, 0.2, -0.2, -2.0, -2.0, -2.0, -2.0, 1.2])


@dataclass(frozen=True, eq=False)
class Lines:
    """For each eye, a line that discounts wild fields."""

    level: np.ndarray
    slope: np.ndarray
    spread: np.ndarray  # of the times
    residual: np.ndarray  # the sum of squares
    fields: np.ndarray
    span: np.ndarray

    @classmethod
    def of(cls, series: Series) -> Self:
        recent = series.recent(RECENT_YEARS, LEAST_FIELDS)
        first, counts, md = recent.first, recent.counts, recent.values
        weight = trust = np.where(np.isin(recent.rows, series.rows[series.first]), _FIRST_WEIGHT, 1.0)
        for _ in range(4):
            total, when, level = np.add.reduceat([weight, weight * recent.years, weight * md], first, axis=1)
            time, off = recent.years - (when / total).repeat(counts), md - (level / total).repeat(counts)
            spread, moment = np.add.reduceat([weight * time**2, weight * time * off], first, axis=1)
            slope = moment / spread.clip(1e-9)
            off = off - slope.repeat(counts) * time
            residual = np.add.reduceat(weight * off**2, first)
            weight = trust * (_WILD / np.abs(off).clip(_WILD)) ** 2
        return cls(level / total, slope, spread, residual, counts, recent.years[recent.last] - recent.years[first])

    def joint(self, parameters: np.ndarray) -> np.ndarray:
        """[eyes, rates]: the chance of each rate together with the eye's fields."""
        from scipy.special import gammaln

        noise, width = (np.exp(np.interp(self.level, _KNOTS, part)) for part in (parameters[:4], parameters[4:8]))
        known, z = np.exp(parameters[8]), _RATES / np.where(_RATES > 0, _GAINS, 1) / (width[:, None] + _LEAST_WIDTH)
        prior = (1 + z**2 / _TAIL) ** (-(_TAIL + 1) / 2) * np.diff(_EDGES)
        # With the eye's own noise unknown, the slope has a t distribution, and the residuals an F.
        spare = np.maximum(self.fields - 2, 0)
        freedom, squares = known + spare, known * noise**2 + self.residual
        scatter = gammaln(freedom / 2) - gammaln(known / 2) + known / 2 * np.log(known * noise**2)
        scatter -= freedom / 2 * np.log(squares)
        variance = squares * (1 / self.spread.clip(1e-9) + _SLOW_NOISE**2 / self.span.clip(1e-9))
        constant = scatter + gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(variance) / 2
        fit = np.log1p((self.slope[:, None] - _RATES) ** 2 / variance[:, None]) * ((freedom + 1) / 2)[:, None]
        return prior / prior.sum(axis=1, keepdims=True) * np.exp(constant[:, None] - fit)


@dataclass(frozen=True, eq=False)
class Rates:
    """What is known of each eye's rate, in dB a year."""

    cumulative: np.ndarray  # [eyes, edges]

    @classmethod
    def of(cls, lines: Lines, parameters: np.ndarray) -> Self:
        cumulative = np.pad((lines.joint(parameters) + 1e-300).cumsum(axis=1), ((0, 0), (1, 0)))
        return cls(cumulative / cumulative[:, -1:])

    def below(self, rate: np.ndarray | float) -> np.ndarray:
        """`rate` is one for all, or has the eyes as its last axis."""
        cell, part = np.divmod(np.interp(rate, _EDGES, np.arange(len(_EDGES))).clip(max=len(_RATES) - 1e-9), 1)
        low, high = (self.cumulative[np.arange(len(self.cumulative)), cell.astype(int) + end] for end in (0, 1))
        return low + part * (high - low)

    def quantile(self, share: float) -> np.ndarray:
        cell = (self.cumulative < share).sum(axis=1) - 1
        low, high = np.take_along_axis(self.cumulative, cell[:, None] + [0, 1], axis=1).T
        return _EDGES[cell] + (share - low) / (high - low) * np.diff(_EDGES)[cell]


def fit_trend(series: Series) -> np.ndarray:
    """By marginal likelihood, on each eye's first few fields and on its latest."""
    from scipy.optimize import minimize

    views = [Lines.of(series), Lines.of(series.take(series.position < 3 + series.eye % 3))]

    def objective(parameters: np.ndarray) -> float:
        fit = sum(np.log(view.joint(parameters).sum(axis=1) + 1e-300).sum() for view in views)
        return (2 * ((parameters - START) ** 2).sum() - fit) / len(series.last)

    return minimize(objective, START, method="L-BFGS-B", options={"maxiter": 15}).x
