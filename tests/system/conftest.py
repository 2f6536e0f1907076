import subprocess

import httpx
import pytest

from rigs import ROOT, Rig, code_blocks, free_port, own_models, until


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    """A server behind a real nginx at /lab/da, set up as the integration guide says."""
    with Rig(tmp_path_factory.mktemp("proxied")) as rig:
        server, port = rig.serve(root_path="/lab/da", models=own_models()), free_port()
        (location,) = code_blocks(ROOT / "docs/integration.md", "nginx")
        paths = "".join(
            f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (rig.folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off;"
            f"{paths}"
            f"server {{ listen 127.0.0.1:{port}; {location.replace('8000', str(server.port))} }} }}"
        )
        nginx = subprocess.Popen(["nginx", "-e", "stderr", "-p", rig.folder, "-c", "nginx.conf"])
        rig.callback(nginx.wait)
        rig.callback(nginx.terminate)
        server.public = f"http://127.0.0.1:{port}/lab/da"

        def answers():
            try:
                return rig.client(server.public).get("health").is_success
            except httpx.ConnectError:
                return False

        until(answers)
        yield server
