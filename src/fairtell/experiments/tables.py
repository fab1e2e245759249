"""The tables of `compare`: the paper's own, one row against another, and scores within groups."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fairtell.evaluation.results import Censor
from fairtell.experiments.corpus import Corpus, Metrics, Row, mean_scores
from fairtell.experiments.options import Pair, slug
from fairtell.experiments.outputs import differences
from fairtell.metrics import sentiment_scores
from fairtell.metrics.intervals import RowMetric, bootstrap_intervals, paired_test
from fairtell.report.blocks import Line, Number, Sentence, Table
from fairtell.report.charts import Chart, Panel, Series
from fairtell.report.measures import MEASURES, RATING, SENTIMENT_KEYS, by_row, measured

ROUGE = [f"rouge_{n}_{part}" for n in (1, 2) for part in "prf"]
MAIN = ("bleu_1", "bleu_4", *ROUGE, "bertscore_f", "fmr", "mae", "rmse")
HEADLINE = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "bertscore_f", "fmr", "mae")
FURTHER = ("usr", "fcr", "div", "mean_length", "rouge_score_l_f", "perplexity")
PREDICTED = ("accuracy", "bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "fmr", "usr")
METHOD = "Means over seeds, with 95% bootstrap intervals over rows. The best model is in bold."
STAR = "p < 0.05, either way (paired t-test; paired bootstrap for BLEU and RMSE)"
TESTED = f"with 95% intervals; for MAE, below zero is better. * {STAR}, uncorrected."
GROUPS, RARE_FROM = 5, 4
KINDS = {"item": "I", "feature": "F"}
DRAWN = ("bleu_4", "rouge_2_f", "fmr")
POPULARITY_NOTE = (
    "Items (I) and features (F) are ranked by their training frequency and cut into fifths: 1 is the "
    "commonest, 5 the rarest, with those unseen in training."
)
AUDITED = ("ind_cf", "ind_cf_floor", "grp_cf", "ddp", "ddp_floor", "probe_accuracy")
QUALITY = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f")
FAIRNESS_NOTE = (
    "Counterfactual measures are blank for a model that does not read the attribute. Read Ind-CF beside "
    "its noise floor, and a smaller gap beside each group's mean Q: it also closes when both get worse."
)
Scopes = dict[str, np.ndarray]  # masks of test rows


def score_tables(corpus: Corpus) -> list[Table]:
    rows, reference = corpus.rows.values(), corpus.reference
    main = {row: reference for row in rows if not row.like or row.name == reference}
    bases = dict.fromkeys(row.like for row in rows if row.like)
    variants = {row: row.like for base in bases for row in rows if base in (row.name, row.like)}
    variants |= {row: "" for row in rows if variants and not row.seeds}
    note2 = METHOD + f" * differs from {reference} at {STAR}." * bool(reference)
    note3 = f"{METHOD} * differs from the row that it varies at {STAR}."
    spread = [measured(_lead(row), HEADLINE, _spread(row)) for row in rows if len(row.seeds) > 1]
    doubt = "Intervals and tests cover the choice of rows, not of seeds. Distrust a gap smaller than this."
    guessed = by_row({row.name: row.scores.get("predicted_feature") for row in rows}, PREDICTED)
    guess = "The model guessed the feature from the user and the item, and FMR counts that guess."
    further = by_row({row.name: row.scores for row in rows}, FURTHER)
    return [
        Table("Table 2: overall comparison, feature given", _tested(corpus, main), note2, "table2"),
        Table("Table 3: variants, feature given", _tested(corpus, variants), note3, "table3"),
        _gain_table(corpus),
        Table("Standard deviation over seeds", spread, doubt, "seeds"),
        Table("Feature predicted", guessed, guess, "predicted-feature"),
        _sentiment_table(corpus),
        Table("Variety and fluency", further, name="variety", folded=True),
    ]


def _lead(row: Row) -> Line:
    return {"Row": row.name, "Variant of": row.like or None, "Seeds": len(row.seeds) or None}


def estimates(metrics: Metrics, against: Metrics) -> dict[str, Number]:
    """Each score with its interval, and with a paired test if `against` has that measure."""
    p_values = {key: paired_test(metrics[key], against[key]).p_value for key in metrics if key in against}
    intervals = bootstrap_intervals(metrics) if metrics else {}
    return {key: Number(*interval, p_values.get(key)) for key, interval in intervals.items()}


def _tested(corpus: Corpus, against: dict[Row, str]) -> list[Line]:
    table = {
        row: estimates(row.metrics, corpus.rows[other].metrics if other not in ("", row.name) else {})
        for row, other in against.items()
    }
    for key in MAIN:
        models = [cells for row, cells in table.items() if row.seeds and key in cells]
        values = {cells[key].value for cells in models}
        for cells in models if len(values) > 1 else ():
            cells[key] = replace(cells[key], bold=cells[key].value == (min if key in RATING else max)(values))
    return [measured(_lead(row), MAIN, cells) for row, cells in table.items()]


def fold_table(name: str, folds: Sequence[Corpus]) -> Table:
    """The means that papers print for a published data set, of the rows that every fold has."""
    keys, reference = (*MAIN, "usr", "fcr", "div"), folds[0].reference

    def over_folds(label: str, key: str) -> RowMetric | None:
        rows = (fold.rows.get(label) or Row(label, {}, {}) for fold in folds)
        scores = [row.metrics[key].score if key in row.metrics else row.scores.get(key) for row in rows]
        return None if None in scores else RowMetric.mean_of(np.array(scores))

    table: dict[str, dict[str, Number]] = {label: {} for label in folds[0].rows}
    for label, key in product(table, keys):
        if own := over_folds(label, key):
            other = None if label == reference else over_folds(reference, key)
            mean, low, high, _ = paired_test(own, RowMetric.mean_of(np.zeros(len(folds))))
            table[label][key] = Number(mean, low, high, paired_test(own, other).p_value if other else None)
    note = "With 95% t intervals over folds, which are too narrow in so far as the folds share their data."
    note += f" * differs from {reference} at p < 0.05 (paired t-test over folds)." * bool(reference)
    return Table(f"Means over {len(folds)} folds ({name})", by_row(table, keys), note, f"{slug(name)}-folds")


def _spread(row: Row) -> dict[str, float]:
    return pd.DataFrame([run.metrics for run in row.seeds]).std(numeric_only=True).dropna().to_dict()


def _sentiment_table(corpus: Corpus) -> Table:
    models = [row for row in corpus.writers if row.seeds[0].rates]
    # Presets differ in what they call a low rating, but a table needs one meaning.
    own = {seed.run.catalog.positive_from for row in models for seed in row.seeds}
    threshold = own.pop() if len(own) == 1 else (corpus.catalog.rating_low + corpus.catalog.rating_high) / 2
    lines = []
    for row in models:
        seeds = [(run.column("generated"), run.predictions["predicted_rating"]) for run in row.seeds]
        low = round(sum(int((ratings < threshold).sum()) for _, ratings in seeds) / len(seeds))
        scores = mean_scores([sentiment_scores(*seed, threshold) for seed in seeds])
        lines.append(measured({"Row": row.name, "Low predictions": low}, SENTIMENT_KEYS, scores))
    title = "Does the sentence agree with the predicted rating?"
    return Table(title, lines, f"Low means below {threshold:g}.", "sentiment")


def _paired(
    corpus: Corpus, pairs: Iterable[Pair], scopes: Scopes, cell: Callable[[RowMetric, RowMetric], Any]
) -> list[Line]:
    """Each pair within each scope, on the measures that both of its rows have."""
    lines = []
    for (one, other), (scope, mask) in product(pairs, scopes.items()):
        ours, theirs = corpus.rows[one].metrics, corpus.rows[other].metrics
        keys = [key for key in HEADLINE if key in ours and key in theirs and mask.any()]
        cells = {key: cell(ours[key].take(mask), theirs[key].take(mask)) for key in keys}
        lead: Line = {"Row": one, "Against": other, "On": scope, "Rows": int(mask.sum())}
        lines.append(measured(lead, HEADLINE, cells))
    return lines


def relative_gain(first: RowMetric, second: RowMetric) -> Number | None:
    """In per cent of the second. It has no interval if the second is zero in a resample."""
    if not second.score:
        return None
    width = first.statistics.shape[1]
    ratio = RowMetric(
        np.hstack([first.statistics, second.statistics]),
        lambda means: 100 * (first.pool(means[..., :width]) / second.pool(means[..., width:]) - 1),
    )
    with np.errstate(all="ignore"):
        gain, low, high = bootstrap_intervals({"gain": ratio})["gain"]
    number = Number(gain, p_value=paired_test(first, second).p_value, digits=1, signed=True, unit="%")
    return replace(number, low=low, high=high) if math.isfinite(low + high) else number


def _gain_table(corpus: Corpus) -> Table:
    """The named pairs, then each variant against its model and each other row against the reference."""
    usual = ((row.name, row.like or corpus.reference) for row in corpus.models)
    pairs = dict.fromkeys([*corpus.pairs, *((row, other) for row, other in usual if other not in ("", row))])
    lines = _paired(corpus, pairs, {"all rows": np.ones(len(corpus.test), bool)}, relative_gain)
    return Table("Relative gains, feature given", lines, f"Change in per cent, {TESTED}", "gains")


def popularity_groups(train: pd.DataFrame, test: pd.DataFrame, kind: str) -> np.ndarray:
    """Each test row's group, from 1 to GROUPS. An item counts once per review, and ties keep their order."""
    seen = train.drop_duplicates("review") if kind == "item" else train
    names = seen.groupby(kind, sort=False).size().sort_values(ascending=False, kind="stable").index
    group = {name: 1 + rank * GROUPS // len(names) for rank, name in enumerate(names)}
    return np.array([group.get(name, GROUPS) for name in test[kind]])


def popularity_blocks(corpus: Corpus) -> list[Table | Chart]:
    train = corpus.data.train if corpus.data.has_text else corpus.data.reviews.query("split == 'train'")
    kinds = KINDS if corpus.writers else ["item"]
    groups = {kind: popularity_groups(train, corpus.test, kind) for kind in kinds}
    scopes, panels, lines = {"all rows": np.ones(len(corpus.test), bool)}, [], []
    for kind, group in groups.items():
        scopes[f"rare {kind}s ({KINDS[kind]}{RARE_FROM}, {KINDS[kind]}{GROUPS})"] = group >= RARE_FROM
        masks = {f"{KINDS[kind]}{number}": group == number for number in np.unique(group)}
        scores = {
            (row, name): {key: metric.take(mask).score for key, metric in row.metrics.items()}
            for row, (name, mask) in product(corpus.rows.values(), masks.items())
        }
        for (row, name), found in scores.items():
            lead: Line = {"Row": row.name, "Group": name, "Rows": int(masks[name].sum())}
            lines.append(measured(lead, HEADLINE, found))
        for key in DRAWN if corpus.writers else ("mae",):
            rows = (row for row in corpus.leading if key in row.metrics)
            series = [Series(row.name, [*masks], [scores[row, name][key] for name in masks]) for row in rows]
            panels.append(Panel(MEASURES[key].label, f"{kind}s, common to rare", series))
    pairs = _paired(corpus, corpus.pairs, scopes, lambda *both: Number(*paired_test(*both), signed=True))
    return [
        Chart("Figure 3: scores by popularity", panels, POPULARITY_NOTE, "figure3"),
        Table("Scores in each group", lines, POPULARITY_NOTE, "figure3", folded=True),
        Table("Pairs, overall and in the rare groups", pairs, f"Row minus the other, {TESTED}", "pairs"),
        *([case_table(corpus, groups["item"], groups["feature"])] if corpus.writers else []),
    ]


def case_table(corpus: Corpus, items: np.ndarray, features: np.ndarray) -> Table:
    """Cases are drawn by popularity alone, so that no model is flattered."""
    shown = Censor([seed.run for row in corpus.models for seed in row.runs], corpus.data)
    rest, lines = np.random.default_rng(0).permutation(len(items)), list[Line]()
    corners = ((1, 1), (3, 3), (1, GROUPS), (GROUPS, 1), (GROUPS, GROUPS))[: len(rest)]
    for number, (item, feature) in enumerate(corners, 1):
        at = rest[np.argmin((abs(items - item) + abs(features - feature))[rest])]
        rest, case = rest[rest != at], corpus.test.iloc[at]
        said = [("reference", case["rating"], shown.said(case["item"], case["sentence"]))]
        for row in (row for row in corpus.leading if row in corpus.writers):
            own = row.seeds[0].predictions.iloc[at]
            text = shown.written(case["item"], own["generated"])
            said.append((row.name, own.get("predicted_rating"), text))
        lead: Line = {"Case": number, "Groups": f"I{items[at]}, F{features[at]}"}
        for name, rating, text in said:
            stars = None if pd.isna(rating) else Number(float(rating), digits=1)
            lines.append({**lead, "Row": name, "Rating": stars, "Sentence": Sentence(text, case["mention"])})
            lead = {}
    note = (
        "Cases are drawn at random from common to rare groups, without a look at the sentences. "
        "The feature is bold; each row shows its first seed."
    )
    return Table("Table 4: sentences, feature given", lines, note, "table4")


def fairness_blocks(corpus: Corpus) -> list[Table | Chart]:
    """Gaps share a table, or a mean over seeds, only if they are of one attribute and one Q."""
    subjects: dict[str, dict[Row, list[dict[str, Any]]]] = {}
    audited = [(row, one.fairness) for row in corpus.writers for one in row.runs if one.fairness]
    for row, audit in audited:
        for attribute, gaps in audit["attributes"].items():
            subject = f"{attribute} in {audit.get('about', {}).get('quality')}"
            subjects.setdefault(subject, {}).setdefault(row, []).append(gaps)
    blocks: list[Table | Chart] = []
    for subject, seeds in subjects.items():
        scores = {
            row: mean_scores(audits) | {key: row.metrics[key].score for key in QUALITY}
            for row, audits in seeds.items()
            if len(audits) == len(row.runs)
        }
        lines = [_audited(row, found) for row, found in scores.items()]
        name = f"fairness-{slug(subject)}"
        blocks.append(Table(f"Gaps by {subject}, and text quality", lines, FAIRNESS_NOTE, name))
        blocks.append(Chart(f"Gaps by {subject}, against BLEU and ROUGE", _trade_offs(scores), name=name))
    return blocks


def _audited(row: Row, scores: dict[str, Any]) -> Line:
    means = ((group, mean) for group, mean in scores["mean_quality"].items() if mean is not None)
    line = measured({"Row": row.name, "λ": _strength(row) or None}, (*AUDITED, *QUALITY), scores)
    return {**line, **{f"Mean Q: {group}": Number(mean, digits=3) for group, mean in means}}


def _trade_offs(scores: dict[Row, dict[str, Any]]) -> list[Panel]:
    families: dict[Row, list[Row]] = {}  # rows that differ in λ alone make one curve
    for row in scores:
        changed = partial(differences, row.runs[0].settings, but=("seed",))
        same = (one for one in families if changed(one.runs[0].settings) == ["fairness_reg"])
        families.setdefault(next(same, row), []).append(row)
    curves = [sorted(family, key=lambda row: float(_strength(row) or 0)) for family in families.values()]
    panels = []
    for quality, gap in product(("bleu_4", "rouge_2_f"), ("ind_cf", "grp_cf", "ddp")):
        series = [
            Series(
                " to ".join(dict.fromkeys([curve[0].name, curve[-1].name])),
                [scores[row][gap] for row in curve],
                [scores[row][quality] for row in curve],
                [_strength(row) and f"λ={_strength(row)}" for row in curve],
            )
            for curve in curves
            if all(scores[row].get(gap) is not None for row in curve)
        ]
        x, y = MEASURES[gap].label, MEASURES[quality].label
        panels.append(Panel(f"{y} against {x}", f"{x} (lower is fairer)", series, y))
    return panels


def _strength(row: Row) -> str:
    """λ, for a row that COFFEE fine-tuned."""
    config = row.runs[0].run.config
    return f"{config.fairness_reg:g}" if config.fairness == "coffee" and config.fairness_steps != 0 else ""
