"""From a problem to a validated model and its card."""

import numpy as np

from arcuate import __version__
from arcuate.card import Card, Estimate, Input
from arcuate.device import one_thread
from arcuate.learn.background import summarise
from arcuate.learn.ensemble import Ensemble
from arcuate.learn.metrics import HIGHER_IS_BETTER, METRICS, bootstrap, estimate, mean_of
from arcuate.learn.problem import FOLDS, Problem
from arcuate.learn.tasks import TASKS
from arcuate.learn.validation import Validation, cross_validate
from arcuate.model import Model
from arcuate.progress import Progress, silent

# An input is required when nearly every training eye had it, and blanking it moves the logit by this much.
_DECISIVE_LOGIT = 0.5


@one_thread()
def fit_model(problem: Problem, model_id: str, progress: Progress = silent) -> Model:
    validation = cross_validate(problem, progress)
    results, gains = _score(problem, validation)
    metrics = results.pop("model")
    repeats = problem.request.repeats
    task = TASKS[problem.request.task]
    card = Card(
        id=model_id,
        title=problem.outcome.label if task.name == "custom" else task.title,
        kind=problem.kind,
        method="Calibrated ensemble of linear models and small networks",
        request=problem.request,
        outcome=problem.outcome,
        cohort=problem.cohort,
        inputs=_inputs(problem, validation.final),
        absent_inputs=problem.absent,
        window=problem.window,
        validation=f"{FOLDS}-fold cross-validation by patient{f', repeated {repeats} times' if repeats > 1 else ''}",
        metrics=metrics,
        baselines=results,
        gains=gains,
        useful=gains["trivial"].lower > 0,
        verdict=_verdict(problem, gains),
        notes=problem.notes + _too_good(metrics),
        device=validation.final.blend.device.type,
        arcuate_version=__version__,
    )
    weights = validation.final.arrays() | {"background": summarise(problem.x, problem.inputs)}
    scores = {"outcome": problem.y, "score": validation.predictions["model"][0], "patient": problem.patient}
    return Model(card, weights, scores)


def _score(problem: Problem, validation: Validation) -> tuple[dict[str, dict[str, Estimate]], dict[str, Estimate]]:
    """Each metric of each predictor, averaged over repeats; and the model's gain over the others in the first."""
    metrics, repeats = METRICS[problem.kind], range(problem.request.repeats)
    statistics = {
        # The trivial answer ranks nobody; pooled over folds, its small differences would pass for a ranking.
        (who, name, repeat): metric(problem.y, predictions[repeat] * (who != "trivial" or name not in HIGHER_IS_BETTER))
        for who, predictions in validation.predictions.items()
        for name, metric in metrics.items()
        for repeat in repeats
    }
    statistics["model", "coverage", 0] = mean_of(validation.covered.mean(axis=0))
    each = bootstrap(statistics, problem.patient, problem.request.seed)
    draws = {
        who: {name: np.mean([each[who, name, repeat] for repeat in repeats], axis=0) for name in metrics}
        for who in validation.predictions
    }
    if not problem.binary:
        draws["model"]["coverage"] = each["model", "coverage", 0]
    headline = next(iter(metrics))
    sign = 1 if headline in HIGHER_IS_BETTER else -1
    gains = {who: estimate(sign * (draws["model"][headline] - draws[who][headline])) for who in ("linear", "trivial")}
    return {who: {name: estimate(values) for name, values in named.items()} for who, named in draws.items()}, gains


def _verdict(problem: Problem, gains: dict[str, Estimate]) -> str:
    trivial, linear = ("chance", "logistic regression") if problem.binary else ("the cohort's mean", "ridge regression")
    if gains["trivial"].lower <= 0:
        return f"This cohort cannot support this prediction: on new patients it is not clearly better than {trivial}."
    if gains["linear"].lower > 0:
        return f"On new patients it is better than {trivial}, and better than {linear}."
    comparison = "but worse than" if gains["linear"].upper < 0 else "and not clearly different from"
    return f"On new patients it is better than {trivial}, {comparison} {linear}."


def _too_good(metrics: dict[str, Estimate]) -> tuple[str, ...]:
    if any(metrics[name].value > 0.995 for name in HIGHER_IS_BETTER & metrics.keys()):
        return ("The result is nearly perfect. Check that no input gives the outcome away or was measured after it.",)
    return ()


def _inputs(problem: Problem, ensemble: Ensemble) -> tuple[Input, ...]:
    if not problem.binary:  # the interval of a number widens instead
        return problem.inputs
    decisive = ensemble.blanking.diagonal().sqrt().cpu().numpy() >= _DECISIVE_LOGIT
    usual = np.isnan(problem.x).mean(axis=0) < 0.1
    return tuple(
        entry.model_copy(update={"required": entry.required or bool(needed)})
        for entry, needed in zip(problem.inputs, decisive & usual, strict=True)
    )
