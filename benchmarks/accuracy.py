"""How right the models are, and whether the stated rates hold."""

import numpy as np
import pandas as pd
from common import DATA, curved, figure, heading, row, run
from scipy import stats

from arcuate import api
from promises import auc_on_random_twins

SEED = 101  # no design choice was made on these folds


def rate(count, total):
    low, high = stats.binomtest(int(count), total).proportion_ci(0.9)
    return f"{count / total:.1%} ({low:.1%} to {high:.1%})"


def leaderboards():
    kim, grape = api.dataset("kim2017"), api.dataset("grape")
    by_row = kim.frame.sample(frac=1, random_state=0).assign(patient_id=range(499))
    heading("Cohort", "Metric", "Default model", "Linear", "Best other", "Its gain over the default", "Linear's gain")
    for name, cohort, options in [
        ("GRAPE, IOP reduction", grape, {"task": "iop-reduction"}),
        ("GRAPE, progression", grape, {"task": "progression"}),
        ("Kim, each row a patient", by_row, {"task": "diagnosis"}),
        ("Kim, by likely patient", kim, {"task": "diagnosis"}),
        ("HRT", DATA / "hrt" / "GlaucomaM.csv", {"task": "custom", "target": "Class"}),
        ("UWHVF, next MD", api.dataset("uwhvf"), {"task": "next-visit"}),
        ("Simulated, curved", curved(1000, seed=SEED), {"task": "custom", "target": "score"}),
    ]:
        board = api.leaderboard(cohort, **options, seed=SEED)
        table = board.table.set_index("model")
        best, linear = table.drop("Default ensemble").iloc[0], table.filter(like="regression", axis=0).iloc[0]

        def cell(one, key):
            return figure(one[key], one[f"{key}_lower"], one[f"{key}_upper"])

        row(
            name, board.metric.upper(), cell(table.loc["Default ensemble"], board.metric),
            f"{linear[board.metric]:.3f}",
            f"{best.name} {best[board.metric]:.3f}", cell(best, "versus_ours"), cell(linear, "versus_ours"),
        )  # fmt: skip


def intervals():
    heading("Unseen patients within the 90% interval", "Share")
    for name, cohort, task in (("GRAPE", "grape", "iop-reduction"), ("UWHVF, next MD", "uwhvf", "next-visit")):
        row(name, figure(**api.train(api.dataset(cohort), task, seed=SEED).card.metrics["coverage"].model_dump()))


def nulls():
    heading("Simulated", "Result")
    aucs = [auc_on_random_twins(seed) for seed in range(20)]
    row(
        "AUC on random labels with twin eyes, mean of 20 cohorts",
        figure(np.mean(aucs), *stats.t.interval(0.9, 19, np.mean(aucs), stats.sem(aucs))),
    )
    paper = {"optimiser": "lm", "layers": [5], "decay": 0, "split": "65/15/20", "repeats": 10}
    for name, options, cohorts in (("the IOP paper's network", paper, 100), ("the default model", {}, 10)):
        tables = [api.lofo(curved(200, 10, seed), "custom", target="score", **options) for seed in range(cohorts)]
        flagged = pd.concat(tables).query("feature > 'x_e'")["p_value"] < 0.05
        row(f"Noise inputs that LOFO flags, {name}, {cohorts} cohorts", rate(flagged.sum(), len(flagged)))


if __name__ == "__main__":
    run(leaderboards, intervals, nulls)
