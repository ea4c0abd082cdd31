"""Thickness maps, photographs and their heatmaps."""

import base64
import io
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from PIL import Image, ImageDraw
from plotly.colors import hex_to_rgb, sequential

from arcuate.card import Cutoffs
from arcuate.images.maps import WIDTH_MM
from arcuate.present.figures.style import BLUE, GREY, ORANGE, figure, text

_TOP = 250  # µm at the bright end of the scale
_VIRIDIS = np.array([hex_to_rgb(colour) for colour in sequential.Viridis])
_RAISES = [[0, "rgba(213, 94, 0, 0)"], [1, "rgba(213, 94, 0, 0.65)"]]
_EITHER = [[0, "rgba(0, 114, 178, 0.85)"], [0.5, "rgba(128, 128, 128, 0)"], [1, "rgba(213, 94, 0, 0.85)"]]


def picture(image: np.ndarray) -> Image.Image:
    """A photograph as it is; a map in viridis, with its disc grey."""
    if image.ndim == 3:
        return Image.fromarray(image)
    rgb = np.stack([np.interp(image, np.linspace(0, _TOP, len(_VIRIDIS)), one) for one in _VIRIDIS.T], axis=2)
    return Image.fromarray(np.where(image[..., None] > 0, rgb, 128).astype(np.uint8))


def _frame() -> go.Figure:
    plot = figure(height=360).update_layout(margin={"t": 10})
    plot.update_xaxes(visible=False, range=[0, WIDTH_MM], constrain="domain")
    return plot.update_yaxes(visible=False, range=[WIDTH_MM, 0], scaleanchor="x", constrain="domain")


def _layer(values: np.ndarray, title: str, **style: object) -> go.Heatmap:
    step = WIDTH_MM / len(values)
    bar = {
        "title": {"text": text(title), "side": "bottom"},
        "orientation": "h",
        "y": 0,
        "yanchor": "top",
        "thickness": 10,
    }
    place = {"x0": step / 2, "dx": step, "y0": step / 2, "dy": step}
    return go.Heatmap(
        z=values.astype(np.float32), colorbar=bar, hovertemplate="%{z:.3g}<extra></extra>", **place, **style
    )


def _under(plot: go.Figure, image: Image.Image) -> go.Figure:
    image.save(buffer := io.BytesIO(), "PNG")
    source = "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
    place = {"xref": "x", "yref": "y", "x": 0, "y": 0, "sizex": WIDTH_MM, "sizey": WIDTH_MM}
    return plot.add_layout_image(source=source, layer="below", sizing="stretch", **place)


def original(image: np.ndarray) -> go.Figure:
    if image.ndim == 3:
        return _under(_frame(), picture(image)).update_layout(margin={"b": 70})
    layer = _layer(np.where(image > 0, image, np.nan), "RNFL (µm)", colorscale="Viridis", zmin=0, zmax=_TOP)
    return _under(_frame(), picture(image)).add_trace(layer)


def heatmap(image: np.ndarray, heat: np.ndarray, title: str, signed: bool) -> go.Figure:
    reach = max(float(np.abs(heat).max()), 1e-6)
    layer = _layer(heat, title, colorscale=_EITHER if signed else _RAISES, zmin=-reach * signed, zmax=reach)
    return _under(_frame(), picture(image).convert("L")).add_trace(layer)


def reject_band(probability: float, cutoffs: Cutoffs) -> go.Figure:
    plot = figure(height=110).update_layout(barmode="stack", legend_traceorder="normal")
    ends = [0, cutoffs.low, cutoffs.high, 1]
    for name, colour, width in zip(("Negative", "Refer", "Positive"), (BLUE, GREY, ORANGE), np.diff(ends), strict=True):
        plot.add_bar(x=[width], y=[0], orientation="h", name=name, marker_color=colour, opacity=0.6, hoverinfo="skip")
    marker = {"symbol": "diamond", "size": 16, "color": "white", "line": {"color": "black", "width": 2}}
    plot.add_scatter(x=[probability], y=[0], mode="markers", marker=marker, name="This image", cliponaxis=False)
    return plot.update_xaxes(range=[-0.01, 1.01], tickformat=".0%").update_yaxes(visible=False, range=[-0.45, 0.65])


def profile(table: pd.DataFrame, typical: str) -> go.Figure:
    plot = figure("", "RNFL (µm)").update_yaxes(rangemode="tozero")
    plot.add_scatter(x=table["angle"], y=table["typical"], name=typical, line={"color": GREY, "dash": "dash"})
    plot.add_scatter(x=table["angle"], y=table["thickness"], name="This eye", line_color=BLUE)
    sides = ["Temporal", "Superior", "Nasal", "Inferior", "Temporal"]
    return plot.update_xaxes(tickvals=[0, 90, 180, 270, 359], ticktext=sides)


def sheet(image: np.ndarray, heats: Mapping[str, np.ndarray | None], lines: Sequence[str]) -> Image.Image:
    """The image and its heatmaps side by side, above some lines of text."""
    side, panels = 400, {"Image": picture(image)}
    grey = np.asarray(panels["Image"].convert("L"))[..., None]
    for title, heat in heats.items():
        if heat is not None:
            share = 0.85 * np.abs(heat[..., None]) / max(float(np.abs(heat).max()), 1e-6)
            colour = np.where(heat[..., None] > 0, hex_to_rgb(ORANGE), hex_to_rgb(BLUE))
            panels[title] = Image.fromarray((grey * (1 - share) + colour * share).astype(np.uint8))
    page = Image.new("RGB", (3 * side, side + 40 + 24 * len(lines)), "white")
    write = partial(ImageDraw.Draw(page).text, fill="black", font_size=16)
    for number, (title, panel) in enumerate(panels.items()):
        page.paste(panel.resize((side - 8, side - 8)), (number * side + 4, 30))
        write((number * side + 4, 6), title)
    write((4, side + 32), "\n".join(lines).replace("µ", "u").replace("−", "-"))  # Pillow's own font has ASCII only
    return page
