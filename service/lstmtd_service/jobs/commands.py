"""The scorecard and the reproduction as jobs.

Both are programs on the public API. So each runs as its own command, with a key that lasts as long.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from lstmtd_results.job_schemas import ReproductionSpec, ScorecardSpec
from lstmtd_service.errors import ServiceError
from lstmtd_service.store.rows import JobRow
from lstmtd_service.units import Job

SCORECARD, REPRODUCTION, PAGE, NUMBERS = "scorecard", "reproduction", "page", "numbers"
# For an owner, the environment in which a command acts as that owner.
Access = Callable[[str], AbstractContextManager[dict[str, str]]]


def run_command(access: Access, job: Job, row: JobRow, spec: str) -> None:
    with tempfile.TemporaryDirectory(prefix="lstmtd-") as name, access(row.owner) as environment:
        folder, log = Path(name, "out"), Path(name, "log")
        with log.open("wb") as errors:
            process = subprocess.Popen(
                [sys.executable, "-m", "lstmtd", *_arguments(row.kind, spec), f"--out={folder}"],
                env=os.environ | environment | {"LSTMTD_PROGRESS": "lines", "MPLBACKEND": "agg"},
                cwd=name, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors,
            )  # fmt: skip
        try:
            while process.returncode is None:
                shares = re.findall(r"^Scorecard ([\d.]+)\n", log.read_text(errors="replace"), re.M)
                job.report(0.95 * float(shares[-1]) if shares else 0)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.3)
        finally:
            process.send_signal(signal.SIGINT)  # at which it cancels its experiments
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            process.wait()
        if process.returncode:
            reason = re.search(r"^error: (.*)", log.read_text(errors="replace"), re.M)
            raise ServiceError(
                reason[1] if reason else f"It ended with the code {process.returncode}."
            )
        for part, pattern in (PAGE, "*.html"), (NUMBERS, "[!.]*.json"):
            job.save(part, next(folder.glob(pattern)).read_text(encoding="utf-8"))


def _arguments(kind: str, text: str) -> list[str]:
    if kind == REPRODUCTION:
        paper = ReproductionSpec.model_validate_json(text)
        return [
            "reproduce",
            *(f"--claim={claim}" for claim in paper.claims),
            *["--full"] * paper.full,
        ]
    card = ScorecardSpec.model_validate_json(text)
    chosen = [
        *(f"--model={name}" for name in card.models),
        *(f"--finding={k}" for k in card.findings),
    ]
    return ["scorecard", *chosen, f"--networks={card.networks}", f"--seed={card.seed}"]
