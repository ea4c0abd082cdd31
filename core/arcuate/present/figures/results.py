"""Figures of what a model gives: held-out scores, and one eye's forecast."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from arcuate.card import Card, Cutoffs
from arcuate.cohort.cohort import Cohort
from arcuate.model import Arrays
from arcuate.present.figures.style import BAND, BLUE, GREY, ORANGE, figure, text


def score_histogram(scores: Arrays, card: Card, cutoffs: Cutoffs) -> go.Figure:
    plot = figure("Probability from models that did not see the patient", "Share of each group's eyes")
    for outcome, name, colour, pattern in ((0, "no", BLUE, ""), (1, "yes", ORANGE, "/")):
        counts, edges = np.histogram(scores["score"][scores["outcome"] == outcome], bins=50, range=(0, 1))
        plot.add_bar(
            x=edges[:-1] + 0.01, y=counts / counts.sum(), marker={"color": colour, "pattern": {"shape": pattern}},
            name=text(f"{card.outcome.label}: {name} ({counts.sum():,} eyes)"),
        )  # fmt: skip
    band = {"type": "rect", "x0": cutoffs.low, "x1": cutoffs.high, "y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
    band |= {"fillcolor": "rgba(138, 138, 138, 0.2)", "line": {"color": GREY, "width": 1}}
    band |= {"label": {"text": "referred", "textposition": "top center"}}
    return plot.update_layout(shapes=[band], xaxis_range=[0, 1], yaxis_tickformat=".0%", bargap=0.1)


def fan(eye: Cohort, forecast: pd.DataFrame) -> go.Figure:
    """One eye's fields, and its forecast with the interval."""
    years = eye.frame["years"].fillna(0) if eye.has("years") else pd.Series(0.0, eye.frame.index)
    plot = figure("Years from the last visit", "MD (dB)", height=280)
    plot.add_scatter(
        x=forecast["years"], y=forecast["upper"], mode="lines", line={"width": 0}, showlegend=False, name=""
    )
    plot.add_scatter(
        x=forecast["years"], y=forecast["lower"], mode="lines", line={"width": 0}, fill="tonexty", fillcolor=BAND,
        name="90% interval",
    )  # fmt: skip
    plot.add_scatter(x=forecast["years"], y=forecast["md"], mode="lines", line={"color": BLUE}, name="Forecast")
    plot.add_scatter(
        x=years - years.max(), y=eye.frame["md"], mode="markers", marker={"color": ORANGE, "size": 9}, name="Fields"
    )
    return plot.update_layout(yaxis_hoverformat=".1f")
