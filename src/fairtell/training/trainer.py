"""The epoch loop: steps, validation, selection and saving."""

import logging
import math
import time
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from signal import SIGTERM
from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples, select
from fairtell.data.prepared import Prepared
from fairtell.debiasing.setup import set_up
from fairtell.devices.cluster import cluster
from fairtell.errors import FairtellError, Interrupted
from fairtell.files import write_json_lines
from fairtell.metrics import quick_scores, rating_scores
from fairtell.models.biases import validation_error
from fairtell.models.decoding import Generator
from fairtell.models.inference import HeldOut, generate, graph_inputs, perplexity
from fairtell.models.recommender import Recommender
from fairtell.screen import Board
from fairtell.storage import checkpoint
from fairtell.storage.interrupts import deferred_signals
from fairtell.storage.run_folder import forget_scores
from fairtell.storage.runs import BEST, HISTORY, LAST, Run
from fairtell.training.progress import Pace, Progress, add_step, describe, epoch_figures, runaway_warning

logger = logging.getLogger("fairtell")

SECONDS_BETWEEN_SAVES = 600  # within a long epoch
STEPS_BETWEEN_POINTS = 10  # of TensorBoard's curves
SHOWN_SENTENCES = 3


def save(run: Run, name: str, weights: checkpoint.Arrays, history: list[Any], state: Any = None) -> None:
    """The leader writes a checkpoint, after the epochs that led to it."""
    if cluster().is_leader:
        run.check_is_there()
        write_json_lines(run.folder / HISTORY, history)
        checkpoint.save(run.folder / name, weights, run.id, state)


class Trainer:
    def __init__(
        self, run: Run, data: Prepared, resume: bool, start: checkpoint.Arrays | None, **game: Any
    ) -> None:
        """`start` holds the first weights, and `game` the options of `set_up`."""
        self.run, self.config = run, run.config
        config, catalog = run.config, run.catalog
        self.game, self.batches, valid = set_up(data, catalog, config, **game)
        self.model = self.game.model
        self.weights = self.model.named_weights() | self.game.opponents()
        if start is not None:
            checkpoint.start_from(self.game, start, Path(config.init_ckpt))
        self.validator = Validator(self.model, data.valid, valid, catalog, config)
        self.progress, self.pace = Progress(config.lr, config.max_lr), Pace()
        self.board = Board(run.folder, config.tensorboard and cluster().is_leader)
        self.say_once = cache(logger.info)
        self.best = checkpoint.snapshot(self.weights)
        if resume and (run.folder / LAST).exists():
            self._resume()
        elif "rating" in self._parts():  # the rater starts at the ridge solution, which may stay the best
            self.progress.improves("rating", self._validate()["mse"], epoch=0)

    def fit(self, more_follows: bool = False) -> None:
        with deferred_signals() as signals:
            while not self.progress.done(self.config):
                self._train_epoch(signals)
                self._end_epoch()
            if more_follows:
                self._stop_on(signals)

    def _stop_on(self, signals: list[int]) -> None:
        if cluster().total(len(signals)):
            self._save_last()
            where = f"epoch {self.progress.epoch}, step {self.progress.step}"
            advice = f"Go on with --output_path {self.run.folder} --resume true"
            raise Interrupted(f"stopped and saved at {where}. {advice}", (signals or [SIGTERM])[0])

    def _parts(self) -> dict[str, set[str]]:
        """Groups of weights, each kept from its own best epoch. The last decides when to stop."""
        names, rating = set(self.weights), self.model.rating_names()
        if not self.model.writes:
            return {"rating": names}
        if self.config.select_by == "sum" or not self.run.catalog.rated:
            return {"all": names}
        return {"rating": rating, "text": names - rating}

    def _train_epoch(self, signals: list[int]) -> None:
        progress, steps = self.progress, self.batches.steps
        batches = self.batches.epoch(progress.epoch, progress.step)
        label = f"Epoch {progress.epoch}/{self.config.epochs}"
        clock = saved = time.monotonic()
        with self.pace.begin(label, steps, progress.step):
            for batch in batches:
                self._stop_on(signals)
                rate = progress.rate(self.config, steps)
                report = self.game.play(batch, rate, progress.max_lr)
                losses = {name: float(value) for name, value in report.items() if value.ndim == 0}
                self._check_finite(losses.values())
                add_step(progress.sums, report, batch)
                progress.step += 1
                if (taken := (progress.epoch - 1) * steps + progress.step) % STEPS_BETWEEN_POINTS == 0:
                    self.board.add("step", losses | {"lr": rate}, taken)
                self.pace.step(progress.step, int(batch["present"].sum()) * cluster().size, losses["loss"])
                before, clock = clock, time.monotonic()
                progress.sums["_seconds"] = progress.sums.get("_seconds", 0) + clock - before
                if clock - saved > SECONDS_BETWEEN_SAVES and progress.step < steps:
                    self._save_last()
                    saved = clock

    def _validate(self) -> dict[str, float]:
        self.say_once("Compiling the validation pass")
        return {name: cluster().of_leader(value) for name, value in self.validator.losses().items()}

    def _end_epoch(self) -> None:
        progress, valid = self.progress, self._validate()
        self._check_finite(valid.values())
        mse, text = valid.get("mse", 0.0), valid.get("text_loss", 0.0)
        losses = {"rating": mse, "text": text, "all": mse + text}
        current, gains = checkpoint.snapshot(self.weights), []
        for part, names in self._parts().items():
            gains.append(progress.improves(part, losses[part], progress.epoch))
            if gains[-1]:
                self.best |= {name: current[name] for name in names}
        if cluster().is_leader and (any(gains) or progress.epoch == 1):
            self.run.check_is_there()
            forget_scores(self.run.folder)
            checkpoint.save(self.run.folder / BEST, self.best, self.run.id)
        if self.model.writes and self.config.logged_rows:
            self.say_once("Compiling the decoder, for the log's sentences (--logged_rows 0 skips this)")
        record: dict[str, Any] = {
            "epoch": progress.epoch,
            "seconds": round(progress.sums["_seconds"], 2),
            "lr": progress.lr,
            "train": epoch_figures(progress.sums, self.model.writes and self.model.backbone.has_gate),
            "valid": valid | self.validator.sentences(),
        }
        progress.history.append(record)
        for group in ("train", "valid"):
            self.board.add(group, record[group], progress.epoch)
        progress.end_epoch(gains[-1], self.config)
        self._save_last()
        logger.info(describe(record, self.config))
        if warning := runaway_warning(progress.history, self.config):
            logger.warning(warning)

    def _check_finite(self, losses: Iterable[float]) -> None:
        if not all(map(math.isfinite, losses)):
            best = self.run.folder / BEST
            kept = f"{best} is intact" if best.exists() else "No checkpoint was saved yet"
            raise FairtellError(
                f"the loss became NaN or infinite in epoch {self.progress.epoch}. {kept}. "
                "Train again with a lower --lr, --max_lr or --weight_power"
            )

    def _save_last(self) -> None:
        weights = checkpoint.snapshot(self.game.state())
        save(self.run, LAST, weights, self.progress.history, asdict(self.progress))

    def _resume(self) -> None:
        last, best = self.run.folder / LAST, self.run.folder / BEST
        arrays, state = checkpoint.load(last, self.run.id)
        if state is None:
            raise FairtellError(f"{last} holds weights alone, so training cannot go on from it")
        checkpoint.restore(self.game.state(), arrays, last)
        self.progress = progress = Progress(**state)
        if progress.epoch > 1 or best.exists():
            self.best, _ = checkpoint.load(best, self.run.id)
        if not progress.done(self.config):
            logger.info(f"Resuming at epoch {progress.epoch}, step {progress.step}")
        elif progress.epoch > self.config.epochs:
            logger.info("This run has finished already, after its --epochs")
        else:
            logger.info("This run has finished already, after --endure_times epochs without gain")


class Validator:
    """The figures on validation rows that are logged, and chosen by, after each epoch."""

    def __init__(
        self, model: Recommender, rows: pd.DataFrame, examples: Examples, catalog: Catalog, config: Config
    ) -> None:
        self.model, self.examples, self.catalog, self.config = model, examples, catalog, config
        self.held_out = HeldOut(model, examples, catalog, config)
        self.generator = Generator(model, config, catalog)
        decoded = np.random.default_rng(0).permutation(len(rows))[: config.logged_rows]
        self.rows, self.inputs = rows.iloc[decoded], graph_inputs(select(examples, decoded), config)

    def losses(self) -> dict[str, float]:
        ratings, text = self.held_out()
        true, lengths = self.examples["rating"], self.held_out.lengths
        figures = (
            {"mse": validation_error(ratings, self.examples) * self.model.rates} if self.catalog.rated else {}
        )
        if figures and np.isfinite(ratings).all():
            figures |= rating_scores(true, ratings, self.catalog.rating_low, self.catalog.rating_high)
        if self.model.writes:
            by_position = self.config.text_average == "positions"
            divisor = len(text) * (self.config.seq_max_len + 1) if by_position else lengths.sum()
            figures |= {"text_loss": float(text.sum() / divisor), "perplexity": perplexity(text, lengths)}
        return figures

    def sentences(self) -> dict[str, Any]:
        if not self.model.writes or self.rows.empty:
            return {}
        _, tokens = generate(self.generator, self.inputs, self.config.batch_size)
        mentions = self.rows["mention"].tolist()
        generated = [self.catalog.sentence(*pair) for pair in zip(tokens, mentions, strict=True)]
        samples = [f"[{mention}] {text}" for mention, text in zip(mentions, generated, strict=True)]
        scores = quick_scores(self.rows["sentence"].tolist(), generated, mentions)
        return {**scores, "samples": samples[:SHOWN_SENTENCES]}
