"""Rebuild every table, or those named. Later tables are fitted with the earlier ones."""

import sys

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from arcuate.cohort.grids import NEIGHBOURS
from arcuate.fields import fitted, retest
from arcuate.fields.archetypes import Archetypes, fit_patterns
from arcuate.fields.normals import fit_normals
from arcuate.fields.rebuild import sources
from arcuate.fields.rebuild.simulation import MIRROR, simulators

_APACHE, _BSD = "Apache-2.0", "BSD-3-Clause"


def normals() -> str:
    return fitted.as_json(vars(fit_normals(sources.healthy())), 8, source=sources.SUNY_IU, licence=_APACHE)


def retests() -> str:
    sensitivity, td = sources.retests()
    seen = sensitivity.mean(axis=1, keepdims=True) > 20
    shift = ((sensitivity - sensitivity.mean(axis=1, keepdims=True)) * seen).sum(axis=2) / seen.sum(axis=2)
    scores = ndtri((rankdata(sensitivity, axis=1) - 0.5) / sensitivity.shape[1])
    correlation = np.corrcoef(scores.reshape(-1, 52).T)
    whole = correlation[~NEIGHBOURS & ~np.eye(52, dtype=bool)].mean()
    tables = {
        "noise": retest.fit_noise(sensitivity),
        "limits": retest.fit_limits(sensitivity, td),
        "visit_sd": np.sqrt(shift.var(axis=1, ddof=1).mean()),
        # Of a point's noise, the shares common to the test and to its patch. Neighbours have 2/3 of a patch in common.
        "shared_variance": [whole, 1.5 * (correlation[NEIGHBOURS].mean() - whole)],
    }
    return fitted.as_json(tables, 2, source=sources.ARTES, licence=_APACHE)


def archetypes() -> str:
    courses = sources.courses()
    patterns, names = fit_patterns(courses.at(0.5), starts=8)
    source = f"{len(courses.start):,} adults' eyes at the middle of follow-up, from {sources.UWHVF}"
    return Archetypes(patterns, names, source, _BSD).to_json()


def course() -> str:
    """Fitted slopes scatter more than true ones, by what retest noise adds over so many fields and years."""
    courses, noise = sources.courses(), fitted.shipped("retest")
    long = courses.only((courses.fields >= 7) & (courses.years >= 5))
    leverage = long.years**2 * long.fields * (long.fields + 1) / (12 * (long.fields - 1))
    sd = np.interp(long.at(0.5) + long.normal, retest.SENSITIVITIES, noise["noise"].std(axis=1))
    error = (sd**2).mean(axis=1) / leverage
    rate, shares = long.slope.mean(axis=1), np.array([0.04, 0.11, 0.25, 0.6])
    groups = np.split(np.argsort(rate), (shares.cumsum()[:-1] * len(rate)).astype(int))
    sds = np.sqrt([long.slope[own].var() - error[own].mean() for own in groups])
    scaled = np.vstack([(long.slope[own] - rate[own].mean()) / scale for own, scale in zip(groups, sds, strict=True)])
    covariance = np.cov(np.vstack([scaled, scaled[:, MIRROR]]).T)
    values, vectors = np.linalg.eigh(covariance - (covariance.diagonal().mean() - 1) * np.eye(52))
    tables = {
        "level_mean": courses.at(0.5).mean(axis=0),
        "level_covariance": np.cov(courses.at(0.5).T),
        "shares": shares,
        "slope_means": [rate[own].mean() for own in groups],
        "slope_sds": sds,
        "slope_correlation": vectors * values.clip(0.05) @ vectors.T,
    }
    return fitted.as_json(tables, 3, source=f"{sources.UWHVF}; {sources.ARTES}", licence=f"{_BSD}; {_APACHE}")


def verdict() -> str:
    from arcuate.fields.rebuild.training import train

    source = f"Trained on series simulated from {sources.UWHVF}; with noise from {sources.ARTES}"
    return fitted.as_json(train(simulators(sources.courses())[0]), 4, source=source, licence=f"{_BSD}; {_APACHE}")


for name, build in {
    "normals": normals,
    "retest": retests,
    "archetypes": archetypes,
    "course": course,
    "verdict": verdict,
}.items():
    if name in sys.argv[1:] or not sys.argv[1:]:
        fitted.path(name).write_text(build(), "utf-8")
        print(f"Wrote {fitted.path(name)}")
