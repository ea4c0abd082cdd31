"""What an eye's recorded diagnosis means for the advice."""

import re

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.visits import recorded

# Words, abbreviations and ICD-10 codes.
_PATTERNS = {
    "closed": r"CLOS(?:URE|ED)|NARROW|OCCLUD|PLATEAU|ACUTE|"
    r"\b[PCA]{0,2}AC[GS]?\b|\b(?:N|P?C)AG\b|H40\.?(?:2|03|06)|365\.?2|MIXED|ENGWINKEL|MALIGNANT",
    "secondary": r"SECONDARY|EXFOLIAT|CAPSULAR|PIGMENT|NEOVASC|RUBEO|UVEI|INFLAMM|STEROID|TRAUM|RECESSION|PHACO[LM]|"
    r"APHAKI|POSNER|LENS|OIL|STURGE|AXENFELD|ANIRIDIA|\b(?:PXF?G?|PEXG?|XF[GS]|PG|PDG|NVG|SOAG|SACG|ICE)\b|H40\.?(?:[3-6]|1[34])|H42",
    "childhood": r"CONGENITAL|INFANTILE|CHILDHOOD|PA?EDIATRIC|\bPCG\b|Q15",
    "normal_tension": r"\b(?:[NL]TG|NPG)\b|(?:NORMAL|LOW).?(?:TENSION|PRESSURE)|H40\.?12",
    "suspect": r"\bOHTN?\b|\bOH\b|OCULAR HYPERTENSI|SUSPECT|H40\.?0",
    "healthy": r"^(?:NORMAL|HEALTHY|CONTROL)S?(?: CONTROLS?| EYES?)?$|^NO[NT]?[ -]?GLAUCOMA",
}
_OPEN = (
    r"(?:PRIMARY |CHRONIC )?(?:OPEN.ANGLE |NORMAL.TENSION )?GLAU[CK]OMA?|OPEN.ANGLE|"
    r"\b(?:[PJC]?OAG|[NL]TG|NPG|HTG)\b|H40\.?1|365\.?1"
)
_ONLY_SUSPECTED = rf"(?:{_OPEN})\W*SUSPECTS?\b|SUSPECT(?:ED)?\W*(?:{_OPEN})|NO[NT]?[ -]?GLAUCOMA"


def diagnoses(cohort: Cohort) -> dict[str, np.ndarray]:
    """For each kind, which eyes have it. An eye without a diagnosis is taken to have open-angle glaucoma."""
    none = pd.Series(np.nan, cohort.eyes.index)
    text, glaucoma = (
        recorded(cohort, name, "last") if cohort.has(name) else none for name in ("diagnosis", "glaucoma")
    )
    codes, names = pd.factorize(text)
    kinds = {
        kind: np.array([bool(re.search(pattern, name.upper())) for name in names] + [False])[codes]
        for kind, pattern in _PATTERNS.items()
    }
    named = [bool(re.search(_OPEN, re.sub(_ONLY_SUSPECTED, "", name.upper()))) for name in names]
    definite = np.array([*named, False])[codes]
    kinds["unknown"] = (codes >= 0) & ~definite & ~np.any(list(kinds.values()), axis=0)
    kinds["suspect"] &= ~glaucoma.eq(1).to_numpy() & ~definite
    kinds["healthy"] = (kinds["healthy"] & glaucoma.ne(1).to_numpy()) | (glaucoma.eq(0).to_numpy() & (codes < 0))
    return kinds
