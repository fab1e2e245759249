"""The `export` command: one MindIR from ids to a rating and a sentence, checked by reloading it."""

import json
import logging
import os
import shutil
import tempfile
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from mindspore import Tensor, nn
from mindspore.train import serialization

from fairtell.config import DECODING_KEYS, Config
from fairtell.data.catalog import UNK
from fairtell.data.prepared import Prepared
from fairtell.data.removed import Removed, Withheld
from fairtell.errors import FairtellError
from fairtell.files import atomic, read_json, write_json
from fairtell.models.decoding import Generator, name_inputs
from fairtell.models.inference import Graph, Rater, Ratings, call, call_rater, uncompiled
from fairtell.ranking.shop import Shop
from fairtell.serving import bundle_paths
from fairtell.serving.bundle import load_graph, manifest
from fairtell.serving.loading import bundle_of, dynamic_inputs
from fairtell.storage.run_folder import note_export, runs_beside, shop_in, stats_in, with_last_catalogue
from fairtell.storage.runs import Run, open_run, way_on

logger = logging.getLogger("fairtell")

CHECKED_BATCHES = (1, 7, 128)
TOLERATED_SHARE = 0.02  # rounding differs with the batch size, and may tip a near tie between two words
MOST_BYTES = 2_000_000_000  # of weights. A MindIR file is one protobuf message, which ends at 2 GiB


def signature(run: Run) -> dict[str, Any]:
    def tensor(name: str, shape: list[Any], meaning: str, dtype: str = "int32") -> dict[str, Any]:
        return {"name": name, "dtype": dtype, "shape": shape} | ({"meaning": meaning} if meaning else {})

    inputs = [
        tensor("user", ["B"], "position in users, or len(users) for an unknown one"),
        tensor("item", ["B"], "position in items, or len(items) for an unknown one"),
        tensor("feature", ["M"], "position in words, or 3 (<unk>); the first M <= B pairs are explained"),
    ]
    if run.catalog.attributes:
        meaning = "position in each attribute's values, or their number for a missing one"
        inputs.append(tensor("attributes", ["M", len(run.catalog.attributes)], meaning))
    unrated = "" if run.catalog.rated else "always 1, as the log had no ratings"
    tokens = tensor("tokens", ["M", "T"], "positions in words, up to 1 (<eos>)")
    outputs = [tensor("rating", ["B"], unrated, "float32"), tokens]
    return {"inputs": inputs, "outputs": outputs, "decoding": run.config.decoding_settings()}


def checked_rows(run: Run, data: Prepared) -> list[np.ndarray]:
    """Inputs to try the graph on."""
    catalog, rng, count = run.catalog, np.random.default_rng(0), max(CHECKED_BATCHES)
    mentions = catalog.word_ids(data.valid["mention"]) if len(data.valid) else [UNK]
    sizes = [len(catalog.users), len(catalog.items)]
    inputs = [*(rng.integers(size + 1, size=count) for size in sizes), np.resize(mentions, count)]
    if choices := [len(values) + 1 for values in catalog.attributes.values()]:
        inputs.append(rng.integers(choices, size=(count, len(choices))))
    return [column.astype(np.int32) for column in inputs]


def verify(reloaded: Graph, rater: Rater, graph: Generator, inputs: list[np.ndarray]) -> None:
    with uncompiled():
        ratings, tokens = call(graph, inputs)
    for size in CHECKED_BATCHES:
        some = [column[:size] for column in inputs]
        got_ratings, got_tokens = call(reloaded, some)
        alone = call_rater(rater, *some[:2]).clip(graph.low, graph.high)
        if (
            got_tokens.shape != tokens[:size].shape
            or not np.allclose([got_ratings, alone], ratings[:size], rtol=1e-4, atol=1e-4)
            or (got_tokens != tokens[:size]).any(axis=1).mean() > TOLERATED_SHARE
        ):
            raise FairtellError(f"the graph differs from the checkpoint at batch {size}, so it was not kept")


def bundle_name(run: Run) -> Path:
    name = run.config.file_name
    folder = run.config.output_path or ("." if name else run.folder)
    return Path(folder) / (name + "model" if not name or name.endswith("/") else name)


def shop_to_export(config: Config, folder: Path, own: Shop, manifest_path: Path, known: set[str]) -> Shop:
    """The run's `own` choices, then those of its bundles and of the replaced one, then the flags."""
    others = shop_in(folder, known)
    shop = replace(own.keeping(others, known), quotes=others.quotes)
    if manifest_path.exists():
        try:
            stored = read_json(manifest_path)
            quotes = bool(stored["quotes"] if "quotes" in stored else _holds_quotes(stored))
            earlier = Shop.from_json(stored.get("shop", {}))
        except (FairtellError, AttributeError, LookupError, TypeError, ValueError):
            if not (config.overwrite or config.suppress_path):
                raise FairtellError(
                    f"{manifest_path} cannot be read, and may have hidden items. Give --suppress_path again, "
                    "or --overwrite true to do without"
                ) from None
            stored, quotes, earlier = {}, False, Shop()
        # A catalogue that was given to the last export is the newer one, until the run gets another.
        if stored.get("run_catalogue") == own.digest and earlier.columns:
            shop = replace(shop, columns=earlier.columns, given_at=earlier.given_at)
        shop = shop.keeping(replace(earlier, quotes=quotes), known)
    if not config.suppress_path and shop.suppressed != own.suppressed:
        logger.info("The new bundle keeps the suppress list of an earlier one. --suppress_path replaces it")
    if "quotes" in config.given or not config.quotes:
        shop = replace(shop, quotes=config.quotes)
    elif not shop.quotes:
        logger.info("An earlier bundle had no quotes, so this has none. --quotes true adds them")
    return shop.given(config, known)


def _refuse_return(run: Run, data: Prepared, manifest_path: Path) -> None:
    """Over a bundle that is rid of some reviews, an older run would serve them again."""
    try:
        stored = read_json(manifest_path)
        users, counts = stored["users"], (stored.get("evidence") or {}).get("reviewers", {})
    except (FairtellError, AttributeError, LookupError, TypeError):  # there is none, or a damaged one
        return
    own = evidence.reviewers if (evidence := run.load_evidence()) else {}
    thinner = [item for item, count in own.items() if counts.get(item, 0) < count]
    is_lacking = (~data.reviews["user"].isin(users) | data.reviews["item"].isin(thinner)).to_numpy()
    if not is_lacking.any():
        return
    for other in takewhile(lambda one: one != run.folder.absolute(), runs_beside(run.folder)):
        lists = (kind.in_stats(stats_in(other)) for kind in (Removed, Withheld))
        if any((one.within(data) & is_lacking).any() for one in lists):
            raise FairtellError(
                f"{run.folder} holds reviews that were removed in {other}, and that {manifest_path} lacks. "
                "Export the newer run, or add --overwrite true"
            )


def _holds_quotes(stored: dict[str, Any]) -> bool:
    """For a bundle that does not store the choice. Its claims end with their quotes, if it has claims."""
    items = (stored.get("evidence") or {}).get("items", {})
    first = next((claim for claims in items.values() for claim in json.loads(claims)), None)
    return first is None or bool(first[-1])


def write_graph(run: Run, cell: nn.Cell, inputs: list[Tensor], path: Path) -> None:
    """`mindspore.export`, less its refusal of a path with a space or an accent, and its split at 1 GiB."""
    if (size := sum(weights.nbytes for weights in cell.get_parameters())) > MOST_BYTES:
        raise FairtellError(
            f"the weights take {size / 1e9:.1f} GB, and a MindIR file holds {MOST_BYTES / 1e9:g}. Serve the "
            f"run with --ckpt {run.folder}, or train with a lower --id_emsize or --emsize"
        )
    usual, serialization.TOTAL_SAVE = serialization.TOTAL_SAVE, float("inf")
    try:
        serialization._export(cell, str(path), "MINDIR", *inputs, custom_func=name_inputs)
    finally:
        serialization.TOTAL_SAVE = usual


def export_run(config: Config) -> Path:
    run = open_run(config.ckpt, config, (*DECODING_KEYS, "grounding")).as_served()
    if run.config.decoding == "sample":
        raise FairtellError("--decoding sample cannot be exported, as it is random. Use greedy or beam")
    if run.config.fairness == "coffee" and not run.record["finished"]:
        cause = f"{run.folder} has not finished training, so it may not be fair"
        raise FairtellError(cause, way_on(run.folder, run.record))
    data, model = run.load_data(), run.load_model()
    graph_path, manifest_path = (run.protect(path, "file_name") for path in bundle_paths(bundle_name(run)))
    if manifest_path.exists() and not graph_path.exists() and not config.overwrite:
        raise FairtellError(f"{manifest_path} exists and is no bundle's. Choose another --file_name")
    if not config.overwrite:
        _refuse_return(run, data, manifest_path)
    own = with_last_catalogue(run.folder, run.load_shop())
    chosen = shop_to_export(config, run.folder, own, manifest_path, set(data.reviews["item"]))
    shop = chosen.public()
    run.config = replace(run.config, quotes=shop.quotes)
    logger.info("Compiling the model, to export it and to check the file")
    with tempfile.TemporaryDirectory() as folder:  # the slow part, so that a kill leaves nothing here
        made, rater = Path(folder) / "model.mindir", Path(folder) / "rater.mindir"
        write_graph(run, Generator(model, run.config, run.catalog), dynamic_inputs(run), made)
        write_graph(run, Ratings(model, run.catalog), dynamic_inputs(run)[:2], rater)
        checked = Generator(model, run.config, run.catalog)
        verify(load_graph(made), load_graph(rater), checked, checked_rows(run, data))
        choices = run.config.decoding_settings(), run.config.grounding, shop.quotes
        bundle_id = run.model_id(*choices, *[replace(shop, given_at=0).to_json()] * bool(shop))
        bundle = replace(bundle_of(run, data, model), id=bundle_id, shop=shop)
        described = manifest(made, signature(run), bundle, rater.read_bytes())
        described["quotes"] = shop.quotes
        if not os.access(run.folder, os.W_OK):  # else the run notes a newer catalogue itself
            described["run_catalogue"] = own.digest
        with atomic(graph_path) as scratch:
            shutil.copyfile(made, scratch)
            write_json(manifest_path, described, indent=None)
    note_export(run.folder, manifest_path, chosen, bool(config.items_path))
    return graph_path


def run_export(config: Config) -> Path:
    graph_path, manifest_path = bundle_paths(export_run(config))
    sizes = ", ".join(map(str, CHECKED_BATCHES))
    checked = f"Reloaded, it matches the checkpoint at batch sizes {sizes}."
    print(f"Wrote {graph_path} and {manifest_path}. {checked}")
    return graph_path
