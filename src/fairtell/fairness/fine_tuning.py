"""COFFEE's second stage: a bounded number of steps from `pretrained.ckpt`, checked on validation rows.

It runs on one worker.
"""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from fairtell.data.encoding import encode
from fairtell.data.prepared import Prepared
from fairtell.debiasing.setup import set_up
from fairtell.errors import FairtellError, Interrupted
from fairtell.fairness.attributes import Attribute
from fairtell.fairness.games import FineTuningGame, Leads, swapped
from fairtell.fairness.measures import Trial, ddp, ddp_by_chance, grouping_of, sampling_noise, some_rows
from fairtell.fairness.quality import Quality, QualityError
from fairtell.fairness.removal import centre_groups
from fairtell.files import write_json_lines
from fairtell.models.inference import HeldOut, perplexity
from fairtell.screen import Board, step_bar
from fairtell.storage import checkpoint
from fairtell.storage.interrupts import deferred_signals
from fairtell.storage.runs import BEST, FINE_TUNING, LAST, PRETRAINED, Run

logger = logging.getLogger("fairtell")

STATE = "fine_tuning"
# A step costs three or four of pre-training's, so this share keeps this stage the shorter one.
STEP_SHARE, MOST_STEPS = 0.15, 400
CHECKS = 4
WARM_UP = 0.1
CHECKED_ROWS, CHECKED_SAMPLES = 512, 2
NOISE_IN_FLOORS = 2.5  # a gap by chance is 0.8 standard errors


@dataclass
class Tuning:
    """Where a fine-tuning stands, and which of its steps to keep."""

    steps: int
    step: int = 0  # done
    seconds: float = 0.0
    checks: list[dict[str, Any]] = field(default_factory=list)
    leads: list[list[float]] = field(default_factory=list)  # the sums of `Leads`, as last saved

    @property
    def check_is_due(self) -> bool:
        on_schedule = self.step == self.steps or self.step % math.ceil(self.steps / CHECKS) == 0
        return on_schedule and all(check["step"] != self.step for check in self.checks)

    @property
    def rate_share(self) -> float:
        return min((self.step + 1) / (WARM_UP * self.steps), 1 - self.step / self.steps)

    @property
    def best(self) -> dict[str, Any]:
        """The latest check that none beats by more than noise. The rate falls, so later is steadier."""
        lowest = min(check["criterion"] for check in self.checks)
        return [check for check in self.checks if check["criterion"] <= lowest + check.get("margin", 0)][-1]


class FineTuner:
    def __init__(
        self, run: Run, data: Prepared, attributes: list[Attribute], quality: Quality, unit: float
    ) -> None:
        self.run, self.config, self.attributes = run, run.config, attributes
        players = partial(FineTuningGame, attributes=attributes, quality=quality, unit=unit)
        game, self.batches, _ = set_up(data, run.catalog, run.config, players)
        self.game = cast(FineTuningGame, game)
        self.judge = Judge(self.game, data.valid, attributes)
        self.board = Board(run.folder, run.config.tensorboard)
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
            usual = max(min(int(STEP_SHARE * pretraining), MOST_STEPS), 1)
            self.tuning = Tuning(run.config.fairness_steps or usual)
        self.game.leads = Leads(self.game.sizes, self.tuning.leads)

    def fit(self) -> None:
        tuning, folder = self.tuning, self.run.folder
        resume = f"--output_path {folder} --resume true"
        with deferred_signals() as signals, step_bar("Fine-tuning", tuning.steps, tuning.step) as bar:
            while tuning.check_is_due or tuning.step < tuning.steps:
                if signals:
                    self._save_last()
                    where = f"step {tuning.step} of fine-tuning"
                    raise Interrupted(f"stopped and saved at {where}. Go on with {resume}", signals[0])
                try:
                    self._check() if tuning.check_is_due else self._step()
                except QualityError as error:
                    self._save_last()
                    advice = f"The run is saved; go on with {resume} --quality {self.config.quality}"
                    raise FairtellError(str(error), advice) from error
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
        # About two standard errors of the criterion, whose noise is mostly that of the groups' means.
        check["margin"] = self.price * NOISE_IN_FLOORS * check["ddp_floor"]
        if tuning.best is check:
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
        self.tuning.leads = self.game.leads.sums.tolist()
        folder, state = self.run.folder, {STATE: asdict(self.tuning)}
        checkpoint.save(folder / LAST, checkpoint.snapshot(self.game.state()), self.run.id, state)
        write_json_lines(folder / FINE_TUNING, self.tuning.checks)


class Judge:
    """Every check uses the same rows, swaps and draws, so that two of them differ by the weights alone."""

    def __init__(self, game: FineTuningGame, valid: pd.DataFrame, attributes: Sequence[Attribute]) -> None:
        self.game, self.attributes, self.rows = game, attributes, some_rows(valid, CHECKED_ROWS)
        config, catalog = game.config, game.catalog
        examples = encode(self.rows, catalog, config.seq_max_len)
        self.held_out = HeldOut(game.model, examples, catalog, config)
        rng = np.random.default_rng([config.seed, 9])
        self.draws = rng.random((len(self.rows), CHECKED_SAMPLES, config.seq_max_len), dtype=np.float32)
        self.swapped = swapped(examples["attributes"], [len(one.values) for one in attributes], rng)

    def __call__(self) -> dict[str, Any]:
        game = self.game
        trial = Trial(game.sampler.graph, self.rows, self.draws, game.quality, game.catalog, game.config)
        differences = trial.own.quality - trial.write(np.arange(len(self.rows)), self.swapped).quality
        quality, text = trial.own.quality.mean(1), self.held_out()[1]
        ind_cf = float(np.abs(differences.mean(1)).mean())
        groupings = {one.name: grouping_of(self.rows, one) for one in self.attributes}
        return {
            "text_loss": float(text.mean()) / (game.config.seq_max_len + 1),
            "perplexity": perplexity(text, self.held_out.lengths),
            "ind_cf": ind_cf,
            "ind_cf_above_floor": ind_cf - float(sampling_noise(differences).mean()),
            "ddp": float(np.mean([ddp(quality, grouping).score for grouping in groupings.values()])),
            "ddp_floor": float(np.mean([ddp_by_chance(quality, one)[0] for one in groupings.values()])),
            "lowest_mean_quality": min(
                grouping.mean(quality, group).score
                for grouping in groupings.values()
                for group in grouping.compared
            ),
        }


def criterion(check: dict[str, Any], before: dict[str, Any], price: float) -> float:
    """The text loss, plus `price` times the two gaps and any fall of the worst-off group. Lower is better."""
    fall = max(before["lowest_mean_quality"] - check["lowest_mean_quality"], 0.0)
    return check["text_loss"] + price * (check["ind_cf"] + check["ddp"] + fall)
