import os

import pytest

from fairtell.runtime import quieten

quieten()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["FAIRTELL_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep tests that share a trained model on one worker: a file's, or a whole folder's."""
    for item in items:
        folder = item.path.parent.name
        item.add_marker(
            pytest.mark.xdist_group(
                folder if folder in ("fairness", "jobs") else f"{folder}-{item.path.stem}"
            )
        )
