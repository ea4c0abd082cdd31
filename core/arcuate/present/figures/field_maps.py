"""Maps of the 24-2 as the patient sees it, black on white like a printout.

They are SVG, in degrees: a page shows a dozen at once, and as many plotly charts take the browser seconds.
"""

import base64
import io
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from arcuate.cohort.grids import X, Y
from arcuate.present import field_look
from arcuate.present.figures.style import BLUE, GREY, ORANGE
from arcuate.present.wording import number

_DOT = '<circle r=".35"/>'
_CROSS = '<path d="M-1 -1L1 1M-1 1L1 -1" stroke="black" stroke-width=".25"/>'


class Picture(NamedTuple):
    title: str
    svg: str


def _picture(title: str, *parts: str, key: dict[str, str] | None = None) -> Picture:
    legend = "".join(
        f'<g transform="translate({15 * k - 27} 28)">{mark}<text x="3" text-anchor="start">{label}</text></g>'
        for k, (label, mark) in enumerate((key or {}).items())
    )
    return Picture(
        title,
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-31 -25 62 {56 if key else 50}" font-family="sans-serif" '
        'font-size="2.4" text-anchor="middle" dominant-baseline="central">'
        f'<rect x="-31" y="-25" width="62" height="56" fill="white"/>{"".join(parts)}{legend}'
        f'<path d="M-30 0H30M0 -24V24" stroke="{GREY}" stroke-width=".2"/></svg>',
    )


def _at_points(marks: Iterable[str], eye: str) -> str:
    places = zip(field_look.across(eye) * X, -Y, marks, strict=True)
    return "".join(f'<g transform="translate({x} {y})">{mark}</g>' for x, y, mark in places)


def _square(side: float, strength: float, colour: str = "black") -> str:
    return f'<path d="M{-side / 2} {-side / 2}h{side}v{side}h{-side}z" fill="{colour}" fill-opacity="{strength:.2f}"/>'


def greyscale(sensitivity: np.ndarray, eye: str, title: str = "Greyscale") -> Picture:
    from PIL import Image

    light = field_look.greyscale(sensitivity, 0.75)[2]
    Image.fromarray((255 * np.nan_to_num(light[::-1], nan=1)).astype(np.uint8)).save(png := io.BytesIO(), "png")
    where = f'x="-30" y="-24" width="54" height="48" transform="scale({field_look.across(eye)} 1)"'
    return _picture(title, f'<image {where} href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>')


def numbers(values: np.ndarray, eye: str, title: str, sensitivities: bool = False) -> Picture:
    labels = ("&lt;0" if sensitivities and value < 0 else number(value, 0) for value in values)
    return _picture(title, _at_points((f"<text>{label}</text>" for label in labels), eye))


def symbols(levels: np.ndarray, eye: str, title: str) -> Picture:
    marks = {level: _square(*look) for level, look in field_look.SYMBOLS.items()}
    points = _at_points((marks.get(level, _DOT) for level in field_look.symbol(levels)), eye)
    return _picture(title, points, key={f"&lt;{100 * level:g}%": mark for level, mark in marks.items()})


def shaded(
    values: np.ndarray, eye: str, title: str, limit: float, decimals: int = 1, starred: np.ndarray | None = None
) -> Picture:
    """Numbers on orange below 0 and blue above, at full strength at `limit`, whose sign swaps the colours."""
    cells = (
        _square(5.8, 0.05 + 0.65 * min(abs(value / limit), 1), ORANGE if value / limit < 0 else BLUE)
        + f'<text font-size="2.1" font-weight="{400 + 300 * star}">{number(value, decimals)}{"*" * star}</text>'
        for value, star in zip(values, [False] * 52 if starred is None else starred.tolist(), strict=True)
    )
    return _picture(title, _at_points(cells, eye))


def events(run: np.ndarray, eye: str) -> Picture:
    triangles = [
        f'<path d="M0 -2L2 1.6H-2z" fill="{fill}" stroke="black" stroke-width=".25"/>'
        for fill in ("white", GREY, "black")
    ]
    marks = (_CROSS if np.isnan(fields) else [_DOT, *triangles][min(int(fields), 3)] for fields in run)
    key = dict(zip(("once", "twice", "3 times", "too low"), [*triangles, _CROSS], strict=True))
    return _picture("Worse than baseline, on the latest fields", _at_points(marks, eye), key=key)


def pattern(td: np.ndarray, eye: str, title: str) -> Picture:
    """Total deviation, from white at +4 to black at −32 dB."""
    return _picture(title, _at_points((_square(6, dark) for dark in ((4 - td) / 36).clip(0, 1)), eye))


def sparklines(time: np.ndarray, sensitivity: np.ndarray, eye: str) -> Picture:
    """Each point's sensitivities [fields, 52] over time, in its own place."""
    x, heights = 5.2 * ((time - time[0]) / np.ptp(time) - 0.5), 5.4 * (0.5 - sensitivity.clip(0, 36).T / 36)
    paths = (" ".join(f"{across:.2f},{down:.2f}" for across, down in zip(x, y, strict=True)) for y in heights)
    lines = (
        f'{_square(5.8, 0.05)}<polyline points="{path}" fill="none" stroke="{BLUE}" stroke-width=".25"/>'
        for path in paths
    )
    return _picture("Sensitivity over time, from 0 to 36 dB", _at_points(lines, eye))
