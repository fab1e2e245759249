"""Fitting a run's ranker, once its ratings are trained."""

import logging
from typing import Any

from fairtell.data.encoding import interactions, select
from fairtell.data.prepared import Prepared
from fairtell.devices.blas import one_blas_thread
from fairtell.models.inference import Ratings
from fairtell.ranking import fit_ranker
from fairtell.storage.runs import Run

logger = logging.getLogger("fairtell")


@one_blas_thread()
def train_ranker(run: Run, data: Prepared, settings: Any = None) -> None:
    """`settings` are those of an earlier ranker, to fit again without a search."""
    logger.info("Fitting the ranker" if settings else "Compiling the rater, and fitting the ranker")
    catalog, reviews = run.catalog, data.reviews
    train, valid = (interactions(reviews[reviews["split"] == side], catalog) for side in ("train", "valid"))
    train = select(train, (train["user"] < len(catalog.users)) & (train["item"] < len(catalog.items)))
    rate = Ratings(run.load_model(quiet=True), catalog).of
    run.save_ranker(
        fit_ranker(train, valid, len(catalog.users), len(catalog.items), rate, run.config.seed, settings)
    )
