"""The order of a comparison's report, and its warnings."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairtell.experiments.corpus import Corpus
from fairtell.experiments.gains import gain_table
from fairtell.experiments.popularity import popularity_blocks
from fairtell.experiments.running import Outcome
from fairtell.experiments.score_tables import score_tables
from fairtell.experiments.search import SEARCH_HEADER, describe
from fairtell.experiments.tradeoff import fairness_blocks
from fairtell.report import Block, Cell, Heading, Number, Table, Text, curves, served
from fairtell.report.formats import screen_table, write_report
from fairtell.report.measures import SYNTHETIC, glossary

logger = logging.getLogger("fairtell")

ON_SCREEN = ("-served", "-ranking", "-table2", "-table3")
RUN_HEADER = ["Data", "Row", "Seed", "Epochs", "Training minutes", "Device", "Folder"]


def write_comparison(folder: Path, title: str, corpora: list[Corpus], outcome: Outcome) -> None:
    missing = [*outcome.failures.items(), *((label, "not finished") for label in outcome.pending)]
    counts = f"{len(outcome.failures)} failed, {len(outcome.pending)} not finished"
    incomplete = Text(f"The experiment is incomplete. Runs: {counts}; the last table lists them.", True)
    blocks: list[Block] = [incomplete] if missing else []
    runs: list[list[Cell]] = []
    for corpus in corpora:
        blocks += _corpus_blocks(corpus)
        for name, run in ((row.name, run) for row in corpus.models for run in row.runs):
            minutes = Number(sum(record.get("seconds", 0) for record in run.history) / 60, 1)
            place = [run.record.get("device", ""), "/".join(run.folder.resolve().parts[-2:])]
            runs.append([corpus.name, name, str(run.settings["seed"]), len(run.history), minutes, *place])
    blocks += [
        Heading("Gains"),
        gain_table(corpora),
        Heading("Measures"),
        glossary(blocks, "measures"),
        Heading("Runs"),
    ]
    trials = [[*where, *trial] for where, found in outcome.trials.items() for trial in found]
    blocks.append(Table("Search on validation data", SEARCH_HEADER, trials, name="search", folded=True))
    blocks.append(Table("Runs in these tables", RUN_HEADER, runs, name="runs", folded=True))
    write_report(folder, title, [*blocks, Table("Missing runs", ["Run", "Cause"], missing, name="missing")])
    for block in blocks:
        if isinstance(block, Table) and block.rows and block.name.endswith(ON_SCREEN):
            print(screen_table(block), end="\n\n")
    for corpus in corpora:
        for caution in _cautions(corpus):
            logger.warning(f"{corpus.name}: {caution}")
    print(f"Wrote report.html, report.md, tables/ (CSV and LaTeX) and figures/ to {folder}")


def _cautions(corpus: Corpus) -> list[str]:
    found = [SYNTHETIC] if corpus.data.synthetic else []
    decodings = [row.runs[0].decoding for row in corpus.writers]
    usual = max(decodings, key=decodings.count, default={})
    odd: dict[str, list[str]] = {}
    for row, decoding in zip(corpus.writers, decodings, strict=True):
        if other := {key: value for key, value in decoding.items() if value != usual[key]}:
            odd.setdefault(describe(other), []).append(row.name)
    found += [f"Decoded unlike the other rows, with {how}: {', '.join(names)}." for how, names in odd.items()]
    if early := [row.name for row in corpus.models if not all(run.record["finished"] for run in row.runs)]:
        found.append(f"Scored before training had finished: {', '.join(early)}.")
    if len(corpus.models) > 1 and len({run.record["data"] for row in corpus.models for run in row.runs}) > 1:
        found.append("The runs share their test rows, but their prepared data is not the same throughout.")
    return found


def _corpus_blocks(corpus: Corpus) -> list[Block]:
    stats, scores = corpus.data.stats, {row.name: row.scores for row in corpus.models}
    sizes = ", ".join(
        f"{stats[key]:,} {key}" for key in ("reviews", "users", "items", "features") if key in stats
    )
    histories = {row.name: row.runs[0].history for row in corpus.leading}
    weighted = {
        row.name: row.runs[0].history for row in corpus.models if row.runs[0].settings["debias"] != "none"
    }
    table, *ranking = (
        replace(block, title=corpus.title(block.title), name=corpus.file(block.name))
        for block in (served.served_scores(scores), *served.ranking_blocks(scores))
    )
    sections: dict[str, Sequence[Block]] = {
        "served": [table],
        "ranking": ranking,
        "feature given" if corpus.writers else "ratings": score_tables(corpus),
        "popularity": popularity_blocks(corpus),
        "fairness": fairness_blocks(corpus),
        "training": [
            curves.training_chart(histories, corpus.file("curves")),
            curves.weight_table(weighted, corpus.file("weights")),
            curves.weight_chart(
                {name: weighted[name] for name in histories if name in weighted}, corpus.file("weights")
            ),
        ],
    }
    about = f"Every row is scored on the same {len(corpus.test):,} {corpus.split} rows. The data: {sizes}."
    blocks: list[Block] = [Heading(corpus.name), Text(about)]
    blocks += [Text(caution, warning=True) for caution in _cautions(corpus)]
    for heading, section in sections.items():
        blocks += [Heading(f"{corpus.name}: {heading}"), *section]
    return blocks
