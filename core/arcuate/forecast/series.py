"""Many eyes' visits, and one measure's series within them, laid out so that a filter steps through them together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.variables import DAYS_A_YEAR, MOST_FALSE_POSITIVES
from arcuate.cohort.visits import SERIES, trusted
from arcuate.errors import InputError

HORIZON = (0.5, 5.5)  # years ahead that forecasts are validated for
_SAME_VISIT = 0.02  # years
_CLEARLY = 1.0  # dB


@dataclass(frozen=True, eq=False)
class Series:
    """One entry for each measurement, sorted by eye and time."""

    rows: np.ndarray  # in the visits
    eye: np.ndarray
    years: np.ndarray
    values: np.ndarray
    age: np.ndarray  # NaN where unknown

    def take(self, entries: np.ndarray) -> Self:
        return type(self)(*(part[entries] for part in (self.rows, self.eye, self.years, self.values, self.age)))

    @cached_property
    def last(self) -> np.ndarray:
        """The entry of each eye's latest measurement."""
        return np.flatnonzero(np.diff(self.eye, append=-1))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.last, prepend=-1)

    @cached_property
    def first(self) -> np.ndarray:
        return self.last - self.counts + 1

    @cached_property
    def position(self) -> np.ndarray:
        """How many entries of the same eye come before each."""
        return np.arange(len(self.eye)) - self.first.repeat(self.counts)

    @cached_property
    def steps(self) -> list[np.ndarray]:
        """The entries of all first measurements, of all second ones, and so on. Eyes keep one order, longest first."""
        starts = self.first[np.argsort(-self.counts, kind="stable")]
        return [starts[:eyes] + step for step, eyes in enumerate(np.bincount(self.position))]

    def pairs(self, soonest: float, latest: float, most: int = 30) -> tuple[np.ndarray, np.ndarray]:
        """Every (entry, one of the `most` next of the same eye) whose gap in years is within the limits."""
        origins, targets = [np.empty(0, int)], [np.empty(0, int)]
        for lag in range(1, min(len(self.steps), most + 1)):
            gap = self.years[lag:] - self.years[:-lag]
            entries = np.flatnonzero((self.eye[lag:] == self.eye[:-lag]) & (gap >= soonest) & (gap <= latest))
            origins.append(entries)
            targets.append(entries + lag)
        return np.concatenate(origins), np.concatenate(targets)

    def recent(self, years: float, least: int) -> Self:
        """Each eye's last so many years, reaching further back if they hold under `least` entries."""
        last = self.last.repeat(self.counts)
        return self.take((self.years >= self.years[last] - years) | (last - np.arange(len(last)) < least))

    def line(self) -> tuple[np.ndarray, np.ndarray]:
        """For each eye, the least-squares change a year, and the sum of squared times that it rests on."""
        time = self.years - (np.add.reduceat(self.years, self.first) / self.counts).repeat(self.counts)
        spread = np.add.reduceat(time**2, self.first)
        slope = np.add.reduceat(time * self.values, self.first) / np.where(spread > 0, spread, np.nan)
        return slope.round(9), spread


def _worse_anyway(md: np.ndarray, spare: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """False positives only flatter a field. So one that is the worst since the last sound field, and clearly below
    that, shows a real loss."""
    sound = np.isfinite(md) & ~spare
    before = pd.Series(md).where(sound).groupby(eye).ffill().to_numpy()
    return (md < before - _CLEARLY) & (md <= pd.Series(md).groupby([eye, sound.cumsum()]).cummin().to_numpy())


@dataclass(frozen=True, eq=False)
class Visits:
    """One entry for each row of a cohort."""

    eye: np.ndarray
    fellow: np.ndarray  # the number of the patient's other eye, or -1
    years: np.ndarray
    clock: np.ndarray  # in years, and the same for both eyes
    age: np.ndarray
    regime: np.ndarray  # rises at the first visit after each change of treatment, and at each new eye
    unreliable: np.ndarray  # the field has too many false positives
    values: dict[str, np.ndarray]

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        if not cohort.has("years") and cohort.repeats("md"):
            raise InputError("A forecast needs the time of each visit. Add a 'date' or a 'years' column.")
        names = ["years", "age", "treated", "intervention", "false_positives", *SERIES]
        column = dict(zip(names, cohort.frame.reindex(columns=names).to_numpy(dtype=float).T, strict=True))
        eye, years = cohort.eye_index, np.nan_to_num(column["years"])
        if cohort.has("date"):
            clock = (cohort.frame["date"] - pd.Timestamp(0)).dt.days.to_numpy(dtype=float) / DAYS_A_YEAR
        else:
            clock = years + np.nan_to_num(column["age"] - years)[np.searchsorted(eye, eye)]
        patient = cohort.eyes["patient_id"].to_numpy()
        right = np.flatnonzero((patient[1:] == patient[:-1]) & cohort.eyes["eye"].eq("OD").to_numpy()[:-1])
        fellow = np.full(len(patient), -1)
        fellow[right], fellow[right + 1] = right + 1, right
        treated = pd.Series(column["treated"]).groupby(eye).ffill().to_numpy()
        changed = (np.diff(eye) > 0) | (np.abs(np.diff(treated)) == 1) | (column["intervention"][:-1] == 1)
        regime = np.r_[0, changed.cumsum()]
        unreliable = (column["false_positives"] > MOST_FALSE_POSITIVES) & np.isfinite(column["md"])
        spare = unreliable & ~trusted(np.isfinite(column["md"]), column["false_positives"], eye)
        spare = spare & ~_worse_anyway(column["md"], spare, eye) if spare.any() else spare
        values = {name: np.where(spare & (name in ("md", "psd", "vfi")), np.nan, column[name]) for name in SERIES}
        return cls(eye, fellow[eye], years, clock, column["age"], regime, unreliable, values)

    def take(self, rows: np.ndarray) -> Self:
        arrays = {name: part[rows] for name, part in vars(self).items() if name != "values"}
        return type(self)(**arrays, values={name: part[rows] for name, part in self.values.items()})

    def series(self, name: str) -> Series:
        """A change of treatment starts the pressure's series anew, as if it were another eye's."""
        rows = np.flatnonzero(np.isfinite(self.values[name]))
        eye = self.regime if name == "iop" else self.eye
        return Series(rows, eye[rows], self.years[rows], self.values[name][rows], self.age[rows])

    def latest(self, series: Series, rows: np.ndarray) -> np.ndarray:
        """The entry of `series` that each of these rows' own eye had last by then, or -1."""
        entry = np.searchsorted(series.rows, rows, side="right") - 1
        return np.where(np.r_[self.eye[series.rows], -1][entry] == self.eye[rows], entry, -1)

    def fellows(self, series: Series) -> np.ndarray:
        """For each entry, the other eye's latest by that visit, or -1. Nothing later is ever seen."""
        clock, fellow = self.clock[series.rows], self.fellow[series.rows]
        known = np.isfinite(clock)
        time = np.where(known, clock, 0).clip(-400, 400)
        entry = np.searchsorted(series.eye * 1000 + time, fellow * 1000 + time + _SAME_VISIT, side="right") - 1
        return np.where((entry >= 0) & (series.eye[entry] == fellow) & known & known[entry], entry, -1)
