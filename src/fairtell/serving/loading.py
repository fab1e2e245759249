"""Opening whatever a path names: a run folder, a checkpoint or a bundle."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from mindspore import Tensor, float32, int32

from fairtell.config import DECODING_KEYS, Config
from fairtell.data.prepared import Prepared
from fairtell.errors import FairtellError
from fairtell.evidence.building import build_evidence, served_reviews
from fairtell.evidence.habits import learn_habits
from fairtell.models.decoding import Generator
from fairtell.models.inference import Graph
from fairtell.models.recommender import Recommender
from fairtell.ranking import served_ranker
from fairtell.serving.answers import Answerer
from fairtell.serving.bundle import Bundle, bundle_paths, load_bundle, modified
from fairtell.storage.runs import Run, open_run

# Here they describe the questions, and in a run the data that it was trained on.
QUESTION_KEYS = {"attribute", "user_column", "item_column", "feature_column", "encoding", "separator"}


def load_answerer(config: Config) -> Answerer:
    return Answerer(_open(config), config.batch_size)


def bundle_of(run: Run, data: Prepared, graph: Graph, reviews: pd.DataFrame | None = None) -> Bundle:
    """A run, ready to answer. The evidence is that of `reviews`: by default, all that answers may rest on."""
    ranker = run.load_ranker()
    if reviews is None:
        ranker = served_ranker(ranker, data.reviews, run.catalog, run.config.seed)
    reviews, evidence = served_reviews(data) if reviews is None else reviews, None
    if run.config.grounding == "claims" and data.has_text:
        evidence = build_evidence(reviews, data.claims, run.config.quotes)
    habits = learn_habits(data.train, run.catalog, reviews)
    return Bundle(graph, run.catalog, habits, evidence, ranker, run.model_id(), modified(run.weights_path))


def dynamic_inputs(run: Run) -> list[Tensor]:
    shapes: list[list[int | None]] = [[None], [None], [None]]
    if run.catalog.attributes:
        shapes.append([None, len(run.catalog.attributes)])
    return [Tensor(shape=shape, dtype=int32) for shape in shapes]


def _open(config: Config) -> Bundle:
    """--ckpt and --mindir each take either kind of path."""
    if bool(config.ckpt) == bool(config.mindir):
        raise FairtellError("name one model: --mindir X.mindir, or --ckpt with a run folder or a checkpoint")
    path = Path(config.ckpt or config.mindir)
    if _names_a_bundle(path):
        if fixed := sorted(config.given.intersection((*DECODING_KEYS, "model", "seed"))):
            raise FairtellError(f"--{fixed[0]} is fixed in an exported model. Export again, or use --ckpt")
        bundle = load_bundle(path)
        if "grounding" in config.given and config.grounding == "claims" and bundle.evidence is None:
            raise FairtellError(
                f"{path} holds no evidence. Export again with --grounding claims, or use --ckpt"
            )
        return replace(bundle, evidence=None) if config.grounding == "none" else bundle
    if not path.exists():
        raise FairtellError(f"{path} does not exist. Name a run folder, a checkpoint or an exported X.mindir")
    run = open_run(path, replace(config, given=config.given - QUESTION_KEYS))
    data = run.load_data()
    return bundle_of(run, data, graph_of(run, run.load_model()))


def _names_a_bundle(path: Path) -> bool:
    if path.is_dir():
        return False
    return path.suffix in (".mindir", ".json") or (not path.exists() and bundle_paths(path)[0].exists())


def graph_of(run: Run, model: Recommender) -> Graph:
    """Compiled once, for every batch size."""
    config, generator = run.config, Generator(model, run.config, run.catalog)
    if config.decoding != "sample":
        generator.set_inputs(*dynamic_inputs(run))
        return generator
    generator.set_inputs(*dynamic_inputs(run), Tensor(shape=[None, config.seq_max_len], dtype=float32))
    rng = np.random.default_rng(config.seed)

    def sample(user: Tensor, item: Tensor, feature: Tensor, *attributes: Tensor) -> tuple[Tensor, Tensor]:
        draws = Tensor(rng.random((feature.shape[0], config.seq_max_len), dtype=np.float32))
        return generator(user, item, feature, *attributes, draws)

    return sample
