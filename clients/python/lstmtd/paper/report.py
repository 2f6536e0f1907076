"""The findings as one self-contained page, and as JSON."""

import base64
import io
import json
import time
from pathlib import Path

import jinja2
import matplotlib.pyplot as plt

from lstmtd.paper.findings import Finding
from lstmtd.paper.study import Study
from lstmtd_model.versions import RELEASE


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
    loader = jinja2.PackageLoader("lstmtd.paper", ".")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("report.html.j2")
    page = template.render(
        results, images=list(map(_png, findings)), scores=[f.score for f in findings]
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def _png(finding: Finding) -> str:
    buffer = io.BytesIO()
    finding.figure.savefig(buffer, format="png", dpi=120)
    plt.close(finding.figure)
    return base64.b64encode(buffer.getvalue()).decode()
