"""Fields over time, and the rules' agreement."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from arcuate.present.figures.style import BLUE, GREY, ORANGE, figure, text

_SHOWN = 5


def trend(time: np.ndarray, values: np.ndarray, doubtful: np.ndarray, x: str, y: str, least: float) -> go.Figure:
    """The axis spans at least `least`, so that noise does not look like change."""
    plot = figure(x, y, height=270)
    for chosen, name, marker in (
        (~doubtful, "Fields", {"color": BLUE}),
        (doubtful, "Unreliable", {"color": ORANGE, "symbol": "x"}),
    ):
        plot.add_scatter(x=time[chosen], y=values[chosen], mode="markers", name=name, marker=marker | {"size": 9})
    if len(time) > 2:
        line = np.polyval(np.polyfit(time, values, 1), time[[0, -1]])
        plot.add_scatter(x=time[[0, -1]], y=line, mode="lines", line={"color": GREY}, name="Trend")
    top = values.max() + least / 10
    return plot.update_yaxes(range=[min(values.min() - least / 10, top - least), top], hoverformat=".1f")


def weights(time: np.ndarray, shares: np.ndarray, names: Sequence[str], x: str) -> go.Figure:
    """The heaviest archetypes of [fields, archetypes]."""
    plot = figure(x, "Archetype weight (%)", height=300)
    for symbol, k in enumerate(np.argsort(-shares.max(axis=0))[:_SHOWN]):
        plot.add_scatter(x=time, y=100 * shares[:, k], name=text(names[k]), marker={"symbol": symbol, "size": 8})
    return plot.update_yaxes(hoverformat=".0f", rangemode="tozero")


def agreement(kappa: pd.DataFrame) -> go.Figure:
    plot = figure(height=460).update_yaxes(autorange="reversed")
    return plot.add_heatmap(
        z=kappa.to_numpy(), x=list(kappa), y=list(kappa), zmin=0, zmax=1, colorscale=[[0, "#F4F4F4"], [1, BLUE]],
        texttemplate="%{z:.2f}", showscale=False, hoverinfo="skip", xgap=1, ygap=1,
    )  # fmt: skip
