"""The Python interface. People's code depends on it, so it only ever grows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairtell.config import make_config
from fairtell.devices.runtime import start
from fairtell.errors import BadField, FairtellError
from fairtell.serving import lists
from fairtell.serving.questions import Attribute, is_listing
from fairtell.serving.schema import Answer, Description, Like, Query, Results, Similar

if TYPE_CHECKING:  # MindSpore is imported only once the device is chosen
    from fairtell.serving.answers import Answerer

Ids = Iterable[str | int] | None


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
        suppress_path: str | PathLike[str] | None = None,
    ) -> Explainer:
        """Open a run folder, a checkpoint in one, or an exported X.mindir with its X.json.

        `suppress_path` is a table of items and features to hide. It is read again whenever it changes.
        """
        options = {
            "grounding": grounding,
            "quotes": quotes,
            "suppress_path": suppress_path and fspath(suppress_path),
        }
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
        user: str | int | None = None,
        k: int = 10,
        attribute: Attribute = None,
        *,
        history: Ids = None,
        query: str | None = None,
        where: Mapping[str, Any] | None = None,
        feature: str | None = None,
        items: Ids = None,
        exclude: Ids = None,
        long_tail: float = 0.0,
    ) -> Results[Answer]:
        """The `k` best new items for a `user`, for a visitor with a `history` of items, or for anyone.

        With a `query` ("quiet, near the beach") or a `feature`, the items are those whose reviewers say so.
        `where` filters on the catalogue's columns, `items` ranks only those, and `exclude` leaves some out.
        `long_tail`, from 0 to 1, trades accuracy for rarely reviewed items. A short list has a `reason`.
        """
        asked = {"user": user, "history": history, "attribute": attribute, "k": k, "long_tail": long_tail}
        narrowed = {"query": query, "where": where, "feature": feature, "items": items, "exclude": exclude}
        return self._answerer.recommend(_unchecked(Query, asked | narrowed))

    def recommend_many(self, users: Ids = None, k: int = 10, **options: Any) -> pd.DataFrame:
        """The lists of `users`, or of all, with a row for each item. `options` are those of `recommend`."""
        answerer, reader = self._answerer, self._answerer.reader
        if "user" in options or not (users is None or is_listing(users)):
            raise BadField("users", "must be a list of user ids")
        like = reader.person(query := _unchecked(Query, options | {"k": k}))
        persons = (
            lists.everyone(answerer, like)
            if users is None
            else [like._replace(user=reader.id("users", one)) for one in users]
        )
        return pd.concat(
            lists.recommendations(answerer.lists(persons, reader.request(query))), ignore_index=True
        )

    def similar(self, item: str | int, k: int = 10, **options: Any) -> Results[Similar]:
        """The `k` items most like `item`, each with the praise that is `shared`, and what sets it `apart`.

        `options` are `query`, `where`, `items` and `exclude`, as in `recommend`.
        """
        return self._answerer.similar(_unchecked(Like, options | {"item": item, "k": k}))

    def describe(self, item: str | int, k: int = 10) -> Description:
        """Up to `k` `pros` and `k` `cons` of an item, each with its count of reviewers and its quotes."""
        return self._answerer.describe(item, k)

    def describe_many(self, items: Ids = None, k: int = 10) -> pd.DataFrame:
        """The pros and cons of `items`, or of all, with a row for each."""
        chosen = self._answerer.reader.ids("items", items)
        return pd.concat(lists.pros_and_cons(self._answerer, chosen, k), ignore_index=True)


def _unchecked(kind: Any, arguments: dict[str, Any]) -> Any:
    """Python's callers may give NumPy's numbers, sets and the like, which `QuestionReader` then checks."""
    if unknown := sorted(arguments.keys() - kind.model_fields):
        raise BadField(unknown[0], f"is not an argument; they are: {', '.join(kind.model_fields)}")
    return kind.model_construct(**arguments)
