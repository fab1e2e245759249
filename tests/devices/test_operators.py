"""Every operator in the training and export graphs, against what MindSpore's GPU and Ascend plugins have.

This shows that a kernel exists, not that it is right: `fairtell doctor` checks that, on a device.
"""

import ctypes
import gc
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from tiny import ROOT

from fairtell.devices import cuda

MINDSPORE = Path(find_spec("mindspore").origin).parent
GPU_PLUGIN = MINDSPORE / "lib/plugin/libmindspore_gpu.so.11.6"
GPU_OPERATORS = MINDSPORE / "lib/plugin/gpu/libcuda_ops.so.11"
ASCEND_PLUGIN = MINDSPORE / "lib/plugin/libmindspore_ops_ascend.so"
ASCEND_ADAPTERS = MINDSPORE / "include/mindspore/ccsrc/plugin/ascend/res_manager/op_adapter/op_declare"
# They order and group values, and have no kernel on any device.
STRUCTURE = {"Depend", "Load", "MakeTuple", "TupleGetItem", "UpdateState"}
# Takes the names from the registry that the plugin fills as it loads, as ms_factory.h lays it out.
REGISTRY_READER = r"""
#include <cstdio>
#include <functional>
#include <map>
#include <string>
namespace mindspore::kernel {
struct FactoryBase { virtual ~FactoryBase(); static FactoryBase *GetInstance(const std::string &); };
struct Factory : FactoryBase { std::map<std::string, std::function<void()>> creators; };
extern "C" void print_kernels(const char *kind) {
  auto factory = static_cast<Factory *>(FactoryBase::GetInstance(kind));
  for (auto &entry : factory->creators) puts(entry.first.c_str());
  fflush(stdout);
}
}
"""

needs_plugins = pytest.mark.skipif(not GPU_PLUGIN.exists(), reason="this MindSpore has no GPU plugin")


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def in_own_process(job, folder, **variables):
    variables["PYTHONPATH"] = os.pathsep.join(str(ROOT / name) for name in ("src", "tests"))
    return output(sys.executable, __file__, job, env=os.environ | variables, cwd=folder)


def compile_graphs():
    """Runs in a process of its own, since MindSpore reads its dump settings once."""
    from tiny import make_config, start, tiny_game

    start(make_config())
    gc.disable()  # compiling makes many objects, and this process is short
    from fairtell.fairness.attributes import find_attributes
    from fairtell.fairness.games import FineTuningGame
    from fairtell.fairness.quality import Quality
    from fairtell.models.decoding import Generator
    from fairtell.serving.loading import dynamic_inputs

    # COFFEE's fine-tuning holds all of USER's steps, and adds its own.
    fair = {"model": "nete", "fairness": "coffee", "attribute": "group"}
    for settings in (fair, {"model": "peter", "debias": "none", "decoding": "beam", "shortlist": 20}):
        tiny = tiny_game(seq_max_len=2, min_words=1, force_feature=True, **settings)
        if settings is fair:
            players = (tiny.model, tiny.config, tiny.catalog, tiny.game.weighted.weights, tiny.batches.widths)
            attributes, quality = find_attributes(tiny.data, tiny.config), Quality("length", {})
            tiny.game = FineTuningGame(*players, attributes=attributes, quality=quality, unit=1.0)
        tiny.game.play(tiny.batch, 0.1, 0.1)
        generator = Generator(tiny.model, tiny.config, tiny.catalog)
        generator.compile(*dynamic_inputs(tiny))


@pytest.fixture(scope="module")
def operators(tmp_path_factory):
    """As `written` in our graphs, and as `lowered` by the rules that all backends share (Muls to Mul)."""
    folder = tmp_path_factory.mktemp("graphs")
    dump = {"MS_DEV_SAVE_GRAPHS": "1", "MS_DEV_DUMP_IR_PASSES": "validate,graph_build"}
    in_own_process("graphs", folder, MS_DEV_SAVE_GRAPHS_PATH=str(folder), **dump)
    found = {}
    for stage, pattern in (("written", "*_validate_*.ir"), ("lowered", "graph_build_*.ir")):
        graphs = [path.read_text() for path in folder.rglob(pattern)]
        assert len(graphs) >= 6  # two moves and exports; COFFEE's sampler and discriminator
        found[stage] = set(re.findall(r"^\s*%\d+\(.*?\) = (?:PrimFunc_)?(\w+)", "\n".join(graphs), re.M))
        assert {"Adam", "LayerNorm", "TanhGrad", "Argmax", "TopK"} <= found[stage]
    return {stage: names - STRUCTURE for stage, names in found.items()}


@pytest.fixture(scope="module")
def gpu_kernels(tmp_path_factory):
    """The plugin's own registry. It loads against empty stand-ins for CUDA, which it does not yet call."""
    if not all(map(shutil.which, ("g++", "nm"))):
        pytest.skip("reading the GPU plugin's registry needs g++ and nm")
    folder = tmp_path_factory.mktemp("cuda")
    wanted = re.findall(r"U (\w+)(?:@(\S+))?", output("nm", "-D", "-u", GPU_PLUGIN, GPU_OPERATORS))
    for library in (cuda.DRIVER, *cuda.LIBRARIES):
        names = {name for name, version in wanted if version == library or (not version and name[:2] == "cu")}
        (folder / "stub.c").write_text("".join(f"long {name}() {{ return 0; }}\n" for name in names))
        linking = f"-Wl,-soname,{library},--default-symver"
        output("g++", "-x", "c", "-shared", "-fPIC", linking, "stub.c", "-o", library, cwd=folder)
    (folder / "reader.cc").write_text(REGISTRY_READER)
    flags = ("-std=c++17", "-shared", "-fPIC", "-D_GLIBCXX_USE_CXX11_ABI=0")
    output("g++", *flags, "reader.cc", "-o", "reader.so", cwd=folder)
    listed = in_own_process("kernels", folder)
    # An older registry is hidden, but each of its kernels has a class of the operator's name.
    return set(listed.split()) | kernel_classes(GPU_PLUGIN, "GpuKernelMod")


def print_gpu_kernels():
    for library in (cuda.DRIVER, *cuda.LIBRARIES):
        ctypes.CDLL(f"./{library}")
    ctypes.CDLL(GPU_PLUGIN, ctypes.RTLD_GLOBAL)
    ctypes.CDLL("./reader.so").print_kernels(b"N9mindspore6kernel18NativeGpuKernelModE")
    os._exit(0)  # MindSpore's exit handlers expect it to have been imported


def kernel_classes(plugin, suffix):
    pattern = rf"N9mindspore6kernel(?:\d+[a-z]\w*?)?\d+([A-Z]\w*?){suffix}[EI]"
    return {name.decode() for name in re.findall(pattern.encode(), plugin.read_bytes())}


@pytest.fixture(scope="module")
def ascend_kernels():
    """ACLNN kernels, AI CPU kernels, and the adapters to CANN's own operators."""
    records = map(json.loads, (MINDSPORE / "config/op_info.config").read_text().splitlines())
    headers = "".join(path.read_text() for path in ASCEND_ADAPTERS.glob("*.h"))
    return (
        kernel_classes(ASCEND_PLUGIN, "Ascend")
        | {record["op_name"] for record in records if record["imply_type"] == "AiCPU"}
        | set(re.findall(r"DECLARE_OP_ADAPTER\((\w+)\)", headers))
    )


def documented(name, device):
    from mindspore import ops

    text = getattr(getattr(ops, name, None), "__doc__", None) or ""
    platforms = re.search(r"Supported Platforms:\s*(.*)", text)
    return bool(platforms) and device in platforms[1]


def unsupported(names, kernels, device):
    return sorted(name for name in names if name not in kernels and not documented(name, device))


@needs_plugins
def test_every_operator_has_a_gpu_kernel(operators, gpu_kernels):
    assert sorted(operators["lowered"] - gpu_kernels) == []
    assert not {"Muls", "FlashAttentionScore"} & gpu_kernels  # so the list does not hold everything


@needs_plugins
def test_every_operator_is_supported_on_ascend(operators, ascend_kernels):
    assert unsupported(operators["written"], ascend_kernels, "Ascend") == []
    assert unsupported({"CudnnGRU", "MatMul"}, ascend_kernels, "Ascend") == ["CudnnGRU"]


@needs_plugins
@pytest.mark.skipif(not shutil.which("readelf"), reason="needs readelf")
def test_we_know_every_cuda_library_that_the_plugin_links_against():
    linked = set(re.findall(r"NEEDED.*\[(lib(?:cu|nv).*)]", output("readelf", "-d", GPU_PLUGIN)))
    assert linked - {"libcuda_ops.so.11"} == {cuda.DRIVER, *cuda.LIBRARIES}  # that one is MindSpore's own


if __name__ == "__main__":
    {"graphs": compile_graphs, "kernels": print_gpu_kernels}[sys.argv[1]]()
