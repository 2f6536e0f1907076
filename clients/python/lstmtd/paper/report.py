"""The findings as one self-contained page, and as JSON."""

import json
import time
from pathlib import Path

from lstmtd.paper.findings import Finding
from lstmtd.paper.study import Study
from lstmtd_model.versions import RELEASE
from lstmtd_results.reports import embedded, render


def write_report(findings: list[Finding], study: Study, folder: Path) -> Path:
    results = {
        "version": RELEASE,
        "engine_version": study.runs[0].info.engine_version,
        "seed": study.seed,
        "seconds": round(time.time() - study.started),
        "network_steps": sum(run.info.network_steps for run in study.runs),
        "claims": [finding.to_dict() for finding in findings],
        "experiments": {run.id: run.spec.model_dump(exclude_none=True) for run in study.runs},
    }
    (folder / "results.json").write_text(json.dumps(results, indent=1), encoding="utf-8")
    shown = {
        "images": [embedded(f.figure) for f in findings],
        "scores": [f.score for f in findings],
    }
    (folder / "report.html").write_text(render("paper", results | shown), encoding="utf-8")
    return folder / "report.html"
