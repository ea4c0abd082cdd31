import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from arcuate import api
from arcuate.forecast.fitting import fit_forecaster
from arcuate.forecast.kalman import Forecaster
from arcuate.forecast.series import Series


def course(md, years=None, name="a"):
    return pd.DataFrame({"id": name, "eye": "OD", "years": np.arange(len(md)) if years is None else years, "md": md})


def test_the_step_in_time_matches_the_matrix_exponential():
    """Van Loan's method gives the exact discretisation of a linear stochastic system."""
    model = Forecaster().requires_grad_(False)
    state = model.begin(torch.tensor([[-5.0]]).double(), torch.zeros(1, 1).double())
    state = model.update(model.advance(state, torch.tensor([[0.7]]).double()), torch.tensor([[-6.0]]).double())
    after = model.advance(state, torch.tensor([[2.3]]).double())

    def covariance(of, k):
        return np.array([[of.level_variance[0, k], of.covariance[0, k]], [of.covariance[0, k], of.rate_variance[0, k]]])

    for k in range(4):
        reversion = float(model.log_reversion[k].exp()) + 0.01
        drift = np.array([[0, 1], [0, -reversion]])
        noise = np.diag(
            [np.exp(2 * float(model.log_wander[k])), 2 * reversion * np.exp(2 * float(model.log_rate_sd[k]))]
        )
        block = linalg.expm(np.block([[-drift, noise], [np.zeros((2, 2)), drift.T]]) * 2.3)
        step = block[2:, 2:].T
        np.testing.assert_allclose(covariance(after, k), step @ covariance(state, k) @ step.T + step @ block[:2, 2:])


def test_it_beats_the_last_value_on_unseen_uwhvf_patients(shared):
    cohort = api.dataset("uwhvf")
    series = Series.of(cohort)
    unseen = (cohort.eyes["patient_id"].astype(int) % 4 > 0).to_numpy()[series.eye]
    fitted = api.Model(api.load_model("md-forecast").card, fit_forecaster(series.take(~unseen), iterations=50).arrays())
    test = series.take(unseen)
    origins, targets = test.pairs(0.5, 5.5)
    years = test.years[targets] - test.years[origins]
    for model in (fitted, api.load_model("md-forecast")):
        md, lower, upper = Forecaster.from_arrays(model.weights).quantiles(test, origins, years, [0.5, 0.05, 0.95])
        for fields in (3, 5):
            rows, seen = test.position[origins] == fields - 1, test.md[targets]
            assert np.abs(md - seen)[rows].mean() < np.abs(test.md[origins] - seen)[rows].mean() - 0.05
            assert 0.86 <= ((lower <= seen) & (seen <= upper))[rows].mean() <= 0.94


@given(st.lists(st.tuples(st.floats(0.01, 6), st.floats(-35, 2)), min_size=1, max_size=9))
def test_any_series_gets_an_ordered_forecast_that_other_eyes_do_not_change(fields):
    gaps, md = np.array(fields).round(2).T
    eye = course(md, gaps.cumsum())
    alone = api.forecast(eye)
    assert (alone["lower"] <= alone["md"]).all()
    assert (alone["md"] <= alone["upper"]).all()
    assert alone["lower"].min() >= -35
    together = api.forecast(pd.concat([course([-3.0] * 4, name="b"), eye, course([-9.0], name="c")]))
    np.testing.assert_allclose(together.loc[3:5, ["md", "lower", "upper"]], alone[["md", "lower", "upper"]], atol=1e-6)


def test_a_falling_eye_is_forecast_to_fall_and_is_told_its_own_rate():
    falling, steady = (api.forecast(course(md), [5]).iloc[0] for md in ([-2, -4, -6, -8, -10, -12], [-12] * 6))
    assert falling["md"] < steady["md"] - 2
    assert falling["lower"] < -22  # where its own line leads
    assert "lost 2.0 dB a year" in falling["note"]


def test_years_count_from_the_last_visit_even_without_a_field():
    late = api.forecast(course([-5, -6, None]).assign(iop=[15, 15, 28], treated=0), [1, 5])
    assert late["md"][0] == pytest.approx(api.forecast(course([-5, -6]), [2])["md"][0])
    assert ["beyond" in note for note in late["note"]] == [False, True]
    assert "above 21" in late["note"][0]
    assert "untreated" in late["note"][0]


@pytest.mark.parametrize(
    ("data", "years", "message"),
    [
        (b"id,iop\na,9", [1], "needs MD"),
        (b"id,MD1,MD2\na,-1,-2", [1], "time of each visit"),
        (b"id,md\na,-1", [-1], "from 0"),
    ],
)
def test_refusals(data, years, message):
    with pytest.raises(api.InputError, match=message):
        api.forecast(data, years)


def test_a_sudden_or_steep_loss_is_never_passed_over():
    sudden = api.forecast(course([-2] * 6 + [-10]), [1]).iloc[0]
    assert sudden["lower"] <= -10
    assert "Repeat it" in sudden["note"]
    assert "lost 12.0 dB a year" in api.forecast(course([-2, -14]), [1])["note"].item()


def test_a_visit_left_out_is_named_beside_the_forecast():
    rows = [f"a,201{year}-01-01,-2" for year in range(6)]
    assert "left out" in api.forecast("\n".join(["id,date,md", *rows, "a,soon,-15"]).encode(), [1])["note"].item()
