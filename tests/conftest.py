import gc
import os

import pytest

from fairtell.devices.runtime import quieten
from fairtell.devices.scheduling import keep_to_free_cores

quieten()
keep_to_free_cores()  # as a command does
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are tiny, and two workers share the cores
gc.set_threshold(100_000)  # compiling makes many objects, and collecting them often takes a tenth of its time

# The slowest groups start first, so that neither worker is left with one at the end.
SLOWEST = (
    "training",
    "fairness",
    "devices-test_operators",
    "experiments-test_experiment",
    "debiasing-test_objective",
    "models-test_backbones",
    "debiasing-test_release",
    "cli-test_doctor",
)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["FAIRTELL_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("FAIRTELL_API_KEY", None)


@pytest.fixture
def tmp_path(tmp_path):
    """Runs in one parent folder share their removals, which those of two tests must not."""
    (own := tmp_path / "own").mkdir()
    return own


@pytest.fixture
def eager():
    from tiny import eager as eager_mode

    with eager_mode():
        yield


def group_of(item):
    """Tests that share a trained model stay on one worker: a file's, or a whole folder's."""
    folder = item.path.parent.name
    return folder if folder in ("fairness", "training") else f"{folder}-{item.path.stem}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: (*SLOWEST, group_of(item)).index(group_of(item)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
