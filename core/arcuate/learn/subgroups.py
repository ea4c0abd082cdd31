"""Where each eye stands in its cohort, for breaking results down. Stored beside the scores, and never exported."""

import json

import numpy as np
import pandas as pd

from arcuate.model import Arrays

SOURCES = ["sex", "age", "md", "centre"]
_MOST_LEVELS = 20


def subgroups(table: pd.DataFrame) -> pd.DataFrame:
    """Sex, age band, stage and centre, as categories, from a table with the columns SOURCES."""
    stages = ["severe (MD below −12)", "moderate (−12 to −6)", "early (MD above −6)"]
    groups = {
        "Sex": table["sex"].astype("category"),
        "Age": pd.cut(
            table["age"], [0, 50, 65, 80, 200], right=False, labels=["under 50", "50 to 64", "65 to 79", "80 or more"]
        ),
        "Stage": pd.cut(table["md"], [-np.inf, np.nextafter(-12, -13), -6, np.inf], labels=stages),
        "Centre": table["centre"]
        .where(table["centre"].isin(table["centre"].value_counts().index[:_MOST_LEVELS]))
        .astype("category"),
    }
    return pd.DataFrame(groups)


def pack_groups(groups: pd.DataFrame) -> Arrays:
    levels = json.dumps({name: groups[name].cat.categories.tolist() for name in groups})
    codes = np.stack([groups[name].cat.codes.to_numpy(np.int8) for name in groups])
    return {"groups": codes, "group_levels": np.frombuffer(levels.encode(), np.uint8)}


def components(x: np.ndarray) -> Arrays:
    """[eyes, 2]: the inputs' first two principal components, for a picture of the cohort."""
    table = pd.DataFrame(x)
    z = ((table - table.mean()) / table.std()).fillna(0).to_numpy()
    z = np.pad(z, ((0, 0), (0, 1)))  # so that even one input has two
    return {"components": (z @ np.linalg.eigh(z.T @ z).eigenvectors[:, :-3:-1]).astype(np.float32)}


def fingerprints(x: np.ndarray) -> np.ndarray:
    """A hash of each eye's inputs, by which another cohort can be seen to hold the same eyes."""
    return pd.util.hash_pandas_object(pd.DataFrame(x.round(4) + 0.0), index=False).to_numpy()


def each_group(scores: Arrays) -> list[tuple[str, np.ndarray]]:
    """Each subgroup's name and eyes, for the groupings that divide the cohort."""
    levels = json.loads(scores["group_levels"].tobytes()) if "groups" in scores else {}
    return [
        (f"{name}: {level}", codes == code)
        for (name, own), codes in zip(levels.items(), scores.get("groups", []), strict=True)
        if len(np.unique(codes[codes >= 0])) > 1
        for code, level in enumerate(own)
        if (codes == code).any()
    ]
