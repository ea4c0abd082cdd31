"""The tasks. Each is a value: its inputs, the visits that they come from, and how its outcome is found."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from arcuate.cohort import visits
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.variables import CLINICAL_GROUPS, QUADRANTS, VARIABLES, variable
from arcuate.cohort.visits import Window
from arcuate.errors import InputError, quoted

MAX_LEVELS = 20


@dataclass(frozen=True)
class Plan:
    """A task as it applies to one cohort."""

    outcome: str
    values: pd.Series  # for each eye
    rule: str
    inputs: tuple[str, ...]  # wanted; the cohort may lack some
    window: Window
    required: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    name: str
    title: str
    question: str
    plan: Callable[[Cohort, str | None], Plan]  # takes the outcome column, when the user names one


def _column_rule(column: str) -> str:
    return f"As recorded in the column {quoted(column)}."


def _iop_reduction(cohort: Cohort, target: str | None) -> Plan:
    column = target or "iop_reduction"
    if cohort.has(column):
        values, rule = visits.recorded(cohort, column), _column_rule(column)
    elif cohort.repeats("iop"):
        values, rule = visits.iop_reduction(cohort), "The eye's first IOP minus the mean of its later ones."
    else:
        raise InputError("It needs an 'iop_reduction' column, or 'iop' at two or more visits of each eye.")
    pressures = tuple(name for name in ("iop", "baseline_iop") if cohort.has(name))
    notes = ["It predicts the change that was seen at follow-up. That is neither a response to treatment nor a target."]
    if len(pressures) == 2:
        difference = visits.recorded(cohort, "baseline_iop") - visits.recorded(cohort, "iop")
        if (difference - values).dropna().abs().le(0.1).mean() > 0.9:
            pressures = ("baseline_iop",)
            notes.append("'iop' is not an input: it is the untreated IOP minus the outcome, so it was measured later.")
    if not pressures:
        raise InputError("It needs the pressure at the first visit, in a column 'iop' or 'baseline_iop'.")
    others = ("age", "sex", "diagnosis", "treated", "cct", "md", "mean_sensitivity", "rnfl", "vcdr", "axial_length")
    inputs = (*pressures, *others, "spherical_equivalent", "bcva", "logmar")
    return Plan(column, values, rule, inputs, Window(anchor=pressures[0]), pressures[:1], tuple(notes))


def _progression(cohort: Cohort, target: str | None) -> Plan:
    column = target or "progressed"
    anchor = next((name for name in ("md", "vfi", "psd", "rnfl") if cohort.repeats(name)), "")
    window = Window(length=visits.SERIES_LENGTH, anchor=anchor)
    series = bool(anchor) and window.bounds(cohort)[2].mean() >= 0.5
    notes: tuple[str, ...] = ()
    if cohort.has(column):
        values, rule = visits.recorded(cohort, column, "max"), _column_rule(column)
        if series:
            notes = (
                "If the label was judged from these same three visits, the model describes them; it is no forecast.",
            )
    elif anchor == "md" and cohort.has("years"):
        values, series = visits.later_progression(cohort), True
        rule = (
            f"MD falls by {-visits.PROGRESSING:g} dB a year or more across the fields after the third (at least "
            f"{visits.SLOPE_FIELDS}, over {visits.SLOPE_YEARS:g} years or more). Inputs end at the third field."
        )
    else:
        needed = visits.SERIES_LENGTH + visits.SLOPE_FIELDS
        raise InputError(f"It needs a 'progressed' column, or 'md' at {needed} or more dated visits of each eye.")
    measured = [summary for name in visits.SERIES for summary in visits.summaries(name)] if series else visits.SERIES
    inputs = (*measured, "mean_sensitivity", "age", "sex", "diagnosis", "baseline_iop", "cct", "vcdr", "pex")
    return Plan(column, values, rule, inputs, window if series else Window(), notes=notes)


def _diagnosis(cohort: Cohort, target: str | None) -> Plan:
    column = target or "glaucoma"
    if cohort.has(column):
        values, rule = visits.recorded(cohort, column, "last"), _column_rule(column)
    elif cohort.has("diagnosis"):
        values = visits.glaucoma_from_diagnosis(cohort)
        rule = (
            "From 'diagnosis': any glaucoma is yes; healthy eyes and ocular hypertension are no; suspects are left out."
        )
    else:
        raise InputError("It needs a 'glaucoma' column (yes or no), or a 'diagnosis' column.")
    structure = ("rnfl", *(f"rnfl_{side}" for side in QUADRANTS), "vcdr", "cup_disc_area_ratio", "rim_area")
    inputs = ("age", "iop", "cct", "md", "psd", "vfi", "ght", *structure)
    return Plan(column, values, rule, inputs, Window(end="latest"))


def _custom(cohort: Cohort, target: str | None) -> Plan:
    if target is None:
        raise InputError("It needs an outcome: name any column of numbers, or of two values, as the target.")
    gives_away = {"glaucoma": "diagnosis", "diagnosis": "glaucoma"}.get(target)
    inputs = tuple(name for name in cohort.frame if name not in (target, gives_away) and _is_input(cohort, name))
    return Plan(target, visits.recorded(cohort, target), _column_rule(target), inputs, Window())


def _is_input(cohort: Cohort, name: str) -> bool:
    """Whether a column is offered by default. Outcomes, facts of follow-up, serial numbers and free text are not."""
    if name in VARIABLES:
        return name in ("age", "sex", "diagnosis") or variable(name).group in CLINICAL_GROUPS
    values = visits.recorded(cohort, name).dropna()
    if values.dtype != "float64":
        return values.nunique() <= MAX_LEVELS
    serial = values.is_unique and (values % 1 == 0).all() and (values.is_monotonic_increasing or values.min() >= 10_000)
    return not serial


TASKS = {
    task.name: task
    for task in (
        Task("iop-reduction", "IOP reduction", "How far below the first reading will IOP be later?", _iop_reduction),
        Task("progression", "Progression", "Will this eye's field get worse?", _progression),
        Task("diagnosis", "Diagnosis", "Does this eye have glaucoma?", _diagnosis),
        Task("custom", "Custom", "Any column, from the others at the first visit.", _custom),
    )
}
