"""One look for all figures, in Okabe and Ito's colour-blind-safe palette."""

import html
from typing import Any

import pandas as pd
import plotly.graph_objects as go

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#8A8A8A"
PALETTE = [BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", GREY]
BAND = "rgba(0, 114, 178, 0.18)"
LOW_TO_HIGH = [[0, BLUE], [0.5, "#C8C8C8"], [1, ORANGE]]


def text(value: object) -> str:
    """Plotly reads labels as HTML, and between dollar signs as TeX."""
    return html.escape(str(value), quote=False).replace("$", "&#36;")


def figure(x: str = "", y: str = "", height: int = 340, rows: dict[str, Any] | None = None) -> go.Figure:
    return go.Figure(
        layout={
            "template": {},
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
            "xaxis": {"title": {"text": text(x)}, "automargin": True, "zeroline": False},
            "yaxis": {"title": {"text": text(y)}, "automargin": True, "zeroline": False} | (rows or {}),
            "showlegend": False if rows else None,
            "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
            "colorway": PALETTE,
        }
    )


def whiskers(table: pd.DataFrame, value: str) -> dict[str, pd.Series]:
    return {"array": table["upper"] - table[value], "arrayminus": table[value] - table["lower"]}


def ranked(labels: list[str], x: str) -> go.Figure:
    """A figure with one row for each label, the first at the top. Traces use the row's number as y."""
    rows = list(range(len(labels)))
    axis = {"tickvals": rows, "ticktext": [text(label) for label in labels], "range": [len(rows) - 0.4, -0.6]}
    return figure(x, height=100 + 32 * len(rows), rows=axis | {"showgrid": False})
