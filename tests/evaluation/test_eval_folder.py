import shutil

import pytest
from tiny import FIXTURES

from fairtell.cli import main


@pytest.mark.parametrize("name", ["generated.txt", "metrics.json", "run.json"])
def test_eval_replaces_no_file_that_is_not_of_its_scores(tmp_path, capsys, name):
    run = shutil.copytree(FIXTURES / "run_v5", tmp_path / "run")
    (tmp_path / name).write_text('["of another system"]')
    assert main(["eval", str(run), "--output_path", str(tmp_path)]) == 1
    assert f"{name} is not of this run's scores" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == '["of another system"]'
