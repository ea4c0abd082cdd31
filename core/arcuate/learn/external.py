"""A saved model on another cohort: how it does, how the inputs differ, and a recalibration to that cohort."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from arcuate.card import LEVEL, Card, CohortFacts, Estimate
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.visits import source_of
from arcuate.device import one_thread
from arcuate.errors import InputError
from arcuate.learn.calibration import cross_coverage, platt, with_intervals
from arcuate.learn.ensemble import Ensemble
from arcuate.learn.linear import fit_linear
from arcuate.learn.metrics import METRICS, bootstrap, estimate, mean_of
from arcuate.learn.outcomes import spelled
from arcuate.learn.problem import Problem, prepare, to_matrix
from arcuate.learn.scoring import estimates, gain, resample, verdict
from arcuate.learn.splits import FOLDS, patient_folds
from arcuate.learn.subgroups import components, pack_groups
from arcuate.model import Model
from arcuate.request import Request

DRIFTED = 0.5  # training SDs


@dataclass(frozen=True, eq=False)
class External:
    table: pd.DataFrame  # outcome, predictor, metric, value, lower, upper
    drift: pd.DataFrame
    verdict: str
    notes: tuple[str, ...]
    recalibrated: Model


@one_thread()
def validate(model: Model, cohort: Cohort, model_id: str) -> External:
    card, results = model.card, []
    for number, head in enumerate(model.heads):
        if number and not cohort.has(head.card.outcome.name):
            continue
        own = _problem(head.card, cohort).head(0)
        table = own.table.reindex(columns=[entry.name for entry in head.card.inputs])
        x = to_matrix(table, head.card.inputs)
        results.append(_head(head, own, x, model_id))
        if not number:
            problem, drift = own, _drift(card, table, x)
    tables, verdicts, heads = zip(*results, strict=True)
    notes = list(problem.notes)
    if cohort.digest == card.cohort.digest:
        notes.insert(0, "This is the cohort that the model was trained on, so these figures are no validation.")
    if (moved := drift["feature"][drift["drifted"]]).size:
        notes.append(f"These inputs differ markedly from the training cohort's: {', '.join(moved)}.")
    return External(pd.concat(tables, ignore_index=True), drift, verdicts[0], tuple(notes), Model.of_heads(heads))


def _problem(card: Card, cohort: Cohort) -> Problem:
    """The other cohort's outcome by the same rule, and those of the model's inputs that it has."""
    derived = ("follow_up_years", "md_change")
    names = tuple(entry.name for entry in card.inputs if source_of(entry.name) in (*cohort.frame, *derived))
    given = card.request.target or card.request.task in ("next-visit", "severity")
    positive = None if card.outcome.positive is None else spelled(card.outcome.positive)
    target = card.outcome.name if given else None
    request = Request(task=card.request.task, target=target, positive=positive, features=names, case=card.request.case)
    problem = prepare(cohort, request)
    if (problem.kind, problem.window.length) != (card.kind, card.window.length):
        raise InputError("This cohort's outcome or visits are not of the kind that the model was trained on.")
    if lacking := [entry.label for entry in card.inputs if entry.required and entry.name not in names]:
        raise InputError(f"The model needs {', '.join(lacking)}, which this cohort lacks. Correct the column mapping.")
    return problem


def _refit(ensemble: Ensemble, x: np.ndarray, y: np.ndarray) -> Ensemble:
    """With a new slope and intercept on its output, which keep its ranking of eyes."""
    raw, target = ensemble.raw(ensemble.tensor(x)), ensemble.tensor(y)
    if ensemble.binary:
        slope, intercept = platt(raw, target)
    else:
        slope = fit_linear((raw - raw.mean())[None], target - target.mean(), torch.ones_like(raw)[None], 1e-6, False)[
            0, 0
        ].clamp(min=0)
        intercept = target.mean() - slope * raw.mean()
    affine = torch.stack([ensemble.affine[0] * slope, ensemble.affine[1] * slope + intercept])
    return replace(ensemble, affine=affine, blanking=ensemble.blanking * slope**2)


def _head(model: Model, problem: Problem, x: np.ndarray, model_id: str) -> tuple[pd.DataFrame, str, Model]:
    card, y, patient = model.card, problem.y, problem.patient
    ensemble = Ensemble.from_arrays(model.weights, problem.binary)
    saved, crossed = ensemble.predict(x), np.empty(len(y))
    fold = patient_folds(*problem.strata(), FOLDS, 0)
    for test in (fold == k for k in range(FOLDS)):
        crossed[test] = _refit(ensemble, x[~test], y[~test]).predict(x[test])
    mean = np.full(len(y), y.mean() if card.outcome.mean is None else card.outcome.mean)
    trivial = problem.table[problem.last_value].to_numpy() if problem.last_value else mean
    draws = resample(
        METRICS[problem.kind], y, {"saved": saved, "recalibrated": crossed, "trivial": trivial}, patient, 0
    )
    draws["saved"]["bias"] = bootstrap({0: mean_of(saved - y)}, patient, 0)[0]
    scores, refitted = {"outcome": y, "score": crossed, "patient": patient}, _refit(ensemble, x, y)
    if not problem.binary:
        refitted = with_intervals(refitted, scores)
        covered = {
            "saved": np.abs(y - saved) <= ensemble.half_width(x, saved, LEVEL),
            "recalibrated": cross_coverage(refitted, scores),
        }
        for who, values in bootstrap(
            {who: mean_of(inside * 1.0) for who, inside in covered.items()}, patient, 0
        ).items():
            draws[who]["coverage"] = values

    results, names = estimates(draws), {"trivial": card.baseline_names.get("trivial", "The trivial answer")}
    gains: dict[str, dict[str, Estimate]] = {
        who: {"trivial": estimate(gain(draws, who, "trivial"))} for who in ("saved", "recalibrated")
    }
    table = pd.DataFrame(
        {"outcome": card.outcome.name, "predictor": who, "metric": name, **figure.model_dump()}
        for who, named in results.items()
        for name, figure in named.items()
    )
    facts: CohortFacts = problem.cohort.model_copy(
        update={"simulated": problem.cohort.simulated or card.cohort.simulated}
    )
    recalibrated = Model(
        card, model.weights | refitted.arrays(), scores | pack_groups(problem.groups) | components(x)
    ).with_card(
        id=model_id,
        title=f"{card.title.removesuffix(', recalibrated')}, recalibrated",
        cohort=facts,
        trained_on=card.trained_on or card.cohort,
        validation=f"Recalibration, cross-validated in {FOLDS} folds by patient",
        metrics=results["recalibrated"],
        baselines={"trivial": results["trivial"]},
        baseline_names=names,
        gains=gains["recalibrated"],
        splits={},
        useful=gains["recalibrated"]["trivial"].lower > 0,
        verdict=verdict(gains["recalibrated"], names),
        notes=(
            f"Trained on {card.cohort.name}; only its slope, intercept and intervals come from {facts.name}.",
            *card.notes,
        ),
    )
    return table, verdict(gains["saved"], names), recalibrated


def _drift(card: Card, table: pd.DataFrame, x: np.ndarray) -> pd.DataFrame:
    rows = []
    for entry, values in zip(card.inputs, x.T, strict=True):
        given = table[entry.name].notna().to_numpy()
        mean = np.nan if entry.levels or not given.any() else values[given].mean()
        shift = (mean - entry.mean) / entry.sd if entry.sd and entry.mean is not None else np.nan
        outside = float((given & ~((entry.low <= values) & (values <= entry.high))).mean())
        row = {"feature": entry.name, "training_mean": entry.mean, "mean": mean, "shift_in_sd": shift}
        drifted = bool(abs(shift) > DRIFTED or outside > 0.1 or not given.any())
        rows.append(row | {"outside_range": outside, "missing": 1 - given.mean(), "drifted": drifted})
    return pd.DataFrame(rows)
