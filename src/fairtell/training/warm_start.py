"""`--init_ckpt`: a new run on another run's data, settings and weights."""

from dataclasses import replace

import numpy as np

from fairtell.config import FINE_TUNING_KEYS, Config
from fairtell.data.prepared import Prepared
from fairtell.debiasing.confounders import make_model
from fairtell.errors import FairtellError
from fairtell.fairness.attributes_file import with_attributes
from fairtell.storage import checkpoint
from fairtell.storage.runs import USE_KEYS, Run, open_run

GROUP_KEYS = ("attribute", "max_groups")
OWN_KEYS = ("init_ckpt", "fairness_steps")  # never taken from the other run
OPTIMISER_KEYS = (
    "epochs",
    "optimizer",
    "lr",
    "lr_decay",
    "lr_anneal",
    "max_lr",
    "clip",
    "endure_times",
    "l2_reg",
)
FREE_KEYS = (*USE_KEYS, *OWN_KEYS, *FINE_TUNING_KEYS, *GROUP_KEYS, *OPTIMISER_KEYS, "fairness", "removal_reg")


def open_source(call: Config) -> Run:
    """The run that --init_ckpt names. Its `config` is the new run's."""
    try:
        source = open_run(call.init_ckpt, call, FREE_KEYS)
    except FairtellError as error:
        raise FairtellError(str(error).replace("--ckpt ", "--init_ckpt ")) from None
    return replace(source, config=replace(source.config, **{key: getattr(call, key) for key in OWN_KEYS}))


def source_data(source: Run) -> Prepared:
    """Its data. A --dataset_path must make the same, unless it is there to supply an attribute's column."""
    config = source.config
    data = source.stored_data()
    if not set(config.attribute_names) <= set(data.attributes):
        return with_attributes(data, config)
    if "dataset_path" in config.given:
        replace(source, config=replace(config, attribute=source.record["config"]["attribute"])).load_data()
    return data


def starting_weights(source: Run, run: Run) -> checkpoint.Arrays:
    """The source's weights. An attribute input that it lacks is added with no effect on what it writes."""
    catalog, read = run.catalog, source.catalog.attributes
    if read and list(read.items()) != list(catalog.attributes.items()):
        raise FairtellError(
            f"--init_ckpt {source.folder} reads the attribute {', '.join(read)}. Keep that --attribute, "
            "with --fairness attribute or coffee, or start from a run without one"
        )
    arrays, _ = checkpoint.load(source.weights_path, source.id)
    weights = make_model(run.config, catalog).named_weights()
    if catalog.attributes and not read:
        for name, fresh in checkpoint.snapshot(weights).items():
            if name not in arrays:
                arrays[name] = fresh if name.startswith("attributes.") else np.zeros_like(fresh)
            elif fresh.ndim == 2:  # attributes come last in a backbone's context
                arrays[name] = np.pad(arrays[name], ((0, 0), (0, fresh.shape[1] - arrays[name].shape[1])))
    checkpoint.restore(weights, arrays, source.weights_path)
    # A discriminator is of use only for the groups that it learnt.
    same_groups = all(getattr(run.config, key) == source.record["config"][key] for key in GROUP_KEYS)
    kept = ("adversary.", "discriminator") if same_groups else ("adversary.",)
    return checkpoint.snapshot(weights) | {name: arrays[name] for name in arrays if name.startswith(kept)}
