"""Writing about held-out rows as they are, and with an attribute set to each of its values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import encode
from fairtell.fairness.attributes import Attribute
from fairtell.fairness.measures import Grouping
from fairtell.fairness.quality import Quality
from fairtell.models.inference import Graph, generate


@dataclass(frozen=True)
class Written:
    sentences: np.ndarray  # (rows, N) strings
    quality: np.ndarray  # (rows, N)


def grouping_of(rows: pd.DataFrame, attribute: Attribute) -> Grouping:
    owners = rows[attribute.side]
    return Grouping(pd.factorize(owners)[0], attribute.groups(owners), len(attribute.values))


def some_rows(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """The same rows for every model and seed. 0 keeps all."""
    return rows.iloc[np.sort(np.random.default_rng(0).permutation(len(rows))[: most or None])]


class Trial:
    """`graph` is a `Generator`. One that samples takes (rows, N, seq_max_len) `draws`, for all swaps."""

    def __init__(
        self,
        graph: Graph,
        rows: pd.DataFrame,
        draws: np.ndarray | None,
        quality: Quality,
        catalog: Catalog,
        config: Config,
    ) -> None:
        self.graph, self.draws, self.quality, self.catalog = graph, draws, quality, catalog
        self.batch_size = config.batch_size
        self.samples = 1 if draws is None else draws.shape[1]
        self.examples, self.mentions = encode(rows, catalog, config.seq_max_len), rows["mention"].to_numpy()
        self.own = self.write(np.arange(len(rows)), self.examples.get("attributes"))

    def under(self, name: str, value: int) -> Written:
        """With the attribute set to a value's id, on every row."""
        attributes, column = self.examples["attributes"].copy(), list(self.catalog.attributes).index(name)
        changed = np.flatnonzero(attributes[:, column] != value)
        attributes[:, column] = value
        result = Written(self.own.sentences.copy(), self.own.quality.copy())
        if len(changed):
            written = self.write(changed, attributes)
            result.sentences[changed], result.quality[changed] = written.sentences, written.quality
        return result

    def write(self, rows: np.ndarray, attributes: np.ndarray | None) -> Written:
        columns = [self.examples[name] for name in ("user", "item", "feature_word")]
        repeated = rows.repeat(self.samples)
        inputs = [column[repeated] for column in (*columns, attributes) if column is not None]
        if self.draws is not None:
            inputs.append(self.draws[rows].reshape(len(repeated), -1))
        _, tokens = generate(self.graph, inputs, self.batch_size)
        pairs = zip(tokens.tolist(), self.mentions[repeated], strict=True)
        sentences = [self.catalog.sentence(*pair) for pair in pairs]
        shape = (len(rows), self.samples)
        return Written(
            np.array(sentences, dtype=object).reshape(shape), self.quality(sentences).reshape(shape)
        )
