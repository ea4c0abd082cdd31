"""Train a model, and find out what it is worth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pandas as pd

from arcuate.api.arguments import (
    CohortLike,
    ModelLike,
    as_cohort,
    as_model,
    as_problem,
    as_request,
    check_level,
    copied,
    marked,
    remembered,
    trained_once,
)
from arcuate.card import LEVEL
from arcuate.decide import tradeoffs as trade
from arcuate.decide.cutoffs import with_cutoffs
from arcuate.learn import checks
from arcuate.learn.diagnostics import diagnostic_tables
from arcuate.learn.problem import prepare_all
from arcuate.model import Model
from arcuate.progress import Progress, part, silent
from arcuate.request import Options, Request
from arcuate.store import format as stored
from arcuate.store import library

if TYPE_CHECKING:
    from arcuate.learn.external import External
    from arcuate.learn.ranking import Leaderboard


def check(cohort: CohortLike, task: str, **options: Unpack[Options]) -> tuple[str, ...]:
    """What is worth knowing before training. Raises InputError only for what cannot be fitted."""
    return checks.check(as_problem(cohort, task, options))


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
    cohort = as_cohort(cohort)
    request = as_request(cohort, task, options)
    model_id = library.request_id(cohort, request)

    def fit() -> Model:
        problems = prepare_all(cohort, request)
        from arcuate.learn.training import fit_model

        models = [fit_model(one, model_id, part(progress, k, len(problems))) for k, one in enumerate(problems)]
        return Model.of_heads([head for model in models for head in model.heads])

    return trained_once(model_id, fit, out)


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
    problem = as_problem(cohort, task, options)
    check_level(level)
    from arcuate.explain.lofo import leave_one_out

    table = remembered("lofo", problem, lambda: leave_one_out(problem, level, groups, progress), level, groups)
    return marked(table, problem.cohort.simulated)


def leaderboard(
    cohort: CohortLike, task: str, *, progress: Progress = silent, **options: Unpack[Options]
) -> "Leaderboard":
    """The usual kinds of model and the trivial answer, on the same folds."""
    problem = as_problem(cohort, task, options)
    from arcuate.learn.leaderboard import leaderboard as compute

    board = remembered("leaderboard", problem, lambda: compute(problem, progress))
    return replace(board, table=marked(board.table, problem.cohort.simulated))


def optimism(cohort: CohortLike, task: str, *, progress: Progress = silent, **options: Unpack[Options]) -> pd.DataFrame:
    """A single network's figures as the papers would report them, beside the honest ones."""
    problem = as_problem(cohort, task, options)
    from arcuate.learn.optimism import optimism as compute

    return marked(remembered("optimism", problem, lambda: compute(problem, progress)), problem.cohort.simulated)


def learning_curve(
    cohort: CohortLike, task: str, *, progress: Progress = silent, **options: Unpack[Options]
) -> pd.DataFrame:
    """The error with a quarter, a half, three quarters and all of the training patients."""
    problem = as_problem(cohort, task, options)
    from arcuate.learn.learning_curve import learning_curve as compute

    return marked(remembered("curve", problem, lambda: compute(problem, progress)), problem.cohort.simulated)


def odds_ratios(cohort: CohortLike, task: str, *, level: float = LEVEL, **options: Unpack[Options]) -> pd.DataFrame:
    """Each input alone against a yes-or-no outcome."""
    problem = as_problem(cohort, task, options)
    check_level(level)
    from arcuate.learn.associations import odds_ratios as compute

    return marked(compute(problem, level), problem.cohort.simulated)


def diagnostics(model: ModelLike) -> dict[str, pd.DataFrame]:
    """The tables behind the diagnostic plots, from the model's held-out scores."""
    model = as_model(model, forecasts=False, images=None).heads[0]
    return {name: marked(table, model.card.cohort.simulated) for name, table in diagnostic_tables(model).items()}


def validate(
    model: ModelLike, cohort: CohortLike, *, recalibrate: bool = False, out: str | Path | None = None
) -> "External":
    """A saved model's figures on another cohort, and its inputs' drift.

    `recalibrate` also keeps a recalibrated copy as a new model; `out` does so and names a folder for it.
    """
    model, cohort = as_model(model, forecasts=False), as_cohort(cohort)
    if out is not None:
        stored.check_destination(Path(out))
    from arcuate.learn import external

    promises = [head.card.cutoffs and head.card.cutoffs.promise for head in model.heads]
    model_id = library.request_id(cohort, Request(task=f"recalibrate {model.card.files.get('weights')} {promises}"))
    result = external.validate(model, cohort, model_id)
    new = with_cutoffs(result.recalibrated, keep_promise=True)
    if recalibrate or out is not None:
        new = copied(copied(new, library.folder(model_id)), out)
    if model.card.cutoffs:
        rows, notes = trade.on_another_cohort(result.scores, model.card.cutoffs)
        table = pd.concat([result.table, rows.assign(outcome=model.card.outcome.name, predictor="saved")])
        result = replace(result, table=table.reset_index(drop=True), notes=notes + result.notes)
    marks = model.card.cohort.simulated, cohort.simulated
    return replace(result, table=marked(result.table, *marks), drift=marked(result.drift, *marks), recalibrated=new)
