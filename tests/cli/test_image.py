"""Commands in the serving image, whose missing packages are hidden here."""

import shutil
import sys

import pytest
from tiny import FIXTURES

from fairtell.cli import main
from fairtell.cli.commands import COMMANDS
from fairtell.cli.dispatch import IN_THE_IMAGE, NOT_IN_THE_IMAGE


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - IN_THE_IMAGE))
def test_a_command_that_cannot_work_says_so_before_it_touches_a_run(name, tmp_path, monkeypatch, capsys):
    run = shutil.copytree(FIXTURES / "run_v1", tmp_path / "run")
    before = sorted(run.rglob("*"))
    for package in NOT_IN_THE_IMAGE:
        monkeypatch.setitem(sys.modules, package, None)
    assert main([name, "--output_path", str(run), "--overwrite", "true"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"fairtell: error: {name} needs sklearn") and "can only serve" in line
    assert sorted(run.rglob("*")) == before
    assert main([name, "--help"]) == 0


def test_any_other_missing_module_is_named_in_one_line(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "fairtell.cli.doctor", None)
    assert main(["doctor"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "doctor needs fairtell.cli.doctor, which is not installed" in line
