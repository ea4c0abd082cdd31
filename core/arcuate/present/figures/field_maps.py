"""Maps of the 24-2, as the patient sees it. Like a printout they are black on white, whatever the page's theme."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from arcuate.cohort.grids import NUMBERS, X, Y
from arcuate.present import field_look
from arcuate.present.figures.style import BLUE, GREY, ORANGE, text
from arcuate.present.wording import number

_GREYS = [[0, "#000000"], [1, "#FFFFFF"]]
_WORSE_TO_BETTER = [[0, ORANGE], [0.5, "#F4F4F4"], [1, BLUE]]
_POINTS = [f"Point {point}" for point in NUMBERS]


def _frame(title: str, eye: str, *traces: dict, height: int = 270, legend: bool = False) -> go.Figure:
    sign = field_look.across(eye)
    axis = {"visible": False, "fixedrange": True, "constrain": "domain"}
    cross = {"type": "line", "line": {"color": GREY, "width": 1}}
    layout = {
        "template": {},
        "height": height,
        "title": {"text": text(title), "font": {"size": 13, "color": "black"}, "x": 0.5, "xanchor": "center"},
        "margin": {"l": 4, "r": 4, "t": 30, "b": 26 if height > 200 else 4},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "xaxis": axis | {"range": sorted([-31 * sign, 25 * sign])},
        "yaxis": axis | {"range": [-25, 25], "scaleanchor": "x"},
        "shapes": [cross | {"x0": -30, "x1": 30, "y0": 0, "y1": 0}, cross | {"x0": 0, "x1": 0, "y0": -24, "y1": 24}],
        "showlegend": legend,
        "legend": {
            "orientation": "h", "x": 0.5, "xanchor": "center", "y": 0, "yanchor": "top", "itemclick": False,
            "itemdoubleclick": False, "font": {"size": 11, "color": "black"}, "bgcolor": "rgba(0,0,0,0)",
        },
    }  # fmt: skip
    return go.Figure({"data": list(traces), "layout": layout})


def _cells(values: np.ndarray, eye: str, scale: list, low: float, high: float) -> dict:
    z = np.full((8, 9), np.nan)
    z[(Y + 21) // 6, (X + 27) // 6] = values
    where = {"x": field_look.across(eye) * np.arange(-27, 22, 6), "y": np.arange(-21, 22, 6), "z": z}
    return where | {
        "type": "heatmap",
        "colorscale": scale,
        "zmin": low,
        "zmax": high,
        "showscale": False,
        "hoverinfo": "skip",
    }


def _labels(labels: Sequence[str], eye: str, hover: Sequence[str] = _POINTS) -> dict:
    where = {"x": field_look.across(eye) * X, "y": Y, "text": list(labels), "hovertext": list(hover)}
    return where | {
        "mode": "text",
        "textfont": {"size": 11, "color": "black"},
        "hoverinfo": "text",
        "showlegend": False,
    }


def _marks(chosen: np.ndarray, eye: str, name: str, **marker: object) -> dict:
    """An empty set keeps its place in the legend."""
    x, y = (own[chosen].tolist() or [None] for own in (field_look.across(eye) * X, Y))
    return {
        "x": x,
        "y": y,
        "mode": "markers",
        "name": name,
        "marker": marker,
        "hoverinfo": "name",
        "showlegend": bool(name),
    }


def greyscale(sensitivity: np.ndarray, eye: str, title: str = "Greyscale", height: int = 270) -> go.Figure:
    x, y, light = field_look.greyscale(sensitivity, 1.5)
    cells = _cells(np.zeros(52), eye, _GREYS, 0, 1) | {"x": field_look.across(eye) * x, "y": y, "z": light.round(2)}
    return _frame(title, eye, cells, height=height)


def numbers(values: np.ndarray, eye: str, title: str, sensitivities: bool = False) -> go.Figure:
    labels = ["&lt;0" if sensitivities and value < 0 else number(value, 0) for value in values]
    return _frame(title, eye, _labels(labels, eye))


def symbols(levels: np.ndarray, eye: str, title: str) -> go.Figure:
    keys = field_look.symbol(levels)
    traces = [
        _marks(
            keys == level, eye, f"&lt;{100 * level:g}%", symbol="square", size=3.6 * side, color=f"rgba(0,0,0,{dark})"
        )
        for level, (side, dark) in field_look.SYMBOLS.items()
    ]
    return _frame(title, eye, _marks(keys == 1, eye, "", size=3, color="black"), *traces, legend=True)


def shaded(
    values: np.ndarray, eye: str, title: str, limit: float, decimals: int = 1, strong: np.ndarray | None = None
) -> go.Figure:
    """Numbers on orange below 0 and blue above, at full strength at `limit`, whose sign swaps the colours."""
    labels = [number(value, decimals) for value in values]
    if strong is not None:
        labels = [f"<b>{label}*</b>" if bold else label for label, bold in zip(labels, strong, strict=True)]
    return _frame(
        title, eye, _cells((values / limit).clip(-1, 1), eye, _WORSE_TO_BETTER, -1.3, 1.3), _labels(labels, eye)
    )


def events(run: np.ndarray, eye: str) -> go.Figure:
    triangle = {"symbol": "triangle-up", "size": 14, "line": {"color": "black", "width": 1}}
    kinds = {"once": (run == 1, "white"), "twice": (run == 2, GREY), "3 times": (run >= 3, "black")}
    traces = [_marks(chosen, eye, name, **triangle, color=colour) for name, (chosen, colour) in kinds.items()]
    rest = _marks(np.isnan(run), eye, "too low", symbol="x-thin", size=7, line={"color": "black", "width": 1})
    steady = _marks(run == 0, eye, "", size=3, color="black")
    return _frame("Worse than baseline, in a row", eye, steady, *traces, rest, legend=True)


def pattern(td: np.ndarray, eye: str, title: str) -> go.Figure:
    """A small map of total deviation, from white at 0 to black at −32 dB."""
    return _frame(title, eye, _cells(td, eye, _GREYS, -32, 3), height=170)


def sparklines(time: np.ndarray, sensitivity: np.ndarray, eye: str) -> go.Figure:
    """Each point's sensitivities [fields, 52] over time, in its own place, from 0 to 36 dB."""
    x = field_look.across(eye) * X + 5 * ((time - time[0]) / np.ptp(time) - 0.5)[:, None]
    y = Y + 5.4 * (sensitivity.clip(0, 36) / 36 - 0.5)
    x, y = (np.vstack([own, np.full(52, np.nan)]).T.ravel().round(2) for own in (x, y))
    lines = {"x": x, "y": y, "mode": "lines", "line": {"color": BLUE, "width": 1.2}, "hoverinfo": "skip"}
    return _frame(
        "Sensitivity over time", eye, _cells(np.zeros(52), eye, _WORSE_TO_BETTER, -1, 1) | {"xgap": 1, "ygap": 1}, lines
    )
