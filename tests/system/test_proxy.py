import os
import subprocess

import pytest

import lstmtd
from rigs import KEY, ROOT, code_blocks

pytestmark = pytest.mark.system
GUIDE = ROOT / "docs/integration.md"


def test_location_next_events_and_links_work_under_the_prefix(proxied):
    http, origin = proxied.rig.client(proxied.public, KEY), proxied.public.removesuffix("/lab/da")
    spec = {"task": {"paradigm": "delay"}, "networks": 2, "training": {"blocks": 10**6}}
    address = origin + http.post("experiments", json=spec).headers["location"]
    with http.stream("GET", f"{address}/events", timeout=5) as stream:  # which is not held back
        assert next(stream.iter_lines()) == "event: progress"
    following = http.get(f"{address}/networks?limit=1").json()["next"]
    assert http.get(origin + following).json()["items"][0]["index"] == 1
    with lstmtd.connect(proxied.public, KEY) as lab:
        link = lab.share(f"{address}/curves?format=png")
        assert proxied.rig.client(origin).get(link.url).content.startswith(b"\x89PNG")
    assert http.delete(address).status_code == 204


def run(proxied, *command):
    environment = os.environ | {"LSTMTD_URL": proxied.public, "LSTMTD_API_KEY": KEY}
    done = subprocess.run(
        command, cwd=proxied.rig.folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_guides_curl_javascript_and_typescript(proxied):
    folder = proxied.rig.folder
    curl, generate = code_blocks(GUIDE, "sh")
    run(proxied, "bash", "-euo", "pipefail", "-c", curl)
    assert (folder / "probe.csv").read_text().startswith("trial,network,time_s,")

    (folder / "embed.mjs").write_text(*code_blocks(GUIDE, "js"))
    source = run(proxied, "node", "embed.mjs").split('"')[1]
    stored = list(proxied.lab.probes())
    run(proxied, "node", "embed.mjs")
    assert list(proxied.lab.probes()) == stored
    assert proxied.rig.client(proxied.public).get(source).headers["content-type"] == "image/svg+xml"

    (folder / "run.mts").write_text(*code_blocks(GUIDE, "ts"))
    assert "of 30 learned" in run(proxied, "bash", "-euo", "pipefail", "-c", generate)
