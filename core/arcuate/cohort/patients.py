"""Which eyes belong to one patient, so that no split separates them."""

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.variables import variable


def patient_groups(cohort: Cohort) -> np.ndarray:
    """For each eye, the number of its patient. Without ids, rows that look like one person's share a number."""
    if cohort.has_ids:
        return pd.factorize(cohort.eyes["patient_id"])[0]
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    own = pd.factorize(cohort.eyes["patient_id"])[0]
    table = cohort.frame.groupby(cohort.eye_index).first().drop(columns="patient_id")
    eyes = np.arange(len(table))
    keys = [own]
    measured = [name for name in table if variable(name).group != "outcome"]
    identities = [measured] if len(measured) > 3 else []
    if {"age", "cct"} <= set(table):
        identities.append(table.columns.intersection(["eye", "age", "sex", "cct", "iop"]).tolist())
    for columns in identities:  # the same eye, entered again
        key = table.groupby(columns, dropna=columns is not measured).ngroup().fillna(-1).to_numpy(int)
        if key.max() >= (key >= 0).sum() / 4:  # coarser than this, and strangers match by chance
            keys.append(key)
    links = [np.where(key < 0, eyes, pd.Series(eyes).groupby(key).transform("first")) for key in keys]
    if "age" in table:  # a right eye, then a left eye of the same age
        fellow = table["age"].diff().eq(0) & table["eye"].eq("OS") & table["eye"].shift().eq("OD")
        links.append(eyes - fellow.to_numpy())
    pairs = (np.tile(eyes, len(links)), np.concatenate(links))
    return connected_components(coo_array((np.ones(len(pairs[0])), pairs), shape=(len(eyes),) * 2), directed=False)[1]
