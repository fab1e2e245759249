"""How each measure is named, rounded, ranked and defined."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from fairtell.report.blocks import Block, Cell, Number, Table


class Measure(NamedTuple):
    label: str
    meaning: str
    digits: int = 3
    better: int = 1  # 1 if higher is better, -1 if lower is, 0 if neither
    share: bool = False  # stored from 0 to 1, and shown in per cent


def _share(label: str, meaning: str, better: int = 1) -> Measure:
    return Measure(label, meaning, 1, better, share=True)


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
        "On one reviewer", "The share of reasons that one reviewer gives, among items with ten or more.", -1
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
        "Personal", "The share of an item's users who get another feature than its usual one.", 0
    ),
    "because": _share("Because", "The share of answers that name the user's own items or feature.", 0),
    "wording_rouge_2": Measure(
        "Wording", "Given the feature, ROUGE-2 of the backbone's choice of clause against the reviewer's.", 2
    ),
    "central_rouge_2": Measure("Central wording", "The same for the clause that is most like the others.", 2),
    "distinct": _share("Distinct", "The number of different sentences, as a share of the rows."),
    "distinct_in_list": _share(
        "Distinct in a list", "The share of different sentences within one user's top ten."
    ),
    "unnamed_feature": _share(
        "Unnamed feature",
        "The share of sentences about a feature that the item's reviews never name; lower is better.",
        -1,
    ),
    "quoted": _share("Quoted", "The share of answers that are a reviewer's own clause.", 0),
}
RANKING = {
    "ndcg_10": Measure(
        "NDCG@10",
        "How near the top of a user's ten the held-out items that they liked (rated at the median or above) "
        "stand; 1 is the best order, "
        "and 0 is no hit.",
    ),
    "recall_10": Measure("Recall@10", "The share of a user's liked held-out items that are in their ten."),
    "coverage": _share("Coverage", "The share of the catalogue that is in at least one user's ten."),
}
_ROUGE = {
    "p": "The per cent of the sentence's different {} that the reference has.",
    "r": "The per cent of the reference's different {} that the sentence has.",
    "f": "The overlap of {} with the reference, as the harmonic mean of precision and recall, in per cent.",
}
FEATURE_GIVEN = {
    "bleu_1": Measure(
        "BLEU-1", "The per cent of written words that are in the reference, with a penalty for brevity.", 2
    ),
    "bleu_4": Measure(
        "BLEU-4",
        "The match of runs of one to four words with the reference, in per cent, with a penalty for brevity.",
        2,
    ),
    **{
        f"rouge_{order}_{part}": Measure(f"ROUGE-{order} {part.upper()}", meaning.format(unit), 2)
        for order, unit in ((1, "words"), (2, "word pairs"))
        for part, meaning in _ROUGE.items()
    },
    "rouge_score_l_f": Measure(
        "ROUGE-L F",
        "The overlap with the reference by the longest sequence of words in the same order, in per cent.",
        2,
    ),
    "bertscore_f": Measure(
        "BERTScore F",
        "The match of the words' meanings with the reference, by a pretrained model, in per cent.",
        2,
    ),
    "fmr": Measure("FMR", "The share of sentences that name the feature that they were given."),
    "usr": Measure("USR", "The number of different sentences per row."),
    "fcr": Measure("FCR", "The share of all known features that some sentence names."),
    "div": Measure(
        "DIV", "The mean number of features that two sentences share; lower is more varied.", 3, -1
    ),
    "mean_length": Measure("Words", "The mean number of words in a written sentence.", 1, 0),
    "perplexity": Measure(
        "Perplexity",
        "Among how many words the model is in doubt, on average, at each word of the reference.",
        2,
        -1,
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
    "mae": Measure(
        "MAE", "The mean distance of the predicted rating from the true one; lower is better.", 3, -1
    ),
    "rmse": Measure(
        "RMSE", "The root of the mean squared rating error, which weighs large errors more.", 3, -1
    ),
}
GAPS = {
    key: Measure(label, meaning, 3, -1)
    for key, label, meaning in (
        (
            "ind_cf",
            "Ind-CF",
            "How far one explanation's mean quality Q moves when only the attribute is swapped.",
        ),
        ("ind_cf_floor", "Noise floor", "The Ind-CF that sampling alone would show."),
        ("ind_cf_above_floor", "Ind-CF above the floor", "What is left of Ind-CF beyond its noise floor."),
        ("grp_cf", "Grp-CF", "How far a group's mean Q moves when the attribute is swapped."),
        ("ddp", "DDP", "The gap in mean Q between the real groups."),
        ("ddp_floor", "DDP by chance", "The DDP that shuffled groups would show."),
    )
}
MEASURES = SERVED | RANKING | FEATURE_GIVEN | RATING | GAPS
MEASURES["probe_accuracy"] = Measure(
    "Probe accuracy", "How well a new classifier reads the attribute off the embeddings.", 3, -1
)
SENTIMENT_KEYS = ("sentiment_agreement", "critical_when_low", "sentiment_correlation")
SYNTHETIC = "These figures are for the synthetic sample. They say nothing about real reviews."

Scores = Mapping[str, Any]


def number(key: str, value: float | None) -> Number | None:
    if value is None:
        return None
    measure = MEASURES[key]
    return Number(100 * value, measure.digits, unit="%") if measure.share else Number(value, measure.digits)


def score_table(
    title: str,
    lead: Sequence[str],
    keys: Iterable[str],
    rows: Iterable[tuple[Sequence[Cell], Scores]],
    note: str = "",
    name: str = "",
    folded: bool = False,
) -> Table:
    """The `lead` columns, then each measure that some row has. A score is a plain number or a `Number`."""

    def cell(key: str, value: Any) -> Number | None:
        return value if isinstance(value, Number) else number(key, value)

    keys = list(keys)
    lines = [(first, [cell(key, scores.get(key)) for key in keys]) for first, scores in rows]
    cells = [[*first, *rest] for first, rest in lines if any(rest)]
    header = [*lead, *(MEASURES[key].label for key in keys)]
    return Table(title, header, cells, note, name, folded).without_empty_columns()


def glossary(blocks: Iterable[Block], name: str = "") -> Table:
    """The definition of each measure that heads a column or a row of these blocks."""
    tables = [block for block in blocks if isinstance(block, Table) and block.rows]
    used = {label for table in tables for label in (*table.header, *(row[0] for row in table.rows))}
    rows = [[measure.label, measure.meaning] for measure in MEASURES.values() if measure.label in used]
    return Table("What the measures mean", ["Measure", "Meaning"], rows, name=name)


def model_free_label(name: str) -> str:
    return f"no model: {name.replace('_', ' ')}"
