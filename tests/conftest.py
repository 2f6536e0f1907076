import os

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from rigs import Postgres, Rig

matplotlib.use("agg")
settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
DATABASES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.system)]


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test touches the developer's own server or data."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("LSTMTD_")]:
            patch.delenv(name)
        patch.setenv("LSTMTD_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        # The processes of one run share their compiled kernels.
        own = tmp_path_factory.getbasetemp()
        shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
        patch.setenv("LSTMTD_CACHE_DIR", str(shared / "kernels"))
        yield


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


def _rig(request, folder):
    rig = Rig(folder)
    if request.param == "postgresql":
        rig.environment["LSTMTD_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    return rig


@pytest.fixture
def rig(tmp_path):
    """A place for processes of the test's own, on SQLite."""
    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture(params=DATABASES)
def either_rig(request, tmp_path):
    with _rig(request, tmp_path) as rig:
        yield rig


@pytest.fixture(scope="session", params=DATABASES)
def server(request, tmp_path_factory):
    """A server that tests share, on each database."""
    with _rig(request, tmp_path_factory.mktemp("server")) as rig:
        yield rig.serve()


@pytest.fixture(scope="session")
def lab(server):
    return server.lab


@pytest.fixture(scope="session")
def http(server):
    return server.http


@pytest.fixture(scope="session")
def delay(lab):
    """The default delay experiment, trained."""
    return lab.submit({"task": {"paradigm": "delay"}}).wait(progress=False)


@pytest.fixture(scope="session")
def plain_server(tmp_path_factory):
    """For tests in which the database makes no difference."""
    with Rig(tmp_path_factory.mktemp("plain")) as rig:
        yield rig.serve()


@pytest.fixture(scope="session")
def plain_lab(plain_server):
    return plain_server.lab
