import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import precision_score, recall_score

from arcuate import api
from arcuate.card import Promise
from arcuate.decide.cutoffs import Ledger, upper_limit
from arcuate.present import wording
from promises import deployed_miss_rates, held_out_misses


def promised_cutoffs(scores, **promise):
    return Ledger(scores).promised(Promise(**promise))


def scores_of(rng, cases, correlation=0.8):
    """Two eyes a patient; returns normal scores' ranks as probabilities."""
    outcome = np.repeat([1, 0], 2 * cases)
    z = np.sqrt(correlation) * rng.normal(size=2 * cases).repeat(2) + np.sqrt(1 - correlation) * rng.normal(
        size=4 * cases
    )
    return {"outcome": outcome, "score": stats.norm.cdf(z + outcome - 0.5), "patient": np.arange(2 * cases).repeat(2)}


@pytest.mark.parametrize(("errors", "total"), [(0, 41), (3, 200), (7, 7)])
def test_the_limit_is_clopper_and_pearsons(errors, total):
    assert upper_limit(errors, total, 0.95) == pytest.approx(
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


def test_the_whole_pipeline_keeps_its_promise_where_the_papers_rule_does_not():
    runs = [deployed_miss_rates(seed, *size) for seed in range(4) for size in ((200, 0.35), (250, 0.5))]
    ours, single, theirs = np.array(runs).T
    assert (ours > 0.05).sum() <= 1
    assert (single > 0.05).sum() <= 1
    assert ours.mean() > 0.002  # it does discharge
    assert (theirs > 0.05).sum() >= 4


@pytest.mark.parametrize(("patients", "prevalence"), [(400, 0.3), (3000, 0.1)])
def test_target_predictive_values_hold(patients, prevalence):
    rng, kept, decided = np.random.default_rng(0), [], 0
    for _ in range(300):
        y = (rng.random(patients) < prevalence) * 1
        scores = {"outcome": y, "score": stats.norm.cdf(rng.normal(2 * y - 1)), "patient": np.arange(patients)}
        cutoffs = promised_cutoffs(scores, npv=0.95, ppv=0.6)
        below = [stats.norm.cdf(stats.norm.ppf([cutoffs.low, cutoffs.high]) - mean) for mean in (-1, 1)]
        controls, cases = (1 - prevalence) * below[0], prevalence * below[1]
        kept.append(
            [
                cases[0] <= 0.05 * (cases[0] + controls[0]),
                prevalence - cases[1] >= 0.6 * (1 - cases[1] - controls[1]) - 1e-12,
            ]
        )
        decided += cutoffs.low > 0 and cutoffs.high < 1
    assert (np.mean(kept, axis=0) >= 0.95).all()
    assert decided > 100


@given(st.integers(0, 999), st.integers(5, 300), st.floats(0.01, 0.4), st.floats(0.5, 0.99))
def test_the_lower_cutoff_is_the_highest_that_the_exact_test_allows(seed, cases, rate, confidence):
    scores = scores_of(np.random.default_rng(seed), cases)
    cutoffs = promised_cutoffs(scores, miss_rate=rate, false_rate=0.001, confidence=confidence)
    worst = scores["score"][: 2 * cases].reshape(-1, 2).min(axis=1)

    def passes(missed):
        return stats.binomtest(int(missed), cases, rate, alternative="less").pvalue <= 1 - confidence

    assert passes((worst < cutoffs.low).sum()) or cutoffs.low == 0
    assert not passes((worst <= cutoffs.low).sum())


@pytest.mark.parametrize("name", ["kim2017", "uwhvf"])
def test_the_promise_holds_on_held_out_real_patients(shared, name):
    missed, cases = held_out_misses(name, seed=0)
    assert stats.binomtest(missed, cases, 0.05, alternative="greater").pvalue > 0.05


def test_hand_set_cutoffs_carry_their_limit_into_predictions(diagnosis_model, diagnoses):
    cutoffs = api.thresholds(diagnosis_model, 0.4, 0.6).cutoffs
    model = diagnosis_model.with_card(cutoffs=cutoffs)
    assert f"at most {cutoffs.miss_limit:.1%}" in " ".join(wording.cautions(model.card))
    assert api.predict(model, diagnoses)["miss_limit"].unique().tolist() == [cutoffs.miss_limit]


def test_tradeoff_tables(diagnosis_model):
    tables = api.tradeoffs(diagnosis_model)
    assert tables["pairs"]["coverage"].is_monotonic_increasing
    assert (tables["pairs"]["miss_limit"] <= tables["pairs"]["promise"]).all()
    assert (tables["risk_coverage"]["limit"] >= tables["risk_coverage"]["error"]).all()
    groups = tables["subgroups"].set_index("subgroup")
    sexes = groups.loc[["Sex: F", "Sex: M"]]
    assert np.average(sexes["coverage"], weights=sexes["eyes"]) == pytest.approx(groups.loc["All eyes", "coverage"])
    assert "Logistic regression, on the same folds" in tables["models"]["model"].tolist()


def test_changing_part_of_a_promise_keeps_the_rest(diagnosis_model):
    strict = diagnosis_model.with_card(cutoffs=api.thresholds(diagnosis_model, miss_rate=0.03, ppv=0.9).cutoffs)
    assert api.thresholds(strict, confidence=0.99).cutoffs.promise == Promise(miss_rate=0.03, ppv=0.9, confidence=0.99)
    assert api.thresholds(strict, false_rate=0.1).cutoffs.promise == Promise(miss_rate=0.03, false_rate=0.1)
