"""Working through an experiment, and gathering what has finished."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from fairtell.errors import FairtellError, Interrupted
from fairtell.experiments.finished import ScoredRun, read_history
from fairtell.experiments.options import slug
from fairtell.experiments.plan import DataSet, Experiment, PlannedRow, Settings
from fairtell.experiments.search import CRITERIA, criterion, describe, grid_points, validation_loss
from fairtell.experiments.store import Changed, Job, Pending, Store

logger = logging.getLogger("fairtell")

Chosen = dict[str, Settings]  # by row


@dataclass
class Trial:
    point: Settings
    criterion: str
    loss: float | None  # None if its training failed
    chosen: bool = False


@dataclass
class Outcome:
    runs: dict[str, dict[str, list[ScoredRun]]] = field(default_factory=dict)  # by data set and row
    trials: dict[tuple[str, str], list[Trial]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)  # by the run's label
    pending: list[str] = field(default_factory=list)


class Runner:
    def __init__(self, experiment: Experiment, folder: Path, overwrite: bool = False) -> None:
        self.experiment, self.folder, self.store = experiment, folder / "runs", Store(overwrite)
        self.outcome = Outcome()

    def planned(self) -> list[tuple[DataSet, PlannedRow, int]]:
        """Every row's first seed comes before any second one, so that the tables fill early."""
        experiment = self.experiment
        return [
            (dataset, row, repeat)
            for repeat in range(max(row.seeds for row in experiment.rows.values()))
            for dataset in experiment.datasets.values()
            for row in experiment.rows.values()
            if repeat < experiment.seed_count(dataset, row)
        ]

    def work(self, datasets: Collection[str], rows: Collection[str]) -> None:
        wanted = [run for run in self.planned() if run[0].name in datasets and run[1].name in rows]
        if not wanted:
            raise FairtellError("none of these rows runs on these data sets. Change --rows or --datasets")
        for dataset in {
            run[0].name: run[0] for run in wanted
        }.values():  # bad data stops us before hours pass
            first = next(row for other, row, _ in wanted if other is dataset)
            self.store.fingerprint(self.experiment.config(dataset, first, {}))
        self.store.working = True
        for done, run in enumerate(wanted, 1):
            label = _label(*run)
            logger.info(f"[{done}/{len(wanted)}] {label}")
            self._attempt(*run)
            if label in self.outcome.failures:
                logger.warning(f"{label}: {self.outcome.failures[label]}")

    def gather(self) -> Outcome:
        """What the folder holds of the whole experiment, whatever this call has worked on."""
        self.store.working, self.outcome = False, Outcome()
        for run in self.planned():
            self._attempt(*run)
        return self.outcome

    def _attempt(self, dataset: DataSet, row: PlannedRow, repeat: int) -> None:
        try:
            job = self._job(dataset, row, self._chosen(dataset, row), repeat)
            folder = self.store.trained(job)
            run = self.store.scored(job, folder)
            self.outcome.runs.setdefault(dataset.name, {}).setdefault(row.name, []).append(run)
            if row.audit is not None and run.writes:
                usual = next(one.audit for one in self.experiment.rows.values() if one.audit is not None)
                run.fairness = self.store.audited(job, folder, row.audit, apart=row.audit != usual)
        except Interrupted:
            raise
        except FairtellError as error:
            self.outcome.failures[_label(dataset, row, repeat)] = str(error)
        except Pending:
            self.outcome.pending.append(_label(dataset, row, repeat))

    def _job(self, dataset: DataSet, row: PlannedRow, chosen: Chosen, repeat: int) -> Job:
        config, point = self.experiment.config(dataset, row, chosen, repeat), chosen.get(row.name, {})
        name = "-".join([f"seed{config.seed}", *(slug(f"{key}{value}") for key, value in point.items())])
        start = None
        if row.start_from:
            earlier = self.experiment.rows[row.start_from]
            start = self.store.trained(self._job(dataset, earlier, self._chosen(dataset, earlier), repeat))
        label = f"{_label(dataset, row, repeat)} {describe(point)}".strip()
        return Job(label, self.folder / slug(dataset.name) / slug(row.name) / name, config, start)

    def _chosen(self, dataset: DataSet, row: PlannedRow) -> Chosen:
        chosen: Chosen = {}
        for member in self.experiment.ancestors(row):
            if dataset.search(member):
                chosen[member.name] = self._search(dataset, member, chosen)
        return chosen

    def _search(self, dataset: DataSet, row: PlannedRow, chosen: Chosen) -> Settings:
        """On the first seed. Nothing is chosen until every point has finished or failed."""
        config, trials, waiting, cause = self.experiment.config(dataset, row, chosen), [], False, ""
        by = criterion(row.search_by, config)
        for point in grid_points(dataset.search(row), config):
            job = self._job(dataset, row, chosen | {row.name: point}, 0)
            try:
                folder = self.store.trained(job)
            except (Interrupted, Changed):
                raise
            except Pending:
                waiting = True
            except FairtellError as error:  # as a learning rate that diverges
                trials.append(Trial(point, CRITERIA[by], None))
                cause = str(error)
            else:
                if not (history := read_history(folder)):
                    raise FairtellError(f"{folder} has lost its history.jsonl. Remove the folder")
                trials.append(Trial(point, CRITERIA[by], validation_loss(history, job.config, by)))
        if waiting:
            raise Pending()
        finished = [(trial.loss, at) for at, trial in enumerate(trials) if trial.loss is not None]
        if not finished:
            raise FairtellError(f"no point of the search of {row.name} finished. The last: {cause}")
        best = trials[min(finished)[1]]
        best.chosen, self.outcome.trials[dataset.name, row.name] = True, trials
        return best.point


def _label(dataset: DataSet, row: PlannedRow, repeat: int) -> str:
    return f"{row.name} on {dataset.name}" + (f" (seed {repeat + 1})" if row.seeds > 1 else "")
