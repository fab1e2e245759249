"""The `update` command: a new run from an old one, whose catalog and weights are carried over to new data."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import OVERRIDABLE_KEYS, Config
from fairtell.data.arrivals import READING_KEYS, read_arrivals
from fairtell.data.catalog import COPY_WORD, OPINION_WORDS, Catalog, Index, build_catalog, rated_reviews
from fairtell.data.encoding import interactions
from fairtell.data.prepared import Prepared
from fairtell.data.preparing import cache_root
from fairtell.data.removed import Removed, Withheld, clean_cache
from fairtell.debiasing.confounders import make_model
from fairtell.debiasing.propensities import check_columns
from fairtell.debiasing.setup import prime_rater
from fairtell.errors import FairtellError
from fairtell.fairness.attributes import find_attributes
from fairtell.files import atomic, write_json_lines
from fairtell.models.backbones import RATING_MODELS
from fairtell.models.backbones.word_list import listed_words
from fairtell.storage import checkpoint
from fairtell.storage.checkpoint import Arrays, carried_over
from fairtell.storage.run_folder import check_free, claimed, clear, forget_removed, record_in, shop_in
from fairtell.storage.runs import BEST, EVIDENCE, HISTORY, LAST, RANKER, SHOP, Run, new_run, open_run, way_on
from fairtell.training.changes import add_reviews, remove_named, stats_in, still_removed
from fairtell.training.stages import OPTIMISER_KEYS, Stages, make_ready

logger = logging.getLogger("fairtell")

SWEEPS = 4


def run_update(call: Config, frame: pd.DataFrame | None = None) -> Path:
    """Returns the new run's folder. All input is checked before anything is written."""
    adds, trains = frame is not None or bool(call.dataset_path), "epochs" in call.given
    removes = bool(call.remove_users or call.remove_reviews)
    if not (adds or trains or removes or call.items_path or call.suppress_path):
        raise FairtellError(
            "update needs a file of new reviews, --remove_users, --remove_reviews, --items_path, "
            "--suppress_path or --epochs"
        )
    source = open_run(call.ckpt, call, (*OVERRIDABLE_KEYS, *READING_KEYS, *OPTIMISER_KEYS, "quality"))
    folder = _destination(source, trains)
    data = before = source.stored_data()
    if adds:
        data = add_reviews(data, read_arrivals(data, source.config, frame))
        _check_propensities(before, data, source.config)
    data = remove_named(data, source.config)
    if call.overwrite:
        data = still_removed(data, folder, call)
    stored, known = source.load_shop(), set(data.reviews["item"])
    shop = shop_in(source.folder, known)
    shop = (shop.keeping(shop_in(folder, known), known) if call.overwrite else shop).given(call, known)
    changed, removed = data is not before, Removed.of(data)
    run = _next_run(source, folder, data, trains) if changed or trains else _same_run(source, folder)
    if removes:
        for root in {cache_root(call), Path(source.record.get("cache", cache_root(call)))}:
            clean_cache(root, removed)
    found = record_in(folder)
    again = found.get("id") == run.id and not call.overwrite
    again = again and stats_in(folder).get(Withheld.KEY) == data.stats.get(Withheld.KEY)
    again = again and (not found["finished"] or replace(run, record=found).load_shop() == shop)
    if again and found["finished"] and (folder / BEST).is_file():
        logger.info(f"{folder} holds this update already, so nothing changes")
        return folder
    # An update that was cut short has nothing to lose but its epochs, and the same one goes on from those.
    cut_short, has_trained = "updates" in found and not found["finished"], (folder / LAST).exists()
    resume = cut_short and has_trained and again and trains
    if not cut_short or (has_trained and not resume):
        check_free(folder, call)
    attributes = find_attributes(data, run.config, run.catalog)
    weights = checkpoint.load(source.weights_path, source.id)[0]
    parts = {RANKER: source.load_ranker(), EVIDENCE: (evidence := source.load_evidence())}
    if changed or run.catalog != source.catalog:
        weights = _next_weights(weights, source, run, data)
    if changed and _groups(source, before) != _groups(run, data):  # a discriminator knows only its own
        weights = {name: array for name, array in weights.items() if not name.startswith("discriminator")}
    stages = Stages(run, data, attributes, resume, weights, shop) if trains else None
    with claimed(folder):
        if resume:
            run.record = found
        else:
            forget_removed(folder, removed)
            clear(folder)
            run.create(data)
            checkpoint.save(folder / BEST, weights, run.id)
        if stages:
            stages.fit()
        else:
            lost = removes or not before.reviews["review"].isin(data.reviews["review"]).all()
            write_json_lines(
                folder / HISTORY, map(_without_samples, source.history()) if lost else source.history()
            )
            if changed:  # the old ranker's settings would give worse and less varied lists
                make_ready(run, data, evidence.chooser if evidence else None)
            for name in (name for name, part in parts.items() if part and not changed):
                with atomic(folder / name) as scratch:
                    shutil.copyfile(source.folder / name, scratch)
            if shop:
                run.save_part(SHOP, shop)
            run.update(finished=True)
        is_new = changed or trains or shop != stored
        logger.info(_summary(source, run) if is_new else f"Nothing changed: {folder} is a copy of the run")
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
    return arrays | checkpoint.snapshot(model.named_weights())


def _groups(run: Run, data: Prepared) -> list[set[str]]:
    attributes = find_attributes(data, run.config, run.catalog)
    return [{one.labels[group] for group in one.catalog_groups(run.catalog)} for one in attributes]


def _summary(source: Run, run: Run) -> str:
    def size(name: str) -> str:
        before, after = (set(getattr(one.catalog, name)) for one in (source, run))
        moves = [
            f"{len(names):,} {how}"
            for how, names in (("new", after - before), ("gone", before - after))
            if names
        ]
        return f"{len(after):,} {name}" + f" ({', '.join(moves)})" * bool(moves)

    return f"Saved {run.folder}: " + ", ".join(map(size, ("users", "items", "features", "words")))


def next_catalog(old: Catalog, data: Prepared, config: Config, trains: bool) -> Catalog:
    """The names that a training on `data` would list. What the weights were fitted to stays as it was."""
    fresh = build_catalog(data, replace(config, fairness="none"))
    copies = (*OPINION_WORDS, COPY_WORD)
    words = [word for word in fresh.words if word not in copies]
    # A short output layer scores the first words. Only a training can teach it those that are commonest now.
    if not trains or len(listed_words(fresh, config.output_words)) == len(fresh.words):
        words = _in_old_order(words, old.words)
    # With --fairness, ids are sorted: the order of their arrival may follow the groups.
    users, items = (
        _in_old_order(names, known) if config.fairness == "none" else sorted(names)
        for names, known in ((fresh.users, old.users), (fresh.items, old.items))
    )
    return replace(
        old,
        words=[*words, *(word for word in old.words if word in copies)],
        users=users,
        items=items,
        features=_in_old_order(fresh.features, old.features),
        forms=fresh.forms,
        rating_low=min(old.rating_low, fresh.rating_low),
        rating_high=max(old.rating_high, fresh.rating_high),
    )


def _in_old_order(names: list[str], old: list[str]) -> list[str]:
    return [names[at] for at in np.argsort(Index(old)(names), kind="stable")]


def folded_in(arrays: Arrays, old: Catalog, new: Catalog, data: Prepared, config: Config) -> Arrays:
    """The biases of MF and SVD++, solved for the new ids. Their factors are 0 until they are trained."""
    rated = interactions(rated_reviews(data, config, "train"), new)
    target = (rated["rating"] - new.rating_mean) / new.rating_spread
    bias = {side: arrays[f"rater.{side}_bias"].copy() for side in ("user", "item")}
    is_new = {"user": ~np.isin(new.users, old.users), "item": ~np.isin(new.items, old.items)}
    for side, other in (("item", "user"), ("user", "item")) * SWEEPS:
        ids, size = rated[side], len(is_new[side])
        # The model's own penalty for each rating, and one average rating more, as one review says little.
        mass = (1 + config.factor_reg) * np.bincount(ids, minlength=size) + 1
        solved = np.bincount(ids, target - bias[other][rated[other]], size) / mass
        np.copyto(bias[side][:size], solved, where=is_new[side])
    return {f"rater.{side}_bias": values for side, values in bias.items()}
