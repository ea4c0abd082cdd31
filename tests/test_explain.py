import numpy as np
import pandas as pd
import pytest
import shap

from arcuate import api
from arcuate.learn.ensemble import Ensemble
from arcuate.learn.problem import to_matrix


@pytest.fixture(scope="module")
def cases(pressure_model, pressures, diagnosis_model, diagnoses):
    clinic = api.example("clinic", patients=100)  # 13 inputs: too many to enumerate
    gaps = api.read(diagnoses.frame.assign(cct=diagnoses.frame["cct"].where(diagnoses.frame.index % 2 == 0)))
    return [(pressure_model, pressures), (diagnosis_model, gaps), (api.train(clinic, "progression"), clinic)]


@pytest.mark.parametrize("case", range(3))
def test_shap_adds_up_and_agrees_with_the_exact_explainer(cases, case):
    model, cohort = cases[case]
    ours = api.explanation(model, cohort, most=5)
    ensemble = Ensemble.from_arrays(model.weights, model.card.kind == "yes-no")
    exact = shap.ExactExplainer(ensemble.predict, model.weights["background"].astype(float))
    theirs = exact(to_matrix(ours.values, model.card.inputs), silent=True).values
    assert np.abs(ours.contributions.to_numpy() - theirs).max() <= 0.01 * np.abs(theirs).max()
    np.testing.assert_allclose(ours.base + ours.contributions.sum(axis=1), ours.output, atol=1e-5)
    predicted = ours.eyes.merge(api.predict(model, cohort)).iloc[:, 2]
    np.testing.assert_allclose(ours.output, predicted, atol=1e-5)


def test_sampled_shap_is_repeatable_and_leaves_numpys_generator_alone(cases):
    np.random.seed(5)
    first, second = (api.explanation(*cases[2], most=2).contributions for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    assert np.random.random() == np.random.RandomState(5).random()


def test_one_input_gets_all_the_credit(pressures):
    table = api.explain(api.train(pressures, "iop-reduction", features=["iop"]), pressures)
    np.testing.assert_allclose(table["shap_iop"], table["output"] - table["base_value"], atol=1e-5)


def test_the_forecast_is_explained_too():
    cohort = api.example("clinic", patients=4)
    table = api.explain("md-forecast", cohort)
    np.testing.assert_allclose(table["output"], api.forecast(cohort, [5])["md"])
    assert table["base_value"].between(-7, -4.5).all()  # a steady eye at −5 dB


def test_the_background_holds_no_eye(pressure_model, pressures):
    x = to_matrix(pressures.frame, pressure_model.card.inputs)
    assert not np.isclose(x[:, None], pressure_model.weights["background"]).all(axis=2).any()


def test_lofo_finds_the_signal_and_not_the_noise():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(250, 3)), columns=["strong", "weak", "noise"])
    frame["score"] = 2 * frame["strong"] + frame["weak"] + rng.normal(size=250)
    table = api.lofo(frame, "custom", target="score").set_index("feature")
    assert table.index.tolist() == ["strong", "weak", "noise"]
    assert (table["p_value"] < 0.05).tolist() == [True, True, False]
    truth = np.sqrt(2 / np.pi) * (np.sqrt([5, 2, 1]) - 1)  # the mean absolute value of a normal error
    assert ((table["lower"] - 0.01 <= truth) & (truth <= table["upper"] + 0.01)).all()
