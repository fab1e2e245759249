import shutil

import pytest
from tiny import FIXTURES, TINY_PETER, flags, tiny_config

from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.prepared import Prepared, save_prepared
from fairtell.data.preparing import obtain
from fairtell.devices.runtime import start
from fairtell.fairness import fine_tuning
from fairtell.storage import checkpoint
from fairtell.training import run_train, trainer

SMALL = {"sample_reviews": 600, "seq_max_len": 2, "min_words": 0, "batch_size": 128, "all_sentences": False}
SMALL |= {"grounding": "none", "rating_factors": 0}  # the planted sentences make no claim
SMALL |= {"logged_rows": 0}


@pytest.fixture(scope="session")
def coffee_flags(tmp_path_factory):
    """On a sample where group a writes one word and b two, with an item attribute that may be missing."""

    def planted(rows):
        style = (rows["item"].str[5:].astype(int) % 4).map({0: "<b>", 1: "inn", 2: "spa", 3: ""})
        return rows.assign(sentence=rows["group"].map({"a": "fine", "b": "very good"}), style=style)

    config, folder = tiny_config(**SMALL), tmp_path_factory.mktemp("reviews")
    data = obtain(config)
    save_prepared(Prepared(*map(planted, data.tables.values()), data.stats), folder)
    fairness = {"fairness": "coffee", "attribute": "group,style", "fairness_steps": 80, "fairness_reg": 10}
    rates = {"epochs": 8, "endure_times": 8, "lr": 0.05, "fairness_lr": 0.03, "removal_reg": 0.1}
    given = {key: getattr(config, key) for key in config.given - {"sample_reviews", *TINY_PETER}}
    return given | fairness | rates | {"dataset_path": folder}


def built_once(build):
    """Compiling takes most of the time, so later runs get the first one's cells, as they were when new."""
    made = []

    def again(*arguments, **options):
        if not made:
            made.append(build(*arguments, **options))
            game = made[0][0] if isinstance(made[0], tuple) else None
            cells = [cell for name, cell in vars(game).items() if name.endswith("_step")] if game else []
            weights = dict(enumerate(weights for cell in cells for weights in cell.get_parameters()))
            made.extend([weights, checkpoint.snapshot(weights)])
        checkpoint.restore(made[1], made[2], None)
        return made[0]

    return again


@pytest.fixture(scope="session")
def compiled():
    """The patches by which runs with `coffee_flags` share their graphs."""
    places = [(trainer, "set_up"), (trainer, "Validator"), (fine_tuning, "set_up"), (fine_tuning, "Judge")]
    return [(module, name, built_once(getattr(module, name))) for module, name in places]


@pytest.fixture
def train(compiled, monkeypatch):
    for place in compiled:
        monkeypatch.setattr(*place)
    return lambda folder, **settings: run_train(start(make_config(output_path=folder, **settings)))


@pytest.fixture(scope="session")
def coffee_run(compiled, coffee_flags, tmp_path_factory):
    """NETE-USER, pre-trained and fine-tuned by one command."""
    folder = tmp_path_factory.mktemp("coffee") / "run"
    with pytest.MonkeyPatch.context() as patch:
        for place in compiled:
            patch.setattr(*place)
        assert main(["train", *flags(output_path=folder, **coffee_flags)]) == 0
    return folder


@pytest.fixture
def raw_run(tmp_path):
    return shutil.copytree(FIXTURES / "run_v1", tmp_path / "raw")
