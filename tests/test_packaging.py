"""What is stated twice, once for pip and once for a bare checkout, must agree."""

import ast
import sys
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from fairtell import handover

ROOT = Path(__file__).parents[1]
toml = pytest.importorskip("tomllib" if sys.version_info >= (3, 11) else "tomli")  # pytest brings tomli
PROJECT = toml.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def test_requirements_txt_equals_the_dependencies():
    assert handover.requirements() == PROJECT["dependencies"]


@pytest.mark.parametrize("name", PROJECT["optional-dependencies"])
def test_extras_are_read_as_a_toml_parser_reads_them(name):
    def expand(extra):
        for requirement in PROJECT["optional-dependencies"][extra]:
            if requirement.startswith("fairtell["):
                for inner in requirement.removeprefix("fairtell[").removesuffix("]").split(","):
                    yield from expand(inner.strip())
            else:
                yield requirement

    assert set(handover.requirements(name)) == {*PROJECT["dependencies"], *expand(name)}


def test_the_scripts_accept_the_same_pythons_as_the_package():
    allowed = SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(30))
    assert set(allowed) == set(handover.PYTHONS)


@pytest.mark.parametrize(
    "name", ["train.py", "scripts/environment.py", "src/fairtell/__init__.py", "src/fairtell/handover.py"]
)
def test_start_up_code_parses_on_an_older_python(name):
    assert ast.parse((ROOT / name).read_text(encoding="utf-8"), feature_version=(3, 8)).body
