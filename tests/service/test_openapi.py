import subprocess
import sys
from pathlib import Path

import pytest

from rigs import KEY


@pytest.fixture(scope="module")
def document(plain_server):
    return plain_server.http.get(f"{plain_server.url}/openapi.json").json()


def test_every_operation_is_described_and_typed(document):
    for path, methods in document["paths"].items():
        for operation in methods.values():
            assert operation["description"], path
            (status,) = (code for code in operation["responses"] if code.startswith("2"))
            assert status == "204" or operation["responses"][status]["content"], path


def test_each_operation_has_an_id_of_its_own(document):
    ids = [one["operationId"] for methods in document["paths"].values() for one in methods.values()]
    assert len(set(ids)) == len(ids)


def test_every_example_runs(document, plain_server):
    http = plain_server.http
    run = plain_server.lab.submit({"task": {"paradigm": "delay"}}).wait(progress=False)
    ran = 0
    for path, methods in document["paths"].items():
        content = methods.get("post", {}).get("requestBody", {}).get("content", {})
        for example in content.get("application/json", {}).get("examples", {}).values():
            target = f"{run.id}-0-0" if "/networks/" in path else run.id
            answer = http.post(path[4:].replace("{id}", target), json=example["value"])
            assert answer.is_success, answer.text
            if answer.status_code == 202:
                assert (
                    http.get(f"experiments/{answer.json()['id']}?wait=100").json()["status"]
                    == "succeeded"
                )
            ran += 1
    assert ran >= 12


@pytest.mark.system
def test_schemathesis_finds_no_fault(either_rig):
    server = either_rig.serve(max_network_steps=10**8, max_queued_per_key=10**4)
    run = server.lab.submit({"task": {"paradigm": "delay"}}).wait(progress=False)
    # Half of the requests name things that exist.
    (either_rig.folder / "schemathesis.toml").write_text(
        f'[dictionaries.ids]\nvalues = ["{run.id}", "{run.id}-0-0", "{run.probe().id}"]\n'
        '[parameters]\n"path.id" = { dictionary = "ids", probability = 0.5 }\n'
        '[[operations]]\ninclude-method = "DELETE"\nparameters = { "path.id" = "nobody" }\n'
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    checks += ",response_schema_conformance,response_headers_conformance,ignored_auth"
    command = [
        Path(sys.executable).parent / "schemathesis",
        "run",
        f"{server.url}/openapi.json",
        "--header",
        f"Authorization: Bearer {KEY}",
        "--seed",
        "0",
        "--max-examples",
        "40",
        "--checks",
        checks,
        "--phases",
        "examples,coverage,fuzzing",
        "--suppress-health-check",
        "all",
    ]
    done = subprocess.run(command, cwd=either_rig.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert '"level": "error"' not in server.log.read_text()
