"""A trained model's catalog and weights, carried over to data that has changed."""

from dataclasses import replace

import numpy as np

from fairtell.config import Config
from fairtell.data.catalog import COPY_WORD, OPINION_WORDS, UNK, Catalog, Index, build_catalog, rated_reviews
from fairtell.data.encoding import interactions
from fairtell.data.prepared import Prepared
from fairtell.debiasing.adversary import Adversary
from fairtell.debiasing.confounders import make_model
from fairtell.models.backbones.word_list import listed_words
from fairtell.storage.checkpoint import Arrays

LISTS = ("users", "items", "features", "words")
SWEEPS = 4
WORD_BIAS = "backbone.words.bias"


def next_catalog(old: Catalog, data: Prepared, config: Config, trains: bool) -> Catalog:
    """The names that a training on `data` would list. What the weights were fitted to stays as it was."""
    fresh = build_catalog(data, replace(config, fairness="none"))
    copies = (*OPINION_WORDS, COPY_WORD)
    words = [word for word in fresh.words if word not in copies]
    # A short output layer scores the first words. Only a training can teach it those that are commonest now.
    if not trains or len(listed_words(fresh, config.output_words)) == len(fresh.words):
        words = _in_old_order(words, old.words)
    # With --fairness, ids are sorted: the order of their arrival may follow the groups.
    users, items = (
        _in_old_order(names, known) if config.fairness == "none" else sorted(names)
        for names, known in ((fresh.users, old.users), (fresh.items, old.items))
    )
    return replace(
        old,
        words=[*words, *(word for word in old.words if word in copies)],
        users=users,
        items=items,
        features=_in_old_order(fresh.features, old.features),
        forms=fresh.forms,
        rating_low=min(old.rating_low, fresh.rating_low),
        rating_high=max(old.rating_high, fresh.rating_high),
    )


def _in_old_order(names: list[str], old: list[str]) -> list[str]:
    return [names[at] for at in np.argsort(Index(old)(names), kind="stable")]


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
    return carried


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
