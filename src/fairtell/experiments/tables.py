"""The tables of `compare`: the paper's own, one row against another, and scores within groups."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from fairtell.evidence.discretion import censor
from fairtell.experiments.corpus import Corpus, Metrics, Row, mean_scores
from fairtell.experiments.options import Pair, slug
from fairtell.experiments.outputs import differences
from fairtell.metrics import sentiment_scores
from fairtell.metrics.intervals import RowMetric, bootstrap_intervals, paired_test
from fairtell.report.blocks import Block, Cell, Number, Sentence, Table, Text
from fairtell.report.charts import Chart, Panel, Series
from fairtell.report.measures import MEASURES, RATING, SENTIMENT_KEYS, score_table

ROUGE = [f"rouge_{n}_{part}" for n in (1, 2) for part in "prf"]
MAIN = ("bleu_1", "bleu_4", *ROUGE, "bertscore_f", "fmr", "mae", "rmse")
HEADLINE = ("bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "bertscore_f", "fmr", "mae")
FURTHER = ("usr", "fcr", "div", "mean_length", "rouge_score_l_f", "perplexity")
PREDICTED = ("accuracy", "bleu_1", "bleu_4", "rouge_1_f", "rouge_2_f", "fmr", "usr")
METHOD = "Means over seeds, with 95% bootstrap intervals over rows. The best model is in bold."
STAR = "p < 0.05, either way (paired t-test; paired bootstrap for BLEU and RMSE)"
Z = NormalDist().inv_cdf(0.975)
TESTED = (
    f"with 95% intervals; for MAE, below zero is better. * {STAR}, not corrected for the number of tests."
)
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
_gain = partial(Number, digits=1, signed=True, unit="%")


def score_tables(corpus: Corpus) -> list[Table]:
    rows, reference = corpus.rows.values(), corpus.reference
    main = {row: reference for row in rows if not row.like or row.name == reference}
    bases = dict.fromkeys(row.like for row in rows if row.like)
    variants = [row for base in bases for row in rows if base in (row.name, row.like)]
    variants += [row for row in rows if variants and not row.seeds]
    table2 = [([row.name, len(row.seeds) or None], cells) for row, cells in _tested(corpus, main)]
    table3 = [
        ([row.name, row.like, len(row.seeds) or None], cells)
        for row, cells in _tested(corpus, {row: row.like for row in variants})
    ]
    note2 = METHOD + f" * differs from {reference} at {STAR}." * bool(reference)
    note3 = f"{METHOD} * differs from the row that it varies at {STAR}."
    spread = [((row.name, len(row.seeds)), _spread(row)) for row in rows if len(row.seeds) > 1]
    doubt = "Intervals and tests cover the choice of rows, not of seeds. Distrust a gap smaller than this."
    guessed = [([row.name], row.scores.get("predicted_feature") or {}) for row in rows]
    guess = "The model guessed the feature from the user and the item, and FMR counts that guess."
    further = [([row.name], row.scores) for row in rows]
    lead2, lead3 = ["Row", "Seeds"], ["Row", "Variant of", "Seeds"]
    return [
        score_table("table2", "Table 2: overall comparison, feature given", MAIN, table2, note2, lead2),
        score_table("table3", "Table 3: variants, feature given", MAIN, table3, note3, lead3),
        score_table("seeds", "Standard deviation over seeds", HEADLINE, spread, doubt, lead2),
        score_table("predicted-feature", "Feature predicted", PREDICTED, guessed, guess),
        _sentiment_table(corpus),
        score_table("variety", "Variety and fluency", FURTHER, further, folded=True),
    ]


def estimates(metrics: Metrics, against: Metrics) -> dict[str, Number]:
    """Each score with its interval, and with a paired test if `against` has that measure."""
    p_values = {key: paired_test(metrics[key], against[key]).p_value for key in metrics if key in against}
    intervals = bootstrap_intervals(metrics) if metrics else {}
    return {key: Number(*interval, p_values.get(key)) for key, interval in intervals.items()}


def _tested(corpus: Corpus, against: dict[Row, str]) -> list[tuple[Row, dict[str, Number]]]:
    table = {
        row: estimates(row.metrics, corpus.rows[other].metrics if other not in ("", row.name) else {})
        for row, other in against.items()
    }
    for key in MAIN:
        models = [cells for row, cells in table.items() if row.seeds and key in cells]
        values = {cells[key].value for cells in models}
        for cells in models if len(values) > 1 else ():
            cells[key] = replace(cells[key], bold=cells[key].value == (min if key in RATING else max)(values))
    return list(table.items())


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
    title, rows = f"Means over {len(folds)} folds ({name})", [([label], table[label]) for label in table]
    return score_table(f"{slug(name)}-folds", title, keys, rows, note)


def _spread(row: Row) -> dict[str, float]:
    return pd.DataFrame([run.metrics for run in row.seeds]).std(numeric_only=True).dropna().to_dict()


def _sentiment_table(corpus: Corpus) -> Table:
    models = [row for row in corpus.writers if row.seeds[0].rates]
    # Presets differ in what they call a low rating, but a table needs one meaning.
    own = {seed.run.catalog.positive_from for row in models for seed in row.seeds}
    threshold = own.pop() if len(own) == 1 else (corpus.catalog.rating_low + corpus.catalog.rating_high) / 2
    rows = []
    for row in models:
        seeds = [(run.column("generated"), run.predictions["predicted_rating"]) for run in row.seeds]
        low = round(sum(int((ratings < threshold).sum()) for _, ratings in seeds) / len(seeds))
        rows.append(((row.name, low), mean_scores([sentiment_scores(*seed, threshold) for seed in seeds])))
    title, note = "Does the sentence agree with the predicted rating?", f"Low means below {threshold:g}."
    return score_table("sentiment", title, SENTIMENT_KEYS, rows, note, ["Row", "Low predictions"])


def shared_metrics(corpus: Corpus, pair: Pair) -> dict[str, tuple[RowMetric, RowMetric]]:
    first, second = (corpus.rows[name].metrics for name in pair)
    return {key: (first[key], second[key]) for key in HEADLINE if key in first and key in second}


def difference_table(corpus: Corpus, scopes: dict[str, np.ndarray], name: str, title: str) -> Table:
    """Each named pair within each scope, which is a mask of test rows."""
    rows = []
    for pair, (scope, mask) in product(corpus.pairs, scopes.items()):
        both = shared_metrics(corpus, pair).items() if mask.any() else ()
        gaps = {key: Number(*paired_test(a.take(mask), b.take(mask)), signed=True) for key, (a, b) in both}
        rows.append(((*pair, scope, int(mask.sum())), gaps))
    lead = ["Row", "Against", "On", "Rows"]
    return score_table(name, title, HEADLINE, rows, f"Row minus the other, {TESTED}", lead)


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
    number = _gain(gain, p_value=paired_test(first, second).p_value)
    return replace(number, low=low, high=high) if math.isfinite(low + high) else number


def mean_gain(gains: Sequence[Number | None]) -> Number | None:
    """Data sets are independent, so their variances add up. Each is read off its bootstrap interval."""
    known = [gain for gain in gains if gain]
    if len(known) < len(gains):
        return None
    mean = float(np.mean([gain.value for gain in known]))
    widths = [gain.high - gain.low for gain in known if gain.low is not None and gain.high is not None]
    if len(widths) < len(known):
        return _gain(mean)
    margin = math.hypot(*widths) / 2 / len(widths)
    p_value = 2 * NormalDist().cdf(-Z * abs(mean) / margin) if margin else float(mean == 0)
    return _gain(mean, mean - margin, mean + margin, p_value)


def gain_table(corpora: Sequence[Corpus]) -> Table:
    """The named pairs, then each variant against its model and each other row against the reference."""
    pairs = [pair for corpus in corpora for pair in corpus.pairs] + [
        (row.name, row.like or corpus.reference)
        for corpus in corpora
        for row in corpus.models
        if row.like or corpus.reference not in ("", row.name)
    ]
    rows = []
    for pair in dict.fromkeys(pairs):
        real = []
        for corpus in (corpus for corpus in corpora if set(pair) <= set(corpus.rows)):
            gains = {key: relative_gain(*both) for key, both in shared_metrics(corpus, pair).items()}
            rows.append(([*pair, corpus.name + " (synthetic)" * corpus.data.synthetic], gains))
            real += [] if corpus.data.synthetic or not gains else [gains]
        if len(real) > 1:
            means = {key: mean_gain([gains.get(key) for gains in real]) for key in HEADLINE}
            rows.append(([*pair, f"mean of {len(real)}"], means))
    note = f"Change in per cent, {TESTED} A mean leaves out synthetic data, and has a normal test."
    lead = ["Row", "Against", "Data"]
    return score_table("gains", "Relative gains, feature given", HEADLINE, rows, note, lead)


def training_counts(train: pd.DataFrame, kind: str) -> pd.Series:
    """Commonest first, ties in order of appearance. An item counts once per review."""
    seen = train.drop_duplicates("review") if kind == "item" else train
    return seen.groupby(kind, sort=False).size().sort_values(ascending=False, kind="stable")


def popularity_groups(train: pd.DataFrame, test: pd.DataFrame, kind: str) -> np.ndarray:
    """Each test row's group, from 1 to GROUPS."""
    names = training_counts(train, kind).index
    group = {name: 1 + rank * GROUPS // len(names) for rank, name in enumerate(names)}
    return np.array([group.get(name, GROUPS) for name in test[kind]])


def popularity_blocks(corpus: Corpus) -> list[Block]:
    kinds = KINDS if corpus.writers else ["item"]
    train = corpus.data.train if corpus.data.has_text else corpus.data.reviews.query("split == 'train'")
    groups = {kind: popularity_groups(train, corpus.test, kind) for kind in kinds}
    each = {f"{KINDS[kind]}{n}": groups[kind] == n for kind in kinds for n in np.unique(groups[kind])}
    scopes = {"all rows": np.ones(len(corpus.test), dtype=bool)}
    for kind in kinds:
        scopes[f"rare {kind}s ({KINDS[kind]}{RARE_FROM}, {KINDS[kind]}{GROUPS})"] = groups[kind] >= RARE_FROM
    scores = {
        (row.name, group): {key: metric.take(mask).score for key, metric in row.metrics.items()}
        for row, (group, mask) in product(corpus.rows.values(), each.items())
    }
    panels, gaps = [], []
    for kind, key in product(kinds, DRAWN if corpus.writers else ("mae",)):
        names = [group for group in each if group.startswith(KINDS[kind])]
        title, axis = MEASURES[key].label, f"{kind}s, common to rare"
        lines = [
            Series(row.name, names, [scores[row.name, group][key] for group in names])
            for row in corpus.leading
            if key in row.metrics
        ]
        bars = [
            Series(f"{one} vs {other}", names, [scores[one, g][key] - scores[other, g][key] for g in names])
            for one, other in corpus.pairs
            if key in shared_metrics(corpus, (one, other))
        ]
        panels.append(Panel(title, axis, lines))
        gaps.append(Panel(f"Difference in {title}", axis, bars, kind="bar"))
    rows = [((row, group, int(each[group].sum())), found) for (row, group), found in scores.items()]
    lead = ["Row", "Group", "Rows"]
    return [
        Chart("Figure 3: scores by popularity", panels, POPULARITY_NOTE, "figure3"),
        score_table("figure3", "Scores in each group", HEADLINE, rows, POPULARITY_NOTE, lead, folded=True),
        difference_table(corpus, scopes, "pairs", "Pairs, overall and in the rare groups"),
        Chart("Pairs by popularity", gaps, name="pairs-by-group"),
        replace(difference_table(corpus, each, "pairs-by-group", "Pairs in each group"), folded=True),
        *([case_table(corpus, groups["item"], groups["feature"])] if corpus.writers else []),
    ]


def case_table(corpus: Corpus, items: np.ndarray, features: np.ndarray) -> Table:
    """Cases are drawn by popularity alone, so that no model is flattered."""
    test, counts = corpus.test, {kind: training_counts(corpus.data.train, kind) for kind in KINDS}
    cases: list[int] = []
    shown = censor(corpus.data)
    shuffled = np.random.default_rng(0).permutation(len(test))
    for item, feature in ((1, 1), (3, 3), (1, GROUPS), (GROUPS, 1), (GROUPS, GROUPS)):
        distance = (abs(items - item) + abs(features - feature))[shuffled]
        cases += [at for at in shuffled[np.argsort(distance, kind="stable")[:GROUPS]] if at not in cases][:1]
    rows: list[list[Cell]] = []
    for number, at in enumerate(cases, 1):
        case = test.iloc[at]
        shares = [Number.percent(100 * c.get(case[kind], 0) / c.iloc[0]) for kind, c in counts.items()]
        truth = Sentence(shown(case["sentence"]), case["mention"])
        stars = Number(float(case["rating"]), digits=1) if corpus.catalog.rated else None
        rows.append([number, *shares, "reference", stars, truth])
        for name, seed in ((row.name, row.seeds[0]) for row in corpus.leading if row in corpus.writers):
            written = seed.predictions.iloc[at]
            rating = Number(float(written["predicted_rating"]), digits=1) if seed.rates else None
            sentence = Sentence(shown(written["generated"]), case["mention"])
            rows.append([None, None, None, name, rating, sentence])
    header = ["Case", "Item frequency", "Feature frequency", "Row", "Rating", "Sentence"]
    note = (
        "A frequency is the training count over the largest one. Cases are drawn at random from common to "
        "rare groups, without a look at the sentences. The feature is bold; each row shows its first seed."
    )
    return Table("Table 4: sentences, feature given", header, rows, note, "table4").without_empty_columns()


def fairness_blocks(corpus: Corpus) -> list[Block]:
    """Gaps share a table, or a mean over seeds, only if they are of one attribute and one Q."""
    subjects: dict[tuple[str, str], dict[Row, list[dict[str, Any]]]] = {}
    audited = [(row, one.fairness) for row in corpus.writers for one in row.runs if one.fairness]
    for row, audit in audited:
        for attribute, gaps in audit["attributes"].items():
            subject = attribute, audit.get("about", {}).get("quality")
            subjects.setdefault(subject, {}).setdefault(row, []).append(gaps)
    blocks: list[Block] = []
    for (attribute, quality), seeds in subjects.items():
        if audits := {row: mean_scores(found) for row, found in seeds.items() if len(found) == len(row.runs)}:
            # Tables after the first are named by what sets them apart.
            name = attribute if quality == next(iter(subjects))[1] else f"{attribute} with Q = {quality}"
            about = Text(f"Audited for the attribute {attribute} with Q = {quality}.")
            blocks += [about, *_compared(audits, name if blocks else "")]
    return blocks


def _compared(audits: dict[Row, dict[str, Any]], subject: str) -> list[Block]:
    suffix, file = (f" for {subject}", f"fairness-{slug(subject)}") if subject else ("", "fairness")
    scores = {row: audit | {key: row.metrics[key].score for key in QUALITY} for row, audit in audits.items()}
    rows = [([row.name, _strength(row) or None], found) for row, found in scores.items()]
    title = f"Fairness and text quality{suffix}"
    table = score_table(file, title, (*AUDITED, *QUALITY), rows, FAIRNESS_NOTE, ["Row", "λ"])
    qualities = [audit["mean_quality"] for audit in audits.values()]
    groups = list(dict.fromkeys(group for means in qualities for group in means))
    cells = [
        [*line, *(None if means.get(group) is None else Number(means[group], digits=3) for group in groups)]
        for line, means in zip(table.rows, qualities, strict=True)
    ]
    table = replace(table, header=[*table.header, *(f"Mean Q: {group}" for group in groups)], rows=cells)
    families: dict[Row, list[Row]] = {}  # rows that differ in λ alone make one curve
    for row in audits:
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
    return [table, Chart(f"Fairness{suffix} against BLEU and ROUGE over λ", panels, name=file)]


def _strength(row: Row) -> str:
    """λ, for a row that COFFEE fine-tuned."""
    config = row.runs[0].run.config
    return f"{config.fairness_reg:g}" if config.fairness == "coffee" and config.fairness_steps != 0 else ""
