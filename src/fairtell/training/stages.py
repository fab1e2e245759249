"""What a run goes through: --init_ckpt, training, COFFEE's fine-tuning, the ranker and the evidence."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fairtell.config import FINE_TUNING_KEYS, OVERRIDABLE_KEYS, Config
from fairtell.data.copies import latest_reviews
from fairtell.data.encoding import interactions, select, training_rows
from fairtell.data.prepared import Prepared
from fairtell.debiasing.confounders import make_model
from fairtell.devices.blas import one_blas_thread
from fairtell.devices.cluster import cluster
from fairtell.errors import FairtellError
from fairtell.fairness.attributes import Attribute, filled_in, with_attributes
from fairtell.fairness.fine_tuning import FineTuner
from fairtell.fairness.quality import Quality, balanced_rows
from fairtell.fairness.removal import RemovalGame
from fairtell.models.inference import Ratings
from fairtell.models.recommender import Recommender
from fairtell.ranking import fit_ranker, served_ranker
from fairtell.ranking.shop import Shop
from fairtell.serving.grounding import grounded, learnt_chooser
from fairtell.storage import checkpoint
from fairtell.storage.run_folder import shop_in
from fairtell.storage.runs import (
    BEST,
    DATA,
    EVIDENCE,
    LAST,
    PRETRAINED,
    RANKER,
    SHOP,
    Run,
    open_run,
    stored_settings,
)
from fairtell.training.changes import earlier_try
from fairtell.training.checks import EPOCH_KEYS, check_unrated, fine_tunes
from fairtell.training.trainer import Trainer, save

logger = logging.getLogger("fairtell")

GROUP_KEYS = ("attribute", "max_groups")
OWN_KEYS = ("init_ckpt", "fairness_steps")  # never taken from the other run
OPTIMISER_KEYS = (*EPOCH_KEYS, "max_lr", "clip")
FAIRNESS_KEYS = ("fairness", "removal_reg", *GROUP_KEYS, *FINE_TUNING_KEYS)
FREE_KEYS = (*OVERRIDABLE_KEYS, *OWN_KEYS, *OPTIMISER_KEYS, *FAIRNESS_KEYS)


class Stages:
    """Building this tries Q and reads --init_ckpt, and writes nothing: their faults cost no earlier run."""

    def __init__(
        self,
        run: Run,
        data: Prepared,
        attributes: list[Attribute],
        resume: bool,
        start: checkpoint.Arrays | None = None,
        shop: Shop | None = None,
    ) -> None:
        """`start` holds the weights that an update trains further, and `shop` is that update's."""
        if not data.has_ratings:
            check_unrated(run.config, data)
        data = filled_in(data, attributes)
        self.run, self.data, self.attributes, self.resume = run, data, attributes, resume
        config = run.config
        self.fine_tunes = fine_tunes(config)
        self.pretrained = resume and (run.folder / PRETRAINED).exists()
        if self.pretrained and config.epochs != run.record["config"]["epochs"]:
            raise FairtellError(f"--epochs cannot change: {run.folder} has finished its pre-training")
        self.weights = start
        self.shop = _shop_of(run, data, resume) if shop is None else shop
        self.game: dict[str, Any] = {}  # how a --fairness changes it
        under_way = resume and all((run.folder / name).exists() for name in (BEST, LAST))
        if config.init_ckpt and not self.pretrained and not under_way:
            source = open_source(replace(config, given=config.given & {"model"}))
            self.weights, self.history = starting_weights(source, run), source.history()
        if config.fairness in ("adversarial", "coffee"):
            self.game["players"] = partial(RemovalGame, attributes=attributes)
        if config.fairness == "balanced" or self.fine_tunes:
            self.quality = Quality(config.quality, run.catalog.forms)
        if config.fairness == "balanced":
            rows = training_rows(data.train, config)
            groups = [attribute.groups(rows[attribute.side]) for attribute in attributes]
            self.game["chosen"] = balanced_rows(self.quality(rows["sentence"].tolist()), groups, config.seed)
        if self.fine_tunes:
            self.unit = self.quality.spread(data.train["sentence"].tolist())

    def fit(self) -> None:
        if cluster().is_leader and self.shop.to_json() != self.run.load_shop().to_json():
            self.run.save_part(SHOP, self.shop)
        if not self.pretrained and self.fine_tunes and self.run.config.init_ckpt and self.weights is not None:
            save(self.run, PRETRAINED, self.weights, self.history)
        elif not (self.data.has_ratings or self.data.has_text):
            save(self.run, BEST, {}, [])
            logger.info(f"Orders alone need no epochs. The run is in {self.run.folder}")
        elif not self.pretrained:
            self._train()
        if self.fine_tunes:
            FineTuner(self.run, self.data, self.attributes, self.quality, self.unit).fit()
        # A format 1 run that had finished stays as it is; one that goes on training gains a ranker.
        if cluster().is_leader and not self.run.record["finished"]:
            make_ready(self.run, self.data)
        self._record(finished=True)

    def _train(self) -> None:
        run = self.run
        trainer = Trainer(run, self.data, self.resume, self.weights, **self.game)
        self._record(finished=run.record["finished"] and trainer.progress.done(run.config))
        trainer.fit(more_follows=self.fine_tunes)
        if self.fine_tunes:
            save(run, PRETRAINED, trainer.best, trainer.progress.history)
        kept = ", ".join(f"{part} from epoch {epoch}" for part, epoch in trainer.progress.best_epoch.items())
        if cluster().is_leader:
            run.check_is_there()
            logger.info(f"Saved {run.folder / (PRETRAINED if self.fine_tunes else BEST)} ({kept})")

    def _record(self, finished: bool) -> None:
        config = self.run.config
        if cluster().is_leader:
            self.run.update(device=config.device_target, config=stored_settings(config), finished=finished)


def _shop_of(run: Run, data: Prepared, resume: bool) -> Shop:
    """That of the run that a training starts from. What a replaced run had chosen lasts too."""
    config, shop, known = run.config, run.load_shop(), set(data.reviews["item"])
    if config.init_ckpt and not resume:
        shop = shop_in(open_source(replace(config, given=config.given & {"model"})).folder, known)
    elif config.dataset_path and not resume and Path(config.dataset_path).name == DATA:  # a run's own data
        shop = shop_in(Path(config.dataset_path).parent, known)
    if not resume:
        shop = shop.keeping(shop_in(earlier_try(data, run.folder, config), known), known)
    return shop.given(config, known)


def make_ready(run: Run, data: Prepared, chooser: dict[str, list[Any]] | None = None) -> None:
    """Store all else that answers need: the ranker, and the evidence. Without a `chooser`, one is trained."""
    model = run.load_model(quiet=True)
    _train_ranker(run, model, data)
    if run.config.grounding == "claims" and data.has_text:
        logger.info("Grouping the opinions into points")
        chooser = chooser or (learnt_chooser(run, data) if model.writes else {})
        run.save_part(EVIDENCE, grounded(run, model, data, data.reviews, chooser))


@one_blas_thread()
def _train_ranker(run: Run, model: Recommender, data: Prepared) -> None:
    logger.info("Compiling the rater, and fitting the ranker" if data.has_ratings else "Fitting the ranker")
    catalog, reviews = run.catalog, data.reviews
    train, valid = (
        interactions(latest_reviews(reviews[reviews["split"] == side]), catalog)
        for side in ("train", "valid")
    )
    train = select(train, (train["user"] < len(catalog.users)) & (train["item"] < len(catalog.items)))
    rate = Ratings(model, catalog).of
    ranker = fit_ranker(train, valid, len(catalog.users), len(catalog.items), rate, run.config.seed)
    served = served_ranker(ranker, reviews, catalog, run.config.seed)
    ranker.settings["served_weights"] = served.settings["weights"]
    run.save_part(RANKER, ranker)


def open_source(call: Config) -> Run:
    """The run that --init_ckpt names. Its `config` is the new run's."""
    if not Path(call.init_ckpt).exists():
        raise FairtellError(f"--init_ckpt {call.init_ckpt} does not exist")
    source = open_run(call.init_ckpt, call, FREE_KEYS)
    return replace(source, config=replace(source.config, **{key: getattr(call, key) for key in OWN_KEYS}))


def source_data(source: Run) -> Prepared:
    """Its data. A --dataset_path must make the same, unless it is there to supply an attribute's column."""
    config = source.config
    data = source.stored_data()
    if not set(config.attribute_names) <= set(data.attributes):
        return with_attributes(data, config)
    if "dataset_path" in config.given:
        replace(source, config=replace(config, attribute=source.record["config"]["attribute"])).load_data()
    return data


def starting_weights(source: Run, run: Run) -> checkpoint.Arrays:
    """The source's weights. An attribute input that it lacks is added with no effect on what it writes."""
    catalog, read = run.catalog, source.catalog.attributes
    if read and list(read.items()) != list(catalog.attributes.items()):
        raise FairtellError(
            f"--init_ckpt {source.folder} reads the attribute {', '.join(read)}. Keep that --attribute, "
            "with --fairness attribute or coffee, or start from a run without one"
        )
    arrays, _ = checkpoint.load(source.weights_path, source.id)
    weights = make_model(run.config, catalog).named_weights()
    if catalog.attributes and not read:
        for name, fresh in checkpoint.snapshot(weights).items():
            if name not in arrays:
                arrays[name] = fresh if name.startswith("attributes.") else np.zeros_like(fresh)
            elif fresh.ndim == 2:  # attributes come last in a backbone's context
                arrays[name] = np.pad(arrays[name], ((0, 0), (0, fresh.shape[1] - arrays[name].shape[1])))
    checkpoint.restore(weights, arrays, source.weights_path)
    # A discriminator is of use only for the groups that it learnt.
    same_groups = all(getattr(run.config, key) == source.record["config"][key] for key in GROUP_KEYS)
    kept = ("adversary.", "discriminator") if same_groups else ("adversary.",)
    return checkpoint.snapshot(weights) | {name: arrays[name] for name in arrays if name.startswith(kept)}
