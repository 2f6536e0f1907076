import json
import re

import pytest

from rigs import KEY, Postgres, until

SHORT = {"task": {"paradigm": "delay"}, "networks": 2, "training": {"blocks": 30}}


def test_every_route_but_health_needs_a_key(plain_server):
    paths = plain_server.http.get(f"{plain_server.url}/openapi.json").json()["paths"]
    for key in None, "wrong":
        client = plain_server.rig.client(plain_server.url, key)
        opened = [
            path
            for path, methods in paths.items()
            for method in methods
            if client.request(method, re.sub(r"{.*?}", "0", path[4:]), json={}).status_code != 401
        ]
        assert opened == ["/v1/health"]


def test_keys_have_scopes_owners_and_ends(either_rig):
    rig, server = either_rig, either_rig.serve()
    keys = {
        name: rig.output("keys", "create", name, *options).strip()
        for name, options in {
            "rig-1": [],
            "rig-2": [],
            "portal": ["--scope", "read"],
            "boss": ["--scope", "admin", "--days", "1"],
            "lapsed": ["--days", "1e-9"],
        }.items()
    }
    owner, other, reader, admin, lapsed = (rig.client(server.url, key) for key in keys.values())
    made = owner.post("experiments", json=SHORT).json()
    path = f"experiments/{made['id']}"
    assert reader.get(f"{path}?wait=60").json()["owner"] == "rig-1"
    assert (
        reader.post(f"{path}/probes", json={"store": False, "networks": "all"}).status_code == 201
    )
    assert reader.post(f"{path}/probes", json={"networks": "all"}).status_code == 403
    assert reader.post("experiments", json=SHORT).status_code == 403
    for client in reader, other:
        answers = client.post(f"{path}/cancel"), client.post(f"{path}/resume"), client.delete(path)
        assert [answer.status_code for answer in answers] == [403] * 3
    assert (owner.post(f"{path}/cancel").status_code, admin.delete(path).status_code) == (200, 204)

    assert "expired" in lapsed.get("experiments").json()["detail"]
    rig.output("keys", "revoke", re.search(r"(\w+) +rig-1", rig.output("keys", "list"))[1])
    assert "revoked" in owner.get("experiments").json()["detail"]

    rig.output("backup", "copy")
    logged = server.log.read_text()
    assert {json.loads(line).get("owner") for line in logged.splitlines()} >= {"rig-1", "portal"}
    for secret in *keys.values(), KEY, Postgres.PASSWORD:
        assert secret not in logged + rig.output("keys", "list")
        assert secret.encode() not in (rig.folder / "copy").read_bytes()


def test_metrics_count_the_work(http, delay):
    text = http.get("metrics").text
    assert float(re.search(r"^lstmtd_network_steps_total (.*)", text, re.M)[1]) >= 39_600_000
    assert 'lstmtd_request_seconds_count{operation="submit_experiment",status="202"}' in text
    assert "lstmtd_workers 2.0" in text


def test_paths_carry_the_root_path(rig):
    server = rig.serve(root_path="lab/da/")
    answer = server.http.post("experiments", json=SHORT)
    path = f"experiments/{answer.json()['id']}"
    assert answer.headers["location"] == f"/lab/da/v1/{path}"
    assert (
        server.http.get(f"{path}/networks?limit=1").json()["next"].startswith(f"/lab/da/v1/{path}/")
    )


class TestLimits:
    @pytest.mark.parametrize(
        ("change", "limit"),
        [
            (
                {"sweep": {f"model.{k}": list(range(1000)) for k in ("beta", "gamma", "alpha_td")}},
                "CONDITIONS",
            ),
            ({"sweep": {"task.interval_s": list(range(1, 1002))}}, "TASKS"),
            ({"networks": 600_000}, "NETWORKS"),
            ({"networks": 100_000, "training": {"blocks": 10**6}}, "NETWORK_STEPS"),
            ({"networks": 1000, "training": {"blocks": 10**6}}, "STORED_VALUES"),
            (
                {
                    "sweep": {
                        "model.kind": ["microstimulus"],
                        "model.microstimuli": list(range(1, 70)),
                    }
                },
                "SHAPES",
            ),
            ({"sweep": {"seed": json.loads("[" * 20 + "]" * 20)}}, "NESTING"),
            ({"name": "x" * 2_000_000}, "BODY_BYTES"),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_a_refusal_names_the_setting(self, plain_server, change, limit):
        answer = plain_server.http.post("experiments", json=SHORT | change)
        assert answer.status_code == (413 if limit == "BODY_BYTES" else 422)
        assert f"LSTMTD_MAX_{limit})" in answer.json()["detail"]

    def test_queues_streams_and_rates_are_limited(self, rig):
        server = rig.serve(max_queued_per_key=1, max_streams=1, max_requests_per_minute=60)
        other = rig.client(server.url, rig.output("keys", "create", "other").strip())
        long = server.lab.submit(SHORT | {"training": {"blocks": 10**6}})
        assert "MAX_QUEUED_PER_KEY" in server.http.post("experiments", json=SHORT).json()["detail"]
        assert other.post("experiments", json=SHORT).status_code == 202
        with server.http.stream("GET", f"experiments/{long.id}/events"):
            assert "MAX_STREAMS" in other.get(f"experiments/{long.id}/events").json()["detail"]
        until(lambda: other.get(f"experiments/{long.id}?wait=0.01").status_code == 200)
        answers = [server.http.get("experiments?limit=1") for _ in range(120)]
        assert {answer.status_code for answer in answers} == {200, 429}
        assert other.get("experiments").status_code == 200
