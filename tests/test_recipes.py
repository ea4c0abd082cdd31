"""The papers' recipes and the user's own networks, from request to stored model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from arcuate import api
from arcuate.learn.problem import prepare
from arcuate.learn.validation import fit_splits, repeat_splits
from arcuate.request import Request

QUICK = {"recipe": "paper", "repeats": 2, "epochs": 5}


@pytest.fixture(scope="module")
def series():
    return api.example("progression")


@pytest.mark.parametrize(
    ("task", "options", "shape"),
    [
        ("progression", {}, "12:33:11:2"),
        ("treatment-change", {}, "11:25:2"),
        ("next-visit", {"target": "vfi"}, "16:28:6:1"),
        *(("next-visit", {"target": target}, "16:42:14:1") for target in ("md", "psd", "rnfl", "iop")),
        ("severity", {"case": 1}, "6:24:8:3"),
        *(("severity", {"case": case}, "3:24:8:1") for case in (2, 3)),
        *(("severity", {"case": case}, "9:36:9:1") for case in (4, 5, 6, 7)),
        ("progression", {"architecture": "jordan-elman", "optimiser": "lm"}, "Jordan-Elman network 12:33:11:2"),
        ("next-visit", {"architecture": "generalised", "layers": [4, 3]}, "Generalised feed-forward network 16:4:3:1"),
    ],
)
def test_every_recipe_has_its_shape_and_can_be_stored_used_and_explained(series, task, options, shape):
    model = api.train(series, task, **QUICK | options)
    assert shape in model.card.method
    assert ("accuracy" if model.card.kind == "yes-no" else "percentage_error") in model.card.metrics
    few = series.frame.head(6)
    predicted = api.predict(api.import_model(api.export_model(model)), few)
    explained = api.explain(model, few).head(2)
    np.testing.assert_allclose(explained["output"].clip(upper=100), predicted.iloc[:, 2], atol=1e-3)
    np.testing.assert_allclose(
        explained["base_value"] + explained.filter(like="shap_").sum(axis=1), explained["output"], atol=1e-3
    )


@pytest.mark.parametrize("options", [{}, QUICK])
def test_three_outputs_each_get_their_own_answer(series, options):
    model = api.train(series, "severity", case=1, **options)
    assert [head.card.outcome.name for head in model.heads] == ["vfi", "psd", "rnfl"]
    means = api.predict(model, series)[["prediction", "prediction_psd", "prediction_rnfl"]].mean()
    np.testing.assert_allclose(means, series.frame[["vfi", "psd", "rnfl"]].mean(), rtol=0.3)
    assert (model.card.cohort.patients, model.card.cohort.eyes, model.card.cohort.rows) == (50, 100, 300)


def test_the_iop_paper(pressures):
    card = api.train(pressures, "iop-reduction", recipe="paper").card
    assert (card.network.layers, card.network.optimiser) == ((5,), "lm")
    assert card.validation == "A 65/15/20 split by patient, repeated 10 times"
    assert {part: {"rmse", "r"} <= set(named) for part, named in card.splits.items()} == dict.fromkeys(
        ("training", "validation", "test"), True
    )
    assert card.splits["training"]["rmse"].value < card.splits["test"]["rmse"].value < 2.5  # the noise is 1.8
    assert card.metrics["rmse"].value == pytest.approx(card.splits["test"]["rmse"].value, abs=1e-4)
    assert "'md_change'" in " ".join(card.checks)
    table = api.lofo(pressures, "iop-reduction", recipe="paper")
    assert table.loc[0, "feature"] == "iop"
    assert table.loc[0, ["p_value", "paper_p_value"]].max() < 0.001


@pytest.mark.parametrize("target", ["oag_or_therapy_10y", "oag_10y"])
def test_the_screening_paper(target):
    model = api.train(api.example("screening"), "screening", target=target, recipe="paper")
    assert "batch normalisation; batches of 64; the mean of 10" in model.card.method
    assert len(model.scores["score"]) == 117
    new = api.example("screening", patients=4000, seed=1)
    probability = api.predict(model, new)["probability"].groupby(new.frame[target]).mean()
    assert probability[1] > 2 * probability[0]


def test_a_single_networks_intervals_cover_new_patients(pressures):
    new = api.example("iop-reduction", patients=3000, seed=1)
    result = api.predict(api.train(pressures, "iop-reduction", layers=[8]), new)
    assert new.frame["iop_reduction"].between(result["lower"], result["upper"]).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    "options", [{"recipe": "paper"}, {"search": True, "epochs": 10}, {"select": True, "epochs": 10}]
)
def test_nothing_about_the_test_rows_reaches_a_network_or_its_choices(pressures, options):
    problem = prepare(pressures, Request.of("iop-reduction", **options))
    split = repeat_splits(problem, 0)[0]
    train = split.train[:, None]
    spoiled = replace(problem, x=np.where(train, problem.x, 50.0), ys=np.where(train, problem.ys, -30.0))
    first, second = (next(fit_splits(one, [split])) for one in (problem, spoiled))
    np.testing.assert_array_equal(first.output[:, split.train], second.output[:, split.train])


def test_selection_keeps_what_matters_and_search_improves_a_poor_network():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 8)), columns=[f"x_{name}" for name in "abcdefgh"])
    frame["score"] = frame["x_a"] * frame["x_b"] + rng.normal(0, 0.3, 200)
    plain = api.train(frame, "custom", target="score", recipe="network").card
    selected = api.train(frame, "custom", target="score", select=True).card
    assert {"x_a", "x_b"} <= {entry.name for entry in selected.inputs if entry.selected} < set(frame.columns[:8])
    assert selected.metrics["rmse"].value < plain.metrics["rmse"].value
    searched = api.train(frame, "custom", target="score", search=True, optimiser="adam").card
    assert searched.network.optimiser == "adam"
    assert searched.metrics["rmse"].value < plain.metrics["rmse"].value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "60/20"}, "add up to 100"),
        ({"split": "half"}, "add up to 100"),
        ({"layers": [0]}, "layers cannot be"),
        ({"optimiser": "newton"}, "'adam', 'rmsprop'"),
        ({"layres": [3]}, "layres"),
        ({"optimiser": "sgd", "learning_rate": 10, "activation": "relu", "layers": [64, 64]}, "diverged"),
        ({"optimiser": "lm", "layers": [512, 512]}, "at most 20,000,000"),
        ({"case": 2}, "Only the severity"),
    ],
)
def test_bad_settings_are_refused(pressures, options, message):
    with pytest.raises(api.InputError, match=message):
        api.train(pressures, "iop-reduction", **options)
