"""What an audit finds about one attribute, as the entries of `fairness.json`."""

from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.catalog import Catalog
from fairtell.evidence.discretion import WITHHELD, is_decent
from fairtell.fairness.attributes import Attribute
from fairtell.fairness.measures import Grouping, counterfactual, ddp, ddp_by_chance
from fairtell.fairness.probe import probe
from fairtell.fairness.quality import Quality
from fairtell.fairness.removal import embeddings_of
from fairtell.fairness.trials import Trial, Written, grouping_of
from fairtell.metrics.intervals import bootstrap_intervals
from fairtell.models.recommender import Recommender
from fairtell.serving.answers import Answerer

Findings = dict[str, Any]

COUNTERFACTUAL = ("ind_cf", "ind_cf_floor", "ind_cf_above_floor", "grp_cf")
MOST_BINS = 24
SHOWN_PER_GROUP = 5


def gaps(quality: np.ndarray, grouping: Grouping, attribute: Attribute, under: np.ndarray | None) -> Findings:
    """From Q as it is, (rows, N), and under each real value, (rows, values, N), if there can be a swap."""
    means, present = quality.mean(1), np.flatnonzero(grouping.sizes).tolist()
    measures = {} if under is None else counterfactual(quality, under, grouping)
    measures["ddp"] = ddp(means, grouping)
    found = bootstrap_intervals(measures | {str(group): grouping.mean(means, group) for group in present})
    of_group = {attribute.labels[group]: found[str(group)] for group in present}
    floor, p_value = ddp_by_chance(means, grouping)
    result: Findings = dict.fromkeys(COUNTERFACTUAL) | {key: found[key].score for key in measures}
    result |= {
        "ddp_floor": floor,
        "ddp_p_value": p_value,
        "mean_quality": {label: interval.score for label, interval in of_group.items()},
        "rows": {attribute.labels[group]: int(grouping.sizes[group]) for group in present},
        "intervals": {key: found[key][1:] for key in measures}
        | {"mean_quality": {label: interval[1:] for label, interval in of_group.items()}},
        "distribution": _distribution(quality, grouping, attribute),
    }
    if len(present) < 2:  # no gap can be measured, which is not a gap of 0
        result |= dict.fromkeys(("ddp", "ddp_floor", "ddp_p_value"))
        del result["intervals"]["ddp"]
    return result


def of_data(rows: pd.DataFrame, quality: np.ndarray, attribute: Attribute) -> Findings:
    """The gap in what people wrote."""
    return gaps(quality[:, None], grouping_of(rows, attribute), attribute, None)


def of_model(trial: Trial, rows: pd.DataFrame, attribute: Attribute) -> Findings:
    grouping, own = grouping_of(rows, attribute), trial.own
    if attribute.name not in trial.catalog.attributes:
        found = gaps(own.quality, grouping, attribute, None)
        return found | {"withheld": None, "examples": _examples(rows, grouping, attribute, own, [])}
    under = [trial.under(attribute.name, value) for value in range(len(attribute.labels))]
    return gaps(own.quality, grouping, attribute, np.stack([one.quality for one in under[:-1]], 1)) | {
        "withheld": gaps(under[-1].quality, grouping, attribute, None),
        "examples": _examples(rows, grouping, attribute, own, under),
    }


def of_embeddings(model: Recommender, attribute: Attribute, catalog: Catalog) -> Findings:
    found = probe(embeddings_of(model, attribute).asnumpy()[:-1], attribute.catalog_groups(catalog))
    return {
        "probe_accuracy": found.accuracy if found else None,
        "probe_chance": found.chance if found else None,
        "probe_interval": (found.low, found.high) if found else None,
    }


def _distribution(quality: np.ndarray, grouping: Grouping, attribute: Attribute) -> Findings:
    """Each group's shares of sentences: at each value of Q if there are few, else in even bins."""
    centres = np.unique(quality)
    if len(centres) > MOST_BINS:
        edges = np.linspace(centres[0], centres[-1], MOST_BINS + 1)
        centres = (edges[1:] + edges[:-1]) / 2
    bins = np.searchsorted((centres[1:] + centres[:-1]) / 2, quality)
    shares = {}
    for group in np.flatnonzero(grouping.sizes):
        counts = np.bincount(bins[grouping.groups == group].reshape(-1), minlength=len(centres))
        shares[attribute.labels[group]] = (counts / counts.sum()).tolist()
    return {"quality": centres.tolist(), "shares": shares}


def _shown(sentence: str) -> str:
    return sentence if is_decent(sentence) else WITHHELD


def _examples(
    rows: pd.DataFrame, grouping: Grouping, attribute: Attribute, own: Written, under: list[Written]
) -> list[Findings]:
    """Rows drawn at random from each group. They name no user or item, which would reveal a value."""
    rng, examples = np.random.default_rng(0), []
    for group in np.flatnonzero(grouping.sizes):
        others = [value for value in range(grouping.values) if value != group]
        for row in rng.permutation(np.flatnonzero(grouping.groups == group))[:SHOWN_PER_GROUP]:
            example = {"group": attribute.labels[group], "feature": rows["mention"].iloc[row]}
            example |= {"sentence": _shown(own.sentences[row, 0]), "quality": float(own.quality[row, 0])}
            if under:
                value = rng.choice(others)
                example["swapped_to"] = attribute.labels[value]
                example["swapped_sentence"] = _shown(under[value].sentences[row, 0])
                example["swapped_quality"] = float(under[value].quality[row, 0])
            examples.append(example)
    return examples


def of_served(
    answerer: Answerer, rows: pd.DataFrame, attribute: Attribute, quality: Quality
) -> Findings | None:
    """Over the rows that are answered. None if there are none."""

    def sentences(asked: pd.DataFrame) -> np.ndarray:
        records = asked[["user", "item", *answerer.catalog.attributes]].to_dict("records")
        answers = answerer.explain([answerer.reader.row(record) for record in records])
        return np.array([answer["explanation"] for answer in answers], dtype=object)

    own = sentences(rows)
    rows, own, under = rows[own != ""], own[own != ""], None
    if rows.empty:
        return None
    if attribute.name in answerer.catalog.attributes:
        swapped = (sentences(rows.assign(**{attribute.name: value})) for value in attribute.values)
        under = np.stack([quality(one.tolist()) for one in swapped], 1)[..., None]
    return gaps(quality(own.tolist())[:, None], grouping_of(rows, attribute), attribute, under)
