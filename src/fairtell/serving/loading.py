"""Opening whatever a path names: a run folder, a checkpoint or a bundle."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from mindspore import Tensor, float32

from fairtell.config import DECODING_KEYS, Config
from fairtell.errors import FairtellError
from fairtell.evidence.habits import learn_habits
from fairtell.models.decoding import Generator
from fairtell.models.inference import Graph, call
from fairtell.serving.answers import Answerer
from fairtell.serving.bundle import Bundle, bundle_paths, load_bundle
from fairtell.serving.export import dynamic_inputs
from fairtell.storage.runs import Run, open_run

# Here they describe the questions, and in a run the data that it was trained on.
QUESTION_KEYS = {"attribute", "user_column", "item_column", "feature_column", "encoding", "separator"}


def load_answerer(config: Config) -> Answerer:
    model = _open(config)
    return Answerer(partial(call, model.graph), model.catalog, model.habits, config.batch_size)


def _open(config: Config) -> Bundle:
    """--ckpt and --mindir each take either kind of path."""
    if bool(config.ckpt) == bool(config.mindir):
        raise FairtellError("name one model: --mindir X.mindir, or --ckpt with a run folder or a checkpoint")
    path = Path(config.ckpt or config.mindir)
    if _names_a_bundle(path):
        if fixed := sorted(config.given.intersection(DECODING_KEYS)):
            raise FairtellError(f"--{fixed[0]} is fixed in an exported model. Export again, or use --ckpt")
        return load_bundle(path)
    if not path.exists():
        raise FairtellError(f"{path} does not exist. Name a run folder, a checkpoint or an exported X.mindir")
    run = open_run(path, replace(config, given=config.given - QUESTION_KEYS))
    habits = learn_habits(run.load_data().train, run.catalog)
    return Bundle(_graph_of(run), run.catalog, habits)


def _names_a_bundle(path: Path) -> bool:
    if path.is_dir():
        return False
    return path.suffix in (".mindir", ".json") or (not path.exists() and bundle_paths(path)[0].exists())


def _graph_of(run: Run) -> Graph:
    """Compiled once, for every batch size."""
    config, generator = run.config, Generator(run.load_model(), run.config, run.catalog)
    if config.decoding != "sample":
        generator.set_inputs(*dynamic_inputs(run))
        return generator
    generator.set_inputs(*dynamic_inputs(run), Tensor(shape=[None, config.seq_max_len], dtype=float32))
    rng = np.random.default_rng(config.seed)

    def sample(user: Tensor, item: Tensor, feature: Tensor, *attributes: Tensor) -> tuple[Tensor, Tensor]:
        draws = Tensor(rng.random((feature.shape[0], config.seq_max_len), dtype=np.float32))
        return generator(user, item, feature, *attributes, draws)

    return sample
