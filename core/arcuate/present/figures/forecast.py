"""One eye's measurements, and its forecast."""

import pandas as pd
import plotly.graph_objects as go

from arcuate.cohort.variables import variable
from arcuate.present.figures.style import BAND, BLUE, GREY, ORANGE, figure


def fan(visits: pd.DataFrame, name: str, forecast: pd.DataFrame | None, limit: tuple[str, float] | None) -> go.Figure:
    """`visits` and `forecast` are a Consultation's."""
    traces: list[dict[str, object]] = []

    def line(x: object, y: object, label: str, **style: object) -> None:
        traces.append(
            {"type": "scatter", "x": x, "y": y, "mode": "lines", "name": label, "showlegend": bool(label)} | style
        )

    seen = visits.reindex(columns=["before", name]).dropna()
    values = seen[name].tolist()
    if forecast is not None and values:
        years = forecast["years"].tolist()
        for edge, label in (("", "90% and 50%"), ("inner_", "")):
            outline = [*forecast[f"{edge}lower"], *forecast[f"{edge}upper"][::-1]]
            line(
                years + years[::-1], outline, label, fill="toself", fillcolor=BAND, line={"width": 0}, hoverinfo="skip"
            )
            values += outline
        line(years, forecast["value"].tolist(), "Forecast", line={"color": BLUE})
    if limit and pd.notna(limit[1]):
        line([visits["before"].min(), 5], [limit[1]] * 2, limit[0], line={"color": GREY, "dash": "dash", "width": 1})
        values.append(limit[1])
    if values and (changes := visits["before"][visits["changed"]].tolist()):
        x = [point for when in changes for point in (when, when, None)]
        line(
            x, [min(values), max(values), None] * len(changes), "Treatment change", line={"color": GREY, "dash": "dot"}
        )
    line(seen["before"].tolist(), seen[name].tolist(), "Measured", mode="markers", marker={"color": ORANGE, "size": 9})
    plot = figure("Years from the last visit", variable(name).title, height=300)
    plot.layout.yaxis.hoverformat = ".1f"
    return plot.add_traces(traces)


def share_scale(plots: list[go.Figure]) -> None:
    """So that the same loss looks as steep in either eye."""
    for axis in "xy":
        values = [value for plot in plots for trace in plot.data for value in trace[axis] if value is not None]
        if values:
            low, high = min(values), max(values)
            margin = max(0.04 * (high - low), 0.2)
            for plot in plots:
                plot.layout[f"{axis}axis"].range = low - margin, high + margin
