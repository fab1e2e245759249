"""How each measure is named, rounded and defined."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from fairtell.report.blocks import Block, Line, Number, Table, Text


class Measure(NamedTuple):
    label: str
    meaning: str
    digits: int = 3
    share: bool = False  # stored from 0 to 1, and shown in per cent


_share, _score = partial(Measure, digits=1, share=True), partial(Measure, digits=2)

SERVED = {
    "answered": _share("Answered", "The share of user and item pairs that get a sentence."),
    "answered_five_reviews": _share(
        "Answered, 5+ reviews",
        "The share of pairs that get a sentence, among items with five or more reviews in the evidence.",
    ),
    "supported": _share(
        "Supported",
        "The share of sentences whose claim is found, by its words, in one training review of the item.",
    ),
    "entailed": _share(
        "Entailed",
        "The share of sentences that follow from one training review of the item, as an NLI model judges.",
    ),
    "specificity": Measure(
        "Specificity",
        "How often, in 100, a sentence fits the held-out reviews of its own item better than those of "
        "another item; 50 is chance.",
        1,
    ),
    "confirmed": _share(
        "Confirmed",
        "Where the item's held-out reviews name the feature, the share of sentences that most of them agree "
        "with, as praise or as complaint.",
    ),
    "on_one_reviewer": _share(
        "On one reviewer", "The share of reasons that one reviewer gives, among items with ten or more."
    ),
    "relevant": _share(
        "Relevant",
        "The share of users whose own held-out review names the reason's feature, among items with ten "
        "reviewers or more.",
    ),
    "relevant_balanced": Measure(
        "Relevant, balanced", "The same, with each hit divided by the root of its feature's frequency."
    ),
    "personal": _share(
        "Personal", "The share of an item's users who get another feature than its usual one."
    ),
    "because": _share("Because", "The share of answers that name the user's own items or feature."),
    "wording_rouge_2": _score(
        "Wording", "Given the feature, ROUGE-2 of the backbone's choice of clause against the reviewer's."
    ),
    "central_rouge_2": _score("Central wording", "The same for the clause that is most like the others."),
    "distinct": _share("Distinct", "The number of different sentences, as a share of the rows."),
    "distinct_in_list": _share(
        "Distinct in a list", "The share of different sentences within one user's top ten."
    ),
    "unnamed_feature": _share(
        "Unnamed feature",
        "The share of sentences about a feature that the item's reviews never name; lower is better.",
    ),
    "quoted": _share("Quoted", "The share of answers that are a reviewer's own clause."),
}
RANKING = {
    "ndcg_10": Measure(
        "NDCG@10",
        "How near the top of a user's ten the held-out items that they liked (rated at the median or above) "
        "stand; 1 is the best order, and 0 is no hit.",
    ),
    "recall_10": Measure("Recall@10", "The share of a user's liked held-out items that are in their ten."),
    "coverage": _share("Coverage", "The share of the catalogue that is in at least one user's ten."),
    "head": Measure("Head", "Recall@10 within the most reviewed fifth of the items."),
    "middle": Measure("Middle", "Recall@10 between the head and the tail."),
    "tail": Measure("Tail", "Recall@10 within the least reviewed half of the items."),
}
_ROUGE = {
    "p": "The per cent of the sentence's different {} that the reference has.",
    "r": "The per cent of the reference's different {} that the sentence has.",
    "f": "The overlap of {} with the reference, as the harmonic mean of precision and recall, in per cent.",
}
FEATURE_GIVEN = {
    "bleu_1": _score(
        "BLEU-1", "The per cent of written words that are in the reference, with a penalty for brevity."
    ),
    "bleu_4": _score(
        "BLEU-4",
        "The match of runs of one to four words with the reference, in per cent, with a penalty for brevity.",
    ),
    **{
        f"rouge_{order}_{part}": _score(f"ROUGE-{order} {part.upper()}", meaning.format(unit))
        for order, unit in ((1, "words"), (2, "word pairs"))
        for part, meaning in _ROUGE.items()
    },
    "rouge_score_l_f": _score(
        "ROUGE-L F",
        "The overlap with the reference by the longest sequence of words in the same order, in per cent.",
    ),
    "bertscore_f": _score(
        "BERTScore F",
        "The match of the words' meanings with the reference, by a pretrained model, in per cent.",
    ),
    "fmr": Measure("FMR", "The share of sentences that name the feature that they were given."),
    "usr": Measure("USR", "The number of different sentences per row."),
    "fcr": Measure("FCR", "The share of all known features that some sentence names."),
    "div": Measure("DIV", "The mean number of features that two sentences share; lower is more varied."),
    "mean_length": Measure("Words", "The mean number of words in a written sentence.", 1),
    "perplexity": _score(
        "Perplexity", "Among how many words the model is in doubt, on average, at each word of the reference."
    ),
    "accuracy": Measure("Feature accuracy", "The share of rows whose predicted feature is the reviewer's."),
    "sentiment_agreement": Measure(
        "Sentiment agreement",
        "The balanced accuracy of a critical sentence for a low predicted rating. Praising everything "
        "scores 0.5, and it is blank where no predicted rating is low.",
    ),
    "critical_when_low": Measure(
        "Critical when low", "The share of low predicted ratings that get a critical sentence."
    ),
    "sentiment_correlation": Measure(
        "Sentiment correlation",
        "Spearman's correlation of the sentence's polarity with the predicted rating.",
    ),
}
RATING = {
    "mae": Measure("MAE", "The mean distance of the predicted rating from the true one; lower is better."),
    "rmse": Measure("RMSE", "The root of the mean squared rating error, which weighs large errors more."),
}
GAPS = {
    "ind_cf": Measure(
        "Ind-CF", "How far one explanation's mean quality Q moves when only the attribute is swapped."
    ),
    "ind_cf_floor": Measure("Noise floor", "The Ind-CF that sampling alone would show."),
    "ind_cf_above_floor": Measure("Ind-CF above the floor", "What is left of Ind-CF beyond its noise floor."),
    "grp_cf": Measure("Grp-CF", "How far a group's mean Q moves when the attribute is swapped."),
    "ddp": Measure("DDP", "The gap in mean Q between the real groups."),
    "ddp_floor": Measure("DDP by chance", "The DDP that shuffled groups would show."),
}
_PROBE = Measure("Probe accuracy", "How well a new classifier reads the attribute off the embeddings.")
MEASURES = SERVED | RANKING | FEATURE_GIVEN | RATING | GAPS | {"probe_accuracy": _PROBE}
SENTIMENT_KEYS = ("sentiment_agreement", "critical_when_low", "sentiment_correlation")
SYNTHETIC = "These figures are for the synthetic sample. They say nothing about real reviews."

Scores = Mapping[str, Any]


def number(key: str, value: float | Number | None) -> Number | None:
    """Rounded as the measure is. A `Number` with a unit of its own stays as it is."""
    measure = MEASURES[key]
    if isinstance(value, Number):
        return value if value.unit else replace(value, digits=measure.digits)
    scale, unit = (100, "%") if measure.share else (1, "")
    return None if value is None else Number(scale * value, digits=measure.digits, unit=unit)


def measured(lead: Line, keys: Collection[str], scores: Scores | None) -> Line:
    """The `lead` cells, and then these measures. The line is empty if it has none of them."""
    cells = {MEASURES[key].label: number(key, (scores or {}).get(key)) for key in keys}
    return {**lead, **cells} if any(cells.values()) else {}


def by_row(rows: Mapping[str, Scores | None], keys: Collection[str]) -> list[Line]:
    return [measured({"Row": name}, keys, scores) for name, scores in rows.items()]


def glossary(blocks: Iterable[Block]) -> Table:
    """The definition of each measure that heads a column or a row of these blocks."""
    tables = [block for block in blocks if isinstance(block, Table)]
    used = {label for table in tables for label in (*table.columns, *table.columns.get("Measure", ()))}
    lines = [{"Measure": one.label, "Meaning": one.meaning} for one in MEASURES.values() if one.label in used]
    return Table("What the measures mean", lines, name="measures")


def cautions(synthetic: bool, finished: bool = True) -> list[Block]:
    found = {SYNTHETIC: synthetic, "Training has not finished. Go on with --resume true.": not finished}
    return [Text(caution, warning=True) for caution, applies in found.items() if applies]


def model_free_label(name: str) -> str:
    return f"no model: {name.replace('_', ' ')}"
