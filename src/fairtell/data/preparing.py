"""From any source of reviews to prepared data: read, extract, filter, split, and cache."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from pathlib import Path

import pandas as pd

from fairtell import reading
from fairtell.config import DATA_KEYS, Config
from fairtell.config.defaults import defaults
from fairtell.data.assembling import assemble
from fairtell.data.prepared import FILES, FORMAT_VERSION, Prepared, is_prepared, load_prepared, save_prepared
from fairtell.data.summary import describe, draw_long_tail
from fairtell.errors import FairtellError
from fairtell.files import PRIVATE_FOLDER, sha256
from fairtell.opinions.extraction import EXTRACTION_VERSION

logger = logging.getLogger("fairtell")

PLOT = "long_tail.png"
OWN_CACHE = "~/.cache/fairtell"
TRAINING_TOO = ("attribute", "seq_max_len", "vocab_size")


def prepare(config: Config, frame: pd.DataFrame | None = None) -> Prepared:
    """Prepare `frame`, or `config.dataset_path`, or else the synthetic sample. No cache is used."""
    if frame is not None:
        return assemble(reading.read_frame(frame, config), config)
    if config.dataset_path:
        return assemble(reading.read_reviews(_source(config), config), config)
    from fairtell.data.sample import sample_log

    return assemble(sample_log(config.sample_reviews), config)


def obtain(config: Config, frame: pd.DataFrame | None = None) -> Prepared:
    """A prepared folder as it is; a file prepared once and then taken from the cache."""
    if frame is not None or not config.dataset_path:
        prepared = prepare(config, frame)
    elif is_prepared(_source(config)):
        prepared = load_prepared(_source(config))
        _warn_of_unused_settings(config)
    else:
        prepared = _through_cache(config)
    for note in prepared.stats.get("notes", ()):
        logger.warning(note)
    return prepared


def run_prepare(config: Config) -> None:
    """The `fairtell prepare` command."""
    name = _source(config).name.split(".")[0] or "sample"
    folder = Path(config.output_path or f"outputs/{name}-prepared").expanduser()
    _check_destination(folder, config)
    prepared = prepare(config)
    save_prepared(prepared, folder)
    draw_long_tail(prepared, folder / PLOT)
    print(describe(prepared))
    print(f"\nWrote {', '.join(FILES)} and {PLOT} to {folder}")


def _warn_of_unused_settings(config: Config) -> None:
    usual = defaults().values
    unused = [
        f"--{key}" for key in DATA_KEYS if key not in TRAINING_TOO and getattr(config, key) != usual[key]
    ]
    if unused:
        logger.warning(
            f"{config.dataset_path} is prepared already, so these have no effect: {', '.join(unused)}"
        )


def _source(config: Config) -> Path:
    return Path(config.dataset_path).expanduser()


def _check_destination(folder: Path, config: Config) -> None:
    if os.path.isfile(folder):
        raise FairtellError(f"--output_path {folder} is a file. Name a folder")
    existing = [folder / name for name in (*FILES, PLOT) if os.path.exists(folder / name)]
    if config.dataset_path:
        source = _source(config)
        if is_prepared(source):
            raise FairtellError(f"{source} is prepared already. Give it to `fairtell train --dataset_path`")
        if source.resolve() in [path.resolve() for path in (folder, *existing)] and existing:
            raise FairtellError(f"writing to {folder} would replace the input. Choose another --output_path")
    if (existing or is_prepared(folder)) and not config.overwrite:
        found = existing[0].name if existing else "prepared data"
        raise FairtellError(
            f"{folder} already holds {found}. Choose another --output_path, or add --overwrite true"
        )


def cache_root(config: Config) -> Path:
    return Path(os.path.expanduser(config.cache_path or os.environ.get("FAIRTELL_CACHE") or OWN_CACHE))


def _through_cache(config: Config) -> Prepared:
    root = cache_root(config)
    if root == Path(os.path.expanduser(OWN_CACHE)):
        with suppress(OSError):  # it may hold entries that were written for all to read
            os.chmod(root, PRIVATE_FOLDER)
    folder = root / f"prepared-{_cache_key(config)}"
    if is_prepared(folder):
        try:
            prepared = load_prepared(folder)
        except FairtellError:
            logger.info("The cached data in %s is damaged; preparing it again", folder)
        else:
            logger.info("Using the prepared data cached in %s", folder)
            return prepared
    logger.info("Preparing %s", config.dataset_path)
    prepared = prepare(config)
    try:
        save_prepared(prepared, folder)
    except FairtellError:
        logger.warning("Cannot write the cache in %s; going on without it. --cache_path moves it", root)
    return prepared


def _cache_key(config: Config) -> str:
    """Files count by content, not by place, so a moved file is found and an edited one is not."""
    files = list(reading.source_files(_source(config), config))
    lists = {key: getattr(config, key) for key in ("features_path", "opinions_path")}
    files += [Path(path).expanduser() for path in lists.values() if path]
    settings = {key: getattr(config, key) for key in DATA_KEYS if key != "dataset_path"}
    settings |= {key: bool(path) for key, path in lists.items()}
    identity = [FORMAT_VERSION, EXTRACTION_VERSION, settings, [sha256(path) for path in files]]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:24]
