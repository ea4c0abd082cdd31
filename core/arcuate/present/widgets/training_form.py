"""The Train page's form: which tasks the cohort supports, and the settings for one."""

import streamlit as st

from arcuate.card import Request
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.variables import variable
from arcuate.cohort.visits import describe
from arcuate.errors import InputError
from arcuate.learn.problem import MAX_REPEATS, Problem, prepare
from arcuate.learn.tasks import TASKS
from arcuate.present.widgets.display import caption, plain, refuse
from arcuate.present.widgets.workspace import workspace


def _attempt(cohort: Cohort, request: Request) -> Problem | str:
    """The problem, or what the cohort lacks for it."""

    def attempt() -> Problem | str:
        try:
            return prepare(cohort, request)
        except InputError as error:
            return str(error)

    return workspace().remember(request, attempt)


def _status(cohort: Cohort, task: str) -> str:
    if task == "custom":
        return TASKS[task].question
    problem = _attempt(cohort, Request(task=task))
    if isinstance(problem, str):
        return f":material/block: {plain(problem.partition('. ')[2])}"
    events = "" if problem.cohort.events is None else f", {problem.cohort.events:,} with the outcome"
    return f":material/check: {TASKS[task].question} Ready: {problem.cohort.eyes:,} eyes{events}."


def choose_request(cohort: Cohort) -> Request | None:
    """What to train, or None while the choices cannot be trained."""
    own = cohort.digest[:12]  # a new cohort starts from its own defaults
    ready = [isinstance(_attempt(cohort, Request(task=name)), Problem) or name == "custom" for name in TASKS]
    task = st.radio(
        "Task", TASKS, ready.index(True), lambda name: TASKS[name].title, key=f"task-{own}", persist_state="session",
        captions=[_status(cohort, name) for name in TASKS],
    )  # fmt: skip
    columns = [name for name in cohort.frame if name != "patient_id" and variable(name).group != "when"]
    target = None
    if task == "custom":
        target = st.selectbox(
            "Outcome", columns, None, lambda name: variable(name).title, key=f"target-{own}", persist_state="session"
        )
        if target is None:
            return None
    default = _attempt(cohort, Request(task=task, target=target))
    usual = [entry.name for entry in default.inputs] if isinstance(default, Problem) else []
    with st.expander("Inputs and settings"):
        options = [name for name in dict.fromkeys([*usual, *columns]) if name != target]
        features = st.multiselect(
            "Inputs", options, usual, lambda name: describe(name).label, key=f"inputs-{own}-{task}-{target}",
            persist_state="session",
        )  # fmt: skip
        left, right = st.columns(2)
        repeats = left.number_input(
            "Repeats of the cross-validation", 1, MAX_REPEATS, 1, key="repeats", persist_state="session"
        )
        seed = right.number_input("Seed", 0, 2**32 - 1, 0, key="seed", persist_state="session")
    request = Request(task=task, target=target, features=None if features == usual else tuple(features))
    problem = _attempt(cohort, request)
    if isinstance(problem, str):
        refuse(problem)
        return None
    caption(f"Outcome: {problem.outcome.label}.", problem.outcome.rule)
    return request.model_copy(update={"repeats": repeats, "seed": seed})
