"""The Python interface. People's code depends on it, so it only ever grows."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import Any

import pandas as pd

from fairtell.config import make_config
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError
from fairtell.serving.answers import Answer, Answerer
from fairtell.serving.questions import Attribute


class Explainer:
    """Ratings and sentences from a trained model. Make one with `Explainer.load`.

    An answer is a dict of `user`, `item`, `rating`, `feature`, `explanation`, `cold_start`, and
    `unknown`: the inputs that the model has never seen. Bad input raises `FairtellError`.
    """

    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer

    @classmethod
    def load(cls, path: str | PathLike[str], *, device_target: str = "CPU") -> "Explainer":
        """Open a run folder, a checkpoint in one, or an exported X.mindir with its X.json."""
        config = start(make_config(ckpt=fspath(path), device_target=device_target))
        from fairtell.serving.loading import load_answerer

        return cls(load_answerer(config))

    def explain(
        self, user: str | int, item: str | int, feature: str | None = None, attribute: Attribute = None
    ) -> Answer:
        """Without a `feature`, the pair's likeliest one is written about.

        `attribute` is for a model that reads protected attributes: a value, "name=value", or a mapping.
        """
        return self._answerer.explain([self._answerer.reader.question(user, item, feature, attribute)])[0]

    def explain_many(self, rows: Iterable[Mapping[str, Any]] | pd.DataFrame) -> list[Answer]:
        """One answer for each row, in order. A row's keys are the arguments of `explain`."""
        questions = []
        for number, row in enumerate(rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows):
            try:
                questions.append(self._answerer.reader.row(row))
            except FairtellError as error:
                raise FairtellError(f"row {number}: {error}") from None
        return self._answerer.explain(questions)

    def recommend(self, user: str | int, k: int = 10, attribute: Attribute = None) -> list[Answer]:
        """The `k` best-rated items that the user did not review in training, best first."""
        return self._answerer.recommend(user, k, attribute)
