"""Find copies of an image, even resized, saved again or mirrored, and keep them with their patient."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage, sparse

from arcuate.card import Modality

# Correlations of fine detail. Two photographs of one disc can pass too; those of different eyes do not.
_ALIKE = {"photograph": 0.9, "map": 0.995}
_SIDE, _BLOCK = 32, 1000


def _signatures(images: Sequence[np.ndarray]) -> np.ndarray:
    """[images, _SIDE, _SIDE], of unit length"""
    planes = (image[..., 1] if image.ndim == 3 else image for image in images)
    pictures = (Image.fromarray(one.astype(np.float32)) for one in planes)
    small = np.stack([np.asarray(one.resize((_SIDE, _SIDE), Image.Resampling.BOX)) for one in pictures])
    detail = ndimage.gaussian_filter(small, (0, 0.7, 0.7)) - ndimage.gaussian_filter(small, (0, 2, 2))
    return detail / np.linalg.norm(detail, axis=(1, 2), keepdims=True).clip(1e-6)


def copies(images: Sequence[np.ndarray], modality: Modality) -> np.ndarray:
    """[pairs, 2]: the numbers of images that are alike."""
    signatures = _signatures(images)
    plain = signatures.reshape(len(images), -1)
    shifts = (
        [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)] if modality == "photograph" else [(0, 0)]
    )  # crops differ a little
    pairs = []
    for start in range(0, len(images), _BLOCK):
        block, before = signatures[start : start + _BLOCK], plain[: start + _BLOCK]
        moved = (np.roll(block[..., ::way], shift, axis=(1, 2)) for way in (1, -1) for shift in shifts)
        alike = np.any([one.reshape(len(block), -1) @ before.T > _ALIKE[modality] for one in moved], axis=0)
        later, earlier = np.nonzero(np.tril(alike, start - 1))
        pairs.append(np.column_stack([earlier, later + start]))
    return np.concatenate(pairs)


def groups(patient_id: pd.Series, pairs: np.ndarray) -> np.ndarray:
    """A number for each image, shared by those of one patient and by copies."""
    codes = pd.factorize(patient_id)[0]
    links = sparse.coo_array((np.ones(len(pairs)), tuple(codes[pairs].T)), shape=(len(codes),) * 2)
    return pd.factorize(sparse.csgraph.connected_components(links, directed=False)[1][codes])[0]
