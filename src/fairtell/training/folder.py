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
from fairtell.files import STAGING_PREFIX
from fairtell.runs import BEST, DATA, FINE_TUNING, HISTORY, LAST, LOG, PRETRAINED, RECORD, read_record

LOCK = ".lock"
SCORES = ("metrics.json", "generated.txt", "predictions.csv", "report.html", "fairness.json", "fairness.html")


def output_folder(config: Config) -> Path:
    if config.output_path:
        return Path(config.output_path)
    source = Path(config.dataset_path).absolute()
    name = source.name.split(".")[0] if config.dataset_path else "sample"
    return Path("outputs") / f"{source.parent.name if name == 'reviews' else name}-{config.model}"


def check_free(folder: Path, config: Config) -> None:
    """Refuse to write over a checkpoint, or over somebody's own `data` folder."""
    if folder.exists() and not folder.is_dir():
        raise FairtellError(f"--output_path {folder} is a file. Name a folder")
    if config.overwrite:
        return
    if any((folder / name).exists() for name in (BEST, LAST)):
        if (folder / RECORD).exists() and not read_record(folder)["finished"]:
            raise FairtellError(
                f"{folder} holds an unfinished run. Add --resume true, or --overwrite true to start again"
            )
        raise FairtellError(
            f"{folder} holds a finished run. Choose another --output_path, or add --overwrite true"
        )
    if (folder / DATA / "train.csv").exists() and not (folder / LOG).exists():
        raise FairtellError(
            f"{folder / DATA} is not a run's, and would be replaced. Choose another --output_path"
        )


def clear(folder: Path) -> None:
    """Remove an earlier run's own files, and nothing else."""
    forget_scores(folder)
    for name in (LAST, BEST, PRETRAINED, HISTORY, FINE_TUNING, RECORD):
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
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK)
        lock.acquire(timeout=0)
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
