"""Where things are read and written, and what they run on."""

from dataclasses import dataclass

from fairtell.config.declaration import Role, setting


@dataclass(frozen=True)
class Files:
    """Files and devices"""

    config_path: str = setting(
        "",
        "A YAML file of settings, or a preset's name: released, released_stable, paper, plain.",
        Role.CALL,
        path=True,
    )
    dataset_path: str = setting(
        "",
        "A review file, a folder of prepared or released data, or nothing for the synthetic sample.",
        path=True,
    )
    output_path: str = setting(
        "",
        "The folder to write. Default: under outputs/, named after the data and the model. For recommend "
        "and describe, a .csv or .parquet file.",
        Role.CALL,
        path=True,
    )
    ckpt: str = setting("", "A checkpoint file or a run folder.", Role.USE_ONLY, path=True)
    init_ckpt: str = setting(
        "",
        "Start from this run's data, settings and weights. --fairness coffee then only fine-tunes.",
        path=True,
    )
    overwrite: bool = setting(False, "Replace what is already in output_path.", Role.CALL)
    resume: bool = setting(False, "Go on from last.ckpt in output_path.", Role.CALL)
    device_target: str = setting(
        "CPU",
        "The device to run on. One that cannot be used falls back to CPU.",
        Role.CALL,
        choices=("CPU", "GPU", "Ascend"),
    )
    device_id: int = setting(0, "Which GPU or Ascend card. --gpu_id N alone also chooses the GPU.", Role.CALL)
    strict_device: bool = setting(False, "Stop, rather than fall back to CPU.", Role.CALL)
    threads: int = setting(
        0, "CPU threads for MindSpore's kernels. 0 leaves the choice to MindSpore.", Role.CALL
    )
    seed: int = setting(
        1111,
        "Seeds the weights, the data order, dropout and sampling. With prepare, it seeds the split.",
        Role.OVERRIDABLE,
    )
