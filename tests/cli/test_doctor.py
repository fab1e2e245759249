"""No accelerator is at hand: libraries are stood in for, and the trial compares the CPU with itself."""

import ctypes
import json
import os
import sys
from types import SimpleNamespace

import pytest
from tiny import eager

from fairtell.cli import doctor, main
from fairtell.config import make_config
from fairtell.devices import cuda, runtime
from fairtell.devices.children import child


@pytest.fixture
def installed(monkeypatch):
    """The set of libraries that load."""
    present = set()
    monkeypatch.setattr(cuda, "loads", lambda library: os.path.basename(library) in present)
    monkeypatch.setattr(doctor.platform, "system", lambda: "Linux")
    monkeypatch.setattr(doctor.platform, "machine", lambda: "x86_64")
    monkeypatch.delenv("CUDA_HOME", raising=False)
    return present


def toolkit(folder, monkeypatch, release):
    nvcc = folder / "bin/nvcc"
    nvcc.parent.mkdir(parents=True)
    nvcc.write_text(f"#!/bin/sh\necho Cuda compilation tools, release {release}, V{release}.1\n")
    nvcc.chmod(0o755)
    monkeypatch.setenv("CUDA_HOME", str(folder))


def findings(capsys, *flags):
    code = main(["doctor", "--json", "true", *flags])
    return code, json.loads(capsys.readouterr().out)["devices"]


def test_training_on_the_cpu_agrees_with_the_cpu_and_moves_the_loss(capsys, monkeypatch):
    """One side is the real trial, compiled in its own process. The other runs here, uncompiled."""
    monkeypatch.setattr(doctor, "STEPS", 2)  # the second shows the first one's update
    with eager():
        here = doctor.train(make_config(**doctor.SMALL_MODEL), doctor.STEPS)
    trials = [lambda *_: here, doctor.trial]
    monkeypatch.setattr(doctor, "trial", lambda *given: trials.pop()(*given))
    compared, compare = [], doctor.compare
    monkeypatch.setattr(doctor, "compare", lambda *given: compared.append(given) or compare(*given))
    code, devices = findings(capsys, "--device_target", "cpu")
    assert (code, devices["CPU"]["state"]) == (0, "works"), devices
    ((_, losses, reference),) = compared
    assert losses == pytest.approx(reference, rel=1e-4)
    # So a device that makes no updates, or wrong ones, would be caught.
    assert compare("GPU", losses[:2] * doctor.STEPS, reference).state == "broken"
    assert compare("GPU", [*losses[:-1], float("nan")], reference).state == "broken"


def test_a_machine_without_cards_is_healthy_unless_one_was_asked_for(capsys, installed, monkeypatch):
    monkeypatch.setattr(doctor, "trial", lambda *_: [])
    code, devices = findings(capsys)
    assert code == 0 and [found["state"] for found in devices.values()] == ["works", *["unavailable"] * 2]
    assert devices["GPU"]["missing"] == [cuda.DRIVER, *cuda.LIBRARIES]
    assert "CANN" in devices["Ascend"]["cure"]

    assert main(["doctor", "--device_target", "GPU"]) == 1
    out, err = capsys.readouterr()
    assert "missing: libcuda.so.1" in out and '".[gpu]"' in out
    assert err == "fairtell: error: GPU cannot be used: there is no NVIDIA driver\n"


def test_the_one_missing_library_and_the_wrong_toolkit_are_named(installed, tmp_path, monkeypatch):
    installed |= {cuda.DRIVER, *cuda.LIBRARIES} - {"libcudnn.so.8"}
    toolkit(tmp_path, monkeypatch, "12.4")
    lack = doctor.lack_of("GPU")
    assert lack.missing == ["libcudnn.so.8"] and "CUDA 12.4" in lack.detail


@pytest.mark.parametrize(("release", "needed"), [("11.6", False), ("11.1", True), ("12.4", True)])
def test_a_working_cuda_11_of_the_users_own_is_left_alone(installed, tmp_path, monkeypatch, release, needed):
    installed |= {cuda.DRIVER, *cuda.LIBRARIES}
    toolkit(tmp_path, monkeypatch, release)
    assert cuda.wheels_are_needed() == needed


def test_mindspore_is_imported_with_the_wheels_loaded_and_a_cuda_11_home(installed, tmp_path, monkeypatch):
    for name in cuda.LIBRARIES:
        (tmp_path / "nvidia" / name / "lib").mkdir(parents=True)
        (tmp_path / "nvidia" / name / "lib" / name).touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(cuda, "loads", lambda library: library == cuda.DRIVER or os.path.isabs(library))
    monkeypatch.setattr(cuda, "sys", type("sys", (), {"modules": {}, "path": sys.path}))
    toolkit(tmp_path, monkeypatch, "12.4")
    seen = []
    monkeypatch.setattr(cuda, "import_module", lambda name: seen.append((name, cuda.toolkit_release())))
    cuda.import_mindspore_for_gpu()
    assert seen == [("mindspore", "11.8")] and os.environ["CUDA_HOME"] == str(tmp_path)


def test_start_prepares_cuda_for_a_gpu_run(monkeypatch):
    def stop():
        raise InterruptedError

    monkeypatch.setattr(cuda, "import_mindspore_for_gpu", stop)
    with pytest.raises(InterruptedError):
        runtime.start(make_config(device_target="GPU"))


def test_a_trial_reports_the_cause_without_advice_on_a_flag_of_its_own(monkeypatch, tmp_path):
    def attempt(*_):
        raise runtime.UnusableDevice("there is no card 3. Only 1", "Drop --strict_device")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(doctor, "attempt", attempt)
    doctor._report("GPU", "3", "0")
    assert json.loads((tmp_path / doctor.RESULT).read_text()) == "there is no card 3. Only 1"


def test_a_crash_is_a_finding(capsys, installed, monkeypatch):
    installed |= {cuda.DRIVER, *cuda.LIBRARIES}
    monkeypatch.setattr(doctor, "child", lambda *_, **options: child("-c", "exit(11)", **options))
    code, devices = findings(capsys, "--device_target", "GPU")
    assert (code, devices["GPU"]["state"]) == (1, "broken") and "exit code 11" in devices["GPU"]["detail"]


@pytest.fixture
def card(installed, monkeypatch):
    """A driver with one card, whose compute capability a test fills in. Attribute numbers are cuda.h's."""
    installed |= {cuda.DRIVER, *cuda.LIBRARIES}
    capability = []

    def attribute(out, number, _card):
        out._obj.value = capability[{75: 0, 76: 1}[number]]
        return 0

    driver = SimpleNamespace(
        cuInit=lambda flags: 0, cuDeviceGet=lambda out, at: 101 * (at != 0), cuDeviceGetAttribute=attribute
    )
    monkeypatch.setattr(cuda, "ctypes", SimpleNamespace(**vars(ctypes) | {"CDLL": lambda name: driver}))
    return capability


CARDS = [
    ((5, 2), False, False),
    ((6, 0), True, False),
    ((8, 9), True, False),
    ((9, 0), True, True),
    ((12, 0), True, True),
]


@pytest.mark.parametrize(("capability", "usable", "slow"), CARDS)
def test_doctor_reads_the_card_and_warns_of_a_long_compile(
    capsys, monkeypatch, card, capability, usable, slow
):
    card += capability
    monkeypatch.setattr(doctor, "trial", lambda *_: [1.0])
    code = main(["doctor", "--gpu_id", "0", "--json", "true"])
    out, err = capsys.readouterr()
    found = json.loads(out)["devices"]["GPU"]
    assert (code, found["state"]) == ((0, "works") if usable else (1, "unavailable"))
    assert found["compute_capability"] == "{}.{}".format(*capability)
    assert ("many minutes" in err) == bool(found["warning"]) == slow


@pytest.mark.parametrize(("capability", "usable", "slow"), CARDS)
def test_a_job_warns_of_a_long_compile_and_leaves_an_old_card(monkeypatch, card, capability, usable, slow):
    import mindspore

    card += capability
    warnings = []
    monkeypatch.setattr(runtime.logger, "warning", warnings.append)
    monkeypatch.setattr(mindspore.device_context.gpu, "is_available", lambda: True)
    monkeypatch.setattr(mindspore.device_context.gpu, "device_count", lambda: 1)
    monkeypatch.setattr(mindspore, "set_device", lambda *_: None)
    assert runtime.start(make_config(device_target="GPU")).device_target == ("GPU" if usable else "CPU")
    said = " ".join(warnings)
    assert ("many minutes" in said, "needs 6.0 or later" in said) == (slow, not usable)


def test_a_missing_card_has_no_capability_and_several_cards_need_nccl_compiled(card):
    card += (8, 0)
    assert cuda.capability(1) is None
    assert "NCCL" in cuda.capability(0).warning(several=True)
    assert not cuda.Capability(6, 1).warning(several=True)
