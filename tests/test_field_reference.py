"""Against what R visualFields and vfprogression compute."""

import numpy as np
import pandas as pd
import pytest

from arcuate import api
from arcuate.cohort.grids import point_names


@pytest.fixture(scope="module")
def reference(shared):
    return {name: pd.read_csv(shared / "reference" / f"{name}.csv") for name in ("series", "fields", "eyes", "points")}


@pytest.fixture(scope="module")
def given(reference):
    """Its sensitivities, total deviations and their probabilities, and none of its results."""
    maps = reference["fields"].filter(regex=r"^(id|eye|years|tdp?\d+|pdp\d+)$")
    return api.read(maps.join(reference["series"].filter(regex=r"^l\d")))


def test_indices_and_scores(reference, given):
    ours, theirs = api.fields(given), reference["fields"]
    np.testing.assert_array_equal(ours["agis"], theirs["agis"])
    names = {"md": "tmd", "general_height": "gh", "td_sd": "tsd", "pd_mean": "pmd"}
    for name in ("cigts", "psd", "vfi", *names):
        np.testing.assert_allclose(ours[name], theirs[names.get(name, name)], atol=1e-3, err_msg=name)


def test_slopes_poplr_and_rules(reference, given):
    ours, theirs = api.progression(given), reference["eyes"]
    np.testing.assert_allclose(ours[["md_slope", "md_p"]], theirs[["md_slope", "md_p_left"]], atol=1e-6)
    np.testing.assert_allclose(ours["md_slope_upper"] - ours["md_slope"], 2.015048 * theirs["md_se"], atol=1e-5)
    np.testing.assert_allclose(ours["poplr_s"], theirs["poplr_S"], atol=1e-5)
    np.testing.assert_allclose(ours["poplr_p"], theirs["poplr_p"] + 1 / 5040, atol=1e-8)
    for name, column in {"cigts": "cigts", "md_event": "schell", "vfi_trend": "vfi", "plr_nouri": "nouri"}.items():
        assert ours[name].tolist() == theirs[f"{column}_prog"].tolist(), name
    points = reference["points"].dropna()
    np.testing.assert_allclose(api.point_trends(given)[["point", "slope", "p_value"]], points.iloc[:, 2:], atol=1e-6)


def test_from_raw_sensitivities_with_our_normals(reference):
    ours, theirs = api.fields(reference["series"]), reference["fields"]
    assert (ours["md"] - theirs["tmd"]).abs().max() < 0.3
    assert (ours["vfi"] - theirs["vfi"]).abs().max() < 2.5
    flagged = [table[point_names("tdp")].to_numpy() <= 0.05 for table in (api.field_maps(reference["series"]), theirs)]
    assert np.equal(*flagged).mean() > 0.9  # our limits pool the points' tails, and the package's do not


def test_healthy_eyes_are_flagged_at_the_stated_rates(shared):
    file = shared / "suny_iu" / "vfctrSunyiu24d2.csv"
    maps, fields = api.field_maps(file), api.fields(file)
    for family in ("tdp", "pdp"):
        assert (maps[point_names(family)] <= 0.05).mean(axis=None) == pytest.approx(0.05, abs=0.015)
    assert fields["ght"].eq("outside normal limits").mean() < 0.08
    assert fields["archetype_1"].median() > 0.75
    np.testing.assert_allclose(api.fields(file, normals=file)[["md", "psd"]], fields[["md", "psd"]], atol=1e-6)


def test_grape_gets_only_what_needs_no_map(grape):
    eyes = api.progression(grape)
    assert eyes["p_value"].notna().tolist() == (eyes["fields"] >= 4).tolist()
    assert eyes[["md_slope", "agis", "cigts", "gpa", "archetypes"]].isna().all(axis=None)
    assert eyes["note"][eyes["fields"] > 0].str.contains("not a 24-2").all()
    assert eyes["sensitivity_slope"][eyes["fields"] >= 3].notna().all()
    assert api.fields(grape)[["md", "stage", "archetype_1"]].isna().all(axis=None)
