"""DeLong's test for two AUCs on the same eyes, with Obuchowski's (1997) allowance for two eyes of a patient."""

import numpy as np


def _placements(y: np.ndarray, score: np.ndarray) -> np.ndarray:
    """For a case, the share of controls below it; for a control, the share of cases above it. Ties count half."""
    result = np.empty(len(y))
    for own, sign in ((y == 1, 1), (y == 0, -1)):
        others, values = np.sort(sign * score[~own]), sign * score[own]
        result[own] = (
            (np.searchsorted(others, values) + np.searchsorted(others, values, side="right")) / 2 / len(others)
        )
    return result


def auc_difference(y: np.ndarray, first: np.ndarray, second: np.ndarray, patient: np.ndarray) -> tuple[float, float]:
    """The first AUC minus the second, and its standard error."""
    placed = _placements(y, first) - _placements(y, second)
    difference = placed[y == 1].mean()
    _, patient = np.unique(patient, return_inverse=True)
    patients, sums, variance = patient.max() + 1, [], 0.0
    for own in (y == 1, y == 0):
        sums.append(np.bincount(patient[own], (placed[own] - difference) / own.sum(), patients))
        holders = len(np.unique(patient[own]))
        variance += holders / (holders - 1) * (sums[-1] ** 2).sum()
    variance += 2 * patients / (patients - 1) * sums[0] @ sums[1]
    return float(difference), float(np.sqrt(max(variance, 0)))
