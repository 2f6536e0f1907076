"""Makes the small database of today's schema that later releases must open.

Run it once for each new migration: python tests/databases/make.py REVISION
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import lstmtd

stem = Path(__file__).parent / sys.argv[1]
spec = {"task": {"paradigm": "delay"}, "networks": 2, "record": {"networks": 1, "trials": 1}}
with tempfile.TemporaryDirectory() as folder:
    os.environ |= {"LSTMTD_DATA_DIR": folder, "LSTMTD_UNIT_S": "0.001"}
    with lstmtd.local() as lab:
        finished = lab.submit(spec | {"training": {"blocks": 30}}).wait()
        probe = finished.probe("omission", signals=["dopamine"], networks="all")
        unfinished = lab.submit(spec | {"start_from": finished.id})
        while not unfinished.refresh().info.progress:
            pass
        expected = {
            "unfinished": unfinished.cancel().id,
            "finished": finished.id,
            "weights": [lab.network(key).weights for key in finished.networks().index],
            "dopamine_at_cue": finished.curves().dopamine_at_cue_mean.tolist(),
            "recorded_steps": len(finished.traces()),
            "probe": probe.id,
            "trials": probe.data.trials,
        }
    subprocess.run([sys.executable, "-m", "lstmtd", "backup", f"{stem}.sqlite"], check=True)
stem.with_suffix(".json").write_text(json.dumps(expected) + "\n")
