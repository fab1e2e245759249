"""Opening whatever a path names: a run folder, a checkpoint or a bundle."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from mindspore import Tensor, float32, int32

from fairtell.config import DECODING_KEYS, Config
from fairtell.data.prepared import Prepared
from fairtell.errors import FairtellError
from fairtell.evidence.building import with_ratings
from fairtell.evidence.discretion import discreet
from fairtell.evidence.habits import learn_habits
from fairtell.evidence.sayings import build_sayings
from fairtell.models.decoding import Generator
from fairtell.models.inference import Graph, Ratings
from fairtell.models.recommender import Recommender
from fairtell.ranking import served_ranker
from fairtell.serving import bundle_paths
from fairtell.serving.answers import Answerer
from fairtell.serving.bundle import Bundle, load_bundle, modified
from fairtell.serving.grounding import grounded
from fairtell.storage.run_folder import shop_in
from fairtell.storage.runs import BEST, Run, open_run

logger = logging.getLogger("fairtell")

# Here they describe the questions, and in a run the data that it was trained on.
QUESTION_KEYS = {"attribute", "user_column", "item_column", "feature_column", "encoding", "separator"}


def load_answerer(config: Config, for_clients: bool = False) -> Answerer:
    """A run, or an older bundle, may hold columns of the catalogue that are for its owner alone."""
    model = _open(config)
    model.shop = model.shop.public() if for_clients else model.shop
    return Answerer(model, config.batch_size, config.suppress_path)


def bundle_of(run: Run, data: Prepared, model: Recommender, held_out: bool = False) -> Bundle:
    """A run, ready to answer from all reviews. With `held_out`, it knows only those that trained."""
    config, ranker, evidence = run.config, run.load_ranker(), None
    reviews = data.reviews[data.reviews["split"] == "train"] if held_out else data.reviews
    if not held_out:
        ranker = served_ranker(ranker, with_ratings(reviews, data.claims), run.catalog, config.seed)
    if config.grounding == "claims" and data.has_text:
        evidence = run.load_evidence()
        if evidence is None or held_out or run.weights_path.name != BEST:
            evidence = grounded(run, model, data, reviews, evidence.chooser if evidence else {})
    catalog = discreet(run.catalog, data)
    habits = learn_habits(data.train[data.train["mention"].isin(catalog.forms)], catalog, reviews)
    rater = Ratings(model, catalog)
    rater.set_inputs(*dynamic_inputs(run)[:2])
    about = run.model_id(), modified(run.weights_path)
    bundle = Bundle(graph_of(run, model), catalog, habits, evidence, ranker, *about, rater, model.writes)
    if not held_out:
        bundle.sayings = partial(build_sayings, reviews, data.claims) if evidence else None
        bundle.shop = run.load_shop()
    return bundle if config.quotes else bundle.without_quotes()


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
            raise FairtellError(f"{path} holds no evidence. Export with --grounding claims, or use --ckpt")
        bundle = bundle if config.quotes else bundle.without_quotes()
        return replace(bundle, evidence=None) if config.grounding == "none" else bundle
    if not path.exists():
        raise FairtellError(f"{path} does not exist. Name a run folder, a checkpoint or an exported X.mindir")
    run = open_run(path, replace(config, given=config.given - QUESTION_KEYS)).as_served()
    bundle = bundle_of(run, data := run.load_data(), run.load_model())
    bundle.shop = shop_in(run.folder, set(data.reviews["item"]))  # what its bundles hide, it hides too
    if bundle.shop.quotes or "quotes" in config.given:
        return bundle
    logger.info("The run was exported without quotes, so its answers have none. --quotes true adds them")
    return bundle.without_quotes()


def _names_a_bundle(path: Path) -> bool:
    if path.is_dir():
        return False
    return path.suffix in (".mindir", ".json") or (not path.exists() and bundle_paths(path)[0].exists())


def graph_of(run: Run, model: Recommender) -> Graph:
    """Compiled at its first call, for every batch size."""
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
