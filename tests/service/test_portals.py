import base64
import hmac
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rigs import train, until

SHORT = {"task": {"paradigm": "delay"}, "networks": 2, "training": {"blocks": 2}}


def test_experiments_filter_by_tag_status_owner_and_date(lab):
    first = train(lab, SHORT | {"tags": {"subject": "m'%12", "day": "1"}})
    between = datetime.now(UTC)
    second = train(lab, SHORT | {"tags": {"subject": "m'%12", "day": "2"}})

    def ids(*status, tags=(), **filters):
        return [
            e.id
            for e in lab.experiments(*status, tags={"subject": "m'%12", **dict(tags)}, **filters)
        ]

    assert ids() == ids("succeeded", owner="admin") == [second.id, first.id]
    assert ids(tags={"day": "1"}) == ids(created_before=between) == [first.id]
    assert ids(created_after=between) == [second.id]
    assert ids("failed") == ids(owner="nobody") == ids(created_after="2999-01-01") == []


def test_finished_results_have_etags_and_are_compressed(lab, http, delay):
    for path in (
        f"experiments/{delay.id}/curves",
        f"probes/{delay.probe().id}",
        f"networks/{delay.id}-0-0",
    ):
        answer = http.get(path)
        assert answer.headers["content-encoding"] == "gzip"
        same = {"If-None-Match": answer.headers["etag"]}
        assert (http.get(path, headers=same).status_code, answer.status_code) == (304, 200)
        assert http.get(path, headers=same | {"Accept": "text/csv"}).status_code == 200
    running = lab.submit(SHORT | {"training": {"blocks": 10**6}})
    assert "etag" not in http.get(f"experiments/{running.id}").headers
    running.delete()


def test_cors_is_for_listed_origins_only(rig, plain_server):
    listing = rig.serve(cors_origins="https://portal.example, https://other.example/")

    def allowed(server, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        headers["Access-Control-Request-Headers"] = "authorization,content-type,idempotency-key"
        answer = server.http.options("experiments", headers=headers)
        return answer.is_success and answer.headers["access-control-allow-origin"] == origin

    assert allowed(listing, "https://other.example")
    assert not allowed(listing, "https://stranger.example")
    assert not allowed(plain_server, "https://portal.example")


def test_a_link_opens_its_one_result_until_it_ends(server, lab, http, delay):
    stranger, probe = server.rig.client(server.url), delay.probe("normal")
    link = lab.share(f"probes/{probe.id}?format=svg")
    for answer in stranger.get(link.url), stranger.get(link.url, params={"format": "csv"}):
        assert answer.headers["content-type"] == "image/svg+xml"
    forged = link.url[:-1] + ("0" if link.url[-1] != "0" else "1")
    assert stranger.get(forged).status_code == 404
    assert stranger.delete(link.url).status_code == 404
    assert link.id in [item["id"] for item in http.get("links").json()["items"]]
    assert link.url[-32:] not in server.log.read_text()
    lab.revoke(link.id)
    assert stranger.get(link.url).status_code == 404
    assert stranger.get(lab.share(f"probes/{probe.id}", expires_in_s=1e-6).url).status_code == 404
    for path in "/v1/experiments", "/v1/links", f"/v1/probes/{probe.id}/../../links":
        assert http.post("links", json={"path": path}).status_code == 422

    key = server.rig.output("keys", "create", "leaver").strip()
    made = server.rig.client(server.url, key).post("links", json={"path": f"/v1/probes/{probe.id}"})
    assert stranger.get(server.url + made.json()["url"]).status_code == 200
    server.rig.output("keys", "revoke", key.split("_")[1])
    assert stranger.get(server.url + made.json()["url"]).status_code == 404


@pytest.fixture
def receiver():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            mock.received.append((self.path, mock.status, self.headers, body))
            self.send_response(mock.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as mock:
        mock.received, mock.status = [], 307
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        yield mock
        mock.shutdown()


def test_webhooks_are_signed_retried_across_a_restart_and_never_redirected(either_rig, receiver):
    server, body = either_rig.serve(), {"url": f"http://127.0.0.1:{receiver.server_port}/hook"}
    writer = either_rig.client(server.url, either_rig.output("keys", "create", "writer").strip())
    assert writer.post("webhooks", json=body).status_code == 403
    secret = server.http.post("webhooks", json=body).json()["secret"]
    run = train(server.lab, SHORT | {"tags": {"subject": "m12"}})
    until(lambda: "307" in server.http.get("webhooks").text.partition("last_error")[2])
    server.kill()
    receiver.status = 204
    server = either_rig.serve()
    until(lambda: server.http.get("webhooks").json()["items"][0]["pending"] == 0)
    assert secret not in server.http.get("webhooks").text

    assert {(path, headers["webhook-id"]) for path, _, headers, _ in receiver.received} == {
        ("/hook", receiver.received[0][2]["webhook-id"])
    }
    ((_, _, headers, sent),) = (item for item in receiver.received if item[1] == 204)
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + sent
    expected = base64.b64encode(hmac.digest(base64.b64decode(secret[6:]), signed, "sha256"))
    assert headers["webhook-signature"] == f"v1,{expected.decode()}"
    notice = json.loads(sent)
    assert (notice["type"], notice["data"]["id"]) == ("experiment.succeeded", run.id)
