"""Makes a release's database and bundles, with what it answered, for later releases to open.

Run it with that release on the path: python tests/released/make.py FOLDER
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import lstmtd

folder = Path(sys.argv[1])
folder.mkdir()
KINDS = ["lstm", "csc", "microstimulus", "presence"]
SMALL = {"networks": 2, "training": {"blocks": 30}, "record": {"networks": 1, "trials": 1}}
LATE = {
    "name": "late",
    "cues": [{"cue": "A", "on_s": 0.5, "off_s": 1.6}],
    "rewards": [{"at_s": 1.5}],
}
TYPES = {"cues": ["A"], "trial_types": [LATE, {"name": "free", "rewards": [{"at_s": 0}]}]}
SPECS = {
    "kinds": SMALL | {"task": {"paradigm": "delay"}, "sweep": {"model.kind": KINDS}},
    "types": SMALL | {"task": TYPES, "model": {"cells_per_block": 2, "lambda_lstm": 0.5}},
    "search": {"task": {"paradigm": "delay"}, "networks": 2, "training": {"blocks": 30}}
    | {"search": {"max_interval_s": 1.1}, "precision": "float64"},
}


def command(*arguments):
    return subprocess.check_output([sys.executable, "-m", "lstmtd", *arguments], text=True).strip()


def answers(lab, run):
    found = []
    for item in run.info.conditions:
        probe = run.probe("omission", condition=item.index, networks="all")
        curves = run.curves(item.index, each=True)
        found.append(
            {
                "weights": [lab.network(key).weights for key in run.networks(item.index).index],
                "curves": json.loads(curves.filter(like="dopamine").to_json(orient="columns")),
                "recorded_steps": len(run.traces(item.index)),
                "probe": probe.id,
                "trials": probe.data.trials,
            }
        )
    return found


with tempfile.TemporaryDirectory() as data:
    os.environ["LSTMTD_DATA_DIR"] = data
    expected = {"experiments": {}, "key": command("keys", "create", "admin")}
    with lstmtd.local() as lab:
        for name, spec in SPECS.items():
            run = lab.submit(spec).wait()
            expected["experiments"][name] = {"id": run.id, "conditions": answers(lab, run)}
            run.save_bundle(folder / f"{name}.zip")
        events = {"tone": [5.0, 11.0, 17.5], "water": [6.0, 12.0]}
        recording = lab.upload_recording(
            events, cue="tone", reward="water", unit="s", paradigm="delay"
        )
        first = lab.experiment(expected["experiments"]["kinds"]["id"])
        prediction = recording.predict(first, condition=1)
        expected["prediction"] = {"id": prediction.id, "dopamine": prediction.data.steps.dopamine}
        link = lab.share(f"predictions/{prediction.id}?format=csv&typo=1", 366 * 86400)
        expected["link"] = link.id
    command("backup", folder / "lstmtd.sqlite")
(folder / "answers.json").write_text(json.dumps(expected) + "\n")
