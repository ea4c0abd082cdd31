"""From visits to one row an eye: what a model may see, and the outcomes that follow from later visits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.variables import Variable, variable

SERIES = ("md", "psd", "vfi", "rnfl", "iop")
SERIES_LENGTH = 3
PROGRESSING = -0.5  # dB a year
SLOPE_FIELDS, SLOPE_YEARS = 3, 2.0
_SUMMARIES = {f"{name}_{how}3": (name, how) for name in SERIES for how in ("mean", "change")}
_GLAUCOMA = r"POAG|OAG|NTG|P?ACG|PXG|PXFG|PEXG|PG|JOAG|(?!.*\b(NO|NOT|NON|SUSPECT\w*)\b).*GLAUCOMA"
_NOT_GLAUCOMA = r"NORMAL|HEALTHY|CONTROL|OHT|OCULAR HYPERTENSION|NON?[ -]GLAUCOMA"


def summaries(name: str) -> list[str]:
    """The inputs that describe a variable over three visits."""
    return [summary for summary, (source, _) in _SUMMARIES.items() if source == name]


def source_of(name: str) -> str:
    """The cohort's column behind an input."""
    return _SUMMARIES[name][0] if name in _SUMMARIES else name


def describe(name: str) -> Variable:
    """`variable`, extended to the summaries."""
    if name not in _SUMMARIES:
        return variable(name)
    source, how = _SUMMARIES[name]
    return replace(variable(source), name=name, label=f"{variable(source).label}, {how} over 3 visits")


@dataclass(frozen=True)
class Window:
    """The visits that a model sees: an eye's first or latest `length` visits among those that measured `anchor`."""

    end: Literal["first", "latest"] = "first"
    length: int = 1
    anchor: str = ""

    def bounds(self, cohort: Cohort) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each eye, the window's first and last row, and whether the eye has visits enough to fill it."""
        eye, rows = cohort.eye_index, np.arange(len(cohort.frame))
        eyes = np.arange(len(cohort.eyes))
        starts, ends = np.searchsorted(eye, eyes), np.searchsorted(eye, eyes, side="right") - 1
        if self.anchor:
            measured = cohort.frame[self.anchor].notna() if self.anchor in cohort.frame else np.zeros(len(rows), bool)
            # A refused value still marks its visit, or another visit would quietly take its place.
            rows = np.union1d(rows[measured], cohort.refused.get(self.anchor, rows[:0]))
        low, high = np.searchsorted(eye[rows], eyes), np.searchsorted(eye[rows], eyes, side="right")
        full = high - low >= self.length
        first = (low if self.end == "first" else high - self.length)[full]
        starts[full], ends[full] = rows[first], rows[first + self.length - 1]
        return starts, ends, full


def eye_table(cohort: Cohort, names: Sequence[str], window: Window) -> pd.DataFrame:
    """Each eye's inputs: the last value known by the window's end, or a summary within it. Nothing later is used."""
    starts, ends, _ = window.bounds(cohort)
    eye, rows = cohort.eye_index, np.arange(len(cohort.frame))
    known = rows <= ends[eye]
    inside = known & (rows >= starts[eye])
    table = {}
    for name in names:
        if source_of(name) not in cohort.frame:
            table[name] = pd.Series(dtype="float64")
        elif name in _SUMMARIES:
            source, how = _SUMMARIES[name]
            values = cohort.frame[source][inside].groupby(eye[inside])
            table[name] = values.mean() if how == "mean" else (values.last() - values.first()).where(values.count() > 1)
        else:
            table[name] = cohort.frame[name][known].groupby(eye[known]).last()
    return pd.DataFrame(table, index=cohort.eyes.index)


def refused_eyes(cohort: Cohort, column: str, window: Window | None = None) -> np.ndarray:
    """Which eyes had a value refused in this column, within the window if one is given."""
    rows = cohort.refused.get(column, np.empty(0, int))
    eye = cohort.eye_index[rows]
    if window is not None and rows.size:
        starts, ends, _ = window.bounds(cohort)
        eye = eye[(rows >= starts[eye]) & (rows <= ends[eye])]
    return np.isin(np.arange(len(cohort.eyes)), eye)


def recorded(cohort: Cohort, column: str, how: Literal["first", "last", "max"] = "first") -> pd.Series:
    return cohort.frame[column].groupby(cohort.eye_index).agg(how)


def _after(cohort: Cohort, window: Window) -> pd.DataFrame:
    """The visits after the window that measured its anchor, with their `eye_index`."""
    _, ends, _ = window.bounds(cohort)
    later = (np.arange(len(cohort.frame)) > ends[cohort.eye_index]) & cohort.frame[window.anchor].notna()
    return cohort.frame.filter([window.anchor, "years"]).assign(eye_index=cohort.eye_index)[later]


def iop_reduction(cohort: Cohort) -> pd.Series:
    """First IOP minus the mean of the later ones."""
    window = Window(anchor="iop")
    first = cohort.frame["iop"].iloc[window.bounds(cohort)[0]].reset_index(drop=True)
    return first - _after(cohort, window).groupby("eye_index")["iop"].mean()


def later_progression(cohort: Cohort) -> pd.Series:
    """Whether the least-squares slope of MD, over the fields after the third alone, is PROGRESSING or worse."""
    later = _after(cohort, Window(length=SERIES_LENGTH, anchor="md"))
    slope = md_slopes(later["eye_index"], later["years"], later["md"])
    return slope.le(PROGRESSING).astype(float).reindex(cohort.eyes.index)


def md_slopes(eye: pd.Series, years: pd.Series, md: pd.Series) -> pd.Series:
    """dB a year by least squares, for the eyes with SLOPE_FIELDS or more over SLOPE_YEARS or more."""
    by_eye = years.groupby(eye)
    time = years - by_eye.transform("mean")
    enough = (by_eye.size() >= SLOPE_FIELDS) & (by_eye.max() - by_eye.min() >= SLOPE_YEARS)
    return ((time * md).groupby(eye).sum() / (time**2).groupby(eye).sum()).round(9)[enough]


def glaucoma_from_diagnosis(cohort: Cohort) -> pd.Series:
    """Yes for the glaucomas, no for healthy eyes and ocular hypertension, missing for suspects and the rest."""
    diagnosis = recorded(cohort, "diagnosis", "last")
    yes, no = (diagnosis.str.fullmatch(pattern, na=False) for pattern in (_GLAUCOMA, _NOT_GLAUCOMA))
    return yes.astype(float).where(yes | no)
