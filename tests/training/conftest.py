import logging
import shutil

import pytest
from tiny import FIXTURES, TINY, flags

from fairtell.cli import main
from fairtell.training import trainer


@pytest.fixture(scope="session")
def training_flags():
    return flags(**TINY, epochs=2, lr=0.02)


@pytest.fixture(scope="session")
def nete_cells():
    """What `nete_run` compiled, under the names by which the trainer builds it."""
    cells = {}
    yield cells
    cells.clear()  # MindSpore cannot delete them once Python is shutting down


@pytest.fixture(scope="session")
def nete_run(tmp_path_factory, training_flags, nete_cells):
    """An unbroken default run in graph mode. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("nete") / "run"

    def kept(name, build):
        return lambda *arguments: nete_cells.setdefault(name, build(*arguments))

    with pytest.MonkeyPatch.context() as patch:
        for name in ("set_up", "Validator"):
            patch.setattr(trainer, name, kept(name, getattr(trainer, name)))
        assert main(["train", "--output_path", str(folder), *training_flags]) == 0
    return folder


@pytest.fixture
def stored_run(tmp_path):
    """A copy of the committed format-1 run."""
    return shutil.copytree(FIXTURES / "run_v1", tmp_path / "run")


@pytest.fixture
def said(caplog, monkeypatch):
    """What fairtell logs, whether or not a command has run before."""
    logger = logging.getLogger("fairtell")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    with caplog.at_level(logging.INFO, "fairtell"):
        yield caplog
