"""What every verb does with its arguments and its result."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.read import Source, read
from arcuate.errors import InputError
from arcuate.learn.problem import Problem, prepare
from arcuate.model import Model
from arcuate.paths import home
from arcuate.request import Options, Request
from arcuate.store import library
from arcuate.store.library import load_model

T = TypeVar("T")
ModelLike = Model | str | Path
CohortLike = Cohort | Source


def as_cohort(source: CohortLike) -> Cohort:
    return source if isinstance(source, Cohort) else read(source)


def as_model(reference: ModelLike, forecasts: bool | None = None) -> Model:
    model = reference if isinstance(reference, Model) else load_model(reference)
    if forecasts is not None and forecasts != (model.card.kind == "forecast"):
        raise InputError(
            f"This model is {'not ' * forecasts}an MD forecaster. Use it with {'predict' if forecasts else 'forecast'}."
        )
    return model


def as_request(cohort: Cohort, task: str, options: Options) -> Request:
    settings: dict[str, Any] = dict(options)
    if target := options.get("target"):
        settings["target"] = cohort.column(target)
    return Request.of(task, **settings)


def as_problem(cohort: CohortLike, task: str, options: Options) -> Problem:
    cohort = as_cohort(cohort)
    return prepare(cohort, as_request(cohort, task, options))


def remembered(name: str, problem: Problem, compute: Callable[[], T], *more: object) -> T:
    """Like a model, a long analysis is computed once for the same content, request and code."""
    import joblib

    key = (
        name,
        problem.cohort.digest,
        problem.request.model_dump_json(),
        library.code_version(),
        pd.__version__,
        repr(more),
    )
    return joblib.Memory(home("cache"), verbose=0).cache(_computed, ignore=["compute"])(key, compute)


def marked(table: pd.DataFrame, *simulated: bool) -> pd.DataFrame:
    """Results that rest on simulated data say so in every row."""
    return table.assign(simulated=1) if any(simulated) else table


def check_level(level: float) -> None:
    if not 0.5 <= level <= 0.99:
        raise InputError(f"An interval's level must be from 0.5 to 0.99, not {level:g}.")


def _computed(key: object, compute: Callable[[], T]) -> T:
    return compute()
