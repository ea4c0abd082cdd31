"""A set of images as read: each one ready for a model, or flawed, with what is known of its patient."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from arcuate.errors import InputError, quoted

NOUNS = {"map": "thickness map", "photograph": "photograph"}
MODELS = {"resnet18": "ResNet-18", "glaucomanet": "GlaucomaNet", "svm": "SVM", "knn": "Nearest neighbours"}


@dataclass(frozen=True, eq=False)
class ImageSet:
    name: str
    # One row an image: file, modality, patient_id, eye, mirrored, flaw, and measures such as width and disc_area.
    table: pd.DataFrame
    cells: pd.DataFrame  # its labels, as text
    pixels: list[np.ndarray]  # a map in µm or a disc in RGB, as a right eye
    skipped: dict[str, str]  # file -> why it was not read
    notes: tuple[str, ...]
    simulated: bool
    answers: Mapping[str, str]

    def __len__(self) -> int:
        return len(self.pixels)

    @cached_property
    def fingerprints(self) -> np.ndarray:
        digests = (hashlib.sha256(image.tobytes()).digest()[:8] for image in self.pixels)
        return np.frombuffer(b"".join(digests), np.uint64)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the whole content."""
        rows = (pd.util.hash_pandas_object(table).to_numpy().tobytes() for table in (self.table, self.cells))
        about = repr((list(self.cells), self.simulated, sorted(self.answers.items()))).encode()
        return hashlib.sha256(about + b"".join(rows) + self.fingerprints.tobytes()).hexdigest()

    def stack(self, rows: np.ndarray) -> np.ndarray:
        return np.stack([self.pixels[row] for row in rows])

    def as_taken(self, row: int, image: np.ndarray | None = None) -> np.ndarray:
        """An image, or a heatmap of it, the way round that its file has it."""
        image = self.pixels[row] if image is None else image
        return image[:, ::-1] if self.table["mirrored"].iloc[row] else image

    def row(self, file: str | None) -> int:
        """The number of that file's image; or of the only image."""
        rows = np.flatnonzero(self.table["file"] == file) if file else np.arange(len(self))
        if len(rows) != 1:
            cause = self.skipped.get(
                file or "", f"Name one of the files, such as {quoted(self.table['file'].iloc[0])}."
            )
            raise InputError(f"There is no image {quoted(file)}. {cause}" if file else cause)
        return int(rows[0])
