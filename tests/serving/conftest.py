import re
import shutil
import subprocess

import pytest
from tiny import FIXTURES, command, flags

import fairtell

LIMITS = {"batch_size": 4, "max_body_kb": 8, "max_request_rows": 20}


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    """The two files alone, as an engineer would copy them."""
    folder = tmp_path_factory.mktemp("elsewhere")
    for name in ("model.mindir", "model.json"):
        shutil.copy(FIXTURES / "bundle_v1" / name, folder)
    return folder / "model.mindir"


@pytest.fixture(scope="session")
def explainer(bundle):
    return fairtell.Explainer.load(bundle)


@pytest.fixture(scope="session")
def server(bundle):
    """The address of a real `fairtell serve`. It must stop cleanly, having logged no fault."""
    pytest.importorskip("fastapi_offline", reason="needs the serve extra")
    line, environment = command("serve", "--mindir", bundle, "--port", 0, *flags(**LIMITS))
    log = bundle.with_name("serve.log")
    with log.open("w") as errors:
        process = subprocess.Popen(
            line, env=environment, cwd=bundle.parent, stdout=subprocess.PIPE, stderr=errors, text=True
        )
    try:
        address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())
        assert address, log.read_text()
        yield address[0]
    finally:
        process.terminate()
        process.communicate(timeout=60)
    assert (process.returncode, log.read_text()) == (0, "Warming up ...\n")
