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


def points(table, family):
    values = table.filter(regex=r"^(l|td|tdp)\d+$").to_numpy(float)
    return pd.DataFrame(values, columns=[f"{family}{number}" for number in range(1, 55)])


td = timed("maps and indices", lambda: visualFields.gettd(fields))
tdp = timed("maps and indices", lambda: visualFields.gettdp(td))
timed("maps and indices", lambda: visualFields.getpdp(visualFields.getpd(td)))
indices = timed("maps and indices", lambda: visualFields.getgl(fields))
years = (fields["date"] - fields.groupby("id")["date"].transform("first")).dt.days / 365.25
about = pd.DataFrame({"eyeid": fields["id"], "yearsfollowed": years, "md": indices["tmd"], "vfi": indices["vfi"]})
table = pd.concat([about, points(td, "td"), points(tdp, "tdp")], axis=1)

for name, score in (("agis_score", vfprogression.get_score_AGIS), ("cigts_score", vfprogression.get_score_CIGTS)):
    results[name] = timed("scores", lambda score=score: [float(score(field)) for _, field in table.iterrows()])
rules = {"agis": "agis", "cigts": "cigts", "md_event": "schell2014", "vfi_trend": "vfi", "plr_nouri": "plrnouri2012"}
for ours, theirs in rules.items():
    results[ours] = timed("rules", lambda theirs=theirs: list(getattr(vfprogression, f"progression_{theirs}")(table)))
for _, eye in fields.groupby("id"):
    timed("slopes", lambda eye=eye: (visualFields.glr(indices.loc[eye.index]), visualFields.plr(eye, "td")))
    timed("PoPLR", lambda eye=eye: visualFields.poplr(eye, "td", nperm=5040))

given = table.astype(object).where(table.notna(), None).to_dict("list")
Path(sys.argv[2]).write_text(json.dumps({"seconds": seconds, "results": results, "given": given}))
