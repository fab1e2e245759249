"""The `compare` command."""

import logging
from pathlib import Path

from fairtell.errors import FairtellError
from fairtell.experiments.corpus import MODEL_FREE_ROWS, Corpus
from fairtell.experiments.document import write_comparison
from fairtell.experiments.folders import differing_in, read_rows, report_folder
from fairtell.experiments.options import data_name, listed, parse_pairs, pick
from fairtell.experiments.plan import Experiment, Flags
from fairtell.experiments.running import Outcome, Runner
from fairtell.experiments.store import DEVICE_KEYS

logger = logging.getLogger("fairtell")


def run_compare(given: dict[str, str], bare: list[str]) -> None:
    flags = Flags.parse(given, "compare")
    if bool(bare) == ("config_path" in given):
        raise FairtellError(
            "give either run folders or --config_path EXPERIMENT.yaml; see fairtell compare --help"
        )
    if not bare:
        return _run_experiment(flags)
    for flag in sorted(given.keys() - {"output_path", "reference", "pairs", *DEVICE_KEYS}):
        raise FairtellError(
            f"--{flag} is for an experiment (--config_path). Run folders are compared as they are"
        )
    folder, runs = report_folder(flags.output_path or "outputs/comparison"), read_rows(bare, flags.settings)
    names = [*runs, *MODEL_FREE_ROWS]
    reference = pick(flags.reference, names, "reference row") if flags.reference else ""
    pairs = parse_pairs(flags.pairs, names) + differing_in(runs, "debias", "none")
    name = data_name(runs[names[0]][0].settings["dataset_path"])
    corpus = Corpus(name, runs, reference, pairs, dict(differing_in(runs, "ablate", "")))
    write_comparison(folder, "Comparison of runs", [corpus], Outcome())


def _run_experiment(flags: Flags) -> None:
    plan = Experiment(flags)
    if not flags.resume:
        raise FairtellError("an experiment always resumes. To start anew, choose another --output_path")
    own_data = f"-{'-'.join(plan.datasets)}" if flags.settings.get("dataset_path") else ""
    folder = report_folder(flags.output_path or f"outputs/{Path(flags.config_path).stem}{own_data}")
    runner = Runner(plan, folder, flags.overwrite)
    datasets = [pick(name, plan.datasets, "data set") for name in listed(flags.datasets)] or plan.datasets
    rows = [pick(name, plan.rows, "row") for name in listed(flags.rows)] or plan.rows
    if not flags.tables_only:
        runner.work([run for run in plan.runs() if run[0] in datasets and run[1] in rows])
    outcome, likes = runner.gather(), {name: row.like or "" for name, row in plan.rows.items()}
    corpora = [
        Corpus(name, {row: runs[row] for row in plan.rows if row in runs}, plan.reference, plan.pairs, likes)
        for name in plan.datasets
        if (runs := outcome.runs.get(name))
    ]
    if corpora:
        on_test = all(corpus.split == "test" for corpus in corpora)
        write_comparison(folder if on_test else folder / "valid", plan.title, corpora, outcome)
    if outcome.pending:
        logger.info(f"{len(outcome.pending)} of the experiment's {len(plan.runs())} runs have not finished")
    for label, cause in outcome.failures.items():
        raise FairtellError(f"{len(outcome.failures)} of {len(plan.runs())} runs failed. {label}: {cause}")
    if not corpora:
        raise FairtellError(f"no run of this experiment has finished in {folder}, so there are no tables yet")
