"""Real processes for tests: servers, cluster nodes and PostgreSQL, all on loopback."""

import hashlib
import itertools
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil

import lstmtd

ROOT = Path(__file__).parent.parent
KEY = "key-of-the-tests"
LSTMTD = [sys.executable, "-m", "lstmtd"]


def own_models():
    """The example models, as LSTMTD_MODELS names them."""
    return os.pathsep.join(map(str, sorted(ROOT.glob("examples/models/*.py"))))


def until(condition, seconds=120):
    """The condition's value, once it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def train(lab, spec):
    return lab.submit(spec).wait(600, progress=False)


def weights(lab, run, condition=0, count=5):
    return [lab.network(key).weights for key in run.networks(condition).index[:count]]


def fingerprint(lab, run, trials=True):
    """All that an experiment produced, without its id."""
    tables = run.summary(), run.networks(), run.curves(each=True), run.traces()
    if (
        trials
        and run.spec.record.each_trial
        and run.spec.record.networks
        and run.info.network_steps
    ):
        tables += (run.trials(),)
    text = repr([table.to_csv() for table in tables]) + repr(weights(lab, run, None, 40))
    digest = hashlib.sha256(text.replace(run.id, "").encode()).hexdigest()
    return run.status, run.info.network_steps, digest


class Node:
    def __init__(self, arguments, environment, log):
        self.log = log
        with log.open("w") as output:
            self.process = psutil.Popen(arguments, env=environment, stdout=output, stderr=output)

    def says(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log.read_text())
            assert match or not ended, self.log.read_text()
            return match

        return until(found)

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def workers(self):
        found = []
        for child in self.family()[1:]:
            with suppress(psutil.Error):
                if "--multiprocessing-fork" in child.cmdline():
                    found.append(child)
        return found

    def kill(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Rig(ExitStack):
    """Starts commands with one data folder and environment, and ends them when it closes."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self._numbers = folder, itertools.count()
        self.environment = {
            "LSTMTD_DATA_DIR": str(folder / "data"),
            "LSTMTD_API_KEY": KEY,
            "LSTMTD_WORKERS": "2",
            "LSTMTD_LEASE_S": "1",
        }

    def env(self, **settings):
        own = {k if k.isupper() else f"LSTMTD_{k.upper()}": str(v) for k, v in settings.items()}
        return os.environ | self.environment | own

    def run(self, *arguments, **settings):
        command = [*LSTMTD, *map(str, arguments)]
        options = {"cwd": self.folder, "capture_output": True, "text": True, "timeout": 600}
        return subprocess.run(command, env=self.env(**settings), **options)

    def output(self, *arguments, **settings):
        done = self.run(*arguments, **settings)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, *arguments, **settings):
        log = self.folder / f"{next(self._numbers)}.log"
        node = Node([*LSTMTD, *map(str, arguments)], self.env(**settings), log)
        self.callback(node.kill)
        return node

    def serve(self, port=0, ready=True, **settings):
        return self.attach(self.start("serve", "--port", port, **settings), ready)

    def attach(self, node, ready=True):
        node.rig, node.url = self, node.says(r'"url": "(.*?)"')[1]
        node.port = httpx.URL(node.url).port
        node.lab = self.enter_context(lstmtd.connect(node.url, KEY, retry_s=120))
        node.http = self.client(node.url, KEY)
        until(lambda: node.http.get("health").status_code == 200 or not ready)
        return node

    def client(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        options = {"headers": headers, "timeout": 120, "trust_env": False, "verify": False}
        return self.enter_context(httpx.Client(base_url=f"{url}/v1", **options))

    def patched(self, code):
        """Settings under which every process runs `code` first."""
        folder = self.folder / f"patch-{next(self._numbers)}"
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(code)
        return {"PYTHONPATH": folder}

    def cluster(self, workers=2):
        self.output("cluster", "certificates", self.folder / "certificates")
        self.scheduler_port = free_port()
        self.environment |= {
            "LSTMTD_CERTIFICATES": str(self.folder / "certificates"),
            "LSTMTD_SCHEDULER": f"tls://127.0.0.1:{self.scheduler_port}",
        }
        return self.scheduler(), [self.worker() for _ in range(workers)]

    def scheduler(self):
        return self.start("cluster", "scheduler", "--port", self.scheduler_port)

    def worker(self, **settings):
        # A database that does not exist shows that workers need none.
        settings |= {"workers": 1, "database_url": "sqlite:////nowhere/none.db"}
        return self.start("cluster", "worker", "--host", "127.0.0.1", **settings)


class Postgres:
    PASSWORD = "password-of-the-tests"

    def __enter__(self):
        programs = [*sorted(Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
        self.bin = Path(shutil.which("initdb", path=os.pathsep.join(map(str, programs)))).parent
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        self._numbers = itertools.count()
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        (self.folder / "password").write_text(self.PASSWORD)
        self._run("initdb", "-D", "data", "-U", "lab", "-E", "UTF8", "-A", "scram-sha-256",
                  "--pwfile=password", "--no-sync")  # fmt: skip
        self.control("start")
        return self

    def __exit__(self, *_):
        self.control("stop")
        shutil.rmtree(self.folder)

    def control(self, action):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-m", "immediate", "-o", options, action)

    def new_database(self):
        import psycopg

        name, server = f"db{next(self._numbers)}", f"lab:{self.PASSWORD}@127.0.0.1:{self.port}"
        with psycopg.connect(f"postgresql://{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://{server}/{name}"

    def _run(self, program, *arguments):
        command = [self.bin / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
