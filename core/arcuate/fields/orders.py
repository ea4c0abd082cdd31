"""Permutation tests. If an eye is stable, every order of its fields is as likely as the one that was seen."""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import permutations

import numpy as np

ORDERS = 5040
FEWEST = 4  # fields; three have six orders, so their p is never under 1/6
ALPHA = 0.05
_FIRST_LOOK, _HOPELESS = 504, 0.15
_CLIP, _STEPS = 1e-6, 2**15


@lru_cache(maxsize=32)
def orders(length: int) -> np.ndarray:
    """[orders, length], the one seen first: all of them up to seven fields, and beyond that 5,040 different ones."""
    rng = np.random.default_rng(length)
    if length <= 7:
        others = np.array(list(permutations(range(length))))
    else:
        drawn = rng.permuted(np.tile(np.arange(length), (2 * ORDERS, 1)), axis=1)
        others = np.array(list(dict.fromkeys([tuple(range(length)), *map(tuple, drawn.tolist())])))
    return np.vstack([others[:1], rng.permutation(others[1:ORDERS])])


def unit(values: np.ndarray, axis: int) -> np.ndarray:
    """Centred and scaled to length 1, so that the product of two is their correlation. A constant becomes 0."""
    centred = values - values.mean(axis=axis, keepdims=True)
    length = np.sqrt((centred**2).sum(axis=axis, keepdims=True))
    return centred / np.where(length > 1e-9, length, np.inf)


def p_value(statistic: Callable[[np.ndarray], np.ndarray], time: np.ndarray) -> float:
    """The share of orders whose statistic, a function of [orders, fields] times, is at least that of the one seen.

    An eye that is plainly stable after a tenth of the orders is left there, which can only withhold an alarm.
    """
    times, every = unit(time, 0).astype(np.float32), orders(len(time))
    first = statistic(times[every[:_FIRST_LOOK]])
    least = first[0] - 1e-5 * (1 + abs(first[0]))  # ties count against an alarm, whatever the rounding
    count = np.count_nonzero(first >= least)
    if len(every) <= _FIRST_LOOK or count > _HOPELESS * _FIRST_LOOK:
        return count / len(first)
    return (count + np.count_nonzero(statistic(times[every[_FIRST_LOOK:]]) >= least)) / len(every)


def _surprise(r: np.ndarray, length: int) -> np.ndarray:
    """-ln of the one-sided p for a falling line whose correlation is r."""
    from scipy.special import betainc

    shape = (length - 2) / 2
    return -np.log(betainc(shape, shape, ((1 + r) / 2).clip(0, 1)).clip(_CLIP, 1 - _CLIP))


@cache
def _surprises(length: int) -> np.ndarray:
    return _surprise(np.linspace(-1, 1, 2 * _STEPS + 1), length).astype(np.float32)


def poplr(time: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """O'Leary's S over all points of one eye's [fields, points], and its p.

    Every order's S comes from a table of correlations. Those too near the one seen to rank are then worked out exactly.
    """
    length = len(time)
    times, values = unit(time, 0)[orders(length)], unit(values, 0)
    steps = times.astype(np.float32) @ (values * _STEPS).astype(np.float32)
    steps += _STEPS + 0.5
    rough = _surprises(length).take(steps.astype(np.intp), mode="clip") @ np.ones(values.shape[1], np.float32)
    near = np.abs(rough - rough[0]) <= (0.02 if length > 5 else 0.5)
    exact = _surprise(times[near] @ values, length).sum(axis=1)
    return exact[0], (np.count_nonzero(rough[~near] > rough[0]) + np.count_nonzero(exact >= exact[0] - 1e-7)) / len(
        times
    )
