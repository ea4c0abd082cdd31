"""What healthy eyes see at each age, and how far they stray from it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.grids import X, Y, point_names
from arcuate.cohort.patients import patient_groups
from arcuate.errors import InputError
from arcuate.fields import fitted, indices
from arcuate.fields.hemifield import zone_scores
from arcuate.fields.indices import LEVELS

TYPICAL_AGE = 60.0
_PEOPLE, _AGE_SPAN, _HEALTHY_SD = 60, 20, 5.0
_SURFACE = np.column_stack([np.ones(52), X, Y, X**2, Y**2])
_SMOOTH = _SURFACE @ np.linalg.pinv(_SURFACE)


@dataclass(frozen=True, eq=False)
class Normals:
    """Limits have a first axis for LEVELS."""

    ages: np.ndarray  # the youngest and the oldest
    typical: np.ndarray  # [52] dB at TYPICAL_AGE
    ageing: np.ndarray  # [52] dB a year
    td_sd: np.ndarray
    pd_sd: np.ndarray
    td_limits: np.ndarray
    pd_limits: np.ndarray
    md_limits: np.ndarray
    psd_limits: np.ndarray  # upper limits
    height_limits: np.ndarray  # the 0.5th and 99.5th percentiles
    zone_limits: np.ndarray

    def expected(self, age: np.ndarray) -> np.ndarray:
        return self.typical + self.ageing * (age[..., None] - TYPICAL_AGE)


@cache
def shipped_normals() -> Normals:
    return Normals(**fitted.shipped("normals"))


def fit_normals(healthy: Cohort) -> Normals:
    """Each person counts once, however many fields they gave. Every map is smoothed by a quadratic surface."""
    table = healthy.frame.reindex(columns=["age", *point_names("l")])
    known = table.notna().all(axis=1).to_numpy()
    age, seen = table["age"].to_numpy()[known], table.to_numpy()[known, 1:]
    person = patient_groups(healthy)[healthy.eye_index][known]
    if len(set(person)) < _PEOPLE or np.ptp(age) < _AGE_SPAN:
        raise InputError(
            f"Normal values need the 24-2 sensitivities and ages of {_PEOPLE} healthy people, whose ages span "
            f"{_AGE_SPAN} years. This cohort has {len(set(person))} such people."
        )
    weights = 1 / np.bincount(person)[person]

    def quantiles(values: np.ndarray, shares: np.ndarray | list[float]) -> np.ndarray:
        return np.quantile(values, shares, axis=0, method="inverted_cdf", weights=weights)

    def spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's SD, and its limits. The points share one shape of tail, as no one of them shows its own."""
        sd = np.sqrt(np.cov(values.T, aweights=weights).diagonal()) @ _SMOOTH
        centre = np.average(values, axis=0, weights=weights) @ _SMOOTH
        tail = np.quantile(((values - centre) / sd).ravel(), LEVELS, method="inverted_cdf", weights=weights.repeat(52))
        return sd, centre + tail[:, None] * sd

    ageing, typical = np.polyfit(age - TYPICAL_AGE, seen, 1, w=np.sqrt(weights)) @ _SMOOTH
    td = seen - typical - ageing * (age[:, None] - TYPICAL_AGE)
    if not 0.5 < td.std() < _HEALTHY_SD:
        raise InputError(f"These fields have an SD of {td.std():.1f} dB about their normal, unlike healthy eyes.")
    pd = indices.pattern_deviation(td)
    (td_sd, td_limits), (pd_sd, pd_limits) = spread(td), spread(pd)
    difference, both = zone_scores(pd, indices.levels(pd, pd_limits), pd_limits[1])
    return Normals(
        np.array([age.min(), age.max()]), typical, ageing, td_sd, pd_sd, td_limits, pd_limits,
        quantiles(indices.weighted_mean(td, td_sd), LEVELS), quantiles(indices.weighted_sd(pd, pd_sd), 1 - LEVELS),
        quantiles(indices.general_height(td), [0.005, 0.995]),
        np.vstack([quantiles(difference, [0.97, 0.99]), quantiles(both, [0.995])]),
    )  # fmt: skip
