"""Working through an experiment, and gathering what has finished."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from fairtell.errors import FairtellError, Interrupted
from fairtell.experiments.finished import ScoredRun, read_history
from fairtell.experiments.options import Settings, slug
from fairtell.experiments.plan import Experiment
from fairtell.experiments.search import CRITERIA, RATING_MODELS, describe, grid_points, validation_loss
from fairtell.experiments.store import Changed, Job, Pending, Store
from fairtell.report import Cell, Number

logger = logging.getLogger("fairtell")

Chosen = dict[str, Settings]  # by row


@dataclass
class Outcome:
    runs: dict[str, dict[str, list[ScoredRun]]] = field(default_factory=dict)  # by data set and row
    trials: dict[tuple[str, str], list[list[Cell]]] = field(default_factory=dict)  # likewise
    failures: dict[str, str] = field(default_factory=dict)  # by the run's label
    pending: list[str] = field(default_factory=list)


class Runner:
    def __init__(self, plan: Experiment, folder: Path, overwrite: bool = False) -> None:
        self.plan, self.folder, self.store, self.outcome = plan, folder / "runs", Store(overwrite), Outcome()

    def work(self, runs: list[tuple[str, str, int]]) -> None:
        if not runs:
            raise FairtellError("none of these rows runs on these data sets. Change --rows or --datasets")
        for dataset, row, _ in runs:  # bad data stops us before hours pass
            self.store.data(self.plan.config(dataset, row, {}))
        self.store.working = True
        for done, run in enumerate(runs, 1):
            logger.info(f"[{done}/{len(runs)}] {(label := self._label(*run))}")
            self._attempt(*run)
            if label in self.outcome.failures:
                logger.warning(f"{label}: {self.outcome.failures[label]}")

    def gather(self) -> Outcome:
        """What the folder holds of the whole experiment, whatever this call has worked on."""
        self.store.working, self.outcome = False, Outcome()
        for run in self.plan.runs():
            self._attempt(*run)
        return self.outcome

    def _label(self, dataset: str, row: str, repeat: int) -> str:
        return f"{row} on {dataset}" + (f" (seed {repeat + 1})" if self.plan.rows[row].seeds > 1 else "")

    def _attempt(self, dataset: str, row: str, repeat: int) -> None:
        try:
            job = self._job(dataset, row, self._chosen(dataset, row), repeat)
            folder = self.store.trained(job)
            run = self.store.scored(job, folder)
            self.outcome.runs.setdefault(dataset, {}).setdefault(row, []).append(run)
            if (audit := self.plan.rows[row].audit) is not None and run.writes:
                usual = next(one.audit for one in self.plan.rows.values() if one.audit is not None)
                run.fairness = self.store.audited(job, folder, audit, apart=audit != usual)
        except Interrupted:
            raise
        except FairtellError as error:
            self.outcome.failures[self._label(dataset, row, repeat)] = str(error)
        except Pending:
            self.outcome.pending.append(self._label(dataset, row, repeat))

    def _job(self, dataset: str, row: str, chosen: Chosen, repeat: int) -> Job:
        config, point, start = self.plan.config(dataset, row, chosen, repeat), chosen.get(row, {}), None
        name = "-".join([f"seed{config.seed}", *(slug(f"{key}{value}") for key, value in point.items())])
        if earlier := self.plan.rows[row].start_from:
            start = self.store.trained(self._job(dataset, earlier, chosen, repeat))
        label = f"{self._label(dataset, row, repeat)} {describe(point)}".strip()
        home = self.folder / slug(dataset)
        return Job(label, home / slug(row) / name, self.store.as_begun(config, home), start)

    def _chosen(self, dataset: str, row: str) -> Chosen:
        chosen: Chosen = {}
        for member in self.plan.ancestors(row):
            if self.plan.grid(dataset, member):
                chosen[member] = self._search(dataset, member, chosen)
        return chosen

    def _search(self, dataset: str, row: str, chosen: Chosen) -> Settings:
        """On the first seed. Nothing is chosen until every point has finished or failed."""
        config, losses, waiting, cause = self.plan.config(dataset, row, chosen), {}, False, ""
        by = "mse" if config.model in RATING_MODELS else self.plan.rows[row].search_by
        points = grid_points(self.plan.grid(dataset, row), config)
        for at, point in enumerate(points):
            job = self._job(dataset, row, chosen | {row: point}, 0)
            try:
                folder = self.store.trained(job)
            except (Interrupted, Changed):
                raise
            except Pending:
                waiting = True
            except FairtellError as error:  # as a learning rate that diverges
                cause = str(error)
            else:
                if not (history := read_history(folder)):
                    raise FairtellError(f"{folder} has no epochs to search by. If it lost them, remove it")
                losses[at] = validation_loss(history, job.config, by)
        if waiting:
            raise Pending()
        if not losses:
            raise FairtellError(f"no point of the search of {row} finished. The last: {cause}")
        best = min(losses, key=losses.__getitem__)
        self.outcome.trials[dataset, row] = [
            [describe(point), CRITERIA[by], Number(losses[at], 4, bold=at == best), "chosen" * (at == best)]
            if at in losses
            else [describe(point), CRITERIA[by], None, "failed"]
            for at, point in enumerate(points)
        ]
        return points[best]
