"""Folds that keep each patient's eyes together."""

import numpy as np


def patient_folds(patient: np.ndarray, y: np.ndarray | None, count: int, seed: int) -> np.ndarray:
    """Each eye's fold. With a yes-or-no `y`, patients with the event are dealt out evenly."""
    _, patient = np.unique(patient, return_inverse=True)
    eyes = np.bincount(patient)
    events = np.zeros_like(eyes) if y is None else np.bincount(patient, weights=y)
    order = np.lexsort((np.random.default_rng(seed).random(len(eyes)), eyes, events))
    fold = np.empty(len(eyes), int)
    fold[order] = np.arange(len(eyes)) % count
    return fold[patient]
