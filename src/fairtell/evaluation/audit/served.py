"""The gaps in the sentences that are really served: from a user and an item alone, with evidence."""

import numpy as np
import pandas as pd

from fairtell.evaluation.audit.findings import Findings, gaps
from fairtell.fairness.attributes import Attribute
from fairtell.fairness.quality import Quality
from fairtell.fairness.trials import grouping_of
from fairtell.serving.answers import Answerer


def of_served(
    answerer: Answerer, rows: pd.DataFrame, attribute: Attribute, quality: Quality
) -> Findings | None:
    """Over the rows that are answered. None if there are none."""

    def sentences(asked: pd.DataFrame) -> np.ndarray:
        records = asked[["user", "item", *answerer.catalog.attributes]].to_dict("records")
        answers = answerer.explain([answerer.reader.row(record) for record in records])
        return np.array([answer["explanation"] for answer in answers], dtype=object)

    own = sentences(rows)
    rows, own, under = rows[own != ""], own[own != ""], None
    if rows.empty:
        return None
    if attribute.name in answerer.catalog.attributes:
        swapped = (sentences(rows.assign(**{attribute.name: value})) for value in attribute.values)
        under = np.stack([quality(one.tolist()) for one in swapped], 1)[..., None]
    return gaps(quality(own.tolist())[:, None], grouping_of(rows, attribute), attribute, under)
