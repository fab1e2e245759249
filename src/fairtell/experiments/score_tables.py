"""The paper's Tables 2 and 3, and the scores that stand beside them."""

from dataclasses import replace

import pandas as pd

from fairtell.experiments.corpus import Corpus, Row, mean_scores
from fairtell.metrics import sentiment_scores
from fairtell.metrics.intervals import bootstrap_intervals, paired_test
from fairtell.report import Number, Table
from fairtell.report.measures import MEASURES, SENTIMENT_KEYS

MAIN = ("bleu_1", "bleu_4", *(f"rouge_{n}_{part}" for n in (1, 2) for part in "prf"), "fmr", "mae", "rmse")
HEADLINE = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "fmr", "mae")
FURTHER = ("usr", "fcr", "div", "mean_length", "rouge_score_l_f", "perplexity")
PREDICTED = ("accuracy", "bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "fmr", "usr")
METHOD = "Means over seeds, with 95% bootstrap intervals over rows. The best model is in bold."
STAR = "p < 0.05, either way (paired t-test; paired bootstrap for BLEU and RMSE)"


def score_tables(corpus: Corpus) -> list[Table]:
    rows, reference = corpus.rows.values(), corpus.reference
    main = {row: reference for row in rows if not row.like or row.name == reference}
    bases = dict.fromkeys(row.like for row in rows if row.like)
    variants = [row for base in bases for row in rows if base in (row.name, row.like)]
    variants += [row for row in rows if variants and not row.runs]
    table2 = [([row.name, len(row.runs) or None], cells) for row, cells in _tested(corpus, main)]
    table3 = [
        ([row.name, row.like, len(row.runs) or None], cells)
        for row, cells in _tested(corpus, {row: row.like for row in variants})
    ]
    note2 = METHOD + f" * differs from {reference} at {STAR}." * bool(reference)
    note3 = f"{METHOD} * differs from the row that it varies at {STAR}."
    spread = [((row.name, len(row.runs)), _spread(row)) for row in rows if len(row.runs) > 1]
    doubt = "Intervals and tests cover the choice of rows, not of seeds. Distrust a gap smaller than this."
    guessed = [([row.name], row.scores.get("predicted_feature") or {}) for row in rows]
    guess = "The model guessed the feature from the user and the item, and FMR counts that guess."
    further = [([row.name], row.scores) for row in rows]
    return [
        corpus.table(
            "table2", "Table 2: overall comparison, feature given", ["Row", "Seeds"], MAIN, table2, note2
        ),
        corpus.table(
            "table3", "Table 3: variants, feature given", ["Row", "Variant of", "Seeds"], MAIN, table3, note3
        ),
        corpus.table("seeds", "Standard deviation over seeds", ["Row", "Seeds"], HEADLINE, spread, doubt),
        corpus.table("predicted-feature", "Feature predicted", ["Row"], PREDICTED, guessed, guess),
        _sentiment_table(corpus),
        corpus.table("variety", "Variety and fluency", ["Row"], FURTHER, further, folded=True),
    ]


def _tested(corpus: Corpus, against: dict[Row, str]) -> list[tuple[Row, dict[str, Number]]]:
    table: dict[Row, dict[str, Number]] = {row: {} for row in against}
    for row, other in against.items():
        theirs = corpus.rows[other].metrics if other and other != row.name else {}
        for key, (score, low, high) in bootstrap_intervals(row.metrics).items() if row.metrics else ():
            p_value = paired_test(row.metrics[key], theirs[key]).p_value if key in theirs else None
            table[row][key] = Number(score, MEASURES[key].digits, low, high, p_value)
    for key in MAIN:
        ranks = {
            row: MEASURES[key].better * table[row][key].value
            for row in table
            if row.runs and key in table[row]
        }
        for row, rank in ranks.items():
            table[row][key] = replace(table[row][key], bold=min(ranks.values()) < rank == max(ranks.values()))
    return list(table.items())


def _spread(row: Row) -> dict[str, float]:
    return pd.DataFrame([run.metrics for run in row.runs]).std(numeric_only=True).dropna().to_dict()


def _sentiment_table(corpus: Corpus) -> Table:
    models = [row for row in corpus.writers if row.runs[0].rates]
    # Presets differ in what they call a low rating, but a table needs one meaning.
    own = {run.catalog.positive_from for row in models for run in row.runs}
    threshold = own.pop() if len(own) == 1 else (corpus.catalog.rating_low + corpus.catalog.rating_high) / 2
    rows = []
    for row in models:
        seeds = [(run.column("generated"), run.predictions["predicted_rating"]) for run in row.runs]
        low = round(sum(int((ratings < threshold).sum()) for _, ratings in seeds) / len(seeds))
        rows.append(((row.name, low), mean_scores([sentiment_scores(*seed, threshold) for seed in seeds])))
    title, note = "Does the sentence agree with the predicted rating?", f"Low means below {threshold:g}."
    return corpus.table("sentiment", title, ["Row", "Low predictions"], SENTIMENT_KEYS, rows, note)
