"""Our arithmetic against torch's, scikit-learn's and scipy's."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import linear_model
from sklearn import metrics as reference
from statsmodels.stats.multitest import multipletests

from arcuate.explain.lofo import paired_t
from arcuate.learn import metrics
from arcuate.learn.delong import auc_difference
from arcuate.learn.linear import fit_linear
from arcuate.learn.splits import patient_folds, patient_shares


@pytest.mark.parametrize("binary", [False, True])
def test_linear_fits_match_scikit_learn(binary):
    rng = np.random.default_rng(0)
    x, rows = rng.normal(size=(80, 3)), rng.random((2, 80)) > 0.3
    y = x @ [1, -2, 0] + rng.normal(size=80)
    y = (y > 0) * 1.0 if binary else y
    ours = fit_linear(torch.tensor(x.T), torch.tensor(y), torch.tensor(rows), 2.0, binary)
    for beta, own in zip(ours, rows, strict=True):
        theirs = (linear_model.LogisticRegression(C=0.5, tol=1e-9) if binary else linear_model.Ridge(2.0)).fit(
            x[own], y[own]
        )
        np.testing.assert_allclose(beta, np.append(theirs.coef_, theirs.intercept_), atol=1e-3)


@given(st.integers(0, 10_000))
def test_weighted_metrics_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y, p, weights = np.arange(30) % 2.0, rng.integers(1, 10, 30) / 10, rng.integers(1, 4, 30)
    expected = {
        "auc": reference.roc_auc_score,
        "brier": reference.brier_score_loss,
        "log_loss": reference.log_loss,
        "rmse": reference.root_mean_squared_error,
        "accuracy": lambda y, p, sample_weight: reference.accuracy_score(y, p > 0.5, sample_weight=sample_weight),
        "mae": reference.mean_absolute_error,
        "r": lambda y, p, sample_weight: np.corrcoef(y.repeat(sample_weight), p.repeat(sample_weight))[0, 1],
    }
    for name, metric in (
        metrics.METRICS["number"] | metrics.METRICS["yes-no"] | metrics.PAPER_METRICS["yes-no"]
    ).items():
        assert metric(y, p)(weights[None] * 1.0)[0] == pytest.approx(expected[name](y, p, sample_weight=weights))


def test_intervals_cover_when_fellow_eyes_are_copies():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(150):
        draws = metrics.bootstrap({0: metrics.mean_of(rng.normal(size=60).repeat(2))}, np.arange(60).repeat(2), 0)
        interval = metrics.estimate(draws[0])
        covered += interval.lower < 0 < interval.upper
    assert 0.84 <= covered / 150 <= 0.96  # resampling eyes would give 0.75


@given(st.lists(st.tuples(st.integers(0, 25), st.booleans()), min_size=1, max_size=80), st.integers(0, 99))
def test_folds_never_split_a_patient(eyes, seed):
    patient, y = np.array(eyes).T
    fold = patient_folds(patient, y, 5, seed)
    assert all(len(set(fold[patient == one])) == 1 for one in patient)
    assert np.ptp([len(set(patient[(fold == k) & (y == 1)])) for k in range(5)]) <= 1


def test_holm_matches_statsmodels():
    p = [0.04, 0.001, 0.011, 0.01, 0.6, 0.3, 0.3]
    np.testing.assert_allclose(metrics.holm(np.array(p)), multipletests(p, method="holm")[1])


@given(st.integers(0, 10_000), st.integers(40, 200))
def test_shares_keep_their_sizes_and_their_events(seed, patients):
    patient = np.arange(patients).repeat(2)
    y = (patient < patients // 4) * 1.0
    part = patient_shares(patient, y, [65, 15, 20], seed)
    assert (part[::2] == part[1::2]).all()
    np.testing.assert_allclose(np.bincount(part) / 2, np.array([0.65, 0.15, 0.2]) * patients, atol=1)
    assert y[part == 2].sum() / 2 == pytest.approx(0.2 * (patients // 4), abs=2.5)


def test_the_papers_t_test_matches_scipy():
    before, after = np.random.default_rng(0).normal(size=(2, 3, 10))
    np.testing.assert_allclose(
        paired_t(after - before)[1], stats.ttest_rel(after, before, axis=1, alternative="greater").pvalue
    )


def test_delong_matches_its_definition_and_is_not_fooled_by_twins():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    a, b = (y + rng.normal(size=(2, 60))).round(1)
    wins = [(np.sign(s[y == 1, None] - s[y == 0]) + 1) / 2 for s in (a, b)]
    difference = wins[0] - wins[1]
    se = np.sqrt((difference.mean(axis=1).var(ddof=1) + difference.mean(axis=0).var(ddof=1)) / 30)
    expected = (reference.roc_auc_score(y, a) - reference.roc_auc_score(y, b), se)
    assert auc_difference(y, a, b, np.arange(60)) == pytest.approx(expected)
    assert auc_difference(*(v.repeat(2) for v in (y, a, b, np.arange(60)))) == pytest.approx(expected)


def test_delong_keeps_its_level_with_correlated_eyes():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(1000):
        y = (rng.random(100).repeat(2) + rng.normal(0, 0.2, 200) > 0.6) * 1
        a, b = y + rng.normal(size=(2, 100)).repeat(2, axis=1) + rng.normal(0, 0.4, (2, 200))
        difference, se = auc_difference(y, a, b, np.arange(100).repeat(2))
        alarms += abs(difference) > 1.96 * se
    assert 0.03 <= alarms / 1000 <= 0.07
