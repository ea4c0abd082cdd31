"""A study's report."""

from typing import Unpack

from arcuate.api.answering import explanation
from arcuate.api.arguments import CohortLike, as_cohort, as_problem
from arcuate.api.deciding import tradeoffs
from arcuate.api.training import diagnostics, leaderboard, learning_curve, odds_ratios, optimism, train
from arcuate.progress import Progress, part, silent
from arcuate.request import Options


def study(cohort: CohortLike, task: str, *, progress: Progress = silent, **options: Unpack[Options]) -> bytes:
    """A zip of an HTML report with the TRIPOD+AI items, its tables as CSV, and the command that reproduces it."""
    cohort = as_cohort(cohort)
    from arcuate.present.study import Study, bundle

    steps = [part(progress, index, 5) for index in range(5)]
    model, problem = train(cohort, task, progress=steps[0], **options), as_problem(cohort, task, options)
    tables = diagnostics(model) | {"learning_curve": learning_curve(cohort, task, progress=steps[1], **options)}
    tables["optimism"] = optimism(cohort, task, progress=steps[2], **options)
    if problem.binary:
        tables |= {f"cutoffs_{name}": table for name, table in tradeoffs(model).items()}
        tables["odds_ratios"] = odds_ratios(cohort, task, **options)
    board = leaderboard(cohort, task, progress=steps[3], **options)
    shap = explanation(model.heads[0], cohort, most=300, progress=steps[4])
    return bundle(Study(cohort, problem, model, board, shap, tables))
