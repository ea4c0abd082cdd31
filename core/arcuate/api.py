"""The verbs that the pages, the command line and Python callers share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from arcuate.card import LEVEL, Request
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.datasets import dataset
from arcuate.cohort.examples import example
from arcuate.cohort.read import Source, read
from arcuate.decide.cutoffs import Operation, default_cutoffs, operate
from arcuate.errors import AmbiguousInputError, InputError
from arcuate.learn.problem import prepare
from arcuate.model import Model
from arcuate.paths import home
from arcuate.progress import Progress, silent
from arcuate.store import format as stored
from arcuate.store import library
from arcuate.store.archive import export_model
from arcuate.store.library import delete_model, import_model, list_models, load_model

if TYPE_CHECKING:
    from arcuate.explain.shapley import Explanation

__all__ = [
    "AmbiguousInputError", "Cohort", "InputError", "Model", "dataset", "delete_model", "example", "explain",
    "explanation", "export_model", "forecast", "import_model", "list_models", "load_model", "lofo", "predict", "read",
    "thresholds", "train",
]  # fmt: skip

# Modules that import torch are imported where they are used, so that refusals and cached answers come at once.

ModelLike = Model | str | Path
CohortLike = Cohort | Source


def _cohort(source: CohortLike) -> Cohort:
    return source if isinstance(source, Cohort) else read(source)


def _model(reference: ModelLike, forecasts: bool | None = None) -> Model:
    model = reference if isinstance(reference, Model) else load_model(reference)
    if forecasts is not None and forecasts != (model.card.kind == "forecast"):
        raise InputError(
            f"This model is {'not ' * forecasts}an MD forecaster. Use it with {'predict' if forecasts else 'forecast'}."
        )
    return model


def _request(cohort: Cohort, task: str, target: str | None, features: Sequence[str] | None, **settings: Any) -> Request:
    chosen = None if features is None else tuple(features)
    return Request(task=task, target=target and cohort.column(target), features=chosen, **settings)


def train(
    cohort: CohortLike,
    task: str,
    *,
    target: str | None = None,
    features: Sequence[str] | None = None,
    recipe: str = "default",
    repeats: int = 1,
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress = silent,
) -> Model:
    """Train and cross-validate a model, or fetch it if the same request has been met before.

    The model is kept under ARCUATE_HOME. `out` names a folder for a copy, which starts with the default cut-offs.
    """
    cohort = _cohort(cohort)
    request = _request(cohort, task, target, features, recipe=recipe, repeats=repeats, seed=seed)
    if out is not None:
        stored.check_destination(Path(out))
    model_id = library.request_id(cohort, request)
    model = library.readable(library.folder(model_id))
    if model is None:
        problem = prepare(cohort, request)
        from arcuate.learn.training import fit_model

        model = _with_default_cutoffs(fit_model(problem, model_id, progress))
        stored.save(model, library.folder(model_id))
    if out is None:
        return stored.load(library.folder(model_id))
    there = library.readable(Path(out))
    if there is None or there.card.id != model_id:  # else it stays, with any cut-offs that were saved on it
        stored.save(_with_default_cutoffs(model), Path(out))
    return stored.load(Path(out))


def _with_default_cutoffs(model: Model) -> Model:
    return model.with_card(cutoffs=default_cutoffs(model)) if model.card.kind == "yes-no" else model


def predict(model: ModelLike, cohort: CohortLike, *, level: float = LEVEL) -> pd.DataFrame:
    """For each eye, `prediction, lower, upper` or `probability, decision`; and a `note` on what qualifies them."""
    model, cohort = _model(model, forecasts=False), _cohort(cohort)
    from arcuate.decide import answers

    answers.check_level(level)
    return answers.mark(answers.predictions(model, cohort, level), model.card.cohort.simulated or cohort.simulated)


def forecast(
    cohort: CohortLike,
    years: Sequence[float] = (1, 2, 5),
    *,
    level: float = LEVEL,
    model: ModelLike = library.FORECAST_MODEL,
) -> pd.DataFrame:
    """For each eye and each of `years` after its last visit, `md, lower, upper`, if care continues as usual."""
    model, cohort = _model(model, forecasts=True), _cohort(cohort)
    from arcuate.decide import answers

    answers.check_level(level)
    return answers.mark(answers.forecasts(model, cohort, years, level), model.card.cohort.simulated or cohort.simulated)


def explanation(
    model: ModelLike, cohort: CohortLike, *, years: float = 5, most: int | None = None, progress: Progress = silent
) -> "Explanation":
    """SHAP values for the eyes that get an answer, or for a seeded sample of at `most` that many.

    For the forecaster, they explain its MD `years` after the last visit.
    """
    model, cohort = _model(model), _cohort(cohort)
    from arcuate.decide import answers
    from arcuate.decide.scope import scope
    from arcuate.explain import attribution
    from arcuate.forecast.series import Series

    def sample(eyes: np.ndarray) -> np.ndarray:
        return np.sort(np.random.default_rng(0).permutation(eyes)[:most])

    if model.card.kind == "forecast":
        answers.check_years([years])
        series = Series.of(cohort)
        rows = sample(series.eye[series.last])
        series = series.take(np.isin(series.eye, rows))
        return attribution.explain_course(
            model, cohort.eyes.iloc[rows], series, answers.years_since_field(cohort, series) + years
        )
    eyes = scope(model.card, cohort)
    rows = sample(np.flatnonzero(~eyes.unanswered))
    return attribution.explain_inputs(model, cohort.eyes.iloc[rows], eyes.table.iloc[rows], progress)


def explain(model: ModelLike, cohort: CohortLike, *, progress: Progress = silent) -> pd.DataFrame:
    """For each eye, `base_value, output` and a `shap_<input>` for each input; empty where the eye gets no answer."""
    model, cohort = _model(model), _cohort(cohort)
    from arcuate.decide import answers

    table = cohort.eyes.merge(
        explanation(model, cohort, progress=progress).table(), how="left", on=["patient_id", "eye"]
    )
    return answers.mark(table, model.card.cohort.simulated or cohort.simulated)


def lofo(
    cohort: CohortLike,
    task: str,
    *,
    target: str | None = None,
    features: Sequence[str] | None = None,
    recipe: str = "default",
    repeats: int = 1,
    seed: int = 0,
    level: float = LEVEL,
    progress: Progress = silent,
) -> pd.DataFrame:
    """For each input, how much the held-out error (MAE, or Brier score) rises without it. Cached like `train`."""
    cohort = _cohort(cohort)
    request = _request(cohort, task, target, features, recipe=recipe, repeats=repeats, seed=seed)
    problem = prepare(cohort, request)
    import joblib

    from arcuate.decide import answers

    answers.check_level(level)
    remembered = joblib.Memory(home("cache"), verbose=0).cache(_lofo, ignore=["problem", "progress"])
    return answers.mark(
        pd.DataFrame(remembered(library.request_id(cohort, request), level, problem, progress)), cohort.simulated
    )


def _lofo(key: str, level: float, problem: Any, progress: Progress) -> dict[str, list[Any]]:
    from arcuate.explain.lofo import leave_one_out

    return leave_one_out(problem, level, progress).to_dict("list")


def thresholds(
    model: ModelLike, low: float | None = None, high: float | None = None, *, save: bool = False
) -> Operation:
    """What two cut-offs do to the held-out eyes. Those not given are the model's own.

    With `save`, they govern its predictions from now on; name the model by its folder or id for that.
    """
    loaded = _model(model)
    current = loaded.card.cutoffs or default_cutoffs(loaded)
    operation = operate(loaded, current.low if low is None else low, current.high if high is None else high)
    if save:
        if isinstance(model, Model):
            raise InputError("To save cut-offs, name the model by its folder or its id.")
        stored.save(loaded.with_card(cutoffs=operation.cutoffs), library.locate(model))
    return operation
