"""Tables with one row for each field."""

import numpy as np
import pandas as pd

from arcuate.cohort.grids import point_names
from arcuate.cohort.variables import KEYS
from arcuate.fields import indices, scores
from arcuate.fields.archetypes import Archetypes
from arcuate.fields.hemifield import OUTSIDE
from arcuate.fields.maps import Maps


def _which(maps: Maps) -> pd.DataFrame:
    return maps.cohort.frame.filter([*KEYS, "date", "years", "visit", "age"])


def figures(maps: Maps, archetypes: Archetypes, rows: np.ndarray) -> pd.DataFrame:
    """Everything that a whole 24-2 gives, for these rows of the cohort, which all have one."""
    normals, ght = maps.normals, maps.ght[rows]
    sensitivity, td, pd_, tdp, pdp = (own[rows] for own in (maps.sensitivity, maps.td, maps.pd, maps.tdp, maps.pdp))
    md, psd = maps.md[rows], maps.psd[rows]
    psd_level = indices.levels(-psd, -normals.psd_limits)
    defects = scores.defects(td, tdp, pdp, md, ght == OUTSIDE, psd_level)
    weights, names = archetypes.weights(td), np.array(archetypes.names)
    telling = (np.arange(len(names)) > 0) | ~defects["hpa"][
        :, None
    ]  # a field with a defect is named after it, however small
    columns = {
        "stage": scores.stage(md, sensitivity, pdp, defects["hpa"]),
        "agis": scores.agis(td),
        "cigts": scores.cigts(tdp),
        "ght": ght,
        "general_height": indices.general_height(td),
        "md_level": indices.levels(md, normals.md_limits),
        "psd_level": psd_level,
        "td_sd": indices.weighted_sd(td, normals.td_sd),
        "pd_mean": indices.weighted_mean(pd_, normals.pd_sd),
        **{f"defect_{name}": found.astype(int) for name, found in defects.items()},
        **{f"sector_{name.replace(' ', '_')}": mean for name, mean in indices.sector_means(td).items()},
        "pattern": names[(weights * telling).argmax(axis=1)],
        **{f"archetype_{number}": own for number, own in enumerate(weights.T, 1)},
    }
    table = pd.DataFrame(columns, index=rows)
    return table.astype(dict.fromkeys(table.select_dtypes(int), "Int64"))


def field_table(maps: Maps, archetypes: Archetypes, chosen: np.ndarray) -> pd.DataFrame:
    """A field that cannot be analysed keeps the device's indices, and has a note for the rest."""
    seen = pd.DataFrame(np.hstack([maps.measured, maps.other]))
    first = pd.DataFrame({"md": maps.md, "psd": maps.psd, "vfi": maps.vfi})
    last = {
        "mean_sensitivity": seen.clip(lower=0).mean(axis=1),
        "sensitivity_sd": seen.clip(lower=0).std(axis=1),
        "unreliable": pd.array(maps.unreliable, "Int64"),
        "note": maps.notes.astype(str),
    }
    parts = [_which(maps), first, figures(maps, archetypes, np.flatnonzero(maps.mapped & chosen)), pd.DataFrame(last)]
    return pd.concat(parts, axis=1)[chosen].reset_index(drop=True)


def map_table(maps: Maps, chosen: np.ndarray) -> pd.DataFrame:
    families = {"td": maps.td, "tdp": maps.tdp, "pd": maps.pd, "pdp": maps.pdp}
    parts = [pd.DataFrame(values, columns=point_names(family)) for family, values in families.items()]
    table = pd.concat([_which(maps), *parts, pd.Series(maps.notes.astype(str), name="note")], axis=1)
    return table[chosen].reset_index(drop=True)
