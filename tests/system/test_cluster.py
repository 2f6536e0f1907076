import socket
import ssl

import httpx
import psutil
import pytest

from rigs import alive, train, until, weights

pytestmark = pytest.mark.system
SHORT = {"task": {"paradigm": "delay"}, "training": {"blocks": 20}}


def ports(*nodes):
    """Those on which our own processes listen."""
    return {
        connection.laddr
        for node in nodes
        for process in node.family()
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }


def greets(address, certificates=None):
    """Whether a Dask port starts its handshake for us."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if certificates:
        context.load_cert_chain(certificates / "member.pem")
    try:
        with context.wrap_socket(socket.create_connection(address, 10)) as stream:
            return bool(stream.recv(1))
    except (ssl.SSLError, ConnectionError):
        return False


def test_a_plain_server_opens_one_port(plain_server):
    assert ports(plain_server) == {("127.0.0.1", plain_server.port)}


def test_no_port_of_a_cluster_answers_without_a_credential(rig, plain_lab):
    scheduler, workers = rig.cluster()
    servers = [rig.serve(), rig.serve()]
    until(lambda: servers[0].http.get("health").json()["workers"] == 2)
    run = servers[1].lab.experiment(servers[0].lab.submit(SHORT).id).wait(progress=False)
    assert weights(servers[1].lab, run) == weights(plain_lab, train(plain_lab, SHORT))

    assert ports(*servers) == {("127.0.0.1", server.port) for server in servers}
    assert {rig.client(server.url).get("experiments").status_code for server in servers} == {401}
    rig.output("cluster", "certificates", rig.folder / "strangers")
    opened = ports(scheduler, *workers)
    assert [address.ip for address in opened] == ["127.0.0.1"] * 3
    for address in opened:
        assert greets(address, rig.folder / "certificates")
        assert not greets(address)
        assert not greets(address, rig.folder / "strangers")
        with pytest.raises(httpx.TransportError):
            rig.client(f"http://127.0.0.1:{address.port}").get("health")

    for node in *workers, scheduler:
        family = node.family()
        node.process.terminate()
        assert node.process.wait(30) == 0
        until(lambda family=family: not any(map(alive, family)), 20)
    until(lambda: servers[0].http.get("health").status_code == 503)


def test_a_worker_of_another_engine_is_refused(rig):
    rig.cluster(workers=0)
    rig.worker(**rig.patched("import lstmtd_model.versions as v; v.ENGINE_VERSION = 0"))
    server = rig.serve(ready=False)
    run = server.lab.submit(SHORT)
    server.says("refused a worker of another engine")
    assert (server.http.get("health").status_code, run.refresh().status) == (503, "queued")
    rig.worker()
    assert run.wait(120, progress=False).info.notes == []


@pytest.mark.parametrize(
    ("address", "message"), [("tcp://127.0.0.1:1", "tls://"), ("tls://127.0.0.1:1", "CERTIFICATES")]
)
def test_a_cluster_without_tls_is_refused(rig, address, message):
    for command in "serve --port 0", "cluster worker":
        assert message in rig.run(*command.split(), scheduler=address).stderr
