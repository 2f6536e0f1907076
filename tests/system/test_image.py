"""The Dockerfile, built and run by Buildah, which needs neither a daemon nor a registry.

The base image is a stand-in: the same Debian release, with Debian's own Python.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import lstmtd
from rigs import KEY, LSTMTD, ROOT, Node, until

pytestmark = pytest.mark.system
BASE, RELEASE = re.search(r"FROM (python:\S+-(\w+)) ", (ROOT / "Dockerfile").read_text()).group(
    1, 2
)
# The build reaches packages as this machine does.
SETTINGS = [Path("/etc/ssl/certs"), Path("/etc/pip.conf")]


class Buildah:
    def __init__(self, folder):
        self.command = ["buildah", "--root", folder / "store", "--runroot", folder / "run"]
        self.env = os.environ | {"BUILDAH_ISOLATION": "chroot", "STORAGE_DRIVER": "vfs"}

    def __call__(self, *arguments):
        done = subprocess.run([*self.command, *arguments], env=self.env, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()[-3000:]
        return done.stdout.decode().strip()


@pytest.fixture
def buildah(tmp_path):
    run, packages = Buildah(tmp_path), "--include=python3-venv,python-is-python3"
    subprocess.run(
        ["mmdebstrap", "--quiet", "--variant=minbase", packages, RELEASE, tmp_path / "base.tar"],
        check=True,
    )
    run("add", empty := run("from", "scratch"), tmp_path / "base.tar", "/")
    run("commit", "--rm", empty, f"docker.io/library/{BASE}")
    yield run
    run("rm", "--all")
    run("rmi", "--all", "--force")


def test_the_image_trains_serves_and_backs_up_as_its_own_user(buildah, rig, postgres):
    mounts = [f"--volume={path}:{path}:ro" for path in SETTINGS if path.exists()]
    buildah("build", "--format=docker", "--pull-never", *mounts, "--tag=lstmtd", ROOT)
    config = json.loads(buildah("inspect", "--type=image", "lstmtd"))["Docker"]["config"]
    container = buildah("from", "--pull-never", "lstmtd")

    def inside(script):
        return buildah("run", container, "sh", "-ec", script)

    assert inside("id -u") == "10001"
    compiled = inside("find /cache -type f | sort")
    output = inside(
        "cd; echo 'task.paradigm = \"delay\"' > a.toml; lstmtd run a.toml; ls results/a"
    )
    assert {"probes.png", "curves.pdf"} < set(output.split())
    assert inside("find /cache -type f | sort") == compiled

    options = f"--env=LSTMTD_DATABASE_URL={postgres.new_database()}", f"--env=LSTMTD_API_KEY={KEY}"
    command = [*buildah.command, "run", *options, container]
    # The network is this machine's own, so it listens on loopback alone.
    serving = [*config["Entrypoint"], *config["Cmd"], "--host", "127.0.0.1"]
    rig.callback((server := Node([*command, *serving], buildah.env, rig.folder / "log")).kill)
    url = server.says(r'"url": "(.*?)"')[1]
    _, *check = config["Healthcheck"]["Test"]
    until(lambda: not subprocess.run([*command, *check], env=buildah.env).returncode)
    with lstmtd.connect(url, KEY) as lab:
        run = lab.submit({"task": {"paradigm": "delay"}}).wait(progress=False)
    backup = "cd; lstmtd backup backup.dump; pg_restore --data-only --file=- backup.dump"
    assert run.id in buildah("run", *options, container, "sh", "-ec", backup)


def test_workers_keep_to_a_containers_quota(rig):
    """One core, as Docker shows it. Only the server's own processes see this mount."""
    (quota := rig.folder / "cgroup").mkdir()
    (quota / "cpu.max").write_text("100000 100000\n")
    script = 'mount --bind "$0" /sys/fs/cgroup && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, quota, *LSTMTD, "serve", "--port", "0"]
    rig.callback((server := Node(command, rig.env(workers=""), rig.folder / "log")).kill)
    rig.attach(server)
    assert len(server.workers()) == 1
