"""PyVisualFields on a table of fields. It runs in the peer's own Python: `fields_peer.py FIELDS.csv RESULTS.json`."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from PyVisualFields import vfprogression, visualFields

fields = pd.read_csv(sys.argv[1], parse_dates=["date"])
seconds, results = {}, {}


def timed(name, work):
    start = time.perf_counter()
    result = work()
    seconds[name] = seconds.get(name, 0) + time.perf_counter() - start
    return result


td = timed("maps and indices", lambda: visualFields.gettd(fields))
tdp = timed("maps and indices", lambda: visualFields.gettdp(td))
pattern = timed("maps and indices", lambda: visualFields.getpd(td))
pdp = timed("maps and indices", lambda: visualFields.getpdp(pattern))
maps = pd.concat([own.filter(regex=r"^[tp]dp?\d+$") for own in (td, tdp, pattern, pdp)], axis=1)
indices = timed("maps and indices", lambda: visualFields.getgl(fields.join(maps)))
years = (fields["date"] - fields.groupby("id")["date"].transform("first")).dt.days / 365.25
about = pd.DataFrame(
    {"eyeid": fields["id"], "yearsfollowed": years, "md": indices["tmd"], "vfi": indices["vfi"].round(9)}
)
table = about.join(maps.filter(like="td"))

for name, score in (("agis_score", vfprogression.get_score_AGIS), ("cigts_score", vfprogression.get_score_CIGTS)):
    results[name] = timed("scores", lambda score=score: [float(score(field)) for _, field in table.iterrows()])
rules = {"agis": "agis", "cigts": "cigts", "md_event": "schell2014", "vfi_trend": "vfi", "plr_nouri": "plrnouri2012"}
for ours, theirs in rules.items():
    rule = getattr(vfprogression, f"progression_{theirs}")
    results[ours] = [said for _, said in sorted(timed("rules", lambda rule=rule: rule(table)).items())]
for _, eye in fields.groupby("id"):
    timed("slopes", lambda eye=eye: (visualFields.glr(indices.loc[eye.index]), visualFields.plr(eye)))
    timed("PoPLR", lambda eye=eye: visualFields.poplr(eye, nperm=5040))

given = table.astype(object).where(table.notna(), None).to_dict("list")
Path(sys.argv[2]).write_text(json.dumps({"seconds": seconds, "results": results, "given": given}))
