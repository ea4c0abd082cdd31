"""Perimetry, point by point. A field is its 52 points outside the blind spot, in right-eye order."""

import re

from arcuate.cohort.cohort import Cohort


def has_points(cohort: Cohort) -> bool:
    """Whether any visit has a field's points, on the 24-2 or on another grid."""
    return any(re.fullmatch(r"(l|td|g1_|grid_)\d+", name) and cohort.has(name) for name in cohort.frame)
