import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import precision_score, recall_score

from arcuate import api
from arcuate.decide.cutoffs import promised_cutoffs, upper_limit


def scores_of(rng, cases, correlation=0.8):
    """Two eyes a patient; returns normal scores' ranks as probabilities."""
    outcome = np.repeat([1, 0], 2 * cases)
    z = np.sqrt(correlation) * rng.normal(size=2 * cases).repeat(2) + np.sqrt(1 - correlation) * rng.normal(
        size=4 * cases
    )
    return {"outcome": outcome, "score": stats.norm.cdf(z + outcome - 0.5), "patient": np.arange(2 * cases).repeat(2)}


@pytest.mark.parametrize(("errors", "total"), [(0, 41), (3, 200), (7, 7)])
def test_the_limit_is_clopper_and_pearsons(errors, total):
    assert upper_limit(errors, total) == pytest.approx(
        stats.binomtest(errors, total, alternative="less").proportion_ci().high
    )


@pytest.mark.parametrize("cases", [60, 150, 600])
def test_default_cutoffs_keep_their_promise(cases):
    rng = np.random.default_rng(cases)
    everyone = scores_of(rng, 100_000)["score"][:200_000].reshape(-1, 2).min(axis=1)
    missed = np.array([(everyone < promised_cutoffs(scores_of(rng, cases)).low).mean() for _ in range(400)])
    assert (missed > 0.05).mean() <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 400)
    assert missed.mean() > 0.01


def test_too_few_patients_decide_nobody_however_many_eyes():
    cutoffs = promised_cutoffs(scores_of(np.random.default_rng(0), 58))
    assert (cutoffs.low, cutoffs.high) == (0, 1)


def test_the_rates_match_scikit_learn(diagnosis_model):
    y, score = diagnosis_model.scores["outcome"], diagnosis_model.scores["score"]
    operation = api.thresholds(diagnosis_model, 0.2, 0.7)
    assert operation.missed.share.value == pytest.approx(1 - recall_score(y, score >= 0.2))
    assert operation.npv.share.value == pytest.approx(precision_score(1 - y, score < 0.2))
    assert operation.ppv.share.value == pytest.approx(precision_score(y, score > 0.7))
    assert operation.coverage.count == np.sum((score < 0.2) | (score > 0.7))
    exact = stats.binomtest(operation.ppv.count, operation.ppv.total).proportion_ci(0.9)
    assert (operation.ppv.share.lower, operation.ppv.share.upper) == pytest.approx(exact)


def test_saved_cutoffs_govern_predictions_and_outlive_retraining(diagnoses, tmp_path):
    api.train(diagnoses, "diagnosis", out=tmp_path)
    api.thresholds(tmp_path, 0.3, 0.6, save=True)
    assert api.train(diagnoses, "diagnosis", out=tmp_path).card.cutoffs.set_by == "hand"
    result = api.predict(tmp_path, diagnoses)
    expected = [["refer", "negative", "positive"][(p < 0.3) + 2 * (p > 0.6)] for p in result["probability"]]
    assert result["decision"].tolist() == expected


def test_refusals(diagnosis_model, pressure_model):
    with pytest.raises(api.InputError, match="lower ≤ upper"):
        api.thresholds(diagnosis_model, 0.8, 0.2)
    with pytest.raises(api.InputError, match="yes-or-no"):
        api.thresholds(pressure_model)
