"""What is stated twice, for pip and for a bare checkout, must agree."""

import ast
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from fairtell.cli import handover
from fairtell.devices import cuda

ROOT = Path(__file__).parents[1]
toml = pytest.importorskip("tomllib" if sys.version_info >= (3, 11) else "tomli")  # pytest brings tomli
PROJECT = toml.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def test_requirements_txt_equals_the_dependencies():
    assert (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines() == PROJECT["dependencies"]


@pytest.mark.parametrize("python", handover.PYTHONS)
def test_what_the_scripts_install_has_one_pin_within_its_range(python):
    def applying(lines):
        where = {"python_version": python, "python_full_version": f"{python}.0"}
        return [one for one in map(Requirement, lines) if not one.marker or one.marker.evaluate(where)]

    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = applying(line for line in lines if not line.startswith("#"))
    wanted = applying([*PROJECT["dependencies"], "fairtell[test]"])
    for one in wanted:
        if one.name == "fairtell":
            wanted += applying(
                line for extra in one.extras for line in PROJECT["optional-dependencies"][extra]
            )
            continue
        found = [exact for pin in pins if pin.name == canonicalize_name(one.name) for exact in pin.specifier]
        fits = [exact.operator == "==" and exact.version in one.specifier for exact in found]
        assert fits == [True], f"{one}: renew constraints.txt with the command at its top"


@pytest.mark.parametrize(
    ("extra", "missing"),
    [("", []), ("here", []), ("nested", ["pytest<1"]), ("old", ["pytest<1"])],
)
def test_an_extra_is_met_when_all_that_it_names_is(tmp_path, monkeypatch, extra, missing):
    (tmp_path / "requirements.txt").write_text("# a comment\n\npytest>=1  # another\n")
    (tmp_path / "pyproject.toml").write_text("""
        [project.optional-dependencies]
        here = ["packaging", "absent; python_version < '3'"]
        old = ["pytest<1"]
        nested = ["fairtell[here,old]"]
    """)
    monkeypatch.setattr(handover, "ROOT", tmp_path)
    assert handover.unmet(extra) == missing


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
            for name in (
                "__init__",
                "cli/__init__",
                "cli/handover",
                "devices/__init__",
                "devices/cuda/__init__",
            )
        ),
    ],
)
def test_start_up_code_parses_on_an_older_python(name):
    assert ast.parse((ROOT / name).read_text(encoding="utf-8"), feature_version=(3, 8)).body


def test_the_gpu_extra_holds_the_wheels_of_the_plugins_libraries():
    listed = {Requirement(line).name for line in PROJECT["optional-dependencies"]["gpu"]}
    assert listed == {"tomli", *cuda.LIBRARIES.values()}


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
