"""What a run goes through: training, and with --fairness coffee a fine-tuning after it."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairtell.data.encoding import training_rows
from fairtell.data.prepared import Prepared
from fairtell.debiasing.game import Game
from fairtell.debiasing.setup import set_up
from fairtell.devices.cluster import cluster
from fairtell.errors import FairtellError
from fairtell.fairness.attributes import Attribute, filled_in
from fairtell.fairness.balancing import balanced_rows
from fairtell.fairness.fine_tuning import FineTuner
from fairtell.fairness.games import RemovalGame
from fairtell.fairness.quality import Quality
from fairtell.files import write_json_lines
from fairtell.storage import checkpoint
from fairtell.storage.runs import BEST, HISTORY, LAST, PRETRAINED, Run, stored_settings
from fairtell.training.ranking import train_ranker
from fairtell.training.trainer import Trainer
from fairtell.training.warm_start import open_source, starting_weights

logger = logging.getLogger("fairtell")


class Stages:
    """Building this tries Q and reads --init_ckpt, and writes nothing: their faults cost no earlier run."""

    def __init__(
        self,
        run: Run,
        data: Prepared,
        attributes: list[Attribute],
        resume: bool,
        start: checkpoint.Arrays | None = None,
    ) -> None:
        """`start` holds the weights that an update trains further."""
        data = filled_in(data, attributes)
        self.run, self.data, self.attributes, self.resume = run, data, attributes, resume
        config = run.config
        self.fine_tunes = config.fairness == "coffee" and config.fairness_steps != 0
        self.pretrained = resume and (run.folder / PRETRAINED).exists()
        if self.pretrained and config.epochs != run.record["config"]["epochs"]:
            raise FairtellError(f"--epochs cannot change: {run.folder} has finished its pre-training")
        self.weights = start
        self.players: Callable[..., Game] = Game
        self.chosen: np.ndarray | None = None
        under_way = resume and all((run.folder / name).exists() for name in (BEST, LAST))
        if config.init_ckpt and not self.pretrained and not under_way:
            source = open_source(replace(config, given=config.given & {"model"}))
            self.weights, self.history = starting_weights(source, run), source.history()
        if config.fairness in ("adversarial", "coffee"):
            self.players = partial(RemovalGame, attributes=attributes)
        if config.fairness == "balanced" or self.fine_tunes:
            self.quality = Quality(config.quality, run.catalog.forms)
        if config.fairness == "balanced":
            rows = training_rows(data.train, config)
            groups = [attribute.groups(rows[attribute.side]) for attribute in attributes]
            self.chosen = balanced_rows(self.quality(rows["sentence"].tolist()), groups, config.seed)
        if self.fine_tunes:
            self.unit = self.quality.spread(data.train["sentence"].tolist())

    def fit(self) -> None:
        if not self.pretrained and self.fine_tunes and self.run.config.init_ckpt and self.weights is not None:
            self._keep_pretrained(self.weights, self.history)
        elif not self.pretrained:
            self._train()
        if self.fine_tunes:
            FineTuner(self.run, self.data, self.attributes, self.quality, self.unit).fit()
        # A format 1 run that had finished answers as it did; one that goes on training gains a ranker.
        if cluster().is_leader and not self.run.record["finished"]:
            train_ranker(self.run, self.data)
        self._record(finished=True)

    def _train(self) -> None:
        run = self.run
        build = partial(set_up, players=self.players, chosen=self.chosen)
        trainer = Trainer(run, self.data, self.resume, build, self.weights)
        self._record(finished=run.record["finished"] and trainer.progress.done(run.config))
        trainer.fit(more_follows=self.fine_tunes)
        if self.fine_tunes:
            self._keep_pretrained(trainer.best, trainer.progress.history)
        kept = ", ".join(f"{part} from epoch {epoch}" for part, epoch in trainer.progress.best_epoch.items())
        if cluster().is_leader:
            run.check_is_there()
            logger.info(f"Saved {run.folder / (PRETRAINED if self.fine_tunes else BEST)} ({kept})")

    def _keep_pretrained(self, weights: checkpoint.Arrays, history: list[dict[str, Any]]) -> None:
        if cluster().is_leader:
            self.run.check_is_there()
            write_json_lines(self.run.folder / HISTORY, history)
            checkpoint.save(self.run.folder / PRETRAINED, weights, self.run.id)

    def _record(self, finished: bool) -> None:
        config = self.run.config
        if cluster().is_leader:
            self.run.update(device=config.device_target, config=stored_settings(config), finished=finished)
