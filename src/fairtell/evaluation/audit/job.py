"""From a run folder to `fairness.json` and `fairness.html`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fairtell.config import OVERRIDABLE_KEYS, Config
from fairtell.data.encoding import references
from fairtell.data.prepared import Prepared
from fairtell.errors import FairtellError
from fairtell.evaluation.audit import findings
from fairtell.evaluation.audit.findings import Findings, of_served
from fairtell.evaluation.audit.page import audit_page, describe
from fairtell.evaluation.judge import scored_split
from fairtell.fairness.attributes import filled_in, find_attributes, with_attributes
from fairtell.fairness.quality import Quality
from fairtell.fairness.trials import Trial, some_rows
from fairtell.files import write_json
from fairtell.metrics import quick_scores
from fairtell.models.backbones import RATING_MODELS
from fairtell.models.decoding import Generator
from fairtell.serving.answers import Answerer
from fairtell.serving.loading import bundle_of
from fairtell.storage.runs import Run, open_run

FORMAT_VERSION = 1
FINDINGS, PAGE = "fairness.json", "fairness.html"
DATA_ROWS = 50_000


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

    each = {
        attribute.name: {"attribute": attribute.name, "side": attribute.side}
        | findings.of_model(sampled, rows, attribute)
        | findings.of_embeddings(model, attribute, catalog)
        | {
            "served": answerer and of_served(answerer, rows, attribute, quality),
            "searched": findings.of_model(searched, rows, attribute),
            "data": findings.of_data(written_by_people, their_quality, attribute),
        }
        for attribute in attributes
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


def run_audit(config: Config) -> Findings:
    run = open_run(config.ckpt, config, (*OVERRIDABLE_KEYS, "attribute", "quality", "max_groups"))
    # Here --dataset_path only supplies columns, so it need not be the very data of the run.
    data = replace(run, config=replace(run.config, given=config.given - {"dataset_path"})).load_data()
    _check(run, data)
    found = audit(run, with_attributes(data, run.config))
    folder = Path(config.output_path or run.folder)
    write_json(folder / FINDINGS, found)
    audit_page(folder / PAGE, found)
    print(describe(found))
    print(f"Wrote {FINDINGS} and {PAGE} to {folder}")
    return found


def _check(run: Run, data: Prepared) -> None:
    config = run.config
    if config.model in RATING_MODELS or not data.has_text:
        kind = "rating" if data.has_ratings else "ranking"
        raise FairtellError(f"{run.folder} holds a {kind} model, which writes no sentences to audit")
    if not config.attribute_names:
        carried = ", ".join(data.attributes) or "none; name a file that has one with --dataset_path"
        raise FairtellError(f"audit needs --attribute COLUMN. The run's data has: {carried}")
    run.check_quality_is_asked_for()
