"""Many eyes' MD series of different lengths, laid out so that a filter steps through them together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.visits import md_slopes
from arcuate.errors import InputError


@dataclass(frozen=True, eq=False)
class Series:
    """One entry for each field, sorted by eye and time."""

    eye: np.ndarray
    years: np.ndarray
    md: np.ndarray
    age: np.ndarray  # NaN where unknown

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        if not cohort.has("md"):
            raise InputError("A forecast needs MD at one or more visits. Add an 'md' column, or correct the mapping.")
        if not cohort.has("years") and cohort.repeats("md"):
            raise InputError("A forecast needs the time of each visit. Add a 'date' or a 'years' column.")
        frame = cohort.frame.reindex(columns=["years", "md", "age"]).fillna({"years": 0.0})
        measured = frame["md"].notna().to_numpy()
        return cls(cohort.eye_index[measured], *frame.to_numpy(dtype=float)[measured].T)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.eye[rows], self.years[rows], self.md[rows], self.age[rows])

    @cached_property
    def position(self) -> np.ndarray:
        """How many fields of the same eye come before each."""
        return np.arange(len(self.eye)) - np.searchsorted(self.eye, self.eye)

    @cached_property
    def last(self) -> np.ndarray:
        """The entry of each eye's latest field."""
        return np.flatnonzero(np.diff(self.eye, append=-1))

    @cached_property
    def steps(self) -> list[np.ndarray]:
        """The entries of all first fields, of all second fields, and so on. Eyes keep one order, the longest first."""
        length = np.bincount(self.eye)[self.eye]
        order = np.lexsort((self.eye, -length, self.position))
        return np.split(order, np.cumsum(np.bincount(self.position))[:-1])

    def slopes(self) -> pd.Series:
        """The trend line's dB a year, for the eyes with fields enough for one."""
        return md_slopes(pd.Series(self.eye), pd.Series(self.years), pd.Series(self.md))

    def pairs(self, soonest: float, latest: float) -> tuple[np.ndarray, np.ndarray]:
        """Every (field, later field of the same eye) whose gap in years is within the limits."""
        origins, targets = [], []
        for lag in range(1, len(self.steps)):
            gap = self.years[lag:] - self.years[:-lag]
            rows = np.flatnonzero((self.eye[lag:] == self.eye[:-lag]) & (gap >= soonest) & (gap <= latest))
            origins.append(rows)
            targets.append(rows + lag)
        return np.concatenate(origins), np.concatenate(targets)
