import os
import shutil
import subprocess

import httpx
import pytest

import browsing
from rigs import KEY, ROOT, Rig, code_blocks, free_port, own_models, until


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


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )


@pytest.fixture
def open_page(chromium):
    """Opens the page with a key. A fault of the page, or a request to elsewhere, fails the test."""
    faults, contexts = [], []

    def opened(url, key=KEY):
        contexts.append(chromium.new_context(viewport={"width": 1200, "height": 860}))
        page = contexts[-1].new_page()
        page.set_default_timeout(int(os.environ.get("PATIENCE_MS", 90_000)))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on(
            "request", lambda r: r.url.startswith((url, "blob:", "data:")) or faults.append(r.url)
        )
        browsing.sign_in(page, url, key)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(open_page, proxied):
    return open_page(proxied.public)
