"""COFFEE's second stage: a bounded number of steps from `pretrained.ckpt`, checked on validation rows."""

import logging
import math
import time
from dataclasses import asdict
from functools import partial
from signal import SIGTERM
from typing import cast

from tqdm import tqdm

from fairtell.data.prepared import Prepared
from fairtell.debiasing.setup import set_up
from fairtell.devices.cluster import cluster
from fairtell.errors import FairtellError, Interrupted
from fairtell.fairness.attributes import Attribute
from fairtell.fairness.games import FineTuningGame
from fairtell.fairness.quality import Quality, QualityError
from fairtell.fairness.removal import centre_groups
from fairtell.fairness.rewards import Leads
from fairtell.fairness.selection import Judge, Tuning, criterion, default_steps, margin
from fairtell.files import write_json_lines
from fairtell.screen import Board, is_watched
from fairtell.storage import checkpoint
from fairtell.storage.interrupts import deferred_signals
from fairtell.storage.runs import BEST, FINE_TUNING, LAST, PRETRAINED, Run

logger = logging.getLogger("fairtell")

STATE = "fine_tuning"


class FineTuner:
    def __init__(
        self, run: Run, data: Prepared, attributes: list[Attribute], quality: Quality, unit: float
    ) -> None:
        self.run, self.config, self.attributes = run, run.config, attributes
        players = partial(FineTuningGame, attributes=attributes, quality=quality, unit=unit)
        game, self.batches, _ = set_up(data, run.catalog, run.config, players)
        self.game = cast(FineTuningGame, game)
        self.judge = Judge(self.game, data.valid, attributes)
        self.board = Board(run.folder, run.config.tensorboard and cluster().is_leader)
        self.price = run.config.fairness_reg / unit
        last, start = run.folder / LAST, run.folder / PRETRAINED
        arrays, state = checkpoint.load(last, run.id) if last.exists() else ({}, None)
        if state and STATE in state:
            checkpoint.restore(self.game.state(), arrays, last)
            self.tuning = Tuning(**state[STATE])
            logger.info(f"Resuming at step {self.tuning.step} of fine-tuning")
        else:
            checkpoint.start_from(self.game, checkpoint.load(start, run.id)[0], start)
            pretraining = (len(run.history()) or run.config.epochs) * self.batches.steps
            self.tuning = Tuning(run.config.fairness_steps or default_steps(pretraining))
        self.game.leads = Leads(self.game.sizes, self.tuning.leads)

    def fit(self) -> None:
        tuning, folder = self.tuning, self.run.folder
        resume = f"--output_path {folder} --resume true"
        bar = tqdm(
            None,
            "Fine-tuning",
            tuning.steps,
            False,
            initial=tuning.step,
            unit="step",
            disable=not is_watched(),
        )
        with deferred_signals() as signals, bar:
            while tuning.check_is_due or tuning.step < tuning.steps:
                if cluster().total(len(signals)):
                    self._save_last()
                    where = f"step {tuning.step} of fine-tuning"
                    raise Interrupted(
                        f"stopped and saved at {where}. Go on with {resume}", (signals or [SIGTERM])[0]
                    )
                try:
                    self._check() if tuning.check_is_due else self._step()
                except QualityError as error:
                    self._save_last()
                    raise FairtellError(f"{error}. The run is saved; go on with {resume}") from error
                bar.update(tuning.step - bar.n)
        kept = tuning.best["step"]
        if not kept:
            logger.warning("No step did better than the pre-trained model. Try another --fairness_reg")
        logger.info(f"Saved {folder / BEST} (step {kept} of fine-tuning, which took {tuning.seconds:.0f} s)")

    def _step(self) -> None:
        tuning, config, started = self.tuning, self.config, time.monotonic()
        passes, step = divmod(tuning.step, self.batches.steps)
        epoch = config.epochs + 1 + passes
        batch = self.batches.collate(self.batches.plan(epoch)[step], epoch, step)
        report = self.game.play(batch, config.fairness_lr * tuning.rate_share, config.max_lr)
        self._check_finite(float(report["loss"]))
        tuning.step += 1
        tuning.seconds += time.monotonic() - started

    def _check(self) -> None:
        tuning, model, started = self.tuning, self.game.model, time.monotonic()
        check = {"step": tuning.step} | self.judge()
        self._check_finite(check["text_loss"])
        tuning.checks.append(check)
        check["criterion"] = criterion(check, tuning.checks[0], self.price)
        check["margin"] = margin(check, self.price)
        if tuning.best is check and cluster().is_leader:
            kept = checkpoint.snapshot(model.named_weights() | self.game.opponents())
            checkpoint.save(self.run.folder / BEST, kept, self.run.id)
        if not tuning.step:  # the model as it came has been judged, and may now change
            for attribute in self.attributes:
                centre_groups(model, attribute, self.run.catalog)
        tuning.seconds += time.monotonic() - started
        check["seconds"] = round(tuning.seconds, 2)
        self.board.add("fine_tuning", check, tuning.step)
        self._save_last()
        logger.info(
            f"Fine-tuning {tuning.step}/{tuning.steps}: perplexity {check['perplexity']:.3f}, "
            f"Ind-CF {check['ind_cf']:.3f} ({check['ind_cf_above_floor']:.3f} above its floor), "
            f"DDP {check['ddp']:.3f}, worst-off group's Q {check['lowest_mean_quality']:.3f}"
        )

    def _check_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise FairtellError(
                f"the loss became NaN or infinite in fine-tuning. {self.run.folder / PRETRAINED} is intact: "
                "give it to --init_ckpt with a lower --fairness_lr or --fairness_reg"
            )

    def _save_last(self) -> None:
        if not cluster().is_leader:
            return
        self.tuning.leads = self.game.leads.sums.tolist()
        folder, state = self.run.folder, {STATE: asdict(self.tuning)}
        checkpoint.save(folder / LAST, checkpoint.snapshot(self.game.state()), self.run.id, state)
        write_json_lines(folder / FINE_TUNING, self.tuning.checks)
