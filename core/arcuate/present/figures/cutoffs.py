"""What cut-offs do, in pictures."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from arcuate.card import Card, Cutoffs
from arcuate.decide.cutoffs import Ledger, Operation, decide
from arcuate.present.figures.style import BLUE, GREY, ORANGE, figure, text

_EDGES = np.linspace(0, 1, 51)
_DOTS = 1500  # of each outcome


def score_histogram(ledger: Ledger, card: Card, cutoffs: Cutoffs) -> go.Figure:
    cases, controls = ledger.sides[0].wrong_eyes, -ledger.sides[1].wrong_eyes[::-1]
    areas = [
        {
            "type": "scatter",
            "mode": "lines",
            "fill": "tozeroy",
            "x": _EDGES[:-1] + 0.01,
            "y": np.diff(np.append(np.searchsorted(scores, _EDGES[:-1]), len(scores))) / len(scores),
            "line": {"color": colour, "dash": dash, "shape": "hvh"},
            "name": text(f"{card.outcome.label}: {answer} ({len(scores):,} eyes)"),
        }
        for scores, answer, colour, dash in ((controls, "no", BLUE, "solid"), (cases, "yes", ORANGE, "dot"))
    ]
    band = {"type": "rect", "x0": cutoffs.low, "x1": cutoffs.high, "y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
    band |= {"fillcolor": "rgba(138, 138, 138, 0.2)", "line": {"color": GREY, "width": 1}}
    band |= {"label": {"text": "referred", "textposition": "top center"}}
    plot = figure("Probability from models that did not see the patient", "Share of each group", 230).add_traces(areas)
    return plot.update_layout(shapes=[band], xaxis={"range": [0, 1]}, yaxis={"tickformat": ".0%"})


def risk_coverage(table: pd.DataFrame, operation: Operation) -> go.Figure:
    plot = figure("Share of all eyes given that call", "Patients wrongly called", height=400)
    for call, colour, error in (("negative", BLUE, "Cases missed"), ("positive", ORANGE, "False alarms")):
        rows = table[table["call"] == call]
        plot.add_scatter(x=rows["called"], y=rows["error"], line={"color": colour}, name=f"{error}, by calling {call}")
        plot.add_scatter(x=rows["called"], y=rows["limit"], line={"color": colour, "dash": "dot"}, name="Upper limit")
    calls = np.array([operation.negative.count, operation.coverage.count - operation.negative.count])
    limits = [operation.cutoffs.miss_limit, operation.cutoffs.false_alarm_limit]
    marker = {"color": [BLUE, ORANGE], "size": 12, "symbol": "diamond"}
    plot.add_scatter(x=calls / operation.coverage.total, y=limits, mode="markers", marker=marker, name="These cut-offs")
    return plot.update_layout(
        xaxis_tickformat=".0%", yaxis={"tickformat": ".0%", "range": [-0.01, max(0.4, 1.1 * max(limits))]}
    )


def clouds(ledger: Ledger, cutoffs: Cutoffs) -> go.Figure:
    """The two outcomes on the inputs' first two principal components. Referred eyes are open marks."""
    scores, rng = ledger.scores, np.random.default_rng(0)
    plot = figure("First principal component of the inputs", "Second component", height=460)
    for outcome, answer, colour, symbol in ((0, "no", BLUE, "circle"), (1, "yes", ORANGE, "diamond")):
        rows = rng.permutation(np.flatnonzero(scores["outcome"] == outcome))[:_DOTS]
        referred = decide(scores["score"][rows], cutoffs.low, cutoffs.high) == "refer"
        for own, state, shape in ((rows[referred], "referred", f"{symbol}-open"), (rows[~referred], "decided", symbol)):
            marker = {"color": colour, "symbol": shape, "size": 6, "opacity": 0.7}
            x, y = scores["components"][own].T
            plot.add_scatter(x=x, y=y, mode="markers", marker=marker, name=f"Outcome {answer}, {state}")
    return plot
