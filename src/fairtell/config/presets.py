"""Which model a training's settings make, in words. The release's command line alone makes ours."""

from pathlib import Path

from fairtell.config.loading import PRESETS, make_config
from fairtell.config.schema import CALL_KEYS, DATA_KEYS, Config

MEANINGS = {
    "": "fairtell's own recipe",
    "released": "the exact port of the USER release",
    "released_stable": "the port of the USER release, with a slower adversary",
    "paper": "USER's objective as its paper prints it",
    "plain": "the backbone as its own paper has it",
}
NO_PART = {*CALL_KEYS, *DATA_KEYS, "dataset_path", "init_ckpt", "generated_file_path", "seed"}
# The release's own flags, of those whose default is another here.
RELEASE_FLAGS = (
    "nlayers hidden_size emsize rnn_dim treat_reg mean_rating lr max_lr protect_num epochs endure_times"
)


def _preset(name: str, model: str) -> Config:
    # By its full path, as the working folder may hold a file called "paper".
    return make_config(config_path=name and str(PRESETS / f"{name}.yaml"), model=model)


def nearest_preset(config: Config) -> tuple[str, list[str]]:
    """And the keys that differ from it. It goes by values, as a file or a stored run names no preset."""
    changes = {}
    for name in MEANINGS:
        usual = _preset(name, config.model).values()
        changes[name] = [key for key in usual if key not in NO_PART and getattr(config, key) != usual[key]]
    return min(changes.items(), key=lambda entry: len(entry[1]))


def recipe(config: Config) -> str:
    preset, keys = nearest_preset(config)
    meaning = MEANINGS[preset]
    if preset.startswith("released") and config.model != "nete":
        meaning = f"the {preset} preset, on a backbone that the USER release does not have"
    values = {key: getattr(config, key) for key in keys}
    flags = " ".join(f"--{key} {str(v).lower() if isinstance(v, bool) else v}" for key, v in values.items())
    return meaning + f", but with {flags}" * bool(keys)


def may_expect_the_release(config: Config) -> bool:
    """Whether our recipe is about to train on the release's flags, its values or its folder."""
    theirs, source = _preset("released", "nete"), Path(config.dataset_path)
    repeated = [key for key in RELEASE_FLAGS.split() if getattr(config, key) == getattr(theirs, key)]
    folder = source if source.is_dir() else source.parent
    is_theirs = (
        config.dataset_path and any(folder.glob("reviews.pickle*")) and (folder / "train.csv").exists()
    )
    return bool(config.release_flags or len(repeated) > 2 or is_theirs) and not nearest_preset(config)[0]
