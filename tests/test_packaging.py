"""What is stated twice, once for pip and once for a bare checkout, must agree."""

import ast
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from fairtell import handover
from fairtell.devices import cuda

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
    "name",
    [
        "train.py",
        "scripts/environment.py",
        *(
            f"src/fairtell/{name}.py"
            for name in ("__init__", "handover", "devices/__init__", "devices/cuda/__init__")
        ),
    ],
)
def test_start_up_code_parses_on_an_older_python(name):
    assert ast.parse((ROOT / name).read_text(encoding="utf-8"), feature_version=(3, 8)).body


def test_the_gpu_extra_holds_the_wheels_of_the_plugins_libraries():
    listed = {Requirement(line).name for line in PROJECT["optional-dependencies"]["gpu"]}
    assert listed == set(cuda.LIBRARIES.values())


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    builders = pytest.importorskip("hatchling.builders.wheel")
    (path,) = builders.WheelBuilder(str(ROOT)).build(
        directory=str(tmp_path_factory.mktemp("wheel")), versions=["standard"]
    )
    with zipfile.ZipFile(path) as archive:
        yield archive


def test_the_wheel_holds_every_source_and_data_file_and_nothing_else(wheel):
    sources = [path for path in (ROOT / "src/fairtell").rglob("*") if path.is_file()]
    expected = {
        path.relative_to(ROOT / "src").as_posix() for path in sources if "__pycache__" not in path.parts
    }
    presets = [ROOT / "default_config.yaml", *(ROOT / "configs").rglob("*.yaml")]
    expected |= {f"fairtell/{path.relative_to(ROOT).as_posix()}" for path in presets}
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert wheel.getinfo("fairtell/devices/cuda/bin/nvcc").external_attr >> 16 & 0o100  # it stays executable


def test_the_unpacked_wheel_finds_its_presets_and_starts_without_heavy_imports(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    program = """
import sys
sys.path.insert(0, "site")
import fairtell
assert "site" in fairtell.__file__ and "yaml" not in sys.modules
from fairtell.cli import main
from fairtell.config import make_config
assert make_config(config_path="released").copy_token != make_config().copy_token
assert main(["--help"]) == main(["serve", "--help"]) == 0
assert not {"mindspore", "numpy", "pandas", "fastapi"} & set(sys.modules)
fairtell.Explainer
assert "mindspore" not in sys.modules, "it must wait until the device is chosen"
"""
    done = subprocess.run([sys.executable, "-I", "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
