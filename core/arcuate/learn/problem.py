"""A request and a cohort, checked and turned into arrays with one row an eye."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from arcuate.card import CohortFacts, Input, Outcome, Request
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.patients import patient_groups
from arcuate.cohort.variables import variable
from arcuate.cohort.visits import Window, describe, eye_table, source_of, summaries
from arcuate.errors import InputError, quoted
from arcuate.learn.tasks import MAX_LEVELS, TASKS, Plan

FOLDS = 5
MIN_PATIENTS = 20
MIN_PER_CLASS = FOLDS
MAX_INPUTS = 200
MAX_REPEATS = 200


@dataclass(frozen=True, eq=False)
class Problem:
    request: Request
    kind: Literal["number", "yes-no"]
    x: np.ndarray  # [eyes, inputs]; NaN where missing
    y: np.ndarray
    patient: np.ndarray  # [eyes], numbered from 0
    inputs: tuple[Input, ...]
    absent: tuple[str, ...]
    outcome: Outcome
    window: Window
    cohort: CohortFacts
    notes: tuple[str, ...]

    @property
    def binary(self) -> bool:
        return self.kind == "yes-no"


def prepare(cohort: Cohort, request: Request) -> Problem:
    """Raises InputError, with the remedy, when the cohort cannot support the request."""
    _check_request(request)
    try:
        return _prepare(cohort, request)
    except InputError as error:
        raise InputError(f"This cohort cannot support the task '{request.task}'. {error}") from None


def to_matrix(table: pd.DataFrame, inputs: Sequence[Input]) -> np.ndarray:
    """[eyes, inputs]. A category becomes its level's position; one that the model has not met becomes NaN."""
    columns = []
    for entry in inputs:
        values = table[entry.name]
        if entry.levels:
            positions = {level.casefold(): float(number) for number, level in enumerate(entry.levels)}
            values = values.astype("str").str.casefold().map(positions)
        elif values.dtype != "float64":
            raise InputError(f"The model needs numbers in column {quoted(entry.name)}, but it holds text. Correct it.")
        columns.append(values.to_numpy(dtype=float))
    return np.column_stack(columns)


def _check_request(request: Request) -> None:
    if request.task not in TASKS:
        raise InputError(f"There is no task {quoted(request.task)}. Choose from {', '.join(TASKS)}.")
    if request.recipe != "default":
        raise InputError(f"There is no recipe {quoted(request.recipe)}. Choose 'default'.")
    if not 1 <= request.repeats <= MAX_REPEATS:
        raise InputError(f"Repeats must be from 1 to {MAX_REPEATS}, not {request.repeats}.")
    if not 0 <= request.seed < 2**32:
        raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {request.seed}.")


def _prepare(cohort: Cohort, request: Request) -> Problem:
    plan = TASKS[request.task].plan(cohort, request.target and cohort.column(request.target))
    wanted = plan.inputs if request.features is None else _chosen(cohort, plan, request.features)
    wanted = tuple(name for name in wanted if source_of(name) != plan.outcome)
    table = eye_table(cohort, wanted, plan.window)
    required = [name for name in plan.required if name in wanted]
    usable = plan.values.notna() & plan.window.bounds(cohort)[2] & table[required].notna().all(axis=1)
    absent = tuple(name for name in wanted if table[name].isna().all())
    if len(absent) == len(wanted):
        raise InputError(
            f"It has none of the inputs ({', '.join(wanted) or 'none were chosen'}). "
            "Correct the column mapping, or name the inputs yourself."
        )
    usable &= table.notna().any(axis=1)
    table = table[usable].drop(columns=list(absent))
    patient = pd.factorize(patient_groups(cohort)[usable])[0]
    patients = int(patient.max(initial=-1)) + 1
    if patients < MIN_PATIENTS:
        raise InputError(
            f"Only {patients} patients have the outcome and inputs, and at least {MIN_PATIENTS} are needed. "
            f"Add patients. The outcome: {plan.rule}"
        )
    y, outcome, binary = _outcome(plan, plan.values[usable], patient, request.task)

    notes = list(plan.notes)
    if left_out := int((~usable).sum()):
        notes.append(
            f"{left_out:,} of {len(usable):,} eyes lack the outcome or the visits for the inputs, and were left out."
        )
    if not cohort.has_ids:
        notes.append(
            f"The file has no patient ids. Its {len(y):,} rows were split as {patients:,} patients, keeping together "
            "those that look like one person's. If more rows share a patient, the figures are too hopeful."
        )
    if constant := [name for name in table if table[name].nunique() < 2]:
        notes.append(f"Not used, because they never vary: {', '.join(constant)}.")
        table = table.drop(columns=constant)
    if not 0 < table.shape[1] <= MAX_INPUTS:
        raise InputError(
            f"It takes 1 to {MAX_INPUTS} inputs that vary, and there are {table.shape[1]}. Name the inputs."
        )
    inputs = tuple(_input(table[name], name in required) for name in table)
    facts = CohortFacts.of(cohort, patients, len(y), int(y.sum()) if binary else None)
    kind: Literal["number", "yes-no"] = "yes-no" if binary else "number"
    return Problem(
        request, kind, to_matrix(table, inputs), y, patient, inputs, absent, outcome, plan.window, facts, tuple(notes)
    )


def _chosen(cohort: Cohort, plan: Plan, features: Sequence[str]) -> tuple[str, ...]:
    names: list[str] = []
    for feature in features:
        name = feature if feature in plan.inputs else cohort.column(feature)
        if name == plan.outcome:
            raise InputError(f"{quoted(feature)} is the outcome, so it cannot be an input. Leave it out.")
        if name == "patient_id" or variable(name).kind == "date":
            raise InputError(f"{quoted(feature)} tells patients apart and cannot be an input. Leave it out.")
        names += [summary for summary in summaries(name) if summary in plan.inputs] or [name]
    return tuple(dict.fromkeys(names))


def _outcome(plan: Plan, values: pd.Series, patient: np.ndarray, task: str) -> tuple[np.ndarray, Outcome, bool]:
    entry, name = variable(plan.outcome), quoted(plan.outcome)
    distinct = sorted(values.unique())
    label, binary = entry.label, len(distinct) == 2 and (entry.kind != "number" or entry.group == "other")
    if len(distinct) < 2:
        only = {0: "no", 1: "yes"}[distinct[0]] if entry.kind == "flag" else quoted(distinct[0])
        raise InputError(
            f"The outcome {name} is {only} for every eye, so there is only one class. Add eyes of the other."
        )
    if not binary and (values.dtype != "float64" or task in ("progression", "diagnosis")):
        raise InputError(f"The outcome {name} has {len(distinct):,} different values. Recode it as yes or no.")
    if binary:
        if distinct != [0, 1]:
            label = f"{label} is {distinct[1]:g}" if values.dtype == "float64" else f"{label} is {distinct[1]}"
        values = values.eq(distinct[1])
        for answer, eyes in (("yes", values), ("no", ~values)):
            if (count := len(np.unique(patient[eyes]))) < MIN_PER_CLASS:
                raise InputError(
                    f"The outcome {name} is {answer} for only {count} patients, and each class needs at least "
                    f"{MIN_PER_CLASS}. Add patients."
                )
    return (
        values.to_numpy(dtype=float),
        Outcome(name=plan.outcome, label=label, unit=entry.unit, rule=plan.rule),
        binary,
    )


def _input(values: pd.Series, required: bool) -> Input:
    entry = describe(str(values.name))
    levels = () if values.dtype == "float64" else tuple(sorted(values.dropna().unique()))
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"The input {quoted(entry.name)} is text with {len(levels):,} different values, and the limit is "
            f"{MAX_LEVELS}. Group them, or leave it out."
        )
    low, high = (0, len(levels) - 1) if levels else (values.min(), values.max())
    return Input(
        name=entry.name, label=entry.label, unit=entry.unit, levels=levels, low=low, high=high, required=required
    )
