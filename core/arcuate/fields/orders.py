"""Permutation tests. If an eye is stable, every order of its fields is as likely as the one that was seen."""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import permutations
from typing import Any

import numpy as np

from arcuate.fields.engine import NUMPY, Engine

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


def least_p(time: np.ndarray) -> np.ndarray:
    """The smallest p that each eye of [eyes, fields] could have: fields that share a time can swap at no cost."""
    tied = np.tril(time[:, :, None] == time[:, None]).sum(axis=2)
    return (tied / np.arange(1, time.shape[1] + 1)).prod(axis=1).round(9)


def unit(values: np.ndarray, axis: int) -> np.ndarray:
    """Centred and scaled to length 1, so that the product of two is their correlation. A constant becomes 0."""
    centred = values - values.mean(axis=axis, keepdims=True)
    length = np.sqrt((centred**2).sum(axis=axis, keepdims=True))
    return centred / np.where(length > 1e-9, length, np.inf)


def p_values(statistic: Callable[[np.ndarray, Any], Any], time: np.ndarray, engine: Engine) -> np.ndarray:
    """For each eye of `time` [eyes, fields], the share of orders whose statistic is at least that of the one seen.

    `statistic` takes some eyes' numbers and their times [eyes, orders, fields], and gives [eyes, orders]. An eye that
    is plainly stable after a tenth of the orders is left there, which can only withhold an alarm.
    """
    every, eyes = orders(time.shape[1]), np.arange(len(time))
    least, count, tried = np.zeros((3, len(time)))
    times = engine.put(unit(time, 1))
    for start, end in ((0, _FIRST_LOOK), (_FIRST_LOOK, ORDERS))[: 1 + (len(every) > _FIRST_LOOK)]:
        some = engine.put(every[start:end])
        for own in engine.chunks(eyes, len(some)):
            found = engine.get(statistic(own, times[own][:, some]))
            if not start:  # ties count against an alarm, whatever the rounding
                least[own] = found[:, 0] - 1e-5 * (1 + np.abs(found[:, 0]))
            count[own] += (found >= least[own, None]).sum(axis=1)
        tried[eyes] += len(some)
        eyes = eyes[count[eyes] <= _HOPELESS * _FIRST_LOOK]
    return count / tried


def _surprise(r: np.ndarray, length: int) -> np.ndarray:
    """-ln of the one-sided p for a falling line whose correlation is r."""
    from scipy.special import betainc

    shape = (length - 2) / 2
    return -np.log(betainc(shape, shape, ((1 + r) / 2).clip(0, 1)).clip(_CLIP, 1 - _CLIP))


@cache
def _surprises(length: int) -> np.ndarray:
    return _surprise(np.linspace(-1, 1, 2 * _STEPS + 1), length).astype(np.float32)


def poplr(time: np.ndarray, values: np.ndarray, engine: Engine = NUMPY) -> tuple[np.ndarray, np.ndarray]:
    """O'Leary's S over all points of each eye of [eyes, fields, points], and its p.

    Every order's S comes from a table of correlations. Those too near the one seen to rank are then worked out exactly.
    """
    length, times, values = time.shape[1], unit(time, 1), unit(values, 1)
    every, (s, p) = orders(length), np.empty((2, len(time)))
    table, ones, places = map(engine.put, (_surprises(length), np.ones(values.shape[2]), every))
    for own in engine.chunks(np.arange(len(time)), len(every)):
        steps = engine.put(times[own])[:, places] @ engine.put(values[own] * _STEPS)
        steps += _STEPS + 0.5
        for eye, rough in zip(own, engine.get(engine.look_up(table, steps) @ ones), strict=True):
            near = np.abs(rough - rough[0]) <= (0.02 if length > 5 else 0.5)
            exact = _surprise(times[eye, every[near]] @ values[eye], length).sum(axis=1)
            s[eye], p[eye] = exact[0], (np.sum(rough[~near] > rough[0]) + np.sum(exact >= exact[0] - 1e-7)) / len(every)
    return s, p
