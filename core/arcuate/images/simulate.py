"""Simulated thickness maps, for the example and the tests. No accuracy on them says anything of real eyes."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage

from arcuate.errors import InputError
from arcuate.images import maps

MAX_PATIENTS = 10_000
_CASES, _BOTH_EYES = 0.35, 0.35  # as in the paper: of patients, and of cases
_POOR = 0.03  # of scans, for each of a weak signal and a long blink


@dataclass(frozen=True, eq=False)
class Eye:
    thickness: np.ndarray  # µm, as a right eye; −1 in the rim, −2 in the cup, 0 without signal
    loss: np.ndarray  # the share of the nerve fibres that its wedge defects took
    signal: int


def _field(rng: np.random.Generator, cells: int) -> np.ndarray:
    """Smooth noise, with about that many bumps across."""
    places = np.linspace(0, cells - 1, maps.SIDE)[:, None] - np.arange(cells)
    weights = np.exp(-(places**2))
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return weights @ rng.normal(size=(cells, cells)) @ weights.T


def simulate_eye(rng: np.random.Generator, age: float, build: float, glaucoma: bool) -> Eye:
    """`build` is the patient's thickness in standard deviations, which fellow eyes share."""
    y, x = (np.indices((maps.SIDE,) * 2) + 0.5) / maps.SIDE * maps.WIDTH_MM - 3 + rng.normal(0, 0.05, (2, 1, 1))
    radius = np.hypot(x, y)
    angle = (np.degrees(np.arctan2(-y, -x)) + rng.normal(0, 3) + 180) % 360 - 180  # superior is positive
    # A fibre is named by the angle at which it crosses the scanners' circle. Further out, it arches temporally.
    fibre = angle + 13 * (radius - maps.CIRCLE_MM) * np.sin(np.radians(angle))

    def bundle(at: float, width: float) -> np.ndarray:
        return np.exp(-0.5 * ((fibre - at) / width) ** 2)

    peaks = rng.normal([72, -72], 5)
    layer = 58 + 5 * np.cos(np.radians(fibre))
    for at, height, width in zip([*peaks, 118, -118], [88, 96, 36, 32], [19, 18, 20, 20], strict=True):
        layer += height * rng.lognormal(0, 0.1) * bundle(at, width)
    for at in (*(peaks + rng.normal(0, 6, 2)), *rng.normal([120, -120], 8)):  # vessels
        layer += 14 * bundle(at, 3 / radius.clip(0.5))
    layer *= (maps.CIRCLE_MM / radius.clip(0.8)) ** 0.85 * np.exp(0.085 * build + rng.normal(0, 0.025))
    layer *= 1 - 0.0025 * (age - 65)

    kept = np.ones_like(layer)
    for side in rng.permutation(2)[: 1 + (rng.random() < 0.3)] if glaucoma else []:
        off = (fibre - peaks[side] * rng.uniform(0.75, 1.1)) / rng.uniform(7, 20)
        kept *= 1 - rng.uniform(0.25, 0.7) * np.exp(-0.5 * off**4)
    layer *= kept * (rng.uniform(0.92, 1) if glaucoma else 1)

    signal = int(rng.integers(3, 6) if rng.random() < _POOR else rng.integers(6, 11))
    layer *= np.exp(0.05 * _field(rng, 8) + 0.04 * _field(rng, 30)) * (1 + 0.012 * (signal - 8))
    layer = (layer + ndimage.gaussian_filter(rng.normal(0, 22 - signal, layer.shape), 0.8)).clip(min=5)
    if rng.random() < 0.15:  # a saccade shifts the rest of the scan
        row = rng.integers(20, 180)
        layer[row:] = ndimage.shift(layer[row:], (0, rng.integers(-5, 6)), order=0, mode="nearest")
    if rng.random() < 0.15:  # a floater's shadow
        layer[np.hypot(x - rng.uniform(-3, 3), y - rng.uniform(-3, 3)) < rng.uniform(0.15, 0.4)] = 0
    if (draw := rng.random()) < 0.1:  # a blink
        row = rng.integers(0, 50)
        layer[row : row + (rng.integers(18, 40) if draw < _POOR else rng.integers(2, 7))] = 0
    disc = np.hypot(x * 1.04, y / 1.04) / np.sqrt(rng.lognormal(np.log(1.85 + 0.2 * glaucoma), 0.18) / np.pi)
    layer[disc < 1] = -1
    layer[disc < rng.normal(0.4 + 0.25 * glaucoma, 0.1)] = -2
    return Eye(layer.astype(np.float32), (1 - kept).astype(np.float32), signal)


def simulate(patients: int, seed: int) -> dict[str, bytes]:
    """The files of a folder in the Harvard layout, with labels.csv. Each also holds its true `loss`, in percent."""
    if not 1 <= patients <= MAX_PATIENTS or seed < 0:
        raise InputError(f"Give 1 to {MAX_PATIENTS:,} patients, and a seed of 0 or more.")
    rng, files, rows = np.random.default_rng(seed), {}, []
    for number in range(patients):
        glaucoma = int((number + 1) * _CASES) > int(number * _CASES)
        age, build, sex = round(float(np.clip(rng.normal(70, 10), 49, 95))), rng.normal(), rng.choice(["F", "M"])
        for side in rng.permutation(["OD", "OS"])[: 1 + (glaucoma and rng.random() < _BOTH_EYES)]:
            eye, way, buffer = simulate_eye(rng, age, build, glaucoma), 1 if side == "OD" else -1, io.BytesIO()
            loss = (100 * eye.loss[:, ::way]).astype(np.uint8)
            np.savez(buffer, rnflt=eye.thickness[:, ::way], loss=loss, glaucoma=int(glaucoma), simulated=1)
            files[name := f"sim{number + 1:04}_{side}.npz"] = buffer.getvalue()
            rows.append((name, f"sim{number + 1:04}", side, age, sex, eye.signal, int(glaucoma), 1))
    columns = ["file", "patient_id", "eye", "age", "sex", "signal_strength", "glaucoma", "simulated"]
    return files | {"labels.csv": pd.DataFrame(rows, columns=columns).to_csv(index=False).encode()}
