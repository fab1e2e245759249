"""The `compare` command."""

import logging
from collections.abc import Collection
from pathlib import Path

from fairtell.config.aliases import ALIASES
from fairtell.config.loading import typed_settings
from fairtell.config.schema import KEY_TYPES
from fairtell.config.values import to_bool
from fairtell.errors import FairtellError
from fairtell.experiments.corpus import Corpus, build_corpus
from fairtell.experiments.document import cautions, comparison_blocks
from fairtell.experiments.finished import RECORD
from fairtell.experiments.folders import differing_in, read_rows
from fairtell.experiments.options import check_flags, listed, parse_pairs, pick
from fairtell.experiments.plan_file import read_experiment, run_settings
from fairtell.experiments.rows import MODEL_FREE_ROWS
from fairtell.experiments.running import Outcome, Runner
from fairtell.experiments.store import DEVICE_KEYS
from fairtell.report import Table
from fairtell.report.formats import screen_table, write_report

logger = logging.getLogger("fairtell")

REPORT_FLAGS = ("output_path", "reference", "pairs")
EXPERIMENT_FLAGS = (
    "config_path",
    "rows",
    "datasets",
    "seeds",
    "search",
    "tables_only",
    "overwrite",
    "resume",
)


def run_compare(flags: dict[str, str], bare: list[str]) -> None:
    check_flags(flags, [*REPORT_FLAGS, *EXPERIMENT_FLAGS, *KEY_TYPES, *ALIASES], "compare")
    if bool(bare) == ("config_path" in flags):
        raise FairtellError(
            "give either run folders or --config_path EXPERIMENT.yaml; see fairtell compare --help"
        )
    if bare:
        _compare_folders(flags, bare)
    else:
        _run_experiment(flags)


def report_folder(name: str) -> Path:
    folder = Path(name).expanduser()
    if folder.exists() and not folder.is_dir():
        raise FairtellError(f"--output_path {folder} is a file. Name a folder")
    if (folder / RECORD).exists():
        raise FairtellError(f"--output_path {folder} is a run's folder, with its own report. Name another")
    return folder


def _compare_folders(flags: dict[str, str], arguments: list[str]) -> None:
    for flag in flags:
        if flag not in (*REPORT_FLAGS, *DEVICE_KEYS):
            raise FairtellError(
                f"--{flag} is for an experiment (--config_path). Run folders are compared as they are"
            )
    folder = report_folder(flags.get("output_path") or "outputs/comparison")
    runs = read_rows(arguments, typed_settings({key: flags[key] for key in DEVICE_KEYS if key in flags}))
    names = [*runs, *MODEL_FREE_ROWS]
    reference = pick(flags["reference"], names, "reference row") if "reference" in flags else ""
    pairs = parse_pairs(flags.get("pairs"), names) + differing_in(runs, "debias", "none")
    source = Path(next(iter(runs.values()))[0].settings["dataset_path"] or "sample")
    name = source.name.split(".")[0]
    name = (source.parent.name if name == "reviews" else name) or "data"
    corpus = build_corpus(name, runs, reference, pairs, dict(differing_in(runs, "ablate", "")))
    _report(folder, "Comparison of runs", [corpus], Outcome())


def _run_experiment(flags: dict[str, str]) -> None:
    settings = {key: value for key, value in flags.items() if key not in (*REPORT_FLAGS, *EXPERIMENT_FLAGS)}
    experiment = read_experiment(flags["config_path"], flags, run_settings(settings))
    if not to_bool("resume", flags.get("resume", True)):
        raise FairtellError("an experiment always resumes. To start anew, choose another --output_path")
    own_data = f"-{'-'.join(experiment.datasets)}" if flags.get("dataset_path") else ""
    folder = report_folder(flags.get("output_path") or f"outputs/{Path(flags['config_path']).stem}{own_data}")
    runner = Runner(experiment, folder, to_bool("overwrite", flags.get("overwrite", False)))
    datasets = _selected(flags.get("datasets"), experiment.datasets, "data set")
    rows = _selected(flags.get("rows"), experiment.rows, "row")
    if not to_bool("tables_only", flags.get("tables_only", False)):
        runner.work(datasets, rows)
    outcome = runner.gather()
    likes = {row.name: row.like for row in experiment.rows.values()}
    corpora = [
        build_corpus(
            name,
            {row: outcome.runs[name][row] for row in experiment.rows if row in outcome.runs[name]},
            experiment.reference,
            experiment.pairs,
            likes,
        )
        for name in experiment.datasets
        if name in outcome.runs
    ]
    if corpora:
        on_test = all(corpus.split == "test" for corpus in corpora)
        _report(folder if on_test else folder / "valid", experiment.title, corpora, outcome)
    if outcome.pending:
        logger.info(
            f"{len(outcome.pending)} of the experiment's {len(runner.planned())} runs have not finished"
        )
    if outcome.failures:
        label, cause = next(iter(outcome.failures.items()))
        raise FairtellError(
            f"{len(outcome.failures)} of {len(runner.planned())} runs failed. {label}: {cause}"
        )
    if not corpora:
        raise FairtellError(f"no run of this experiment has finished in {folder}, so there are no tables yet")


def _selected(value: str | None, known: Collection[str], what: str) -> list[str]:
    return list(known) if value is None else [pick(name, known, what) for name in listed(value)]


def _report(folder: Path, title: str, corpora: list[Corpus], outcome: Outcome) -> None:
    blocks = comparison_blocks(corpora, outcome)
    write_report(folder, title, blocks)
    for block in blocks:
        if isinstance(block, Table) and block.rows and block.name.endswith(("-table2", "-table3")):
            print(screen_table(block), end="\n\n")
    for corpus in corpora:
        for caution in cautions(corpus):
            logger.warning(f"{corpus.name}: {caution}")
    print(f"Wrote report.html, report.md, tables/ (CSV and LaTeX) and figures/ to {folder}")
