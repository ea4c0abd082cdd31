"""A hemifield test after Åsman and Heijl's, with limits from our own healthy eyes."""

import numpy as np

from arcuate.fields.indices import at

OUTSIDE = "outside normal limits"
_ZONES = np.array(
    [
        [at(22, 23, 24), at(31, 32, 33)],
        [at(13, 14, 15, 16), at(39, 40, 41, 42)],
        [at(11, 12, 19, 20, 21), at(28, 29, 30, 37, 38)],
        [at(1, 2, 5, 6, 7, 8), at(45, 46, 47, 48, 51, 52)],
        [at(3, 4, 9, 10), at(49, 50, 53, 54)],
    ],
    float,
)


def zone_scores(pd: np.ndarray, pdp: np.ndarray, limit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[fields, 5] twice: how far mirrored zones differ, and the lesser of their scores. `limit` is PD's 1% limit."""
    points = np.select([pdp <= 0.01, pdp <= 0.02, pdp <= 0.05], [10 * np.abs(pd / limit), 5, 2])
    upper, lower = points @ _ZONES[:, 0].T, points @ _ZONES[:, 1].T
    return np.abs(upper - lower), np.minimum(upper, lower)


def classify(
    scores: tuple[np.ndarray, np.ndarray], height: np.ndarray, zone_limits: np.ndarray, height_limits: np.ndarray
) -> np.ndarray:
    """`zone_limits` [3, 5] are for a borderline difference, an abnormal one, and loss in both zones."""
    (difference, both), (borderline, outside, symmetric) = scores, zone_limits
    findings = {
        "abnormally high": height > height_limits[1],
        OUTSIDE: ((difference > outside) | (both > symmetric)).any(axis=1),
        "borderline": (difference > borderline).any(axis=1),
        "general reduction": height < height_limits[0],
    }
    return np.select(list(findings.values()), list(findings), "within normal limits")
