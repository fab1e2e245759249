"""Claiming a run folder without losing what is in it."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fairtell.config import Config
from fairtell.errors import FairtellError
from fairtell.files import PRIVATE_FILE, STAGING_PREFIX, make_folder
from fairtell.storage.runs import (
    BEST,
    FINE_TUNING,
    HISTORY,
    LAST,
    LOG,
    PRETRAINED,
    RANKER,
    RECORD,
    RUN_FILES,
    read_record,
)

LOCK = ".lock"
MARKER = ".fairtell"  # tells a run that was killed before its run.json from a folder of the user's own
BUNDLE = ("model.mindir", "model.json")
SCORES = ("metrics.json", "generated.txt", "predictions.csv", "report.html", "fairness.json", "fairness.html")


def output_folder(config: Config) -> Path:
    if config.output_path:
        return Path(config.output_path)
    if config.init_ckpt and not config.dataset_path:
        start = Path(config.init_ckpt).resolve()
        return Path("outputs") / f"{(start if start.is_dir() else start.parent).name}-tuned"
    model = config.model.rpartition(":")[2].lower()  # a plug-in goes by its class
    source = Path(config.dataset_path).absolute()
    name = source.name.split(".")[0] if config.dataset_path else "sample"
    return Path("outputs") / f"{source.parent.name if name == 'reviews' else name}-{model}"


def check_free(folder: Path, config: Config) -> None:
    """Refuse to write over a checkpoint unasked, and ever to write over files that are not a run's."""
    if folder.exists() and not folder.is_dir():
        raise FairtellError(f"--output_path {folder} is a file. Name a folder")
    if not _is_ours(folder):
        for name in (*RUN_FILES, *SCORES, *BUNDLE):
            if (folder / name).exists():
                raise FairtellError(
                    f"{folder / name} is not a run's, and would be replaced. Choose another --output_path"
                )
    if config.overwrite or not any((folder / name).exists() for name in (BEST, LAST)):
        return
    if (folder / RECORD).exists() and not read_record(folder)["finished"]:
        raise FairtellError(
            f"{folder} holds an unfinished run. Add --resume true, or --overwrite true to start again"
        )
    raise FairtellError(
        f"{folder} holds a finished run. Choose another --output_path, or add --overwrite true"
    )


def holds(folder: Path, run_id: str) -> bool:
    """Whether this very run is there, finished."""
    with suppress(FairtellError):
        record = read_record(folder)
        return record["id"] == run_id and record["finished"] and (folder / BEST).is_file()
    return False


def _is_ours(folder: Path) -> bool:
    with suppress(FairtellError):
        return (folder / MARKER).exists() or bool(read_record(folder))
    return False


def clear(folder: Path) -> None:
    """Remove an earlier run's own files, and nothing else."""
    forget_scores(folder)
    for name in (LAST, BEST, PRETRAINED, HISTORY, FINE_TUNING, RANKER, *BUNDLE, RECORD):
        (folder / name).unlink(missing_ok=True)
    os.truncate(folder / LOG, 0)  # it is open already


def forget_scores(folder: Path) -> None:
    """They would pass for those of the weights to come."""
    for name in SCORES:
        (folder / name).unlink(missing_ok=True)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder against a second trainer, and copy the log into it."""
    try:
        make_folder(folder)
        lock = FileLock(folder / LOCK, mode=PRIVATE_FILE)
        lock.acquire(timeout=0)
        for name in (MARKER, LOG):
            (folder / name).touch(PRIVATE_FILE)
        handler = logging.FileHandler(folder / LOG, encoding="utf-8")
    except Timeout:
        raise FairtellError(
            f"another training is writing to {folder}. Choose another --output_path"
        ) from None
    except OSError as error:
        raise FairtellError(f"cannot write to --output_path {folder}: {error.strerror}") from error
    for left_by_a_kill in folder.glob(f"{STAGING_PREFIX}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("fairtell")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        with suppress(OSError):
            handler.close()
        lock.release()
