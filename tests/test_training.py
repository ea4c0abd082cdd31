"""The default model is honest about new patients."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from arcuate import api
from arcuate.learn import training
from arcuate.learn.fitting import fit_ensembles
from arcuate.learn.problem import prepare
from arcuate.learn.splits import Split
from arcuate.learn.validation import repeat_splits
from arcuate.request import Request
from promises import auc_on_random_twins


def test_grape_is_no_worse_than_ridge_on_the_same_folds(grape):
    card = api.train(grape, "iop-reduction").card
    problem = prepare(grape, card.request)
    ridge = make_pipeline(SimpleImputer(), StandardScaler(), RidgeCV(np.logspace(-1, 3)))
    predicted = cross_val_predict(
        ridge,
        problem.x,
        problem.y,
        cv=[(np.flatnonzero(s.train), np.flatnonzero(~s.train)) for s in repeat_splits(problem, 0)],
    )
    assert card.metrics["rmse"].value <= min(3.55, np.sqrt(np.mean((predicted - problem.y) ** 2)))
    assert 0.86 <= card.metrics["coverage"].value <= 0.94


def test_grape_cannot_support_progression_and_nobody_is_decided(grape):
    model = api.train(grape, "progression")
    assert "cannot support" in model.card.verdict
    assert set(api.predict(model, grape)["decision"]) == {"refer"}


def test_kim_by_row_and_by_likely_patient(kim):
    by_row = api.train(kim.frame.sample(frac=1, random_state=0).assign(patient_id=range(499)), "diagnosis").card
    by_patient = api.train(kim, "diagnosis").card
    assert by_row.metrics["auc"].value >= 0.98
    assert by_patient.cohort.patients < 200
    assert 0.96 <= by_patient.metrics["auc"].value < by_row.metrics["auc"].value


def test_random_labels_with_twin_eyes_give_chance():
    aucs = [auc_on_random_twins(seed) for seed in range(3)]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.06)


def test_a_fit_depends_neither_on_its_test_rows_nor_on_its_batch(pressures):
    problem = prepare(pressures, Request(task="iop-reduction"))
    train, used = np.arange(270) < 200, np.ones(len(problem.inputs), bool)
    spoiled = replace(
        problem, x=np.where(train[:, None], problem.x, 50.0), ys=np.where(train[:, None], problem.ys, -30.0)
    )
    first = fit_ensembles(problem, [Split(train, used, 0)])[0].arrays()
    second = fit_ensembles(spoiled, [Split(train, used, 0)])[0].arrays()
    shared = fit_ensembles(problem, [Split(~train, used, 0), Split(train, used, 0)])[1].arrays()
    for name, array in first.items():
        np.testing.assert_array_equal(array, second[name], name)
        np.testing.assert_allclose(array, shared[name], atol=0.01, err_msg=name)


@pytest.mark.parametrize(("dropped", "level"), [([], 0.9), ([], 0.7), (["md", "cct", "vcdr", "diagnosis"], 0.9)])
def test_intervals_cover_new_patients_even_with_inputs_missing(pressure_model, dropped, level):
    new = api.example("iop-reduction", patients=3000, seed=1).frame
    result = api.predict(pressure_model, new.drop(columns=dropped), level=level)
    assert new["iop_reduction"].between(result["lower"], result["upper"]).mean() == pytest.approx(level, abs=0.04)


def test_probabilities_are_calibrated_on_new_patients():
    model = api.train(api.example("diagnosis", patients=2000), "diagnosis")  # enough that chance is within tolerance
    new = api.example("diagnosis", patients=10_000, seed=1)
    probability = api.predict(model, new)["probability"]
    bands = pd.cut(probability, [0, 0.1, 0.5, 0.9, 1])
    np.testing.assert_allclose(
        new.frame["glaucoma"].groupby(bands).mean(), probability.groupby(bands).mean(), atol=0.06
    )


def test_a_curved_truth_beats_the_linear_baseline():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(700, 4)), columns=list("abcf"))
    frame["score"] = frame["a"] * frame["b"] + np.sin(2 * frame["c"]) + rng.normal(0, 0.5, 700)
    card = api.train(frame, "custom", target="score").card
    assert card.gains["linear"].lower > 0.4
    assert card.metrics["rmse"].value < 0.6


def test_the_same_seed_gives_the_same_model_and_a_request_trains_once(
    pressure_model, pressures, empty_home, monkeypatch
):
    torch.manual_seed(123)
    assert api.train(pressures, "iop-reduction").card == pressure_model.card
    monkeypatch.setattr(training, "fit_model", lambda *_: pytest.fail("trained again"))
    assert api.train(pressures.frame, "iop-reduction").card == pressure_model.card
    edited = pressures.frame.copy()
    edited.loc[100, "iop"] += 1
    for cohort, options in ((edited, {}), (pressures, {"seed": 1})):
        with pytest.raises(pytest.fail.Exception, match="trained again"):
            api.train(cohort, "iop-reduction", **options)
