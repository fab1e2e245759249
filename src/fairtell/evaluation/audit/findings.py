"""What an audit finds: the content of `fairness.json`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairtell.data.encoding import references
from fairtell.data.prepared import Prepared
from fairtell.evaluation.judge import scored_split
from fairtell.evaluation.results import Censor
from fairtell.evaluation.tasks import answers_to
from fairtell.fairness.attributes import Attribute, filled_in, find_attributes
from fairtell.fairness.measures import (
    Grouping,
    Trial,
    Written,
    counterfactual,
    ddp,
    ddp_by_chance,
    grouping_of,
    probe,
    some_rows,
)
from fairtell.fairness.quality import Quality
from fairtell.fairness.removal import embeddings_of
from fairtell.metrics import quick_scores
from fairtell.metrics.intervals import bootstrap_intervals
from fairtell.models.decoding import Generator
from fairtell.serving.answers import Answerer
from fairtell.serving.loading import bundle_of
from fairtell.storage.runs import Run

Findings = dict[str, Any]

FORMAT_VERSION = 1
DATA_ROWS = 50_000
COUNTERFACTUAL = ("ind_cf", "ind_cf_floor", "ind_cf_above_floor", "grp_cf")
MOST_BINS = 24
SHOWN_PER_GROUP = 5


def audit(run: Run, data: Prepared) -> Findings:
    """The top level describes the first attribute; "attributes" holds the same for each."""
    config, catalog = run.config, run.catalog
    attributes = find_attributes(data, config, catalog)
    data = filled_in(data, attributes)
    quality, model = Quality(config.quality, catalog.forms), run.load_model()
    written_by_people = some_rows(data.train, DATA_ROWS)
    their_quality = quality(written_by_people["sentence"].tolist())

    split = scored_split(data, config)
    rows = some_rows(data.tables[split], config.audit_rows)
    sampler = Generator(model, replace(config, decoding="sample"), catalog)
    shape = (len(rows), config.audit_samples, config.seq_max_len)
    draws = np.random.default_rng([config.seed, 8]).random(shape, dtype=np.float32)
    sampled = Trial(sampler, rows, draws, quality, catalog, config)
    search = "beam" if config.decoding == "beam" else "greedy"
    if search == "beam":
        searched = Trial(Generator(model, config, catalog), rows, None, quality, catalog, config)
    else:  # a draw of 0 takes the likeliest word, so greedy search needs no graph of its own
        searched = Trial(sampler, rows, np.zeros_like(draws[:, :1]), quality, catalog, config)

    answerer = None
    if config.grounding == "claims":
        answerer = Answerer(bundle_of(run, data, model, held_out=True), config.batch_size)

    each, censor = {}, Censor([run], data)
    for attribute in attributes:
        found = probe(
            embeddings_of(model, attribute).asnumpy()[:-1],
            attribute.catalog_groups(catalog),
            len(attribute.values),
        )
        each[attribute.name] = {
            "attribute": attribute.name,
            "side": attribute.side,
            **_of_model(sampled, rows, attribute, censor),
            "probe_accuracy": found and found.accuracy,
            "probe_chance": found and found.chance,
            "probe_interval": found and (found.low, found.high),
            "served": answerer and of_served(answerer, rows, attribute, quality),
            "searched": _of_model(searched, rows, attribute, censor),
            "data": _gaps(their_quality[:, None], written_by_people, attribute),
        }
    generated, mentions = searched.own.sentences[:, 0].tolist(), rows["mention"].tolist()
    about = {key: getattr(config, key) for key in ("quality", "fairness", "top_k", "audit_samples")}
    about |= {"split": split, "search": search, "rows": len(rows)}
    about |= {"run": run.id, "checkpoint": run.weights_path.name, "finished": run.record["finished"]}
    return {
        "format_version": FORMAT_VERSION,
        **each[attributes[0].name],
        "attributes": each,
        "text": quick_scores(references(rows, catalog, config), generated, mentions),
        "about": about | {"synthetic": data.synthetic},
    }


def _gaps(
    quality: np.ndarray, rows: pd.DataFrame, attribute: Attribute, under: np.ndarray | None = None
) -> Findings:
    """From Q as it is, (rows, N), and under each real value, (rows, values, N), if there can be a swap."""
    grouping = grouping_of(rows, attribute)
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


def _of_model(trial: Trial, rows: pd.DataFrame, attribute: Attribute, censor: Censor) -> Findings:
    under, swapped, withheld = [], None, None
    if attribute.name in trial.catalog.attributes:
        *under, missing = (trial.under(attribute.name, value) for value in range(len(attribute.labels)))
        swapped = np.stack([one.quality for one in under], 1)
        withheld = _gaps(missing.quality, rows, attribute)
    examples = _examples(rows, attribute, trial.own, under, censor)
    return _gaps(trial.own.quality, rows, attribute, swapped) | {"withheld": withheld, "examples": examples}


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


def _examples(
    rows: pd.DataFrame, attribute: Attribute, own: Written, under: list[Written], censor: Censor
) -> list[Findings]:
    """Rows drawn at random from each group. They name no user or item, which would reveal a value."""
    grouping, rng, examples = grouping_of(rows, attribute), np.random.default_rng(0), []
    for group in np.flatnonzero(grouping.sizes):
        others = [value for value in range(grouping.values) if value != group]
        for row in rng.permutation(np.flatnonzero(grouping.groups == group))[:SHOWN_PER_GROUP]:
            shown = partial(censor.written, rows["item"].iloc[row])
            example: Findings = {
                "group": attribute.labels[group],
                "feature": shown(rows["mention"].iloc[row]),
            }
            example |= {"sentence": shown(own.sentences[row, 0]), "quality": float(own.quality[row, 0])}
            if under:
                value = rng.choice(others)
                example["swapped_to"] = attribute.labels[value]
                example["swapped_sentence"] = shown(under[value].sentences[row, 0])
                example["swapped_quality"] = float(under[value].quality[row, 0])
            examples.append(example)
    return examples


def of_served(
    answerer: Answerer, rows: pd.DataFrame, attribute: Attribute, quality: Quality
) -> Findings | None:
    """Over the rows that are answered. None if there are none."""

    def sentences(asked: pd.DataFrame) -> np.ndarray:
        return np.array([answer["explanation"] for answer in answers_to(answerer, asked)], dtype=object)

    own = sentences(rows)
    rows, own, under = rows[own != ""], own[own != ""], None
    if rows.empty:
        return None
    if attribute.name in answerer.catalog.attributes:
        swapped = (sentences(rows.assign(**{attribute.name: value})) for value in attribute.values)
        under = np.stack([quality(one.tolist()) for one in swapped], 1)[..., None]
    return _gaps(quality(own.tolist())[:, None], rows, attribute, under)
