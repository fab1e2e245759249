"""Starting MindSpore: quietly, in graph mode, on a device that works."""

import logging
import os
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import cache

from fairtell.config import Config
from fairtell.devices import cuda
from fairtell.errors import FairtellError

logger = logging.getLogger("fairtell")

NEEDS = {"GPU": "an NVIDIA driver and the CUDA 11 libraries", "Ascend": "an Ascend card, its driver and CANN"}

_first_to_run = cache(os.getpid)


class UnusableDevice(FairtellError):
    """The device that --strict_device insists on is missing, or does not start."""


def before_running() -> None:
    """MindSpore starts its threads with its first graph. A fork has none of them, and would wait for ever."""
    if _first_to_run() != os.getpid():
        raise FairtellError(
            "this process was forked after a model had run, and MindSpore cannot run in it. Start processes "
            'with multiprocessing.get_context("spawn") and load the model in each, or fork before that'
        )


def quieten() -> None:
    """Call before MindSpore is imported. Set GLOG_v=2 to see its warnings again."""
    os.environ.setdefault("GLOG_v", "4")
    warnings.filterwarnings("ignore", module=r"mindspore(\.|$)")
    warnings.filterwarnings("ignore", message="The value of the smallest subnormal")


def start(config: Config, own_process: bool = False) -> Config:
    """Choose the device, and return the settings with the one really used.

    How the threads of a caller's process are scheduled is left to the caller.
    """
    from fairtell.devices.scheduling import keep_to_free_cores  # slow for --help

    if os.environ.get("MS_COMPILER_CACHE_ENABLE") == "1":
        raise FairtellError(
            "with MS_COMPILER_CACHE_ENABLE=1, MindSpore may load a graph of another run's settings. Unset it"
        )
    quieten()
    if config.device_target == "GPU":
        cuda.import_mindspore_for_gpu()
    import mindspore

    # STRICT: what cannot be compiled is an error, not a silent call back into Python.
    mindspore.set_context(mode=mindspore.GRAPH_MODE, jit_syntax_level=mindspore.STRICT)
    if config.threads:  # both are set, or MindSpore takes its dispatch threads out of the count
        with suppress(RuntimeError):  # they can be set only once in a process
            mindspore.runtime.dispatch_threads_num(1)
            mindspore.device_context.cpu.op_tuning.threads_num(config.threads)
    target = config.device_target
    if os.environ.get("MS_ROLE") == "MS_WORKER":  # under msrun, each worker of a host has the next card
        config = replace(config, device_id=config.device_id + int(os.environ.get("DEVICE_ID", 0)))
    if target != "CPU":
        cause = _use(target, config.device_id)
        if cause is None:
            return config
        if config.strict_device:
            raise UnusableDevice(f"{target} cannot be used: {cause}", "Drop --strict_device to run on CPU")
        logger.warning(f"{target} cannot be used: {cause}. Going on with the CPU.")
    if mindspore.get_context("device_target") != "CPU":
        mindspore.set_device("CPU")
    if own_process:
        keep_to_free_cores()
    return replace(config, device_target="CPU", device_id=0)


def card_count(target: str) -> int:
    import mindspore

    return int(getattr(mindspore.device_context, target.lower()).device_count())


def _use(target: str, device_id: int) -> str | None:
    """Switch to the device, or say why not."""
    import mindspore

    lacking = f"it needs {NEEDS[target]} (`fairtell doctor` says what to install)"
    try:
        if not getattr(mindspore.device_context, target.lower()).is_available():
            return lacking
        if device_id >= card_count(target):
            return f"there is no card {device_id}, only {card_count(target)}; choose another --device_id"
        card = cuda.capability(device_id) if target == "GPU" else None
        if card and card.obstacle:
            return card.obstacle
        mindspore.set_device(target, device_id)
    except (RuntimeError, ValueError):
        return lacking
    if card and (warning := card.warning(several="MS_ROLE" in os.environ)):
        logger.warning(warning)
    return None
