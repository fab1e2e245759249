import os

import pytest

from fairtell.runtime import quieten

quieten()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["FAIRTELL_CACHE"] = str(tmp_path_factory.mktemp("cache"))
