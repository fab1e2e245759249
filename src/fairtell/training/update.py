"""The `update` command: a new run from an old one, whose catalog and weights are carried over to new data."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import OVERRIDABLE_KEYS, Config
from fairtell.data.arrivals import READING_KEYS, read_arrivals
from fairtell.data.catalog import COPY_WORD, OPINION_WORDS, Catalog, Index, build_catalog
from fairtell.data.prepared import Prepared
from fairtell.data.preparing import cache_root
from fairtell.data.removed import Removed, Withheld, clean_cache
from fairtell.debiasing.confounders import make_model
from fairtell.debiasing.propensities import check_columns
from fairtell.debiasing.setup import prime_rater
from fairtell.errors import FairtellError
from fairtell.fairness.attributes import find_attributes
from fairtell.models.backbones import RATING_MODELS
from fairtell.models.backbones.word_list import listed_words
from fairtell.storage import checkpoint
from fairtell.storage.carrying import carried_over, folded_in
from fairtell.storage.run_folder import check_free, claimed, record_in, shop_in, start_over, stats_in
from fairtell.storage.runs import BEST, EVIDENCE, LAST, RANKER, SHOP, Run, new_run, open_run, read_run, way_on
from fairtell.training.changes import (
    add_reviews,
    earlier_try,
    remove_named,
    still_removed,
    still_withdrawn,
    without_absent,
)
from fairtell.training.stages import OPTIMISER_KEYS, Stages, make_ready
from fairtell.training.trainer import save

logger = logging.getLogger("fairtell")


def run_update(call: Config, frame: pd.DataFrame | None = None) -> Path:
    """Returns the new run's folder. All input is checked before anything is written."""
    adds, trains = frame is not None or bool(call.dataset_path), "epochs" in call.given
    removes = bool(call.remove_users or call.remove_reviews)
    if not (adds or trains or removes or call.items_path or call.suppress_path):
        raise FairtellError(
            "update needs a file of new reviews, --remove_users, --remove_reviews, --items_path, "
            "--suppress_path or --epochs"
        )
    if "remove_absent" in call.given and not adds:
        raise FairtellError("--remove_absent has no effect without a file of reviews")
    source = open_run(call.ckpt, call, (*OVERRIDABLE_KEYS, *READING_KEYS, *OPTIMISER_KEYS, "quality"))
    folder = _destination(source, trains)
    data = before = source.stored_data()
    if adds:
        arrivals = read_arrivals(data, source.config, frame)
        data = add_reviews(data, arrivals)
        _check_propensities(before, data, source.config)
    data = remove_named(data, source.config)
    if adds:
        data = without_absent(data, before, arrivals)
    data = still_withdrawn(still_removed(data, folder, call), folder, call)
    known = set(data.reviews["item"])
    shop = shop_in(source.folder, known)
    if (earlier := earlier_try(data, folder, call)) != folder or call.overwrite:
        shop = shop.keeping(shop_in(earlier, known), known)
    shop = shop.given(call, known)
    changed = data is not before
    run = _next_run(source, folder, data, trains) if changed or trains else _same_run(source, folder)
    for root in {cache_root(call), Path(source.record.get("cache", cache_root(call)))}:
        if removes:
            clean_cache(root, Removed.of(data))
        if Withheld.of(data).traces != Withheld.of(before).traces:
            clean_cache(root, Withheld.of(data))
    found = record_in(folder)
    again = found.get("id") == run.id and not call.overwrite
    again = again and stats_in(folder).get(Withheld.KEY) == data.stats.get(Withheld.KEY)
    if again and found["finished"] and (folder / BEST).is_file() and read_run(folder).load_shop() == shop:
        if call.items_path:  # it is now the catalogue that was given last
            with claimed(folder):
                read_run(folder).save_part(SHOP, shop)
        logger.info(f"{folder} holds this update already, so nothing changes")
        return folder
    # An update that was cut short has nothing to lose but its epochs, and the same one goes on from those.
    cut_short, has_trained = "updates" in found and not found["finished"], (folder / LAST).exists()
    resume = cut_short and has_trained and again and trains
    if not cut_short or (has_trained and not resume):
        check_free(folder, call)
    attributes = find_attributes(data, run.config, run.catalog)
    weights = checkpoint.load(source.weights_path, source.id)[0]
    ranker, evidence = source.load_ranker(), source.load_evidence()
    if changed or run.catalog != source.catalog:
        weights = _next_weights(weights, source, run, data)
    stages = Stages(run, data, attributes, resume, weights, shop) if trains else None
    with claimed(folder):
        if resume:
            run.record = found
        else:
            start_over(run, data)
            save(run, BEST, weights, [] if trains else [*map(_without_samples, source.history())])
        if stages:
            stages.fit()
        else:
            for name, part in ((SHOP, shop), (RANKER, ranker), (EVIDENCE, evidence)):
                if part and (name == SHOP or not changed):
                    run.save_part(name, part)
            if changed:  # the old ranker's settings would give worse and less varied lists
                make_ready(run, data, evidence.chooser if evidence else None)
            run.update(finished=True)
        if changed or trains or shop != source.load_shop():
            logger.info(f"Saved {folder}: {run.sizes}")
        else:
            logger.info(f"Nothing changed: {folder} is a copy of the run")
    return folder


def _check_propensities(before: Prepared, data: Prepared, config: Config) -> None:
    """One training review without a logged propensity costs all the others theirs."""
    if lost := " or ".join(name for name in before.train if name not in data.train):
        if config.propensity == "logged" or (config.propensity == "auto" and not data.synthetic):
            raise FairtellError(
                f"some new reviews have no {lost}, by which the run is weighted. Give it for all of them, "
                "or train anew without that column"
            )
        logger.warning(f"some new reviews have no {lost}, so the column is dropped")


def _without_samples(epoch: dict[str, Any]) -> dict[str, Any]:
    """The model's sample sentences may repeat a removed review's words."""
    return epoch | {"valid": {key: value for key, value in epoch["valid"].items() if key != "samples"}}


def default_folder(source: Path) -> Path:
    source = source.resolve()
    return source.with_name(f"{source.name}-updated")


def _destination(source: Run, trains: bool) -> Path:
    config = source.config
    if not source.record["finished"]:
        raise FairtellError(
            f"{source.folder} has not finished training. {way_on(source.folder, source.record)} first"
        )
    if trains and config.fairness in ("balanced", "coffee"):
        source.check_quality_is_asked_for()
    folder = Path(config.output_path or default_folder(source.folder))
    if folder.resolve() == source.folder.resolve():
        raise FairtellError(f"update leaves {source.folder} as it is. Choose another --output_path")
    return source.protect(folder, "output_path")


def _same_run(source: Run, folder: Path) -> Run:
    record = {"updates": source.id} | source.record | {"finished": False}
    record.pop("shop", None)  # it is saved anew
    return replace(source, folder=folder, record=record, weights_path=folder / BEST)


def _next_run(source: Run, folder: Path, data: Prepared, trains: bool) -> Run:
    saved = source.record["config"]
    config = replace(
        source.config, init_ckpt="", **{key: saved[key] for key in ("dataset_path", *READING_KEYS)}
    )
    if source.record["format_version"] == 1:  # it had no choice, and a new user may have no sentence
        config = replace(config, all_ratings=True)
    check_columns(data.train, config)
    return new_run(folder, config, next_catalog(source.catalog, data, config, trains), data, source)


def _next_weights(old: checkpoint.Arrays, source: Run, run: Run, data: Prepared) -> checkpoint.Arrays:
    arrays = carried_over(old, source.catalog, run.catalog, run.config)
    if run.config.model in RATING_MODELS:
        arrays |= folded_in(arrays, source.catalog, run.catalog, data, run.config)
    model = make_model(run.config, run.catalog)
    checkpoint.restore(model.named_weights(), arrays, source.weights_path)
    prime_rater(model, data, run.catalog, run.config)
    # A discriminator knows only the groups that it learnt, and soon learns again.
    kept = {name: array for name, array in arrays.items() if not name.startswith("discriminator")}
    return kept | checkpoint.snapshot(model.named_weights())


def next_catalog(old: Catalog, data: Prepared, config: Config, trains: bool) -> Catalog:
    """The names that a training on `data` would list. What the weights were fitted to stays as it was."""
    fresh = build_catalog(data, replace(config, fairness="none"))
    copies = (*OPINION_WORDS, COPY_WORD)
    words = [word for word in fresh.words if word not in copies]
    # A short output layer scores the first words. Only a training can teach it those that are commonest now.
    if not trains or len(listed_words(fresh, config.output_words)) == len(fresh.words):
        words = _in_old_order(words, old.words)
    return replace(
        old,
        words=[*words, *(word for word in old.words if word in copies)],
        users=_in_old_order(fresh.users, old.users),
        items=_in_old_order(fresh.items, old.items),
        features=_in_old_order(fresh.features, old.features),
        forms=fresh.forms,
        rating_low=min(old.rating_low, fresh.rating_low),
        rating_high=max(old.rating_high, fresh.rating_high),
    )


def _in_old_order(names: list[str], old: list[str]) -> list[str]:
    return [names[at] for at in np.argsort(Index(old)(names), kind="stable")]
