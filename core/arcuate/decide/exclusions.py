"""Eyes that screening always refers: pseudoexfoliation, and those that the screening paper did not admit."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.patients import person_ids
from arcuate.cohort.variables import variable
from arcuate.cohort.visits import Window, eye_table, glaucoma_from_diagnosis, refused_eyes

BY_EYE = ("pex", "pseudophakic", "treated", "glaucoma", "other_eye_disease", "poor_acuity")
BY_PERSON = ("high_refraction", "beta_blockers_contraindicated", "steroids", "pregnant")
YOUNGEST = 40


def _ever(cohort: Cohort, column: str, holds: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """1 for the eyes of which this was true at any visit, and NaN for the rest: its absence proves nothing."""
    rows = holds(cohort.frame[column]) if cohort.has(column) else pd.Series(False, cohort.frame.index)
    return rows.groupby(cohort.eye_index).any().map({True: 1.0, False: np.nan})


def known_glaucoma(cohort: Cohort) -> pd.Series:
    """By either the glaucoma or the diagnosis column."""
    flagged = eye_table(cohort, ["glaucoma"], Window(end="latest"))["glaucoma"]
    return np.fmax(flagged, glaucoma_from_diagnosis(cohort)) if cohort.has("diagnosis") else flagged


def exclusions(cohort: Cohort) -> pd.DataFrame:
    """A column for each exclusion, under its label: 1 where it applies, 0 where not, NaN where nothing tells."""
    measures = ["age", "bcva", "logmar", "spherical_equivalent", "sex"]
    eyes = eye_table(cohort, [*BY_EYE, *BY_PERSON, *measures], Window(end="latest"))
    for name in (*BY_EYE, *BY_PERSON):  # an answer that could not be read may have been yes
        eyes[name] = eyes[name].mask(refused_eyes(cohort, name), 1)
    person = person_ids(cohort)
    acuity, refraction = eyes["bcva"].fillna(10 ** -eyes["logmar"]), eyes["spherical_equivalent"]
    apart = refraction.groupby(person).transform("max") - refraction.groupby(person).transform("min")
    measured = {
        "glaucoma": known_glaucoma(cohort),
        "pex": _ever(cohort, "diagnosis", lambda text: text.str.contains("PXG|PXF|PEX|EXFOLIAT", na=False)),
        "treated": _ever(cohort, "intervention", lambda flag: flag.eq(1)),
        "poor_acuity": acuity.le(0.67).where(acuity.notna()),
        "high_refraction": (~refraction.between(-6, 4) | apart.ge(3)).where(refraction.notna()),
        "pregnant": pd.Series(0.0, eyes.index).where(eyes["sex"].eq("M")),
    }
    for name, found in measured.items():
        eyes[name] = np.fmax(eyes[name], found.astype(float))
    eyes[list(BY_PERSON)] = eyes[list(BY_PERSON)].groupby(person).transform("max")
    table = eyes[[*BY_EYE, *BY_PERSON]].rename(columns=lambda name: variable(name).label)
    return table.assign(**{f"Under {YOUNGEST}": eyes["age"].lt(YOUNGEST).astype(float).where(eyes["age"].notna())})
