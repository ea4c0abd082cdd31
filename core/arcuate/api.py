"""The verbs that the pages, the command line and Python callers share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

import numpy as np
import pandas as pd

from arcuate.card import LEVEL, Promise
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.datasets import dataset
from arcuate.cohort.examples import example
from arcuate.cohort.read import Source, read
from arcuate.decide import tradeoffs as trade
from arcuate.decide.cutoffs import Ledger, Operation, with_cutoffs
from arcuate.decide.ohts import ohts as ohts_risk
from arcuate.decide.programme import programme as calculate_programme
from arcuate.errors import AmbiguousInputError, InputError, quoted
from arcuate.learn import checks
from arcuate.learn.diagnostics import diagnostic_tables
from arcuate.learn.problem import Problem, prepare, prepare_all
from arcuate.model import Model
from arcuate.paths import home
from arcuate.progress import Progress, part, silent
from arcuate.request import Options, Request
from arcuate.store import format as stored
from arcuate.store import library
from arcuate.store.archive import export_model
from arcuate.store.library import delete_model, import_model, list_models, load_model

if TYPE_CHECKING:
    from arcuate.explain.shapley import Explanation
    from arcuate.learn.external import External
    from arcuate.learn.leaderboard import Leaderboard

__all__ = [
    "AmbiguousInputError",
    "Cohort",
    "InputError",
    "Model",
    "check",
    "dataset",
    "delete_model",
    "diagnostics",
    "example",
    "explain",
    "explanation",
    "export_model",
    "forecast",
    "import_model",
    "leaderboard",
    "learning_curve",
    "list_models",
    "load_model",
    "lofo",
    "odds_ratios",
    "ohts",
    "optimism",
    "predict",
    "programme",
    "read",
    "study",
    "thresholds",
    "tradeoffs",
    "train",
    "validate",
]  # fmt: skip

# Modules that import torch are imported where they are used, so that refusals and cached answers come at once.

T = TypeVar("T")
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


def _request(cohort: Cohort, task: str, options: Options) -> Request:
    settings: dict[str, Any] = dict(options)
    if target := options.get("target"):
        settings["target"] = cohort.column(target)
    return Request.of(task, **settings)


def _problem(cohort: CohortLike, task: str, options: Options) -> Problem:
    cohort = _cohort(cohort)
    return prepare(cohort, _request(cohort, task, options))


def _remembered(name: str, problem: Problem, compute: Callable[[], T], *more: object) -> T:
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


def _computed(key: object, compute: Callable[[], T]) -> T:
    return compute()


def _marked(table: pd.DataFrame, *simulated: bool) -> pd.DataFrame:
    """Results that rest on simulated data say so in every row."""
    return table.assign(simulated=1) if any(simulated) else table


def _check_level(level: float) -> None:
    if not 0.5 <= level <= 0.99:
        raise InputError(f"An interval's level must be from 0.5 to 0.99, not {level:g}.")


def check(cohort: CohortLike, task: str, **options: Unpack[Options]) -> tuple[str, ...]:
    """What is worth knowing before training. Raises InputError only for what cannot be fitted."""
    return checks.check(_problem(cohort, task, options))


def train(
    cohort: CohortLike,
    task: str,
    *,
    out: str | Path | None = None,
    progress: Progress = silent,
    **options: Unpack[Options],
) -> Model:
    """Train and validate a model, or fetch it if the same request has been met before.

    The model is kept under ARCUATE_HOME. `out` names a folder for a copy, which starts with the default cut-offs.
    """
    cohort = _cohort(cohort)
    request = _request(cohort, task, options)
    if out is not None:
        stored.check_destination(Path(out))
    model_id = library.request_id(cohort, request)
    if library.readable(library.folder(model_id)) is None:
        problems = prepare_all(cohort, request)
        from arcuate.learn.training import fit_model

        models = [fit_model(one, model_id, part(progress, k, len(problems))) for k, one in enumerate(problems)]
        whole = Model.of_heads([head for model in models for head in model.heads])
        stored.save(with_cutoffs(whole), library.folder(model_id))
    model = stored.load(library.folder(model_id))
    return model if out is None else _copied(with_cutoffs(model), out)


def _copied(model: Model, out: str | Path | None) -> Model:
    if out is None:
        return model
    there = library.readable(Path(out))
    if there is None or there.card.id != model.card.id:  # else it stays, with any cut-offs that were saved on it
        stored.save(model, Path(out))
    return stored.load(Path(out))


def predict(model: ModelLike, cohort: CohortLike, *, level: float = LEVEL) -> pd.DataFrame:
    """For each eye, `prediction, lower, upper` or `probability, decision`; and a `note` on what qualifies them."""
    model, cohort = _model(model, forecasts=False), _cohort(cohort)
    from arcuate.decide import answers

    _check_level(level)
    return _marked(answers.predictions(model, cohort, level), model.card.cohort.simulated, cohort.simulated)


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

    _check_level(level)
    return _marked(
        answers.forecasts(model, cohort, np.atleast_1d(years).tolist(), level),
        model.card.cohort.simulated,
        cohort.simulated,
    )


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
    return attribution.explain_inputs(model.heads[0], cohort.eyes.iloc[rows], eyes.table.iloc[rows], progress)


def explain(model: ModelLike, cohort: CohortLike, *, progress: Progress = silent) -> pd.DataFrame:
    """For each eye, `base_value, output` and a `shap_<input>` for each input; empty where the eye gets no answer.

    A model with several outcomes gives a row for each, named under `outcome`.
    """
    model, cohort = _model(model), _cohort(cohort)
    heads, tables = model.heads, []
    for number, head in enumerate(heads):
        found = explanation(head, cohort, progress=part(progress, number, len(heads))).table()
        table = cohort.eyes.merge(found, how="left", on=["patient_id", "eye"])
        tables.append(table.assign(outcome=head.card.outcome.name) if len(heads) > 1 else table)
    return _marked(pd.concat(tables, ignore_index=True), model.card.cohort.simulated, cohort.simulated)


def lofo(
    cohort: CohortLike,
    task: str,
    *,
    groups: bool | Mapping[str, Sequence[str]] = False,
    level: float = LEVEL,
    progress: Progress = silent,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """How much the held-out error (MAE, or Brier score) rises without each input.

    `groups` leaves out whole groups: those of the variable table when true, or your own as {name: inputs}.
    """
    problem = _problem(cohort, task, options)
    _check_level(level)
    from arcuate.explain.lofo import leave_one_out

    table = _remembered("lofo", problem, lambda: leave_one_out(problem, level, groups, progress), level, groups)
    return _marked(table, problem.cohort.simulated)


def leaderboard(
    cohort: CohortLike, task: str, *, progress: Progress = silent, **options: Unpack[Options]
) -> "Leaderboard":
    """The usual kinds of model and the trivial answer, on the same folds."""
    problem = _problem(cohort, task, options)
    from arcuate.learn.leaderboard import leaderboard as compute

    board = _remembered("leaderboard", problem, lambda: compute(problem, progress))
    return replace(board, table=_marked(board.table, problem.cohort.simulated))


def optimism(cohort: CohortLike, task: str, *, progress: Progress = silent, **options: Unpack[Options]) -> pd.DataFrame:
    """A single network's figures as the papers would report them, beside the honest ones."""
    problem = _problem(cohort, task, options)
    from arcuate.learn.optimism import optimism as compute

    return _marked(_remembered("optimism", problem, lambda: compute(problem, progress)), problem.cohort.simulated)


def learning_curve(
    cohort: CohortLike, task: str, *, progress: Progress = silent, **options: Unpack[Options]
) -> pd.DataFrame:
    """The error with a quarter, a half, three quarters and all of the training patients."""
    problem = _problem(cohort, task, options)
    from arcuate.learn.learning_curve import learning_curve as compute

    return _marked(_remembered("curve", problem, lambda: compute(problem, progress)), problem.cohort.simulated)


def odds_ratios(cohort: CohortLike, task: str, *, level: float = LEVEL, **options: Unpack[Options]) -> pd.DataFrame:
    """Each input alone against a yes-or-no outcome."""
    problem = _problem(cohort, task, options)
    _check_level(level)
    from arcuate.learn.associations import odds_ratios as compute

    return _marked(compute(problem, level), problem.cohort.simulated)


def diagnostics(model: ModelLike) -> dict[str, pd.DataFrame]:
    """The tables behind the diagnostic plots, from the model's held-out scores."""
    model = _model(model, forecasts=False).heads[0]
    return {name: _marked(table, model.card.cohort.simulated) for name, table in diagnostic_tables(model).items()}


def validate(
    model: ModelLike, cohort: CohortLike, *, recalibrate: bool = False, out: str | Path | None = None
) -> "External":
    """A saved model's figures on another cohort, and its inputs' drift.

    `recalibrate` also keeps a recalibrated copy as a new model; `out` does so and names a folder for it.
    """
    model, cohort = _model(model, forecasts=False), _cohort(cohort)
    if out is not None:
        stored.check_destination(Path(out))
    from arcuate.learn import external

    promises = [head.card.cutoffs and head.card.cutoffs.promise for head in model.heads]
    model_id = library.request_id(cohort, Request(task=f"recalibrate {model.card.files.get('weights')} {promises}"))
    result = external.validate(model, cohort, model_id)
    new = with_cutoffs(result.recalibrated, keep_promise=True)
    if recalibrate or out is not None:
        new = _copied(_copied(new, library.folder(model_id)), out)
    if model.card.cutoffs:
        rows, notes = trade.on_another_cohort(result.scores, model.card.cutoffs)
        table = pd.concat([result.table, rows.assign(outcome=model.card.outcome.name, predictor="saved")])
        result = replace(result, table=table.reset_index(drop=True), notes=notes + result.notes)
    marks = model.card.cohort.simulated, cohort.simulated
    return replace(result, table=_marked(result.table, *marks), drift=_marked(result.drift, *marks), recalibrated=new)


def study(cohort: CohortLike, task: str, *, progress: Progress = silent, **options: Unpack[Options]) -> bytes:
    """A zip of an HTML report with the TRIPOD+AI items, its tables as CSV, and the command that reproduces it."""
    cohort = _cohort(cohort)
    from arcuate.present.study import Study, bundle

    steps = [part(progress, index, 5) for index in range(5)]
    model, problem = train(cohort, task, progress=steps[0], **options), _problem(cohort, task, options)
    tables = diagnostics(model) | {"learning_curve": learning_curve(cohort, task, progress=steps[1], **options)}
    tables["optimism"] = optimism(cohort, task, progress=steps[2], **options)
    if problem.binary:
        tables |= {f"cutoffs_{name}": table for name, table in tradeoffs(model).items()}
        tables["odds_ratios"] = odds_ratios(cohort, task, **options)
    board = leaderboard(cohort, task, progress=steps[3], **options)
    shap = explanation(model.heads[0], cohort, most=300, progress=steps[4])
    return bundle(Study(cohort, problem, model, board, shap, tables))


def _head_number(model: Model, outcome: str | None) -> int:
    names = [card.outcome.name for card in (model.card, *model.card.further)]
    if outcome is not None and outcome not in names:
        raise InputError(f"The model has no outcome {quoted(outcome)}. Choose from {', '.join(names)}.")
    return 0 if outcome is None else names.index(outcome)


def thresholds(
    model: ModelLike,
    low: float | None = None,
    high: float | None = None,
    *,
    outcome: str | None = None,
    save: bool = False,
    **promise: float | None,
) -> Operation:
    """The cut-offs that decide most eyes within a promise, and what they do to the held-out eyes.

    The promise is any of `miss_rate`, `false_rate`, `npv`, `ppv` and `confidence`; the rest of it stays as
    saved. `low` and `high` set cut-offs by
    hand. With neither, the model's own are described. With `save`, they govern its predictions from now on; name the
    model by its folder or id for that.
    """
    loaded = _model(model)
    heads, number = loaded.heads, _head_number(loaded, outcome)
    ledger, current = Ledger.of(heads[number]), heads[number].card.cutoffs
    if unknown := promise.keys() - Promise.model_fields.keys():
        raise InputError(f"A promise has no {quoted(min(unknown))}. Give {', '.join(Promise.model_fields)}.")
    given = {name: value for name, value in promise.items() if value is not None}
    if given or current is None:
        kept = current.promise.model_dump() if current else {}
        kept |= {value: None for rate, value in (("miss_rate", "npv"), ("false_rate", "ppv")) if rate in given}
        operation = ledger.operate(Promise.checked(**kept | given), low, high)
    else:
        low, high = current.low if low is None else low, current.high if high is None else high
        operation = ledger.operate(current.promise, low, high)
    if save:
        if isinstance(model, Model):
            raise InputError("To save cut-offs, name the model by its folder or its id.")
        heads[number] = heads[number].with_card(cutoffs=operation.cutoffs)
        stored.save(Model.of_heads(heads), library.locate(model))
    return operation


def tradeoffs(model: ModelLike, *others: ModelLike, outcome: str | None = None) -> dict[str, pd.DataFrame]:
    """Tables of `pairs` of cut-offs, `risk_coverage`, `subgroups` at the model's own cut-offs, and `models`: what it,
    logistic regression and any `others` of the same outcome decide at its promise."""
    model = _model(model)
    head = model.heads[_head_number(model, outcome)]
    ledger, cutoffs = Ledger.of(head), thresholds(head).cutoffs
    tables = {
        "pairs": trade.pairs(ledger, cutoffs.confidence),
        "risk_coverage": trade.risk_coverage(ledger, cutoffs.confidence),
        "models": trade.compare(head, [_model(other) for other in others], cutoffs.promise),
        "subgroups": trade.by_subgroup(ledger, cutoffs),
    }
    return {name: _marked(table, model.card.cohort.simulated) for name, table in tables.items()}


def programme(model: ModelLike, *, outcome: str | None = None, **figures: Any) -> pd.DataFrame:
    """Examinations saved and cases among those discharged, by the model's cut-offs.

    Give `population`, `prevalence`, `interval_years` and `cost`; and if you wish `years` and `always_referred`.
    """
    model = _model(model)
    head = model.heads[_head_number(model, outcome)]
    table = calculate_programme(Ledger.of(head).scores, thresholds(head).cutoffs.low, **figures)
    return _marked(table, head.card.cohort.simulated)


def ohts(cohort: CohortLike) -> pd.DataFrame:
    """For each patient, the OHTS-EGPS five-year risk of glaucoma in untreated ocular hypertension."""
    cohort = _cohort(cohort)
    return _marked(ohts_risk(cohort), cohort.simulated)
