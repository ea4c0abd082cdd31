"""Whether cut-offs keep their promise, how much they decide, and how fast a slider answers. Needs `benchmarks`."""

import os
import tempfile
from dataclasses import replace

import joblib
import numpy as np
from accuracy import rate
from common import empty_home, heading, row, run, seconds
from mapie.risk_control import BinaryClassificationController
from playwright.sync_api import expect

import browser
from arcuate import api
from arcuate.card import Promise
from arcuate.decide.cutoffs import Ledger
from arcuate.present.figures.cutoffs import score_histogram
from arcuate.store import format as stored
from promises import deployed_miss_rates, held_out_misses

SIZES = ((130, 0.5), (200, 0.35), (350, 0.4), (650, 0.1))  # patients, prevalence


def _one(seed, size):
    with tempfile.TemporaryDirectory() as os.environ["ARCUATE_HOME"]:
        return deployed_miss_rates(seed, *size)


def pipeline():
    rules = ("Default model", "Small network", "The paper's rule")
    heading("Patients, prevalence", "Cohorts", *(f"{rule}: {cell}" for rule in rules for cell in ("kept", "mean miss")))

    def report(name, runs):
        kept = [(rate((own <= 0.05).sum(), len(own)), f"{own.mean():.1%}") for own in np.array(runs).T]
        row(name, len(runs), *(cell for pair in kept for cell in pair))

    runs = []
    for number, size in enumerate(SIZES, 1):
        runs += joblib.Parallel(2)(joblib.delayed(_one)(1000 * number + seed, size) for seed in range(50))
        report(f"{size[0]:,}, {size[1]:.0%}", runs[-50:])
    report("All", runs)


def real():
    heading("A third held out", "Patients with the outcome who are missed, in each of 5 splits")
    for name in ("kim2017", "uwhvf"):
        row(name, ", ".join("{}/{}".format(*held_out_misses(name, seed)) for seed in range(5)))


def discharges():
    heading(
        "6,889 simulated eyes, seed",
        "Discharged: ours",
        "Logistic regression",
        "Ratio",
        "Decided: ours",
        "MAPIE's best",
    )
    for seed in (0, 1, 2):
        cohort = api.example("screening-large", seed=seed)
        model = api.train(cohort.frame.drop(columns="oag_10y"), "screening")
        ours, theirs = (
            Ledger(model.scores | other).operate(Promise()) for other in ({}, {"score": model.scores["linear"]})
        )
        shares = [
            f"{one.share.value:.1%} ({one.share.lower:.1%} to {one.share.upper:.1%})"
            for one in (ours.negative, theirs.negative)
        ]
        peer = max(_mapie(model.scores, method) for method in ("bonferroni_holm", "fixed_sequence"))
        row(seed, *shares, ours.negative.count / theirs.negative.count, ours.coverage.count, peer)


def _mapie(scores, method):
    """The eyes decided by one controller for each side, on a fine grid."""
    score, y, decided = scores["score"], scores["outcome"].astype(int), np.zeros(len(scores["score"]), bool)
    for side, truth in ((score, y), (1 - score, 1 - y)):  # the recall of each class in turn
        controller = BinaryClassificationController(
            lambda x: np.column_stack([1 - x, x]),
            "recall",
            0.95,
            0.95,
            list_predict_params=np.linspace(0, 0.999, 1000),
            fwer_method=method,
        )
        decided |= side < max(controller.calibrate(side, truth).valid_predict_params, default=0)
    return int(decided.sum())


def slider():
    model, rng = api.train(api.example("diagnosis"), "diagnosis"), np.random.default_rng(0)
    rows = rng.integers(600, size=100_000)
    score = (model.scores["score"][rows] + rng.normal(0, 0.01, len(rows))).clip(0, 1)
    model = replace(
        model, scores={"outcome": model.scores["outcome"][rows], "score": score, "patient": np.arange(len(rows)) // 2}
    )
    ledger = Ledger.of(model)
    heading("A slider move on 100,000 eyes", "Milliseconds")
    work = seconds(
        lambda: score_histogram(ledger, model.card, ledger.operate(Promise(), 0.1, 0.9).cutoffs).to_json(), runs=21
    )
    row("Figures and plot, in the library", 1000 * work[0])
    with empty_home() as home, browser.server(home) as (url, _), browser.chromium() as chromium:
        stored.save(model, home / "models" / model.card.id)
        page = chromium.new_page(viewport={"width": 1366, "height": 1100})
        page.goto(f"{url}/thresholds")
        expect(page.locator(".js-plotly-plot")).to_be_visible()
        page.evaluate(_WATCH)
        times = []
        for move in range(15):
            box = page.get_by_test_id("stSlider").first.bounding_box()
            page.mouse.click(box["x"] + box["width"] * (0.3 + 0.1 * (move % 2)), box["y"] + box["height"] * 0.7)
            page.wait_for_timeout(1200)
            times.append(page.evaluate("[marks.sent - marks.up, marks.figures - marks.sent, marks.plot - marks.sent]"))
        for name, value in zip(
            ("Streamlit's own wait after the release", "Then until the figures change", "And the plot"),
            np.median(times, axis=0),
            strict=True,
        ):
            row(name, float(value))


_WATCH = """() => {
    window.marks = {};
    const mark = name => () => { marks[name] = performance.now(); };
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (data) { mark("sent")(); return send.call(this, data); };
    document.addEventListener("pointerup", mark("up"), true);
    const changes = {subtree: true, childList: true, characterData: true};
    new MutationObserver(mark("figures")).observe(document.querySelector("[data-testid=stMetricValue]"), changes);
    const plot = records => records.some(r => r.target.closest?.(".shapelayer, .layer-below")) && mark("plot")();
    new MutationObserver(plot).observe(document.body, {...changes, attributes: true});
}"""

if __name__ == "__main__":
    run(pipeline, real, discharges, slider)
