"""How a printout shows a field, for the page and the report alike."""

import numpy as np

from arcuate.cohort.grids import X, Y

# A probability level, and its symbol's side in degrees and darkness. Size and shade both grow, as on a printout.
SYMBOLS = {0.05: (2.6, 0.25), 0.02: (3.3, 0.45), 0.01: (4.0, 0.7), 0.005: (4.7, 1.0)}
BLIND_SPOT = (15.0, -1.5)
_WHITE = 34  # dB


def across(eye: str) -> int:
    """What to multiply x by, to draw the field as the patient sees it: a left eye's blind spot is on the left."""
    return -1 if eye == "OS" else 1


def symbol(levels: np.ndarray) -> np.ndarray:
    """Each point's key in SYMBOLS, or 1 for none."""
    keys = np.array([*sorted(SYMBOLS), 1])
    return keys[np.searchsorted(keys, levels - 1e-9)]


def greyscale(sensitivity: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centres x and y of cells `step` degrees wide, and their lightness [y, x] from 0 to 1; NaN outside the field.

    Shades blend between points, but not across the horizontal midline, which defects respect.
    """
    x, y = np.arange(-30 + step / 2, 24, step), np.arange(-24 + step / 2, 24, step)
    dx, dy = x[:, None] - X, y[:, None] - Y
    along, up = np.exp(-(dx**2) / 14), np.exp(-(dy**2) / 14) * (y[:, None] * Y > 0)
    light = (up * sensitivity.clip(0, _WHITE) @ along.T / (up @ along.T) / _WHITE) ** 0.9
    blind = np.hypot((x - BLIND_SPOT[0]) / 2.6, (y[:, None] - BLIND_SPOT[1]) / 3.6) < 1
    inside = ((np.abs(dy) < 3) @ (np.abs(dx) < 3).T) | ((np.abs(x - 15) < 3) & (np.abs(y[:, None]) < 6))
    return x, y, np.where(inside, light * ~blind, np.nan)
