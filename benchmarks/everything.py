"""Every timing, with one command."""

import subprocess
import sys
from pathlib import Path

TIMINGS = [
    "interfaces.py",
    "peers.py",
    "cutoffs.py slider",
    "clinic.py speed",
    "fields.py scale peer_speed",
    "images.py folds one_image memory",
]

for script, *parts in map(str.split, TIMINGS):
    print(f"\n## {script}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(script), *parts], check=False)
