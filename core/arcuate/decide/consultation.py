"""An assessment together with what it came from, for the page, the report and the audit trail to share."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from arcuate.card import LEVEL
from arcuate.cohort.cohort import Cohort
from arcuate.decide.rules import Rules
from arcuate.model import Model

if TYPE_CHECKING:
    from arcuate.decide.course import Course

FAN_YEARS = np.arange(0, 5.25, 0.5).tolist()
_FAN = {"value": 0.5, "lower": (1 - LEVEL) / 2, "upper": (1 + LEVEL) / 2, "inner_lower": 0.25, "inner_upper": 0.75}


@dataclass(frozen=True, eq=False)
class Consultation:
    course: "Course"
    rules: Rules
    table: pd.DataFrame  # a row for each eye

    @property
    def cohort(self) -> Cohort:
        return self.course.cohort

    @property
    def model(self) -> Model:
        return self.course.model

    @cached_property
    def fans(self) -> list[pd.DataFrame]:
        return fans(self.course)

    def visits(self, eye: int) -> pd.DataFrame:
        """One eye's, with `before`: the years from each to the last, as a negative number; and where treatment
        `changed`."""
        rows = self.cohort.eye_index == eye
        years = self.course.visits.years[rows]
        changed = np.diff(self.course.visits.regime[rows], append=-1) > 0
        if self.cohort.has("intervention"):
            changed |= self.cohort.frame["intervention"].to_numpy()[rows] == 1
        return self.cohort.frame[rows].assign(before=years - years[-1], changed=changed)


def fans(course: "Course") -> list[pd.DataFrame]:
    """For each eye, the forecast and its two bands by `years` after the last visit."""
    values = course.quantiles(FAN_YEARS, list(_FAN.values()))
    return [pd.DataFrame(eye, columns=list(_FAN)).assign(years=FAN_YEARS) for eye in values.T]


def worklist(table: pd.DataFrame) -> pd.DataFrame:
    """Most urgent first; then by how far the pressure is from its target, and by the chance of fast loss."""
    score = table["needed_reduction"].fillna(0) / 10 + table["risk_fast"].fillna(0)
    return table.iloc[np.lexsort((-score, table["priority"]))]
