"""The scripts, in a copy of the checkout whose command line only reports how it was called.

Environments are real, but `venv` is wrapped to give them a pip that writes metadata and downloads nothing.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import packaging
import pytest
from numpy.fft import _pocketfft_internal

from fairtell.devices import cuda

ROOT = Path(__file__).parents[2]
REPORTER = """
import json, os, sys
def main(argv):
    print(json.dumps({"argv": argv, "prefix": sys.prefix, "cwd": os.getcwd(), "pid": os.getpid()}))
    return 7 if os.environ.get("FAIL_AT") == argv[0] else 0
if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] if __package__ else [os.path.basename(__file__)[:-3], *sys.argv[1:]]))
"""
DISPATCH = """
import sys
from fairtell.__main__ import main
def dispatch(name, words):
    sys.exit(main([name, *words]))
"""
FAKE_PIP = """
import os, pathlib, re, sys, sysconfig, time
pins, *wanted = sys.argv[sys.argv.index("-c") + 1 :]
assert pathlib.Path(pins).read_text() == "widget==1.5"
if wanted[0] != "-r":  # one of the two that work side by side
    with open(os.environ["PIP_CALLS"] + " before", "a") as calls:
        calls.write(" ".join(wanted) + "\\n")
    pathlib.Path(sys.prefix, "early").touch()
    sys.exit(os.environ.get("EARLY_ERROR") == wanted[-1])
wanted = pathlib.Path(wanted[1]).read_text().split()
if "-e" in sys.argv:
    wanted += {"gpu]": ["cudalibs"], "test]": ["gadget[all]>=1", "checker"]}[sys.argv[-1].split("[")[-1]]
for name in (re.match(r"\\w+", requirement)[0] for requirement in wanted):
    record = pathlib.Path(sysconfig.get_path("purelib"), name + ".dist-info")
    record.mkdir(exist_ok=True)
    (record / "METADATA").write_text(f"Name: {name}\\nVersion: 1.5\\n")
with open(os.environ["PIP_CALLS"], "a") as calls:
    print(*wanted, file=calls)
time.sleep(float(os.environ.get("PIP_SECONDS", 0)))
sys.exit(os.environ.get("PIP_ERROR"))
"""
FAKE_VENV = """
import os, sys
if os.environ.get("NO_VENV"):
    sys.exit("ensurepip is not available")
os.execv(sys.executable, [sys.executable, "-I", "-m", "venv", "--without-pip", sys.argv[1]])
"""
PYPROJECT = """
[project.optional-dependencies]
gpu = ["cudalibs"]
more = ["gadget[all]>=1"]
test = [
    "fairtell[more]",  # it's [nested]
    "checker",
]
"""


class Checkout:
    def __init__(self, folder):
        self.root, self.caller, self.active = folder / "my project", folder / "else where", folder / "active"
        self.venv, self.pip_log = self.root / ".venv", folder / "pip calls"
        tools, programs = folder / "tools", folder / "programs"
        for path in (self.root / "src/fairtell/cli", self.caller, tools, programs):
            path.mkdir(parents=True)
        for name in ("scripts", ".ci"):
            shutil.copytree(ROOT / name, self.root / name)
        package = [
            f"src/fairtell/{name}.py" for name in ("__init__", "errors", "cli/__init__", "cli/handover")
        ]
        for name in ("train.py", "eval.py", "export.py", *package):
            shutil.copy(ROOT / name, self.root / name)
        (self.root / "src/fairtell/devices").symlink_to(ROOT / "src/fairtell/devices")
        files = {tools / f"{name}.py": REPORTER for name in ("ruff", "mypy", "pytest")}
        files |= {
            self.root / "src/fairtell/__main__.py": REPORTER,
            self.root / "src/fairtell/cli/dispatch.py": DISPATCH,
        }
        files |= {tools / "pip.py": FAKE_PIP, tools / "venv.py": FAKE_VENV, self.pip_log: ""}
        files |= {self.root / "requirements.txt": "widget<2\n", self.root / "pyproject.toml": PYPROJECT}
        files[self.root / "constraints.txt"] = "widget==1.5"
        for path, text in files.items():
            path.write_text(text)
        (tools / "packaging").symlink_to(Path(packaging.__file__).parent)
        for name in ("bash", "dirname"):
            (programs / name).symlink_to(shutil.which(name))
        venv.create(self.active, symlinks=True)
        self.env = {"PATH": f"{self.active}/bin:{programs}", "PYTHONPATH": tools, "PIP_CALLS": self.pip_log}
        self.env |= {key: value for key, value in os.environ.items() if key.endswith("LIBRARY_PATH")}

    def give_venv(self):
        venv.create(self.venv, symlinks=True)
        self.give_active("1.5", base=self.venv)

    def give_active(self, version, name="widget", base=None):
        site = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": base or self.active}))
        (site / f"{name}.dist-info").mkdir()
        (site / f"{name}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")

    def give_driver(self):
        """Any library will do for a driver, under the driver's name."""
        self.env["LD_LIBRARY_PATH"] = f"{self.caller}:{self.env.get('LD_LIBRARY_PATH', '')}"
        (self.caller / cuda.DRIVER).symlink_to(_pocketfft_internal.__file__)

    def start(self, script, *arguments, **env):
        command = ["python" if script.endswith(".py") else "bash", f"../my project/{script}", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.caller, env=self.env | env, **pipes)

    def run(self, script, *arguments, code=0, **env):
        """The calls that were reported, and the lines of stderr."""
        process = self.start(script, *arguments, **env)
        out, err = process.communicate(timeout=60)
        assert process.returncode == code, err
        return [json.loads(line) for line in out.splitlines() if line.startswith("{")], err.splitlines()

    def pip_calls(self):
        return self.pip_log.read_text().splitlines()


TRAIN = "scripts/run_standalone_train_cpu.sh"
TRAIN_GPU = "scripts/run_standalone_train_gpu.sh"


@pytest.fixture
def bare(tmp_path):
    return Checkout(tmp_path)


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("ready"))
    checkout.give_active("1.26")
    checkout.give_active("1", "cudalibs")  # for a machine with a driver
    return checkout


@pytest.mark.parametrize(
    ("script", "arguments", "expected"),
    [
        ("standalone_train_gpu", "1|a b.csv|--lr|2", "train|GPU|--device_id|1|--dataset_path|a b.csv|--lr|2"),
        ("standalone_train_ascend", "data|3", "train|Ascend|--dataset_path|data|--device_id|3"),
        ("standalone_train_cpu", "--epochs|1", "train|CPU|--epochs|1"),
        ("eval_gpu", "0|2024", "eval|GPU|--device_id|0|--ckpt|2024"),
        ("eval_ascend", "a run/*", "eval|Ascend|--ckpt|a run/*"),
        ("eval_cpu", "--ckpt|x", "eval|CPU|--ckpt|x"),
    ],
)
def test_arguments_become_flags_in_the_callers_directory(ready, script, arguments, expected):
    (call,), messages = ready.run(f"scripts/run_{script}.sh", *arguments.split("|"))
    command, *flags = expected.split("|")
    assert call["argv"] == [command, "--device_target", *flags]
    assert (call["cwd"], call["prefix"]) == (str(ready.caller), str(ready.active))
    assert not messages and not ready.venv.exists()


@pytest.mark.parametrize("arguments", [["0", "a.csv", "b.csv"], ["0", ""]])
def test_a_spare_or_empty_argument_is_refused(ready, arguments):
    calls, (message,) = ready.run(TRAIN, *arguments, code=2)
    assert not calls and f"unexpected argument '{arguments[-1]}'; usage:" in message


def test_the_script_becomes_the_job_so_signals_and_exit_codes_are_real(ready):
    process = ready.start(TRAIN, FAIL_AT="train")
    assert json.loads(process.communicate()[0])["pid"] == process.pid
    assert process.returncode == 7


def test_quickstart_runs_its_steps_in_order(ready):
    calls, _ = ready.run("scripts/quickstart.sh", "--model", "peter")
    lines = [" ".join(call["argv"]).replace("outputs/quickstart", "RUN") for call in calls]
    assert lines[:3] == [
        "train --output_path RUN --overwrite true --epochs 4 --logged_rows 0 --model peter",
        "eval --ckpt RUN",
        "export --ckpt RUN --file_name RUN/model",
    ]
    assert [line.split(" --input_path ")[0] for line in lines[3:]] == ["explain --mindir RUN/model.mindir"]


@pytest.mark.parametrize("words", ["--output_path|my run", "--output-path=my run", "--checkpoint|my run"])
def test_quickstart_follows_another_folder_without_overwriting_it_and_stops_at_a_failure(ready, words):
    (train, evaluate), _ = ready.run("scripts/quickstart.sh", *words.split("|"), code=7, FAIL_AT="eval")
    assert train["argv"][3:5] == ["--overwrite", "false"]
    assert evaluate["argv"] == ["eval", "--ckpt", "my run"]


def test_a_wrong_version_builds_the_venv_once_and_root_scripts_hand_over_to_it(bare):
    bare.give_active("2.0")
    _, (advice,) = bare.run("eval.py", code=2)
    assert "lacks widget<2" in advice and "scripts/setup.sh" in advice

    _, (notice,) = bare.run("scripts/setup.sh")
    assert notice.startswith("Installing the requirements")
    for script, command in ((TRAIN, "train"), ("eval.py", "eval"), ("export.py", "export")):
        (call,), messages = bare.run(script, "--ckpt", "a b")
        assert (call["argv"][0], call["argv"][-1]) == (command, "a b")
        assert (call["prefix"], call["cwd"], messages) == (str(bare.venv), str(bare.caller), [])
    assert bare.pip_calls() == ["widget<2"]

    (bare.root / "requirements.txt").write_text("newcomer\n")
    _, (advice,) = bare.run("eval.py", code=2)
    assert ".venv/bin/python lacks newcomer" in advice


def test_run_tests_adds_the_test_extra_and_keeps_the_venv(bare):
    bare.give_venv()
    (bare.venv / "mine").touch()
    calls, _ = bare.run(".ci/run", "-k", "a or b", code=7, FAIL_AT="pytest")
    expected = [
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy"],
        ["pytest", "-n", "2", "--dist", "loadgroup", "--no-loadscope-reorder", "-k", "a or b"],
    ]
    assert [call["argv"] for call in calls] == expected
    assert {call["cwd"] for call in calls} == {str(bare.root)}
    assert bare.pip_calls() == ["widget<2 gadget[all]>=1 checker"]
    assert (bare.venv / "mine").exists()


@pytest.mark.parametrize("fails", ["", "mindspore<2", "widget<2"])
def test_mindspore_gets_a_pip_of_its_own_and_a_failure_of_either_costs_only_time(bare, fails):
    (bare.root / "requirements.txt").write_text("mindspore<2\nwidget<2\n")
    bare.run("scripts/setup.sh", EARLY_ERROR=fails)
    assert bare.pip_calls() == ["mindspore<2 widget<2"] and (bare.venv / "early").exists() != bool(fails)
    if not fails:
        before = Path(f"{bare.pip_log} before").read_text().splitlines()
        assert sorted(before) == ["--no-deps mindspore<2", "--no-warn-conflicts widget<2"]


def test_an_interrupted_install_is_not_trusted_and_is_built_again(bare):
    process = bare.start(TRAIN, PIP_SECONDS="60")
    while not bare.pip_calls() and process.poll() is None:
        time.sleep(0.02)
    process.terminate()
    process.communicate(timeout=30)
    assert process.returncode == 128 + signal.SIGTERM
    (bare.venv / "debris").touch()
    bare.run("train.py", code=2)
    (call,), _ = bare.run(TRAIN)
    assert call["prefix"] == str(bare.venv) and not (bare.venv / "debris").exists()


def test_two_scripts_at_once_install_once(bare):
    processes = [bare.start(TRAIN, PIP_SECONDS="0.3") for _ in range(2)]
    assert [json.loads(process.communicate()[0])["prefix"] for process in processes] == [str(bare.venv)] * 2
    assert len(bare.pip_calls()) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"PIP_ERROR": "ERROR: No space left"}, "No space left"), ({"NO_VENV": "1"}, "install python3-venv")],
)
def test_a_failed_set_up_names_its_cause(bare, fault, cause):
    calls, (_, message) = bare.run(TRAIN, code=2, **fault)
    assert not calls and cause in message


def test_a_broken_venv_of_the_users_own_is_left_alone(bare):
    bare.venv.mkdir()
    (bare.venv / "mine").touch()
    _, (message,) = bare.run(TRAIN, code=2)
    assert "delete or rename it" in message and (bare.venv / "mine").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="MindSpore's GPU plugin is for Linux")
def test_only_the_gpu_scripts_fetch_cuda_and_a_failure_does_not_stop_the_job(bare):
    bare.give_driver()
    bare.give_active("1.5")
    bare.give_venv()
    bare.run(TRAIN)
    bare.run(TRAIN_GPU, "--help")
    assert not bare.pip_calls()

    (call,), messages = bare.run(TRAIN_GPU, PIP_ERROR="ERROR: No space left")
    assert call["argv"][:3] == ["train", "--device_target", "GPU"]
    assert "CUDA 11 libraries were not installed" in messages[-1] and "No space left" in messages[-1]
    assert bare.pip_calls() == ["widget<2 cudalibs"]

    _, messages = bare.run("scripts/run_eval_gpu.sh", "run")  # the stand-in pip left its metadata
    assert not messages and len(bare.pip_calls()) == 1


@pytest.mark.skipif(cuda.has_driver(), reason="this machine has an NVIDIA driver")
def test_without_a_driver_no_cuda_is_fetched(bare):
    bare.give_active("1.5")
    bare.run(TRAIN_GPU)
    assert not bare.pip_calls()


def test_no_python_at_all(bare):
    shutil.rmtree(bare.active)
    _, (message,) = bare.run(TRAIN, code=2)
    assert "needs Python 3.10 to 3.12" in message
