"""Prepared data from any source, through the cache; and the `prepare` command, with what it shows."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell import reading
from fairtell.config import DATA_KEYS, Config
from fairtell.config.loading import defaults
from fairtell.data.assembling import assemble
from fairtell.data.prepared import FILES, Prepared, is_prepared, load_prepared, save_prepared
from fairtell.errors import FairtellError
from fairtell.files import PRIVATE_FOLDER, atomic, code_digest, sha256

logger = logging.getLogger("fairtell")

PLOT = "long_tail.png"
OWN_CACHE = "~/.cache/fairtell"
TRAINING_TOO = ("attribute", "seq_max_len", "vocab_size")
_SAMPLE_PAIRS, _TOP_FEATURES = 8, 12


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
    usual = defaults()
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
    parts = reading.source_files(_source(config), config)  # their names may stand for ids or splits
    settings = {key: getattr(config, key) for key in DATA_KEYS if key != "dataset_path"}
    for key in ("features_path", "opinions_path"):
        settings[key] = settings[key] and sha256(Path(settings[key]).expanduser())
    files = [(sha256(path), cells) for path, cells in parts.items()]
    identity = [code_digest(), settings, files]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:24]


def describe(prepared: Prepared) -> str:
    stats = prepared.stats
    counted = ("users", "items", "features", "reviews", "tuples", "claims")
    sizes = {name: f"{stats[name]:,}" for name in counted if stats.get(name)}
    sizes["density"] = f"{stats['density']:.3%}"
    sizes["reviews per user"] = f"{stats['reviews'] / stats['users']:.1f}"
    sizes["reviews per item"] = f"{stats['reviews'] / stats['items']:.1f}"
    if prepared.has_text:
        sizes["words per sentence"] = f"{stats['words_per_sentence']:.1f}"
    sizes["ratings"] = "{:g} to {:g}".format(*stats["rating_range"]) if prepared.has_ratings else "none"

    blocks = [
        _block("Built-in sample (synthetic)" if prepared.synthetic else "Data set", list(sizes.items())),
        _reasons(f"Dropped {{:,}} of {stats['rows_read']:,} rows", stats["dropped"]),
    ]
    if without := stats.get("without_example"):
        use = "their ratings count" if prepared.has_ratings else "they count in the ranking"
        blocks.append(_reasons("Kept {:,} more rows that give no example; " + use, without))
    blocks.append(_block(f"Split ({stats['split_method']})", _sides(stats)))
    if prepared.has_text:
        sample = prepared.train.sample(min(_SAMPLE_PAIRS, len(prepared.train)), random_state=0)
        commonest = prepared.train["feature"].value_counts().index[:_TOP_FEATURES]
        blocks.append("Commonest features\n  " + ", ".join(commonest))
        blocks.append(_block("Sample pairs", list(zip(sample["feature"], sample["sentence"], strict=True))))
    return "\n\n".join(filter(None, [*blocks, "\n".join(stats["notes"])]))


def _reasons(title: str, counts: dict[str, int]) -> str:
    return _block(title.format(sum(counts.values())), [(why, f"{rows:,}") for why, rows in counts.items()])


def _sides(stats: dict[str, Any]) -> list[tuple[str, str]]:
    lines = []
    for side, kept in stats["split_kept_reviews"].items():
        reviews, tuples = stats["split_reviews"][side], stats["split_tuples"]["train"]
        line = f"{reviews:,} reviews" + (f", {tuples:,} tuples" if side == "train" and tuples else "")
        if kept:
            lines.append((side, line + (f", and {kept - reviews:,} without an example" * (kept > reviews))))
    return lines


def _block(title: str, rows: list[tuple[str, str]]) -> str:
    width = max((len(name) for name, _ in rows), default=0)
    return "\n".join([title, *(f"  {name:<{width}}  {value}" for name, value in rows)])


def draw_long_tail(prepared: Prepared, path: Path) -> None:
    """How often each item and feature occurs in training, by rank: the bias that USER corrects."""
    from matplotlib.figure import Figure

    training = prepared.reviews["split"] == "train"
    frequencies = {"items": prepared.reviews["item"][training].value_counts().to_numpy()}
    if prepared.has_text:
        frequencies["features"] = prepared.train["feature"].value_counts().to_numpy()
    figure = Figure(figsize=(4.5 * len(frequencies), 3.6), layout="constrained")
    panels = figure.subplots(1, len(frequencies), squeeze=False)[0]
    for axes, (name, counts) in zip(panels, frequencies.items(), strict=True):
        ranks = np.arange(1, len(counts) + 1)
        head = max(1, len(counts) // 10)
        axes.plot(ranks, counts)
        axes.fill_between(ranks, counts, alpha=0.25)
        axes.set(xlabel=f"{name}, commonest first", yscale="log")
        axes.set_ylabel("training reviews" if name == "items" else "training sentences")
        axes.set_title(
            f"The top {head:,} of {len(counts):,} {name} take {counts[:head].sum() / counts.sum():.0%}"
        )
    if prepared.synthetic:
        figure.suptitle("Built-in sample (synthetic)")
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=130)
