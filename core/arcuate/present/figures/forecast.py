"""One eye's forecast."""

import pandas as pd
import plotly.graph_objects as go

from arcuate.cohort.cohort import Cohort
from arcuate.present.figures.style import BAND, BLUE, ORANGE, figure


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
