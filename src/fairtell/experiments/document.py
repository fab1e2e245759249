"""The order of a comparison's report, and its warnings."""

from collections.abc import Sequence

from fairtell.experiments import score_tables
from fairtell.experiments.corpus import Corpus
from fairtell.experiments.gains import gain_table
from fairtell.experiments.popularity import case_table, popularity_blocks
from fairtell.experiments.running import Outcome
from fairtell.experiments.search import describe
from fairtell.experiments.tradeoff import fairness_blocks
from fairtell.report import Block, Cell, Heading, Number, Table, Text
from fairtell.report.curves import training_chart, weight_chart, weight_table
from fairtell.report.measures import SYNTHETIC


def comparison_blocks(corpora: Sequence[Corpus], outcome: Outcome) -> list[Block]:
    blocks: list[Block] = []
    if outcome.failures or outcome.pending:
        counts = f"{len(outcome.failures)} failed, {len(outcome.pending)} not finished"
        blocks.append(Text(f"The experiment is incomplete. Runs: {counts}; the last table lists them.", True))
    for corpus in corpora:
        blocks += _corpus_blocks(corpus)
    missing = [*outcome.failures.items(), *((label, "not finished") for label in outcome.pending)]
    return [
        *blocks,
        Heading("Gains"),
        gain_table(corpora),
        Heading("Runs"),
        _search_table(outcome),
        _run_table(corpora),
        Table("Missing runs", ["Run", "Cause"], missing, name="missing"),
    ]


def cautions(corpus: Corpus) -> list[str]:
    found = [SYNTHETIC] if corpus.data.synthetic else []
    writers = [row for row in corpus.models if row.sentences]
    decodings = [row.runs[0].decoding for row in writers]
    usual = max(decodings, key=decodings.count, default={})
    odd: dict[str, list[str]] = {}
    for row, decoding in zip(writers, decodings, strict=True):
        if other := {key: value for key, value in decoding.items() if value != usual[key]}:
            odd.setdefault(describe(other), []).append(row.name)
    found += [f"Decoded unlike the other rows, with {how}: {', '.join(names)}." for how, names in odd.items()]
    if early := [row.name for row in corpus.models if not all(run.record["finished"] for run in row.runs)]:
        found.append(f"Scored before training had finished: {', '.join(early)}.")
    if len(corpus.models) > 1 and len({run.record["data"] for row in corpus.models for run in row.runs}) > 1:
        found.append("The runs share their test rows, but their prepared data is not the same throughout.")
    return found


def _corpus_blocks(corpus: Corpus) -> list[Block]:
    stats = corpus.data.stats
    sizes = ", ".join(
        f"{stats[key]:,} {key}" for key in ("reviews", "users", "items", "features") if key in stats
    )
    histories = {row.name: row.runs[0].history for row in corpus.leading}
    weighted = {row.name: row.runs[0].history for row in corpus.models if row.settings["debias"] != "none"}
    return [
        Heading(f"{corpus.name}: scores"),
        Text(f"Every row is scored on the same {len(corpus.test):,} {corpus.split} rows. The data: {sizes}."),
        *(Text(caution, warning=True) for caution in cautions(corpus)),
        score_tables.main_table(corpus),
        score_tables.variant_table(corpus),
        score_tables.seed_table(corpus),
        score_tables.predicted_feature_table(corpus),
        score_tables.sentiment_table(corpus),
        score_tables.further_table(corpus),
        Heading(f"{corpus.name}: popularity"),
        *popularity_blocks(corpus),
        case_table(corpus),
        Heading(f"{corpus.name}: fairness"),
        *fairness_blocks(corpus),
        Heading(f"{corpus.name}: training"),
        training_chart(histories, corpus.file("curves")),
        weight_table(weighted, corpus.file("weights")),
        weight_chart(
            {name: weighted[name] for name in histories if name in weighted}, corpus.file("weights")
        ),
    ]


def _search_table(outcome: Outcome) -> Table:
    rows: list[list[Cell]] = [
        [
            *where,
            describe(trial.point),
            trial.criterion,
            None if trial.loss is None else Number(trial.loss, 4, bold=trial.chosen),
            "chosen" if trial.chosen else "failed" if trial.loss is None else "",
        ]
        for where, trials in outcome.trials.items()
        for trial in trials
    ]
    header = ["Data", "Row", "Settings", "Criterion", "Validation loss", "Outcome"]
    return Table("Search on validation data", header, rows, name="search", folded=True)


def _run_table(corpora: Sequence[Corpus]) -> Table:
    rows: list[list[Cell]] = [
        [
            corpus.name,
            row.name,
            str(run.settings["seed"]),
            len(run.history),
            Number(sum(record.get("seconds", 0) for record in run.history) / 60, 1),
            run.record.get("device", ""),
            "/".join(run.folder.resolve().parts[-2:]),
        ]
        for corpus in corpora
        for row in corpus.models
        for run in row.runs
    ]
    header = ["Data", "Row", "Seed", "Epochs", "Training minutes", "Device", "Folder"]
    return Table("Runs in these tables", header, rows, name="runs", folded=True)
