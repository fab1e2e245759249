"""The `compare` command, the order of its report, and its warnings."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairtell.errors import FairtellError
from fairtell.experiments.corpus import Corpus
from fairtell.experiments.options import MODEL_FREE_ROWS, data_name, listed, parse_pairs, pick, slug
from fairtell.experiments.outputs import (
    Output,
    differing_in,
    name_files,
    path_and_name,
    read_rows,
    report_folder,
)
from fairtell.experiments.plan import Experiment, Flags, describe
from fairtell.experiments.running import DEVICE_KEYS, Outcome, Runner
from fairtell.experiments.tables import fairness_blocks, fold_table, popularity_blocks, score_tables
from fairtell.metrics.bertscore import bert_scorer
from fairtell.report.blocks import Block, Chart, Line, Number, Sections, Table, Text
from fairtell.report.formats import on_screen, write_report
from fairtell.report.measures import SYNTHETIC
from fairtell.report.sections import ranking_blocks, served_table, training_chart

logger = logging.getLogger("fairtell")

ON_SCREEN = ("-served", "-ranking", "-table2", "-table3")


def run_compare(given: dict[str, str], bare: list[str]) -> None:
    flags = Flags.parse(given, "compare")
    if "config_path" in given:
        return _run_experiment(flags, bare)
    others = [one for one in bare if (path := path_and_name(one)[0]).is_file() and path.suffix != ".ckpt"]
    if bare == others:
        advice = "Files are scored alone by `fairtell score`" if bare else "See fairtell compare --help"
        raise FairtellError(f"give either run folders or --config_path EXPERIMENT.yaml. {advice}")
    for flag in sorted(given.keys() - {"output_path", "reference", "pairs", "bertscore_model", *DEVICE_KEYS}):
        raise FairtellError(f"--{flag} is for an experiment (--config_path). Runs are compared as they are")
    folder = report_folder(flags.output_path or "outputs/comparison")
    bertscore = bert_scorer(flags.bertscore_model)
    runs = read_rows([one for one in bare if one not in others], flags.settings)
    files = name_files(others, runs)
    names = [*runs, *files, *MODEL_FREE_ROWS]
    reference = pick(flags.reference, names, "reference row") if flags.reference else ""
    pairs = parse_pairs(flags.pairs, names) + differing_in(runs, "debias", "none")
    name, likes = data_name(runs[names[0]][0].settings["dataset_path"]), differing_in(runs, "ablate", "")
    corpus = Corpus(name, runs, files, reference, pairs, dict(likes), bertscore)
    write_comparison(folder, "Comparison of runs", [corpus], Outcome())


def _run_experiment(flags: Flags, bare: list[str]) -> None:
    plan = Experiment(flags, bare)
    if not flags.resume:
        raise FairtellError("an experiment always resumes. To start anew, choose another --output_path")
    wholes = list(dict.fromkeys(plan.whole.values()))
    own_data = f"-{'-'.join(wholes)}" if flags.settings.get("dataset_path") else ""
    folder = report_folder(flags.output_path or f"outputs/{Path(flags.config_path).stem}{own_data}")
    runner = Runner(plan, folder, flags.overwrite)
    datasets = [pick(name, wholes, "data set") for name in listed(flags.datasets)] or wholes
    rows = [pick(name, plan.rows, "row") for name in listed(flags.rows)] or plan.rows
    bertscore = bert_scorer(flags.bertscore_model)  # its faults are told before hours pass
    if not flags.tables_only:
        runner.work([run for run in plan.runs() if plan.whole[run[0]] in datasets and run[1] in rows])
    outcome, likes = runner.gather(), {name: row.like or "" for name, row in plan.rows.items()}
    corpora = [
        Corpus(name, runs, plan.files[name], plan.reference, plan.pairs, likes, bertscore)
        for name in plan.datasets
        if (runs := {row: outcome.runs[name][row] for row in plan.rows if row in outcome.runs.get(name, ())})
    ]
    folds = {whole: [corpus for corpus in corpora if plan.whole[corpus.name] == whole] for whole in wholes}
    means = [fold_table(whole, parts) for whole, parts in folds.items() if len(parts) > 1]
    if corpora:
        on_test = all(corpus.split == "test" for corpus in corpora)
        write_comparison(folder if on_test else folder / "valid", plan.title, corpora, outcome, means)
    if outcome.pending:
        logger.info(f"{len(outcome.pending)} of the experiment's {len(plan.runs())} runs have not finished")
    for label, cause in outcome.failures.items():
        raise FairtellError(f"{len(outcome.failures)} of {len(plan.runs())} runs failed. {label}: {cause}")
    if not corpora:
        raise FairtellError(f"no run of this experiment has finished in {folder}, so there are no tables yet")


def write_comparison(
    folder: Path, title: str, corpora: list[Corpus], outcome: Outcome, means: Sequence[Table] = ()
) -> None:
    """`means` are the tables over folds, which lead the report and stand for the folds on the screen."""
    missing = outcome.failures | dict.fromkeys(outcome.pending, "not finished")
    counts = f"{len(outcome.failures)} failed, {len(outcome.pending)} not finished"
    incomplete = Text(f"The experiment is incomplete. Runs: {counts}; “Missing runs” lists them.", True)
    sections: dict[str, Sequence[Block]] = {"": [incomplete, *means] if missing else means}
    for corpus in corpora:
        sections |= _corpus_sections(corpus)
    runs = [_run_line(one.name, row.name, run) for one in corpora for row in one.models for run in row.runs]
    sections["Searches and runs"] = [
        Table("Search on validation data", [*outcome.trials.values()], name="search", folded=True),
        Table("Runs in these tables", runs, name="runs", folded=True),
        Table("Missing runs", [{"Run": run, "Cause": why} for run, why in missing.items()], name="missing"),
    ]
    write_report(folder, title, sections)
    tables = (block for blocks in sections.values() for block in blocks if isinstance(block, Table))
    leading = means or [table for table in tables if table.name.endswith(ON_SCREEN)]
    print(on_screen(leading), end="\n\n")
    for corpus in corpora:
        for caution in _cautions(corpus):
            logger.warning(f"{corpus.name}: {caution}")
    print(f"Wrote report.html, report.md, tables/ (CSV and LaTeX) and figures/ to {folder}")


def _run_line(data: str, row: str, scored: Output) -> Line:
    run, history = scored.run, scored.history
    minutes = Number(sum(record.get("seconds", 0) for record in history) / 60, digits=1)
    training: Line = {"Seed": str(run.config.seed), "Epochs": len(history), "Training minutes": minutes}
    made = {"Device": run.record.get("device"), "Commit": run.record.get("commit")}
    return {"Data": data, "Row": row, **training, **made, "Folder": "/".join(run.folder.resolve().parts[-2:])}


def _cautions(corpus: Corpus) -> list[str]:
    found = [SYNTHETIC] if corpus.data.synthetic else []
    writers = [row for row in corpus.writers if row.runs]
    decodings = [row.runs[0].decoding for row in writers]
    usual = max(decodings, key=decodings.count, default={})
    odd: dict[str, list[str]] = {}
    for row, decoding in zip(writers, decodings, strict=True):
        if other := {key: value for key, value in decoding.items() if value != usual[key]}:
            odd.setdefault(describe(other), []).append(row.name)
    found += [f"Decoded unlike the other rows, with {how}: {', '.join(names)}." for how, names in odd.items()]
    if blind := [row.name for row in writers if not row.runs[0].settings["use_feature"]]:
        found.append(f"Not given the feature, whatever the tables' titles say: {', '.join(blind)}.")
    records = [(row.name, one.run.record) for row in corpus.models for one in row.runs]
    if early := dict.fromkeys(name for name, record in records if not record["finished"]):
        found.append(f"Scored before training had finished: {', '.join(early)}.")
    if len(corpus.models) > 1 and len({record["data"] for _, record in records}) > 1:
        found.append("The runs share their test rows, but their prepared data is not the same throughout.")
    return found


def _corpus_sections(corpus: Corpus) -> Sections:
    stats, scores = corpus.data.stats, {row.name: row.scores for row in corpus.models}
    sizes = [f"{stats[key]:,} {key}" for key in ("reviews", "users", "items", "features") if key in stats]
    sections: dict[str, Sequence[Table | Chart]] = {
        "served": [served_table(scores)],
        "ranking": ranking_blocks(scores),
        "feature given" if corpus.writers else "ratings": score_tables(corpus),
        "popularity": popularity_blocks(corpus),
        "fairness": fairness_blocks(corpus),
        "training": [training_chart({row.name: row.runs[0].history for row in corpus.leading if row.runs})],
    }
    rows = f"Every row is scored on the same {len(corpus.test):,} {corpus.split} rows."
    about = [Text(f"{rows} The data: {', '.join(sizes)}."), *(Text(one, True) for one in _cautions(corpus))]
    return {corpus.name: about} | {
        f"{corpus.name}: {heading}": [_named_after(corpus, block) for block in blocks]
        for heading, blocks in sections.items()
    }


def _named_after(corpus: Corpus, block: Table | Chart) -> Block:
    title = f"{block.title} ({corpus.name}{', synthetic' * corpus.data.synthetic})"
    return replace(block, title=title, name=f"{slug(corpus.name)}-{block.name}")
