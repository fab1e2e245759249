"""Claiming a run folder without losing what is in it."""

import logging
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fairtell.config import Config
from fairtell.data.prepared import STATS, Prepared, load_prepared
from fairtell.data.removed import Removed
from fairtell.errors import FairtellError
from fairtell.files import PRIVATE_FILE, STAGING_PREFIX, make_folder, read_json, remove, write_json
from fairtell.ranking.shop import Shop
from fairtell.screen import EVENT_FILES
from fairtell.storage.runs import (
    BEST,
    CATALOG,
    DATA,
    LAST,
    LOG,
    MADE_FILES,
    RECORD,
    RUN_FILES,
    Run,
    read_record,
    read_run,
    way_on,
)

logger = logging.getLogger("fairtell")

LOCK = ".lock"
MARKER = ".fairtell"  # tells a run that was killed before its run.json from a folder of the user's own
EXPORTS = "exports.json"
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
    if not ((folder / MARKER).exists() or record_in(folder)):
        for name in (*RUN_FILES, *SCORES, *BUNDLE):
            if (folder / name).exists():
                raise FairtellError(
                    f"{folder / name} is not a run's, and would be replaced. Choose another --output_path"
                )
    if config.overwrite or not any((folder / name).exists() for name in (BEST, LAST)):
        return
    if (folder / RECORD).exists() and not (record := read_record(folder))["finished"]:
        raise FairtellError(
            f"{folder} holds an unfinished run. {way_on(folder, record)}, or add --overwrite true"
        )
    raise FairtellError(
        f"{folder} holds a finished run. Choose another --output_path, or add --overwrite true"
    )


def record_in(folder: Path) -> dict[str, Any]:
    """Empty if no run is there."""
    with suppress(FairtellError):
        return read_record(folder)
    return {}


def stats_in(folder: Path) -> dict[str, Any]:
    return _entries(folder / DATA / STATS)


def runs_beside(folder: Path) -> list[Path]:
    """From the newest to the oldest."""
    runs = [run for run in sorted(folder.absolute().parent.glob("*/")) if record_in(run) and stats_in(run)]
    return sorted(runs, key=lambda run: -(run / DATA / STATS).stat().st_mtime_ns)


def shop_in(folder: Path, known: Collection[str]) -> Shop:
    """The choices of the run in a folder, with those that were made for its bundles."""
    stored, exported, bundle = Shop(), Shop(), _entries(folder / BUNDLE[1])
    with suppress(AttributeError, TypeError, ValueError):
        exported = Shop.from_json(bundle.get("shop", {}) | {"quotes": bundle.get("quotes", True)})
    with suppress(FairtellError):  # there may be no run, or a damaged one
        stored = with_last_catalogue(folder, read_run(folder).load_shop())
    if (folder / BUNDLE[1]).exists():  # which had the last word on quotes
        stored = replace(stored, quotes=exported.quotes)
    for elsewhere in _entries(folder / EXPORTS).values():
        exported = exported.keeping(Shop.from_json(elsewhere), known)
    return stored.keeping(exported, known)


def with_last_catalogue(folder: Path, own: Shop) -> Shop:
    """One that was given to an export is newer than the run's `own`, unless that was given again."""
    given = _entries(folder / EXPORTS).get(f"in place of {own.digest}")
    if not given or (last := Shop.from_json(given)).given_at < own.given_at:
        return own
    return replace(last, suppressed=own.suppressed, quotes=own.quotes)


def note_export(folder: Path, manifest: Path, shop: Shop, replaces_catalogue: bool = False) -> None:
    """A bundle's choices pass to all that is made from its run, wherever the bundle lies."""
    noted, place = _entries(folder / EXPORTS), str(manifest.absolute())
    hides = Shop({}, shop.suppressed, shop.quotes)
    more = {place: hides.to_json()} if hides or place in noted else {}
    if replaces_catalogue:
        digest = read_run(folder).load_shop().digest
        more[f"in place of {digest}"] = Shop(shop.columns, given_at=shop.given_at).to_json()
    if more and os.access(folder, os.W_OK):
        write_json(folder / EXPORTS, noted | more)


def start_over(run: Run, data: Prepared) -> None:
    """Create the run in its claimed folder. An earlier run's own files go first, and nothing else."""
    folder = run.folder
    forget_scores(folder)
    _forget_removed(folder, Removed.of(data))
    for name in (*BUNDLE, EXPORTS, *MADE_FILES, RECORD):
        remove(folder / name)
    for curves in list(folder.glob(EVENT_FILES)):
        curves.unlink()
    os.truncate(folder / LOG, 0)  # it is open already
    run.create(data)


def forget_scores(folder: Path) -> None:
    """Those of the run in `folder`, on any file. They would pass for those of the weights to come."""
    run_id = record_in(folder).get("id")
    for scores in list(folder.glob("eval-*")) if run_id else ():
        if about_scores(scores).get("run") == run_id and not (scores / RECORD).exists():
            _delete_scores(scores)
            with suppress(OSError):  # it may hold the user's own files too
                scores.rmdir()
    _delete_scores(folder)


def _delete_scores(folder: Path) -> None:
    sentences = folder / about_scores(folder).get("generated_file", SCORES[1])
    if sentences.resolve().is_relative_to(folder.resolve()):
        remove(sentences)
    for name in SCORES:
        remove(folder / name)


def _forget_removed(folder: Path, removed: Removed) -> None:
    """If the run to be replaced holds removed reviews, so do its bundles, scores and logs, of any name."""
    if not removed:
        return
    try:
        run_id, data = read_record(folder)["id"], load_prepared(folder / DATA)
    except FairtellError:
        return
    if not (authors := set(data.reviews["user"][removed.within(data)])):
        return
    trained, everyone = set(_entries(folder / CATALOG).get("users", ())), set(data.reviews["user"])
    for name, inner, _ in os.walk(folder):
        place = Path(name)
        inner[:] = [one for one in inner if not (place / one / RECORD).exists()]  # another run is left alone
        if about_scores(place).get("run") == run_id:
            _delete_scores(place)
        for graph in list(place.glob("*.mindir")):
            stored = _entries(manifest := graph.with_suffix(".json"))
            users = set(stored["users"] if "fairtell" in stored else ())
            if users and (trained <= users <= everyone or users & authors):
                remove(manifest)
                remove(graph)
                logger.warning(f"Deleted the bundle {graph}, which held removed reviews. Export again")
    from fairtell.devices.cluster import cluster  # here, as `compare` needs no MindSpore

    for log in list(folder.glob("workers/*.log")) if cluster().size == 1 else ():  # else they are this job's
        log.unlink()


def about_scores(folder: Path) -> dict[str, Any]:
    about = _entries(folder / SCORES[0]).get("about")
    return about if isinstance(about, dict) else {}


def _entries(path: Path) -> dict[str, Any]:
    with suppress(FairtellError):
        if isinstance(content := read_json(path), dict):
            return content
    return {}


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
    for left_by_a_kill in (*folder.glob(f"{STAGING_PREFIX}*"), *folder.glob(f"{DATA}/{STAGING_PREFIX}*")):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        with suppress(OSError):
            handler.close()
        lock.release()
