"""Perimetry, point by point. A field is its 52 points outside the blind spot, in right-eye order."""

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.variables import VARIABLES

_POINTS = {name for name, entry in VARIABLES.items() if entry.group == "point" and not name.startswith(("tdp", "pd"))}


def point_columns(cohort: Cohort) -> list[str]:
    """The columns of sensitivity or total deviation, on the 24-2 or on another grid."""
    return [name for name in cohort.frame.columns.tolist() if name in _POINTS]


def has_points(cohort: Cohort) -> bool:
    return any(map(cohort.has, point_columns(cohort)))
