import base64
import hmac
import json
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import lstmtd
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


def test_a_link_answers_head_and_is_made_only_if_it_opens(server, lab, http, delay):
    link = lab.share(f"experiments/{delay.id}/curves?format=csv")
    answer = server.rig.client(server.url).head(link.url)
    assert (answer.status_code, answer.content) == (200, b"")
    assert answer.headers["content-type"].startswith("text/csv")
    running = lab.submit(SHORT | {"training": {"blocks": 10**6}})
    assert lab.share(f"experiments/{running.id}/bundle")
    running.cancel()
    for path in (
        f"experiments/{running.id}/bundle",
        f"experiments/{delay.id}/curves?format=gif",
        f"experiments/{delay.id}/curves?condition=7",
        f"experiments/{delay.id}/curves?formt=png",
        f"experiments/{delay.id}/traces?network=99&format=csv",
        f"experiments/{delay.id}/ranking?format=png",
        f"experiments/{delay.id}/capacities",
        f"networks/{delay.id}-0-30",
    ):
        with pytest.raises(lstmtd.InvalidInput, match="would not open"):
            lab.share(path)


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
    ended = datetime.fromisoformat(notice["timestamp"]) - run.info.finished_at
    assert abs(ended.total_seconds()) < 1
    document = server.http.get(f"{server.url}/openapi.json").json()
    assert document["webhooks"]["experiment-ended"]["post"]["requestBody"]
    assert list(document["components"]["schemas"]["Notice"]["properties"]) == list(notice)


def test_a_receiver_that_dribbles_is_cut_off_and_delays_no_other(rig, receiver):
    receiver.status, server = 204, rig.serve(workers=1)
    slow = rig.enter_context(socket.create_server(("127.0.0.1", 0)))
    for port in slow.getsockname()[1], receiver.server_port:
        server.http.post("webhooks", json={"url": f"http://127.0.0.1:{port}/"})
    for _ in range(10):
        server.lab.submit(SHORT)
    connection = rig.enter_context(slow.accept()[0])
    connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")

    def errors_after_another_byte():
        with suppress(OSError):
            connection.sendall(b"x")
        return {hook["last_error"] for hook in server.http.get("webhooks").json()["items"]}

    assert until(lambda: errors_after_another_byte() - {None}) == {"it did not answer within 5 s"}
    assert len(receiver.received) == 10
    connection.settimeout(5)
    with suppress(ConnectionError):
        while connection.recv(10_000):  # until it is closed
            pass


@pytest.mark.system
def test_a_receivers_certificate_may_come_from_the_campus(rig, receiver):
    key, certificate = rig.folder / "key.pem", rig.folder / "campus.pem"
    request = "openssl req -x509 -nodes -subj /CN=campus -addext subjectAltName=IP:127.0.0.1"
    files = "-newkey", "rsa:2048", "-keyout", key, "-out", certificate
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    receiver.socket, receiver.status = context.wrap_socket(receiver.socket, server_side=True), 204
    server = rig.serve()
    server.http.post("webhooks", json={"url": f"https://127.0.0.1:{receiver.server_port}/"})
    train(server.lab, SHORT)
    until(lambda: "CERTIFICATE_VERIFY_FAILED" in server.http.get("webhooks").text)
    server.kill()
    rig.serve(SSL_CERT_FILE=certificate)
    until(lambda: receiver.received)
