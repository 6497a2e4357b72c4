import sys
from functools import partial

import pytest

from tests.loopback import serve

pytest.register_assert_rewrite("tests.faults.scenes")


@pytest.fixture(autouse=True)
def _on_linux(no_certificates):
    if sys.platform != "linux":
        pytest.skip("the faults are made with Linux's /proc and resource limits")


@pytest.fixture(scope="session")
def stage(tmp_path_factory):
    """Call it with a folder and a fault, for a `Scene`."""
    from tests.faults.scenes import Scene, make_original

    with serve(lambda request: request.json["id"][1:]) as agent:
        yield partial(Scene, make_original(tmp_path_factory.mktemp("original"), agent), agent)
