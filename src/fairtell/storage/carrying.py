"""Trained weights under another catalog: an update's, or that of all reviews, which is served."""

from dataclasses import replace

import numpy as np

from fairtell.config import Config
from fairtell.data.catalog import UNK, Catalog, Index, rated_reviews
from fairtell.data.encoding import interactions
from fairtell.data.prepared import Prepared
from fairtell.debiasing.confounders import make_model
from fairtell.debiasing.propensities import is_per_pair
from fairtell.debiasing.setup import validation_ratings, weighted_ratings
from fairtell.debiasing.weights import Adversary
from fairtell.devices.blas import one_blas_thread
from fairtell.models.raters import BiasedRating
from fairtell.storage.checkpoint import Arrays

LISTS = ("users", "items", "features", "words")
WORD_BIAS, RATED_ITEMS = "backbone.words.bias", "rater.history"
SWEEPS = 4


def carried_over(arrays: Arrays, old: Catalog, new: Catalog, config: Config) -> Arrays:
    """Each name keeps its row. A new one gets the unknown's, or the mean row of a table without one."""
    carried = dict(arrays)
    for name, axis, listed in _listed_axes(old, config):
        if name not in carried:
            continue
        rows, before, after = np.moveaxis(carried[name], axis, 0), getattr(old, listed), getattr(new, listed)
        at = Index(before)(after)
        if len(rows) > len(before):
            at = np.append(at, np.arange(len(before), len(rows)))
        elif name == WORD_BIAS:  # <unk> is never written, but a new word with its bias could be
            rows = np.append(rows, rows.min())
        else:
            rows = np.concatenate([rows, [rows[UNK] if listed == "words" else rows.mean(0)]])
        carried[name] = np.ascontiguousarray(np.moveaxis(rows[at], 0, axis), carried[name].dtype)
    if RATED_ITEMS in carried:  # SVD++ holds item ids as values
        carried[RATED_ITEMS] = new.item_ids(old.items)[carried[RATED_ITEMS]]
    return carried


def _listed_axes(catalog: Catalog, config: Config) -> list[tuple[str, int, str]]:
    """The axes of weights that follow one of the catalog's lists, in any backbone.

    They are found by lengthening each list by a number of its own, and seeing which axes grow by it.
    """

    def shapes(catalog: Catalog) -> dict[str, tuple[int, ...]]:
        weights = list(make_model(config, catalog).get_parameters())
        if config.has_adversary:
            weights += Adversary(config, catalog).get_parameters()
        return {one.name: one.shape for one in weights}

    longer = {
        name: getattr(catalog, name)[:1] * n + getattr(catalog, name) for n, name in enumerate(LISTS, 1)
    }
    grown = shapes(replace(catalog, **longer))
    return [
        (name, axis, LISTS[gain - 1])
        for name, shape in shapes(catalog).items()
        for axis, gain in enumerate(np.subtract(grown[name], shape))
        if 0 < gain <= len(LISTS)
    ]


def folded_in(arrays: Arrays, old: Catalog, new: Catalog, data: Prepared, config: Config) -> Arrays:
    """The biases of MF and SVD++, solved for the new ids. Their factors are 0 until they are trained."""
    rated = interactions(rated_reviews(data, config, "train"), new)
    target = (rated["rating"] - new.rating_mean) / new.rating_spread
    bias = {side: arrays[f"rater.{side}_bias"].copy() for side in ("user", "item")}
    is_new = {"user": ~np.isin(new.users, old.users), "item": ~np.isin(new.items, old.items)}
    for side, other in (("item", "user"), ("user", "item")) * SWEEPS:
        ids, size = rated[side], len(is_new[side])
        # The model's own penalty for each rating, and one average rating more, as one review says little.
        mass = (1 + config.factor_reg) * np.bincount(ids, minlength=size) + 1
        solved = np.bincount(ids, target - bias[other][rated[other]], size) / mass
        np.copyto(bias[side][:size], solved, where=is_new[side])
    return {f"rater.{side}_bias": values for side, values in bias.items()}


@one_blas_thread()
def rate_by_all(rater: BiasedRating, data: Prepared, config: Config) -> None:
    """Solve it for every rating, with the ridges and the weighting that validation rows choose."""
    config, reviews = replace(config, all_ratings=True), data.reviews.dropna(subset="rating")
    if "item_propensity" in reviews:  # held-out rows need none, and cannot tell what it means
        per_pair = is_per_pair(rated_reviews(data, config, "train"), config)
        config = replace(config, propensity_of="pair" if per_pair else "choice")
        reviews = reviews.fillna({"item_propensity": reviews["item_propensity"].median()})
    whole = replace(data, stored_reviews=reviews.assign(split="train"))
    train, every = (weighted_ratings(one, rater.catalog, config) for one in (data, whole))
    rater.prime(train, validation_ratings(data, rater.catalog, config), every)
