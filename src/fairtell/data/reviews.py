"""What every source of reviews is read into."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd


@dataclass
class ReviewLog:
    """Clean rows, in file order.

    Always: `user`, `item`, `text` (str, "" if blank) and `rating` (float). Only where the source has them:
    `feature` and `opinion` (str, "" if blank), `time` (Unix seconds or NaN), `item_propensity` and
    `feature_propensity` (floats in (0, 1]; NaN is possible outside a given training split), `split` ("train",
    "valid" or "test"), and one str column for each name in `attributes` ("" if missing).
    """

    rows: pd.DataFrame
    attributes: tuple[str, ...] = ()
    dropped: Counter[str] = field(default_factory=Counter)  # rows left out, by reason
    notes: list[str] = field(default_factory=list)  # one line each, for the user
    # `text` is already one tokenised sentence about `feature`, and must be kept word for word.
    extracted: bool = False
    synthetic: bool = False
    has_text: bool = True  # if not, every `text` is "" and only ratings and rankings can be trained
