"""The `export` command: one MindIR from ids to a rating and a sentence, checked by reloading it."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import mindspore
import numpy as np
from mindspore import Tensor, int32

from fairtell.config import Config
from fairtell.data.encoding import encode
from fairtell.errors import FairtellError
from fairtell.evidence.habits import learn_habits
from fairtell.files import atomic, write_json
from fairtell.models.decoding import Generator
from fairtell.models.inference import Graph, call, generate, graph_inputs
from fairtell.serving.bundle import bundle_paths, load_graph, manifest
from fairtell.storage.runs import Run, open_run

CHECKED_BATCHES = (1, 7, 128)
TOLERATED_SHARE = 0.02  # rounding differs with the batch size, and may tip a near tie between two words


def dynamic_inputs(run: Run) -> list[Tensor]:
    shapes: list[list[int | None]] = [[None], [None], [None]]
    if run.catalog.attributes:
        shapes.append([None, len(run.catalog.attributes)])
    return [Tensor(shape=shape, dtype=int32) for shape in shapes]


def signature(run: Run) -> dict[str, Any]:
    inputs = [
        ("user", ["B"], "position in users, or len(users) for an unknown one"),
        ("item", ["B"], "position in items, or len(items) for an unknown one"),
        ("feature", ["M"], "position in words, or 3 (<unk>); the first M <= B pairs are explained"),
    ]
    if run.catalog.attributes:
        meaning = "position in each attribute's values, or their number for a missing one"
        inputs.append(("attributes", ["M", len(run.catalog.attributes)], meaning))  # type: ignore[list-item]
    return {
        "inputs": [
            {"name": name, "dtype": "int32", "shape": shape, "meaning": text} for name, shape, text in inputs
        ],
        "outputs": [
            {"name": "rating", "dtype": "float32", "shape": ["B"]},
            {
                "name": "tokens",
                "dtype": "int32",
                "shape": ["M", "T"],
                "meaning": "positions in words, up to 1 (<eos>)",
            },
        ],
        "decoding": run.config.decoding_settings(),
    }


def verify(reloaded: Graph, inputs: list[np.ndarray], ratings: np.ndarray, tokens: np.ndarray) -> None:
    for size in CHECKED_BATCHES:
        got_ratings, got_tokens = call(reloaded, [column[:size] for column in inputs])
        if (
            got_tokens.shape != tokens[:size].shape
            or not np.allclose(got_ratings, ratings[:size], rtol=1e-4, atol=1e-4)
            or (got_tokens != tokens[:size]).any(axis=1).mean() > TOLERATED_SHARE
        ):
            raise FairtellError(
                f"the exported graph differs from the checkpoint at batch {size}, so it was not kept"
            )


def bundle_name(run: Run) -> Path:
    name = run.config.file_name
    folder = run.config.output_path or ("." if name else run.folder)
    return Path(folder) / (name + "model" if not name or name.endswith("/") else name)


def run_export(config: Config) -> Path:
    run = open_run(config.ckpt, config)
    if run.config.decoding == "sample":
        raise FairtellError(
            "--decoding sample cannot be exported, as a bundle is repeatable. Use greedy or beam"
        )
    data, model = run.load_data(), run.load_model()
    graph_path, manifest_path = (run.protect(path, "file_name") for path in bundle_paths(bundle_name(run)))
    if manifest_path.exists() and not graph_path.exists() and not config.overwrite:
        raise FairtellError(f"{manifest_path} exists and is no bundle's. Choose another --file_name")
    largest = max(CHECKED_BATCHES)
    rows = data.valid.iloc[np.resize(np.arange(len(data.valid)), largest)]
    inputs = graph_inputs(encode(rows, run.catalog, run.config.seq_max_len), run.config)
    expected = generate(Generator(model, run.config, run.catalog), inputs, largest)
    # The slow part is done elsewhere, so that a kill leaves nothing here. MindSpore also refuses a path
    # with a space or an accent in it.
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder) / "model.mindir"
        generator = Generator(model, run.config, run.catalog)
        mindspore.export(generator, *dynamic_inputs(run), file_name=str(made), file_format="MINDIR")
        verify(load_graph(made), inputs, *expected)
        described = manifest(made, signature(run), run.catalog, learn_habits(data.train, run.catalog))
        with atomic(graph_path) as scratch:
            shutil.copyfile(made, scratch)
            write_json(manifest_path, described, indent=None)
    sizes = ", ".join(map(str, CHECKED_BATCHES))
    print(
        f"Wrote {graph_path} and {manifest_path}. Reloaded, it matches the checkpoint at batch sizes {sizes}."
    )
    return graph_path
