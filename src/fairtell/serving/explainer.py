"""The Python interface. People's code depends on it, so it only ever grows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairtell.config import make_config
from fairtell.devices.runtime import start
from fairtell.errors import FairtellError
from fairtell.serving.questions import Attribute

if TYPE_CHECKING:  # MindSpore is imported only once the device is chosen
    from fairtell.serving.answers import Answer, Answerer, Description


class Explainer:
    """Ratings and sentences from a trained model. Make one with `Explainer.load`.

    An answer is a dict. `text` is the sentence to show, `support` and `evidence` say who says so, and
    `reason` says why there is none. docs/serving.md lists every key. Bad input raises `FairtellError`.
    """

    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        *,
        device_target: str = "CPU",
        grounding: str | None = None,
        quotes: bool | None = None,
    ) -> Explainer:
        """Open a run folder, a checkpoint in one, or an exported X.mindir with its X.json."""
        options = {"grounding": grounding, "quotes": quotes}
        chosen = {key: value for key, value in options.items() if value is not None}
        config = start(make_config(ckpt=fspath(path), device_target=device_target, **chosen))
        from fairtell.serving.loading import load_answerer

        return cls(load_answerer(config))

    def explain(
        self, user: str | int, item: str | int, feature: str | None = None, attribute: Attribute = None
    ) -> Answer:
        """Without a `feature`, the item's best reason for this user is given.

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

    def recommend(
        self,
        user: str | int,
        k: int = 10,
        attribute: Attribute = None,
        *,
        feature: str | None = None,
        items: Iterable[str | int] | None = None,
        exclude: Iterable[str | int] | None = None,
        long_tail: float = 0.0,
    ) -> list[Answer]:
        """The user's `k` best unreviewed items, best first, each with a strength as its reason.

        `items` ranks only those, and `exclude` leaves some out. With a `feature`, the items are those that
        reviewers praise for it. `long_tail`, from 0 to 1, trades accuracy for rarely reviewed items.
        """
        return self._answerer.recommend(
            user, k, attribute, feature=feature, items=items, exclude=exclude, long_tail=long_tail
        )

    def describe(self, item: str | int, k: int = 10) -> Description:
        """Up to `k` `pros` and `k` `cons` of an item, each with its count of reviewers and its quotes."""
        return self._answerer.describe(item, k)
