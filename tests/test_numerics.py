"""Our arithmetic against torch's, scikit-learn's and scipy's."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model
from sklearn import metrics as reference
from statsmodels.stats.multitest import multipletests

from arcuate.explain.lofo import holm
from arcuate.learn import metrics
from arcuate.learn.folds import patient_folds
from arcuate.learn.linear import fit_linear
from arcuate.learn.networks import Batch, Networks, train


@pytest.mark.parametrize(
    ("activation", "layer", "binary"), [("relu", torch.nn.ReLU, True), ("silu", torch.nn.SiLU, False)]
)
def test_a_network_in_the_batch_equals_one_trained_alone(activation, layer, binary):
    generator = torch.Generator().manual_seed(0)
    start = Networks.initial(6, (4, 7, 5, 1), activation, generator).map(torch.Tensor.double)
    x = torch.randn(2, 4, 30, generator=generator).double()
    y = (torch.rand(6, 1, 30, generator=generator) > 0.5).double()
    rows = torch.rand(6, 1, 30, generator=generator) > 0.3
    decay = torch.linspace(0, 0.05, 6).double()
    *_, trained = train(start, [Batch(x, y, rows / rows.sum(2, keepdim=True).double(), 0.01)] * 40, decay, binary)

    for k in range(6):
        linears = [torch.nn.Linear(w.shape[2], w.shape[1]).double() for w in start.weights]
        for linear, weight, bias in zip(linears, start.weights, start.biases, strict=True):
            linear.load_state_dict({"weight": weight[k], "bias": bias[k, :, 0]})
        alone = torch.nn.Sequential(linears[0], layer(), linears[1], layer(), linears[2])
        groups = [
            {"params": [m.weight for m in linears], "weight_decay": float(decay[k])},
            {"params": [m.bias for m in linears]},
        ]
        optimiser, own = torch.optim.Adam(groups, lr=0.01), rows[k, 0]
        for _ in range(40):
            optimiser.zero_grad()
            output, target = alone(x[k // 3].T[own])[:, 0], y[k, 0, own]
            functional = torch.nn.functional
            (
                functional.binary_cross_entropy_with_logits(output, target)
                if binary
                else functional.mse_loss(output, target) / 2
            ).backward()
            optimiser.step()
        torch.testing.assert_close(trained(x)[k], alone(x[k // 3].T).T.detach())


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
        "mae": reference.mean_absolute_error,
        "r": lambda y, p, sample_weight: np.corrcoef(y.repeat(sample_weight), p.repeat(sample_weight))[0, 1],
    }
    for name, metric in (metrics.METRICS["number"] | metrics.METRICS["yes-no"]).items():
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
    np.testing.assert_allclose(holm(np.array(p)), multipletests(p, method="holm")[1])
